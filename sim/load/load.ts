import type { Range } from "../settings.ts";
import type { DatabaseName } from "../strategy.ts";
import type { Topology } from "../topology/topology.ts";

/** A range is uniform, and two percentiles give a log-normal. */
export type Latency = Range | { p50Ms: number; p99Ms: number };

export const EVENTS = [
  "restart",
  "node-down",
  "node-return",
  "node-restart",
  "node-add",
  "node-remove",
  "manager-stop",
  "manager-start",
] as const;

export interface TimedEvent {
  atMs: number;
  kind: (typeof EVENTS)[number];
  node?: number;
}

/** The traffic, and the system that it meets. */
export interface Load {
  readsPerSecond: number;
  writesPerSecond: number;
  keys: number;
  /** The exponent of the popularity of rows, or of named operations. 0 is uniform. */
  zipf: number;
  durationMs: number;
  processes: number;
  replicas: number;
  latency: Record<"cache" | "database" | "queue" | "lag", Latency>;
  computeCostMs: number;
  /** The share of cache commands that get an error reply, or whose connection drops. */
  failRate: number;
  /** An outage holds up its process for as long as the driver retries, so it has a rate of its own. */
  outagesPerSecond: number;
  evictionsPerSecond: number;
  crashesPerSecond: number;
  /** How many queries each database server runs at once. Unlimited if absent. */
  dbConcurrency?: number;
  /** How long a query may wait for its turn. */
  dbTimeoutMs: number;
  topology: Topology;
  /** For a strategy that does not name its database. */
  database?: DatabaseName;
  events: TimedEvent[];
  seed: number;
}

export const DEFAULT_LOAD: Load = {
  readsPerSecond: 1000,
  writesPerSecond: 50,
  keys: 1000,
  zipf: 0,
  durationMs: 60_000,
  processes: 8,
  replicas: 1,
  latency: {
    cache: { p50Ms: 0.5, p99Ms: 2 },
    database: { p50Ms: 2, p99Ms: 20 },
    queue: { p50Ms: 2, p99Ms: 20 },
    lag: { p50Ms: 10, p99Ms: 100 },
  },
  computeCostMs: 0,
  failRate: 0,
  outagesPerSecond: 0,
  evictionsPerSecond: 0,
  crashesPerSecond: 0,
  dbTimeoutMs: 1000,
  topology: { kind: "single" },
  events: [],
  seed: 1,
};
