/**
 * The flags, in groups that commands share. Values stay text here: api/ parses them, for the command line and the
 * API alike. `sim --help` loads this file, so it imports only other flags.
 */
import { CLUSTER_FAULT_FLAGS, TOPOLOGY_FLAGS } from "./topology-flags.ts";

interface Flag {
  describe: string;
  /** A switch takes no value, and a list may be repeated. Any other flag takes one value, once. */
  kind?: "switch" | "list";
  group?: string;
}

export type Flags = Record<string, Flag>;

/** Flags by their camel-case names, without those that were not given. `files` are the positional arguments. */
export type Args = Record<string, string | string[] | boolean | undefined> & { files: string[] };

export function group(title: string, flags: Flags): Flags {
  return Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, { ...flag, group: `${title}:` }]));
}

export const strategyFlags = group("Strategy", {
  strategy: { describe: "A built-in name or a file" },
  param: { kind: "list", describe: "NAME=VALUE, in place of a default; repeatable" },
});

export const manyStrategyFlags: Flags = {
  ...strategyFlags,
  ...group("Strategy", { strategy: { kind: "list", describe: "A built-in name or a file; repeatable" } }),
};

export const tuneFlags = group("Strategy", { find: { describe: "The parameter to tune; larger must be safer" } });

export const replayFlags = group("Strategy", {
  strategy: { describe: "A built-in name or a file, in place of the saved one" },
  param: { kind: "list", describe: "NAME=VALUE, in place of the saved value; repeatable" },
});

export const realFlags = group("Servers", {
  real: { kind: "switch", describe: "Also run each schedule on a throwaway Redis, and MariaDB or PostgreSQL" },
});

export const scopeFlags = group("Scope", {
  scenario: { kind: "list", describe: "A named scenario or a file; repeatable" },
  read: { kind: "list", describe: "Only this named read; repeatable" },
  write: { kind: "list", describe: "Only this named write; repeatable" },
  readers: { describe: "Clients that read once (2)" },
  writers: { describe: "Clients that write once (2)" },
  keys: { describe: "Rows, dealt out in turn to readers and to writers (1)" },
  processes: { describe: "Processes that the clients share (one each)" },
  workers: { describe: "Processes that run the worker (1)" },
  replicas: { describe: "Database replicas (1)" },
  fail: { describe: "Cache commands or connections that may fail (0)" },
  evict: { describe: "Keys that may vanish (0)" },
  crash: { describe: "Processes that may die (0)" },
  "db-fail": { describe: "Database connections that may drop (0)" },
  failover: { describe: "Times that Redis may be replaced by a replica that lags (0)" },
  ...CLUSTER_FAULT_FLAGS,
});

export const databaseFlags = group("Strategy", {
  database: { describe: "mysql or postgres, for a strategy that does not name its database (mysql)" },
});

export const topologyFlags = group("Topology", TOPOLOGY_FLAGS);

export const gateFlags = group("Checks", {
  "max-stale": { describe: "Tolerate a stale value that needs an overlap or a fault, if it is gone in this time" },
  accept: { kind: "list", describe: "Tolerate the findings with this cause; repeatable" },
});

export const checkFlags = group("Checks", {
  check: {
    kind: "list",
    describe: "converges, committed-reads, completes, durable, same-shape, fresh-reads or monotonic-reads; repeatable",
  },
  settle: { describe: "Timers and expiries due within this time count as a repair (10s)" },
  ...gateFlags,
});

export const boundFlags = group("Timing (unbounded unless given, as 50ms or 5ms..50ms)", {
  "cache-latency": { describe: "A round trip to the cache" },
  "db-latency": { describe: "A round trip to the database" },
  "queue-latency": { describe: "A round trip to the queue, or a delivery" },
  lag: { describe: "From a commit until a replica has it" },
  pause: { describe: "Each request may stall once for up to this long" },
  skew: { describe: "How far apart the processes' clocks may be (100ms)" },
});

export const searchFlags = group("Search", {
  search: { describe: "auto, exhaustive or random (auto)" },
  runs: { describe: "Random schedules for each row (10000)" },
  seed: { describe: "Picks the random schedules (1)" },
  budget: { describe: "The limit for each row: a number of states, or a time such as 30s" },
});

export const repairFlags = group("Search", {
  "no-repairs": { kind: "switch", describe: "Do not look for changes that remove each race" },
});

export const spreadFlags = group("Search", {
  jobs: { describe: "Threads (more than one only once a run proves long)" },
  shard: { describe: "I/N: do the Ith of N parts, for sim report to merge" },
});

export const outputFlags = group("Output", {
  json: { kind: "switch", describe: "Print the result as JSON, to be saved" },
  html: { describe: "Write a report to this file" },
});

export const junitFlags = group("Output", { junit: { describe: "Write JUnit XML to this file" } });
