/** The options of the API. Each mirrors the flag of the same name, and the command line passes its flags as these. */
import { ALL_FAULTS, type ScenarioSpec } from "../scenarios/spec.ts";
import { optionOf } from "../sim/names.ts";
import type { Race, Result, TuneResult } from "../sim/result.ts";
import type { Check, Invariant } from "../sim/settings.ts";
import type { Acceptance, DatabaseName, Params } from "../sim/strategy.ts";
import { TOPOLOGY_OPTIONS, type TopologyOptions } from "./topology.ts";
import type { Duration } from "./values.ts";

/** A scenario itself, a name from `sim list`, or the path or URL of a file. */
export type ScenarioSource = ScenarioSpec | string | URL;

export interface ScopeOptions {
  scenario?: ScenarioSource | readonly ScenarioSource[];
  readers?: number;
  writers?: number;
  keys?: number;
  /** For named operations: only these reads, and only these writes. */
  reads?: string | readonly string[];
  writes?: string | readonly string[];
  processes?: number;
  workers?: number;
  replicas?: number;
  fail?: number;
  evict?: number;
  crash?: number;
  dbFail?: number;
  failover?: number;
  /** These need the `cluster` topology. */
  nodeDown?: number;
  nodeReturn?: number;
  nodeAdd?: number;
  nodeRemove?: number;
  lostCopy?: number;
  managerStop?: number;
  managerStart?: number;
}

export interface SettingsOptions extends TopologyOptions {
  params?: Params;
  /** For a strategy that does not name its database, such as a built-in one. */
  database?: DatabaseName;
  checks?: readonly Check[];
  settle?: Duration;
  /** An upper bound, or a range such as "5ms..50ms". So are the next three. */
  cacheLatency?: Duration;
  dbLatency?: Duration;
  queueLatency?: Duration;
  lag?: Duration;
  pause?: Duration;
  /** How far apart the processes' clocks may be. */
  skew?: Duration;
  /** Tolerates a stale value that needs an overlap or a fault, if no read can return it this long afterwards. */
  maxStale?: Duration;
  /** Causes to tolerate, or entries as in a strategy's `accept`. */
  accept?: string | readonly (string | Acceptance)[];
}

export interface SearchSettings {
  search?: "auto" | "exhaustive" | "random";
  runs?: number;
  seed?: number;
  /** For each row: a number of states, or a time such as "30s". */
  budget?: number | string;
}

export interface Options extends ScopeOptions, SettingsOptions, SearchSettings {
  /** Checks of your own, by name, which must hold in every settled state. */
  invariants?: Record<string, Invariant>;
  /** Runs these saved races again, in place of a search: a saved result's path or URL, a result, or one race. */
  replay?: string | URL | Result | TuneResult | Race;
  /** Whether to look for changes that remove each race. It is on by default. */
  repairs?: boolean;
  /** Ends the search early. The verdict is then at best `inconclusive`. */
  signal?: AbortSignal;
}

/** What can be changed in any scenario. */
export const CONDITIONS = ["processes", "workers", "replicas", ...ALL_FAULTS] as const;
export type Conditions = Partial<Record<(typeof CONDITIONS)[number], number | string>>;

export const conditionsOf = (options: ScopeOptions): Conditions =>
  Object.fromEntries(CONDITIONS.map((name) => [name, options[optionOf(name) as keyof ScopeOptions]]));

export const SCOPE_OPTIONS = ["scenario", "readers", "writers", "keys", ...CONDITIONS].map(
  optionOf,
) as (keyof ScopeOptions)[];

const SEARCH_OPTIONS = ["search", "runs", "seed", "budget"] as const satisfies (keyof SearchSettings)[];

export const OPTIONS: readonly string[] = [
  ...SCOPE_OPTIONS,
  ...SEARCH_OPTIONS,
  ...Object.keys(TOPOLOGY_OPTIONS),
  ...(["params", "database", "checks", "settle", "invariants", "replay", "signal"] satisfies (keyof Options)[]),
  ...(["reads", "writes", "maxStale", "accept", "repairs"] satisfies (keyof Options)[]),
  ...(["cacheLatency", "dbLatency", "queueLatency", "lag", "pause", "skew"] satisfies (keyof Options)[]),
];
