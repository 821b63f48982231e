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
    tier("client", topology.clientSize, topology.clientTtl),
    tier("proxy", topology.proxySize, topology.proxyTtl),
    ...(password === "right" ? [] : [`a ${password} password`]),
    harden === "none" ? "no hardening" : `hardened by ${harden.replaceAll(",", " + ")}`,
  ].join(", ");
}
