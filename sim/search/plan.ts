import { LIMITS } from "../limits.ts";
import type { SearchOptions } from "../options.ts";
import type { Plan } from "./survey.ts";

/** The effort that the options ask for. A budget of the user's replaces the default limits. */
export function planOf({ search, budget, runs, seed, everyCheck }: SearchOptions): Plan {
  if (search === "random") return { fallBack: true, runs, processStates: Infinity, seed, everyCheck };
  const given = budget.states !== undefined || budget.ms !== undefined;
  const limits = {
    ...LIMITS[search],
    ...(given && { states: budget.states ?? LIMITS.exhaustive.states, processStates: Infinity }),
  };
  // A row with a race has its verdict, so `auto` spends little real code on its other checks.
  const afterRace =
    search === "auto" && !everyCheck ? LIMITS.afterRace : { ...LIMITS.afterRace, processStates: Infinity };
  const processStates = Math.max(LIMITS.sampling.leastProcessStates, 2 * runs);
  return { exhaustive: { ...limits, afterRace }, fallBack: search === "auto", runs, processStates, seed, everyCheck };
}
