import fc from "fast-check";
import { LIMITS } from "../limits.ts";
import type { System } from "../model/model.ts";
import type { SearchOptions } from "../options.ts";
import { separated } from "../reduce/independence.ts";
import { identityOf, type Scenario } from "../scenario.ts";
import { Coverage } from "./coverage.ts";
import type { Meter } from "./meter.ts";
import { surveyOf } from "./passes.ts";
import type { Survey } from "./survey.ts";

export interface Generated {
  coverage: Coverage;
  workloads: Scenario[];
  /** The survey of the failing workload, as far as fast-check could shrink it. */
  failing?: Survey;
}

/** Samples schedules of workloads that fast-check generates, and lets it shrink the first workload that has a race. */
export async function searchWorkloads(
  system: System,
  workloads: fc.Arbitrary<Scenario>,
  { runs, seed }: SearchOptions,
  meter: Meter,
): Promise<Generated> {
  const { workloadRuns, workloadProcessStates } = LIMITS.sampling;
  const surveys = new Map<string, Survey>();
  const coverage = new Coverage();
  const plan = { fallBack: true, runs: Math.min(runs, workloadRuns), processStates: workloadProcessStates, seed };
  let failing: Survey | undefined;
  let failure: { error: unknown } | undefined;
  let stopped = false;

  const sampled = async (scenario: Scenario): Promise<Survey> => {
    let survey = surveys.get(identityOf(scenario));
    if (survey) return survey;
    surveys.set(identityOf(scenario), (survey = await surveyOf(system, scenario, plan, meter)));
    coverage.add(survey.coverage);
    return survey;
  };
  const passes = async (scenario: Scenario): Promise<boolean> => {
    if (failure || stopped) return true;
    try {
      // Separate processes are a workload too, and a far cheaper one.
      let survey = await sampled(separated(system, scenario) ?? scenario);
      if (survey.coverage.points.session && !survey.isRacy) survey = await sampled(scenario);
      const stop = survey.stop ?? (await meter.check());
      if (stop) coverage.gaps.add(stop);
      stopped = stop !== undefined;
      if (survey.isRacy) failing = survey;
      else survey.counterexamples.release();
      return !survey.isRacy;
    } catch (error) {
      // To fast-check an exception is one more counterexample, but here it ends the search.
      failure = { error };
      return true;
    }
  };
  await fc.check(fc.asyncProperty(workloads, passes), { seed, numRuns: Math.ceil(runs / workloadRuns) });
  if (failure) throw failure.error;
  coverage.gaps.add(failing ? "races" : "sampled");
  return { coverage, workloads: [...surveys.values()].map(({ scenario }) => scenario), failing };
}
