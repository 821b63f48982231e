/** The effort for one pair of named operations. There are many pairs, so each gets less than a scenario of the user's. */
import { LIMITS } from "../../limits.ts";
import type { System } from "../../model/model.ts";
import type { Scenario } from "../../scenario.ts";
import type { Limits } from "../cover.ts";
import type { Plan } from "../survey.ts";

const isShared = ({ processes = Infinity, clients }: Scenario): boolean => processes < clients.length;
const hasFault = ({ faults }: Scenario): boolean => Object.keys(faults).length > 0;

/** Whether a process has several things under way at once, and so a history for each order of them. */
export function isCostly({ stateless }: System, scenario: Scenario): boolean {
  return isShared(scenario) || (!stateless && scenario.faults.failover > 0);
}

/** `costlyCount` is the number of the row's costly pairs, which share one allowance of process states. */
export function planForPair(system: System, scenario: Scenario, plan: Plan, costlyCount: number): Plan {
  const { exhaustive, fallBack, sharedProcessStates } = plan;
  if (!exhaustive || !fallBack) return plan;
  const byStalls = isCostly(system, scenario);
  const share = byStalls ? (sharedProcessStates ?? LIMITS.costlyPairs.processStates / costlyCount) : undefined;
  const isUsersBudget = exhaustive.processStates === Infinity;
  return {
    ...plan,
    ...samplingOf(plan, hasFault(scenario) ? undefined : share),
    byStalls,
    // Other draws are tried without faults.
    entropies: hasFault(scenario) ? 1 : LIMITS.sampling.pairEntropies,
    exhaustive: isUsersBudget ? exhaustive : limitsOf(scenario, exhaustive, share, sharedProcessStates),
  };
}

function samplingOf({ runs }: Plan, share = 0): Pick<Plan, "runs" | "processStates"> {
  const { pairRuns, pairProcessStates, processStatesPerRun } = LIMITS.sampling;
  if (share <= pairProcessStates) return { runs: Math.min(runs, pairRuns), processStates: pairProcessStates };
  return { runs: Math.min(runs, Math.ceil(share / processStatesPerRun)), processStates: share };
}

/** A fault in a shared process gives more histories than all the rest together, so that is only sampled. */
function limitsOf(scenario: Scenario, given: Limits, share?: number, sharedProcessStates?: number): Limits | undefined {
  const { pair, costlyPairs } = LIMITS;
  if (hasFault(scenario) && scenario.processes === 1) return undefined;
  if (share === undefined) return { ...given, ...pair };
  const processStates = isShared(scenario)
    ? (sharedProcessStates ?? Math.max(pair.processStates, share))
    : pair.processStates;
  const beyond = { stalls: costlyPairs.stalls, processStates: Math.min(share, processStates) };
  return { ...given, ...pair, processStates, beyond };
}
