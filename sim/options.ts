/** Limits on one row. The defaults count states and runs, so that a result repeats. */
export interface Budget {
  states?: number;
  ms?: number;
}

export interface SearchOptions {
  /** `auto` searches exhaustively, and samples if the scope proves too large. */
  search: "auto" | "exhaustive" | "random";
  /** Random schedules for each scenario. */
  runs: number;
  seed: number;
  budget: Budget;
  /** The verdict of each check is wanted, even in a row that has a race. */
  everyCheck?: boolean;
  /** Lowers the limit on process states for named operations that share a process, which cost the most. */
  sharedProcessStates?: number;
  /** Ends the search early, as a spent budget does. */
  signal?: AbortSignal;
  /** Called several times a second during a long search. */
  onProgress?: (progress: { states: number; runs: number }) => void;
}

export const DEFAULT_SEARCH: SearchOptions = { search: "auto", runs: 10_000, seed: 1, budget: {} };
