/** What each hardening changes is in docs/topologies.md. */
export const HARDENINGS = ["flush-on-rejoin", "drop-moved-keys", "both-copies", "ring-epochs", "fenced-tiers"] as const;
export type Hardening = (typeof HARDENINGS)[number];

export const PLACEMENTS = ["ring", "modulo"] as const;
export const BACKENDS = ["redis", "memcached"] as const;
export const PASSWORDS = ["right", "wrong", "missing"] as const;

/** The budgets that a cluster adds to a scenario's faults. */
export const CLUSTER_FAULTS = [
  "node-down",
  "node-return",
  "node-add",
  "node-remove",
  "lost-copy",
  "manager-stop",
  "manager-start",
] as const;
export type ClusterFault = (typeof CLUSTER_FAULTS)[number];

/**
 * Each field is named as its flag is and holds a value that the flag takes, so a report can print the command.
 * Sizes count keys, and an upper tier of size 0 is off. TTLs are milliseconds.
 */
export interface ClusterOptions {
  nodes: number;
  proxies: number;
  copies: number;
  placement: (typeof PLACEMENTS)[number];
  /** Points on the ring for each node. */
  virtualNodes: number;
  backend: (typeof BACKENDS)[number];
  clientSize: number;
  clientTtl: number;
  proxySize: number;
  proxyTtl: number;
  nodeSize: number;
  /** What the proxies present to the nodes, which all demand a password. */
  password: (typeof PASSWORDS)[number];
  /** Hardenings joined by commas, or "none". */
  harden: string;
}

export const PLAIN_CLUSTER: ClusterOptions = {
  nodes: 3,
  proxies: 2,
  copies: 2,
  placement: "ring",
  virtualNodes: 160,
  backend: "redis",
  clientSize: 100,
  clientTtl: 60_000,
  proxySize: 1000,
  proxyTtl: 60_000,
  nodeSize: 100_000,
  password: "right",
  harden: "none",
};

export const DEFAULT_LOCAL_SIZE = 100_000;

export const hardenedBy = ({ harden }: ClusterOptions, hardening: Hardening): boolean => harden.includes(hardening);
