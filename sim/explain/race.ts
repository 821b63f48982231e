import { LabError } from "../errors.ts";
import { Memo } from "../memo/memo.ts";
import type { Race, Step, Witness } from "../result.ts";
import { Arena, type Finding, type Subject } from "../search/arena.ts";
import { nearestPass } from "../search/nearest-pass.ts";
import { play, unfused } from "../search/schedule.ts";
import { argumentOf, harmOf } from "./argument.ts";
import { timingOf } from "./needs.ts";
import { diagnose } from "./cause.ts";
import { type Focus, Steps } from "./steps.ts";
import { Story } from "./story.ts";
import { Timing } from "./timing.ts";

/** Runs `work` in a world that has learned nothing and fuses nothing, so that every step runs the real code. */
export async function fromScratch<T>(
  subject: Subject,
  witness: Witness,
  work: (arena: Arena) => Promise<T>,
): Promise<T> {
  const { program, settings, learner } = subject.memo;
  await learner.close();
  const memo = new Memo(program, settings);
  try {
    const { scenario, entropy, loopBound } = witness;
    return await work(new Arena({ ...subject, memo }, scenario, { fuse: false, entropy, loopBound }));
  } finally {
    await memo.close();
  }
}

export function tell(arena: Arena, witness: Pick<Witness, "start" | "schedule">, check: string): Promise<Story> {
  return arena.complete(() => new Story(arena.world, play(arena, witness, check, true)));
}

/** Confirms a finding by running the real code through it, and explains it. */
export async function confirm(subject: Subject, finding: Finding): Promise<Race> {
  const { check, ...witness } = finding;
  const { scenario, entropy, loopBound, start } = witness;
  const fused = new Arena(subject, scenario, { entropy, loopBound });
  const expand = async (schedule: string[]): Promise<string[]> =>
    unfused(await fused.complete(() => play(fused, { start, schedule }, check, true)));
  const passing = await nearestPass(fused, finding);
  const exact = { ...witness, schedule: await expand(witness.schedule) };
  const race = await explain(subject, exact, check, passing && (await expand(passing)));
  if (race) return race;
  throw new LabError(
    `A schedule that broke ${check} did not break it again when run from scratch, so the strategy is not ` +
      "deterministic. Likely causes: state in a module or a global that outlives `create`, or a value from outside.",
  );
}

/** The race that a schedule gives, if it still gives one. */
export function explain(
  subject: Subject,
  witness: Witness,
  check: string,
  passing?: string[],
): Promise<Race | undefined> {
  return fromScratch(subject, witness, async (arena) => {
    const story = await tell(arena, witness, check);
    const { violation } = story;
    if (!violation) return undefined;
    const focus: Focus = { check, id: violation.id ?? arena.world.ids[0], value: violation.value };
    const diagnosis = diagnose(story);
    const timing = new Timing(story);
    const steps = new Steps(story, focus, timing);
    const pass = passing && (await tell(arena, { ...witness, schedule: passing }, check));
    const passSteps = pass && !pass.violation ? new Steps(pass, focus, new Timing(pass)) : undefined;
    await arena.world.memo.learner.close();
    await arena
      .complete(() => [steps, passSteps].forEach((it) => it?.locate(subject.memo)))
      .finally(() => subject.memo.tracer.close());
    return {
      check,
      cause: diagnosis.cause,
      harm: harmOf(story, diagnosis),
      argument: argumentOf(story, diagnosis, steps),
      timing: timingOf(story, diagnosis, timing),
      initial: steps.initial,
      steps: steps.steps,
      nearestPass: passSteps && contrast(steps.steps, passSteps.steps),
      witness,
    };
  });
}

const commandsOf = (steps: Step[]): Step[] => steps.filter(({ kind }) => kind === "command");

/** A regression test keeps only the witness of its race, and so has no steps to compare. */
export function departure(
  subject: Subject,
  { witness, check, steps = [] }: Pick<Race, "witness" | "check"> & Partial<Race>,
): Promise<Step | undefined> {
  return fromScratch(subject, witness, async (arena) => {
    const story = await tell(arena, witness, check);
    const focus: Focus = { check, id: arena.world.ids[0], value: undefined };
    const now = commandsOf(new Steps(story, focus, new Timing(story)).steps);
    return commandsOf(steps).find(({ actor, command }, at) => actor !== now[at]?.actor || command !== now[at].command);
  });
}

function contrast(failing: Step[], passing: Step[]): Race["nearestPass"] {
  const name = ({ actor, command, text, kind }: Step): string => {
    if (kind === "timer") return `${actor}'s timer`;
    if (kind === "crash") return `${actor}'s crash`;
    if (!command) return `the step "${kind === "background" ? text : `${actor} ${text}`}"`;
    return `${kind === "reply" ? "the reply to " : ""}${actor}'s ${command.split(" ")[0]}`;
  };
  const same = (a: Step, b: Step | undefined): boolean => b !== undefined && name(a) === name(b) && a.kind === b.kind;
  const at = failing.findIndex((step, index) => !same(step, passing[index]) || step.fault !== passing[index].fault);
  const [wrong, right] = [failing[at], passing[at]];
  if (!wrong || wrong.kind === "probe") return undefined;
  if (wrong.fault && !passing.some(({ fault }) => fault === wrong.fault)) {
    return {
      steps: passing,
      difference: { text: `Without the fault at ${name(wrong)}, the same run passes.`, steps: [at] },
      marked: right ? [at] : [],
    };
  }
  if (!right) return undefined;
  const later = (steps: Step[], like: Step): number[] =>
    [at, steps.findIndex((step, index) => index > at && same(step, like))].filter((index) => index >= 0);
  return {
    steps: passing,
    difference: {
      text: `If ${name(right)} comes before ${name(wrong)}, the same requests pass.`,
      steps: later(failing, right),
    },
    marked: later(passing, wrong),
  };
}
