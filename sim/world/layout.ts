/**
 * A state of the world is a short vector of integers: the ids of the stores' states, the timeline and the monitor,
 * the faults that are left, and then the id of each process state.
 */
export type State = Int32Array;

export const CACHE = 0;
export const DATABASE = 1;
export const BROKER = 2;
export const TIMELINE = 3;
export const MONITOR = 4;
export const FAULTS = 5;
export const PROCESSES = 6;

export const PLACE_OF = { cache: CACHE, database: DATABASE, broker: BROKER } as const;

/** The budgets share one integer, at four bits each. */
const MAX_BUDGET = 15;
export const MAX_BUDGETS = 8;

export function faultsLeft(state: State, budget: number): number {
  return (state[FAULTS] >>> (4 * budget)) & MAX_BUDGET;
}

export function oneFault(budget: number): number {
  return 1 << (4 * budget);
}
