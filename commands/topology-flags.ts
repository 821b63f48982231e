/** The flags of the topologies, which flags.ts puts in groups. */

export const TOPOLOGY_FLAGS = {
  topology: { describe: "single, local (a cache in each process) or cluster (single)" },
  "local-size": { describe: "Keys that each local cache holds (100000)" },
  nodes: { describe: "The cluster's nodes (3)" },
  proxies: { describe: "Its proxies (2)" },
  copies: { describe: "Copies of each entry (2)" },
  placement: { describe: "ring or modulo (ring)" },
  "virtual-nodes": { describe: "Points on the ring for each node (160)" },
  backend: { describe: "redis or memcached (redis)" },
  "client-size": { describe: "Keys in each client's tier; 0 turns it off (100)" },
  "client-ttl": { describe: "How long a client keeps an entry (60s)" },
  "proxy-size": { describe: "Keys in each proxy's tier; 0 turns it off (1000)" },
  "proxy-ttl": { describe: "How long a proxy keeps an entry (60s)" },
  "node-size": { describe: "Keys that each node holds (100000)" },
  password: { describe: "What proxies give the nodes: right, wrong or missing (right)" },
  harden: {
    kind: "list",
    describe: "all, flush-on-rejoin, drop-moved-keys, both-copies, ring-epochs or fenced-tiers; repeatable",
  },
} as const;

export const CLUSTER_FAULT_FLAGS = {
  "node-down": { describe: "Nodes that may go down (0)" },
  "node-return": { describe: "Those that may return, with their data or without (all)" },
  "node-add": { describe: "Nodes that may be added, new or removed before (0)" },
  "node-remove": { describe: "Nodes that may be removed (0)" },
  "lost-copy": { describe: "Writes that may miss a second copy (0)" },
  "manager-stop": { describe: "Times that the manager may stop (0)" },
  "manager-start": { describe: "Times that it may start again (as many)" },
} as const;
