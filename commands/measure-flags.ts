/** `sim --help` loads this file, so it imports only other flags. */
import { databaseFlags, type Flags, group, manyStrategyFlags, outputFlags, topologyFlags } from "./flags.ts";

export const measureFlags: Flags = {
  ...manyStrategyFlags,
  ...databaseFlags,
  ...group("Strategy", {
    sweep: { describe: "NAME=A,B,C: a row for each value of a parameter, or of one of the flags below" },
  }),
  ...group("Load", {
    reads: { describe: "Reads a second (1000)" },
    writes: { describe: "Writes a second (50)" },
    read: { kind: "list", describe: "Only this named read; repeatable" },
    write: { kind: "list", describe: "Only this named write; repeatable" },
    keys: { describe: "Rows (1000)" },
    zipf: { describe: "The exponent of the popularity of rows or operations, such as 1 (0: uniform)" },
    duration: { describe: "Virtual time (60s)" },
    processes: { describe: "App processes (8)" },
    replicas: { describe: "Database replicas (1)" },
    "compute-cost": { describe: "The work behind each value that is cached (0ms)" },
    seed: { describe: "Picks the arrivals and latencies (1)" },
  }),
  ...group("Timing (50ms is 0 to 50 ms, 5ms..50ms a range, 2ms/20ms a log-normal's p50/p99)", {
    "cache-latency": { describe: "A round trip to the cache (0.5ms/2ms)" },
    "db-latency": { describe: "A round trip to the database (2ms/20ms)" },
    "queue-latency": { describe: "A round trip to the queue, or a delivery (2ms/20ms)" },
    lag: { describe: "From a commit until a replica has it (10ms/100ms)" },
    "db-concurrency": { describe: "Queries that each database server runs at once (any number)" },
    "db-timeout": { describe: "How long a query may wait for its turn (1s)" },
  }),
  ...group("Faults", {
    "fail-rate": { describe: "The share of cache commands that fail, as 0.01 or 1% (0)" },
    "outage-rate": { describe: "Cache connections cut off each second, until their driver gives up (0)" },
    "evict-rate": { describe: "Keys that vanish each second (0)" },
    "crash-rate": { describe: "Processes that die each second (0)" },
    event: {
      kind: "list",
      describe:
        "TIME:EVENT, such as 20s:restart or 30s:node-down=2. A cluster also has node-return, node-restart, " +
        "node-add, node-remove, manager-stop and manager-start; repeatable",
    },
  }),
  ...topologyFlags,
  ...outputFlags,
};
