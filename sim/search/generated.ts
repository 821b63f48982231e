import fc from "fast-check";
import type { Scenario } from "../scenario.ts";
import { addNoted, nothingNoted } from "../world/noted.ts";
import type { Subject } from "./arena.ts";
import type { Meter } from "./meter.ts";
import type { SearchOptions } from "./options.ts";
import { identityOf } from "./smaller.ts";
import { type Survey, survey } from "./survey.ts";

const RUNS_PER_WORKLOAD = 400;
const SITUATIONS_PER_WORKLOAD = 150;

export interface Generated extends Pick<Survey, "runs" | "noted" | "stop"> {
  workloads: number;
  /** The survey of the failing workload, as far as fast-check could shrink it. */
  failing?: Survey;
}

/** Samples schedules of workloads that fast-check generates, and lets it shrink the first workload that has a race. */
export async function searchWorkloads(
  subject: Subject,
  workloads: fc.Arbitrary<Scenario>,
  { runs, seed }: SearchOptions,
  meter: Meter,
): Promise<Generated> {
  const surveys = new Map<string, Survey>();
  const result: Generated = {
    runs: 0,
    workloads: 0,
    noted: nothingNoted(),
  };
  const plan = { fallBack: true, runs: Math.min(runs, RUNS_PER_WORKLOAD), situations: SITUATIONS_PER_WORKLOAD, seed };
  let failure: { error: unknown } | undefined;

  const passes = async (scenario: Scenario): Promise<boolean> => {
    if (failure || (result.stop ??= await meter.check())) return true;
    try {
      const found = surveys.get(identityOf(scenario)) ?? (await survey(subject, scenario, plan, meter));
      if (!surveys.has(identityOf(scenario))) result.runs += found.runs;
      surveys.set(identityOf(scenario), found);
      addNoted(result.noted, found.noted);
      if (found.specimens.byKind.size === 0) return true;
      result.failing = found;
      return false;
    } catch (error) {
      // To fast-check an exception is one more counterexample, but here it ends the search.
      failure = { error };
      return true;
    }
  };
  await fc.check(fc.asyncProperty(workloads, passes), { seed, numRuns: Math.ceil(runs / RUNS_PER_WORKLOAD) });
  if (failure) throw failure.error;
  return { ...result, workloads: surveys.size };
}
