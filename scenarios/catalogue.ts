import type { NamedScenario, ScenarioSpec } from "./spec.ts";

const oneOfEach: ScenarioSpec["clients"] = [["read"], ["write"]];
const twoWriters: ScenarioSpec["clients"] = [["write"], ["write"]];
const twoOfEach: ScenarioSpec["clients"] = [["read"], ["read"], ["write"], ["write"]];

/** The named scenarios, smallest first. Each adds one condition to a plain workload, so that a race points at it. */
export const SCENARIOS: readonly NamedScenario[] = [
  { name: "one-writer", description: "A write with nothing beside it", clients: [["write"]], replicas: 0 },
  { name: "read-write", description: "A read overlaps a write", clients: oneOfEach, replicas: 0 },
  { name: "two-writers", description: "Two writes overlap", clients: twoWriters, replicas: 0 },
  {
    name: "insert",
    description: "A read of a missing row overlaps its insert",
    clients: [[{ op: "read", id: 2 }], [{ op: "insert", id: 2 }]],
    replicas: 0,
  },
  { name: "remove", description: "A read overlaps the row's removal", clients: [["read"], ["remove"]], replicas: 0 },
  { name: "replica", description: "A read overlaps a write, with a lagging replica", clients: oneOfEach, replicas: 1 },
  {
    name: "two-writers-replica",
    description: "Two writes overlap, with a lagging replica",
    clients: twoWriters,
    replicas: 1,
  },
  {
    name: "cache-failure",
    description: "A read overlaps a write, and a cache command fails",
    clients: oneOfEach,
    replicas: 0,
    faults: { fail: 1 },
  },
  {
    name: "eviction",
    description: "A read overlaps a write, and a key is evicted",
    clients: oneOfEach,
    replicas: 0,
    faults: { evict: 1 },
  },
  {
    name: "crash",
    description: "A read overlaps a write, and a process dies",
    clients: oneOfEach,
    replicas: 0,
    faults: { crash: 1 },
  },
  {
    name: "reread",
    description: "A client reads twice, beside a read and a write",
    clients: [["read", "read"], ["read"], ["write"]],
    replicas: 0,
  },
  {
    // A shared process costs a history for each interleaving of its inputs, so this one stays small.
    name: "shared-process",
    description: "In one process, a read overlaps a write and the read after it",
    clients: [["read"], ["write", "read"]],
    processes: 1,
    replicas: 0,
  },
  {
    name: "shared-readers",
    description: "Two reads in one process overlap a write in another",
    clients: [["read"], ["write"], ["read"]],
    processes: 2,
    replicas: 0,
  },
  {
    name: "value-returns",
    description: "A read overlaps two writes, of which one puts the first value back",
    clients: [["read"], [{ op: "write", value: "v1" }], [{ op: "write", value: "v0" }]],
    replicas: 0,
  },
  {
    name: "two-workers",
    description: "A read overlaps two writes, with two workers",
    clients: [["read"], ["write"], ["write"]],
    workers: 2,
    replicas: 0,
  },
  {
    name: "two-keys",
    description: "A client reads two rows while another writes them",
    clients: [
      ["read", { op: "read", id: 2 }],
      ["write", { op: "write", id: 2 }],
    ],
    replicas: 0,
  },
  { name: "busy", description: "Two reads and two writes overlap", clients: twoOfEach, replicas: 0 },
  {
    name: "busy-replica",
    description: "Two reads and two writes overlap, with a lagging replica",
    clients: twoOfEach,
    replicas: 1,
  },
];

/** Stands where a scenario's name does, for the workloads that fast-check generates. */
export const GENERATED = "generated";

/** The name of the scenario that `--readers` and the like describe, and of an unnamed one. */
export const CUSTOM = "custom";
