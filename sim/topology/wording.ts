/** A topology as a sentence, and as the flags that ask for it. */
import { flagOf } from "../names.ts";
import { type ClusterOptions, DEFAULT_LOCAL_SIZE, PLAIN_CLUSTER } from "./options.ts";
import type { Topology } from "./topology.ts";

const some = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;

const tier = (name: string, size: number, ttlMs: number): string =>
  size === 0 ? `no ${name} tier` : `${name} tiers of ${some(size, "key")} for ${ttlMs / 1000} s`;

export function describeTopology(topology: Topology): string {
  if (topology.kind === "single") return "one Redis server";
  if (topology.kind === "local") return `a cache of ${some(topology.localSize, "key")} inside each process`;
  const { nodes, backend, nodeSize, proxies, copies, placement, virtualNodes, password, harden } = topology;
  return [
    `a cluster of ${some(nodes, `${backend} node`)} of ${some(nodeSize, "key")}`,
    some(proxies, "proxy", "proxies"),
    some(copies, "copy", "copies"),
    placement === "ring" ? `a ring with ${some(virtualNodes, "point")} a node` : "modulo placement",
    tier("client", topology.clientSize, topology.clientTtlMs),
    tier("proxy", topology.proxySize, topology.proxyTtlMs),
    ...(password === "right" ? [] : [`a ${password} password`]),
    harden.length === 0 ? "no hardening" : `hardened by ${harden.join(" + ")}`,
  ].join(", ");
}

/** Each flag with its value, leaving out the defaults. */
export function topologyWords(topology: Topology): [flag: string, value: string][] {
  const { kind, ...options } = topology;
  if (kind === "single") return [];
  const defaults = { ...PLAIN_CLUSTER, localSize: DEFAULT_LOCAL_SIZE };
  const changed = Object.entries(options as Partial<ClusterOptions>)
    .filter(([name, value]) => String(value) !== String(defaults[name as keyof typeof defaults]))
    .map(([name, value]): [string, string] => [
      flagOf(name.replace(/Ms$/, "")),
      `${String(value)}${name.endsWith("Ms") ? "ms" : ""}`,
    ]);
  return [["--topology", kind], ...changed];
}
