import type { NamedScenario } from "./spec.ts";

const base: Pick<NamedScenario, "clients" | "replicas"> = { clients: [["read"], ["write"]], replicas: 0 };

/** One for each race that a cluster adds to a strategy that is safe on one Redis. Only a cluster can run them. */
export const CLUSTER_SCENARIOS: readonly NamedScenario[] = [
  {
    name: "upper-tiers",
    description: "A client reads twice while another writes, so that a tier keeps what it read",
    clients: [["read", "read"], ["write"]],
    replicas: 0,
  },
  {
    name: "node-returns",
    description: "A node is down during a write, and returns",
    ...base,
    faults: { "node-down": 1 },
  },
  {
    name: "key-moves-back",
    description: "A node is removed and one is added, so that a key moves away and back",
    ...base,
    faults: { "node-add": 1, "node-remove": 1 },
  },
  {
    name: "copy-left-behind",
    description: "A write misses the second copy, and the first node goes down",
    ...base,
    faults: { "node-down": 1, "node-return": 0, "lost-copy": 1 },
  },
  {
    name: "rings-disagree",
    description: "A node is added, and the proxies learn of it at different times",
    ...base,
    faults: { "node-add": 1 },
  },
  {
    name: "manager-down",
    description: "The manager stops, perhaps before every proxy has heard of a removed node",
    ...base,
    faults: { "node-remove": 1, "manager-stop": 1 },
  },
];
