import type { NamedRequest, Request } from "../sim/messages.ts";
import type { Faults } from "../sim/scenario.ts";
import { WORKER_NAMES } from "../sim/slots.ts";
import { CLUSTER_FAULTS } from "../sim/topology/options.ts";

export type Op = Request["op"];

/** A bare method name means row 1. Writes and inserts carry v1, v2 and so on, unless every one has a `value`. */
export type RequestSpec = Op | { op: Op; id?: number; value?: string } | NamedRequestSpec;

/** One of a strategy's named operations. A bare name will do, unless a read and a write share that name. */
type NamedRequestSpec = (string & {}) | { read: string } | { write: string } | NamedRequest;

/** A scenario as users write it. */
export interface ScenarioSpec {
  /** A scenario from a file goes by its path, so that a printed command can find it. */
  name?: string;
  description?: string;
  /** Each client makes its requests one after another. */
  clients: RequestSpec[][];
  /** Rows 1 to `keys` exist at the start. By default, all that are named, up to the first that is inserted. */
  keys?: number;
  /** Clients are dealt out in turn to this many processes. By default each has its own. */
  processes?: number;
  /** How many processes run the `worker`. 1 by default. */
  workers?: number;
  /** The named reads that are warmed and judged, beside those that the clients make. All of them by default. */
  reads?: string[];
  /** 1 by default. */
  replicas?: number;
  /** Budgets, such as `{ fail: 1 }`. */
  faults?: Faults;
}

export type NamedScenario = ScenarioSpec & { name: string; description: string };

/** Only adds types: a plain object, or JSON, works too. */
export function defineScenario(scenario: ScenarioSpec): ScenarioSpec {
  return scenario;
}

export const OPS: readonly Op[] = ["read", "write", "insert", "remove"];
export const FAULTS = ["fail", "evict", "crash"] as const;
export const ALL_FAULTS = [...FAULTS, "db-fail", "failover", ...CLUSTER_FAULTS] as const;

/** The second budget of each pair defaults to the first, so that whatever stops may start again. */
export const RESTARTS = [
  ["node-down", "node-return"],
  ["manager-stop", "manager-start"],
] as const;

/** The largest scenario that the engine takes. */
export const LIMITS = { clients: 32, requests: 32, keys: 32, replicas: 8, workers: WORKER_NAMES.length, faults: 15 };
