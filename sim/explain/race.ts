import { LabError } from "../errors.ts";
import { type Failure, fromScratch, Model, type System, variationOf } from "../model/model.ts";
import { play, unfused } from "../model/schedule.ts";
import { synchronously } from "../process/turn.ts";
import type { Race, Step, Witness } from "../result.ts";
import { checkOf } from "../violation.ts";
import { argumentOf, harmOf } from "./argument.ts";
import { diagnose } from "./cause.ts";
import { findingOf } from "./finding.ts";
import { nearestPass } from "./near-miss.ts";
import { timingOf } from "./needs.ts";
import { type Focus, Steps } from "./steps.ts";
import { Timing } from "./timing.ts";
import { Trace, traceOf } from "./trace.ts";

/** Confirms a failure by running the real code through it, and explains it. */
export async function confirm(system: System, failure: Failure): Promise<Race> {
  const { goal, ...witness } = failure;
  const fused = new Model(system, witness.scenario, { variation: variationOf(witness) });
  const expand = (schedule: string[]): string[] => unfused(play(fused, { start: witness.start, schedule }, goal, true));
  const [schedule, passing] = await synchronously(() => {
    const near = nearestPass(fused, failure);
    return [witness.scenario.turns ? [] : expand(witness.schedule), near && expand(near)] as const;
  });
  const race = await explain(system, { ...witness, schedule }, goal, passing);
  if (race) return race;
  throw new LabError(
    `A schedule that broke ${checkOf(goal)} did not break it again when run from scratch, so the strategy is not ` +
      "deterministic. Likely causes: state in a module or a global that outlives `create`, or a value from outside.",
  );
}

/** The race that a schedule gives, if it still gives one. */
export function explain(system: System, witness: Witness, goal: string, passing?: string[]): Promise<Race | undefined> {
  return fromScratch(system, witness, async (model) => {
    const told = await synchronously(() => tell(model, witness, goal, passing));
    await model.world.memo.learner.close();
    await synchronously(() => told?.steps.forEach((it) => it.locate(system.memo))).finally(() =>
      system.memo.tracer.close(),
    );
    return told?.race;
  });
}

function tell(
  model: Model,
  witness: Witness,
  goal: string,
  passing?: string[],
): { race: Race; steps: Steps[] } | undefined {
  const trace = traceOf(model, witness, goal);
  const { violation } = trace;
  if (!violation) return undefined;
  const { check, value, read } = violation;
  const focus: Focus = { check, value };
  const diagnosis = diagnose(trace);
  const timing = new Timing(trace);
  const steps = new Steps(trace, focus, timing);
  const pass = passing && new Trace(model, play(model, { ...witness, schedule: passing }, goal, true), read);
  const passSteps = pass && !pass.violation ? new Steps(pass, focus, new Timing(pass)) : undefined;
  const race: Race = {
    ...findingOf(trace),
    check,
    cause: diagnosis.cause,
    harm: harmOf(trace, diagnosis),
    staleMs: trace.lifetime()?.staleMs,
    argument: argumentOf(trace, diagnosis, steps),
    timing: timingOf(trace, diagnosis, timing),
    initial: steps.initial,
    steps: steps.steps,
    nearestPass: passSteps && contrast(steps.steps, passSteps.steps),
    witness,
  };
  return { race, steps: passSteps ? [steps, passSteps] : [steps] };
}

const commandsOf = (steps: Step[]): Step[] => steps.filter(({ kind }) => kind === "command");

/** A regression test keeps only the witness of its race, and so has no steps to compare. */
export function departure(
  system: System,
  { witness, check, steps = [] }: Pick<Race, "witness" | "check"> & Partial<Race>,
): Promise<Step | undefined> {
  return fromScratch(system, witness, (model) =>
    synchronously(() => {
      const trace = traceOf(model, witness, check);
      const now = commandsOf(new Steps(trace, { check, value: undefined }, new Timing(trace)).steps);
      return commandsOf(steps).find(
        ({ actor, command }, at) => actor !== now[at]?.actor || command !== now[at].command,
      );
    }),
  );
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
