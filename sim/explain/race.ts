import { LabError } from "../errors.ts";
import { type Failure, fromScratch, type Model, type System } from "../model/model.ts";
import { play, unfused } from "../model/schedule.ts";
import { synchronously } from "../process/turn.ts";
import type { Race, Step, Witness } from "../result.ts";
import { checkOf } from "../violation.ts";
import { argumentOf } from "./argument.ts";
import { diagnose } from "./cause.ts";
import { findingOf } from "./finding.ts";
import { harmOf } from "./harm.ts";
import { compare, type Comparison, nearPasses } from "./near-miss.ts";
import { timingOf } from "./needs.ts";
import { brief } from "./phrases.ts";
import { Steps } from "./steps.ts";
import { Timing } from "./timing.ts";
import { Trace, traceOf } from "./trace.ts";
import type { Focus } from "./values.ts";

/** Confirms a failure of that model by running the real code through it, and explains it. */
export async function confirm(fused: Model, failure: Failure): Promise<Race> {
  const { goal, ...witness } = failure;
  const expand = (schedule: string[]): string[] => unfused(play(fused, { start: witness.start, schedule }, goal, true));
  const [schedule, ...passes] = await synchronously(() =>
    witness.scenario.turns ? [[]] : [witness.schedule, ...nearPasses(fused, failure)].map(expand),
  );
  const race = await explain(fused.system, { ...witness, schedule }, goal, passes);
  if (race) return race;
  throw new LabError(
    `A schedule that broke ${checkOf(goal)} did not break it again when run from scratch, so the strategy is not ` +
      "deterministic. Likely causes: state in a module or a global that outlives `create`, or a value from outside.",
  );
}

/** The race that a schedule gives, if it still gives one. */
export function explain(
  system: System,
  witness: Witness,
  goal: string,
  passes: string[][] = [],
): Promise<Race | undefined> {
  return fromScratch(system, witness, async (model) => {
    const explained = await synchronously(() => explainIn(model, witness, goal, passes));
    await model.world.memo.learner.close();
    await synchronously(() => explained?.steps.forEach((it) => it.locate(system.memo))).finally(() =>
      system.memo.tracer.close(),
    );
    return explained?.race;
  });
}

function explainIn(
  model: Model,
  witness: Witness,
  goal: string,
  passes: string[][],
): { race: Race; steps: Steps[] } | undefined {
  const trace = traceOf(model, witness, goal);
  if (!trace.violation) return undefined;
  const { check, value, read } = trace.violation;
  const diagnosis = diagnose(trace);
  const focus: Focus = { check, value, evidence: diagnosis.evidence };
  const timing = new Timing(trace);
  const steps = new Steps(trace, focus, timing);
  let near: (Comparison & { steps: Steps }) | undefined;
  for (const schedule of passes) {
    const pass = new Trace(model, play(model, { ...witness, schedule }, goal, true), read);
    if (pass.violation) continue;
    const passing = new Steps(pass, { ...focus, of: trace }, new Timing(pass));
    const comparison = compare(steps, passing);
    if (comparison && (!near || comparison.isExact)) near = { ...comparison, steps: passing };
    if (near?.isExact) break;
  }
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
    nearestPass: near?.nearestPass,
    witness,
  };
  return { race, steps: near ? [steps, near.steps] : [steps] };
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
      const evidence = trace.violation && diagnose(trace).evidence;
      const now = commandsOf(new Steps(trace, { check, evidence }, new Timing(trace)).steps);
      // A result of format 1 has its commands in brief.
      return commandsOf(steps).find(
        ({ actor, command = "" }, at) => actor !== now[at]?.actor || brief(command) !== brief(now[at].command ?? ""),
      );
    }),
  );
}
