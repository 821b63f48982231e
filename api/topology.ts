import { LabError } from "../sim/errors.ts";
import { flagOf, oneOf } from "../sim/names.ts";
import {
  BACKENDS,
  type ClusterOptions,
  DEFAULT_LOCAL_SIZE,
  type Hardening,
  HARDENINGS,
  PASSWORDS,
  PLACEMENTS,
  PLAIN_CLUSTER,
} from "../sim/topology/options.ts";
import type { Topology } from "../sim/topology/topology.ts";
import { type Duration, invalid, parseCount, parseWholeDuration } from "./values.ts";

/** These mirror `topologyFlags`. */
export interface TopologyOptions extends Partial<Omit<ClusterOptions, "clientTtl" | "proxyTtl" | "harden">> {
  topology?: Topology["kind"];
  localSize?: number;
  clientTtl?: Duration;
  proxyTtl?: Duration;
  harden?: Hardening | "all" | readonly (Hardening | "all")[];
}

type ClusterOption = Exclude<keyof TopologyOptions, "topology" | "localSize">;

const MAX_SIZE = 10_000_000;

function parseTtl(flag: string, value: unknown): number {
  const ttlMs = parseWholeDuration(flag, value);
  if (ttlMs === 0) throw invalid(flag, "above 0 (a size of 0 turns a tier off)", value);
  return ttlMs;
}

function parseHardenings(value: unknown): string {
  const names = [value].flat().flatMap((list) => String(list).split(","));
  const given = names.map((name) => oneOf("hardening", name.trim(), [...HARDENINGS, "all", "none"]));
  return HARDENINGS.filter((name) => given.includes(name) || given.includes("all")).join() || "none";
}

const CLUSTER_OPTIONS: Record<ClusterOption, (flag: string, value: unknown) => Partial<ClusterOptions>> = {
  nodes: (flag, value) => ({ nodes: parseCount(flag, value, 1, 64) }),
  proxies: (flag, value) => ({ proxies: parseCount(flag, value, 1, 16) }),
  copies: (flag, value) => ({ copies: parseCount(flag, value, 1, 3) }),
  placement: (_, value) => ({ placement: oneOf("placement", value, PLACEMENTS) }),
  virtualNodes: (flag, value) => ({ virtualNodes: parseCount(flag, value, 1, 1000) }),
  backend: (_, value) => ({ backend: oneOf("back end", value, BACKENDS) }),
  clientSize: (flag, value) => ({ clientSize: parseCount(flag, value, 0, MAX_SIZE) }),
  clientTtl: (flag, value) => ({ clientTtl: parseTtl(flag, value) }),
  proxySize: (flag, value) => ({ proxySize: parseCount(flag, value, 0, MAX_SIZE) }),
  proxyTtl: (flag, value) => ({ proxyTtl: parseTtl(flag, value) }),
  nodeSize: (flag, value) => ({ nodeSize: parseCount(flag, value, 1, MAX_SIZE) }),
  // The value is not echoed, in case it is a real password.
  password: (flag, value) => {
    const password = PASSWORDS.find((name) => name === value);
    if (!password) throw new LabError(`${flag} must be right, wrong or missing. The lab needs no real password.`);
    return { password };
  },
  harden: (_, value) => ({ harden: parseHardenings(value) }),
};

export const TOPOLOGY_OPTIONS: Record<keyof TopologyOptions, unknown> = {
  topology: true,
  localSize: true,
  ...CLUSTER_OPTIONS,
};

/** `base` supplies what the options leave out. */
export function topologyOf(options: TopologyOptions, base: Topology = { kind: "single" }): Topology {
  const kind = oneOf("topology", options.topology ?? base.kind, ["single", "local", "cluster"]);
  const given = (Object.keys(CLUSTER_OPTIONS) as ClusterOption[]).filter((name) => options[name] !== undefined);
  if (given.length > 0 && kind !== "cluster") throw new LabError(`${flagOf(given[0])} needs --topology cluster.`);
  if (options.localSize !== undefined && kind !== "local") throw new LabError("--local-size needs --topology local.");
  if (kind === "single") return { kind };
  if (kind === "local") {
    const localSize = options.localSize ?? (base.kind === "local" ? base.localSize : DEFAULT_LOCAL_SIZE);
    return { kind, localSize: parseCount("--local-size", localSize, 1, MAX_SIZE) };
  }
  const changes = given.map((name) => CLUSTER_OPTIONS[name](flagOf(name), options[name]));
  return Object.assign({ kind, ...PLAIN_CLUSTER }, base.kind === "cluster" && base, ...changes) as Topology;
}
