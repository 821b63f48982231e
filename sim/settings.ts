import type { Acceptance, DatabaseName, Params } from "./strategy.ts";
import type { Topology } from "./topology/topology.ts";

export const CHECKS = [
  "converges",
  "committed-reads",
  "completes",
  "fresh-reads",
  "monotonic-reads",
  "durable",
  "same-shape",
] as const;
export type Check = (typeof CHECKS)[number];
export const DEFAULT_CHECKS: readonly Check[] = ["converges", "committed-reads", "completes", "durable", "same-shape"];

export interface Range {
  minMs: number;
  maxMs: number;
}

/** What is left out is unbounded. A latency is a whole round trip. */
export interface Bounds {
  cache?: Range;
  database?: Range;
  queue?: Range;
  lag?: Range;
  /** Each request may stall once for up to this long. */
  pauseMs?: number;
}

/** The rules under which a scenario runs. With the strategy and a schedule, they repeat a race. */
export interface Settings {
  params: Params;
  checks: Check[];
  bounds: Bounds;
  settleMs: number;
  topology: Topology;
  /** For a strategy that does not name its database. */
  database?: DatabaseName;
  /** How far apart the processes' clocks may be. */
  skewMs?: number;
  /** A stale value that needs an overlap or a fault is tolerated, if no read can return it this long afterwards. */
  maxStaleMs?: number;
  /** The findings that are tolerated by their cause: the strategy's own list, and then the options'. */
  accept?: Acceptance[];
}

export const DEFAULT_SETTLE_MS = 10_000;
export const DEFAULT_SKEW_MS = 100;

/** The system once it has settled, as a user's invariant sees it. */
export interface SettledSystem {
  /** The cache's keys and their values. */
  cache: Map<string, string>;
  /** The value of a row on the primary, as `truth` gives it. */
  value: (id: number) => string | null;
  /** Runs a SELECT on the primary. Cells are text. */
  query: (sql: string) => Record<string, string | null>[];
}

/** Fails by returning false or by throwing. */
export type Invariant = (system: SettledSystem) => boolean | void;
