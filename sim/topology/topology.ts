import type { CacheCommand } from "../messages.ts";
import { RedisServer } from "../redis/server.ts";
import type { CacheStore, Connection, Port } from "../store.ts";
import { Cluster } from "./cluster.ts";
import { LocalCaches } from "./local.ts";
import type { ClusterOptions } from "./options.ts";

/** What stands behind the strategy's `redis` client. */
export type Topology =
  | { kind: "single" }
  | { kind: "local"; localSize: number }
  | ({ kind: "cluster" } & ClusterOptions);

export interface Cache extends CacheStore {
  /** Whether a command would be answered without leaving its process, and so with no latency. */
  answersInProcess?(connection: Connection, command: CacheCommand): boolean;
  /** Evicts a key from the server that `copy` names, and says whether it was there. */
  drop(key: string, copy?: string): boolean;
}

/**
 * A cluster's routes are its proxies, which can hold different entries and rings. A probe must therefore try every
 * route of a cache command: the first alone may be the one proxy that is up to date.
 */
export const routesOf = (topology: Topology): number => (topology.kind === "cluster" ? topology.proxies : 1);

export function createCache(port: Port, topology: Topology): Cache {
  if (topology.kind === "cluster") return new Cluster(port, topology);
  return topology.kind === "local" ? new LocalCaches(port, topology.localSize) : new RedisServer(port);
}

/** Only one Redis has a replica to fail over to. The others never offer that fault, so a scope must not claim it. */
export function hasFailover({ kind }: Pick<Topology, "kind">): boolean {
  return kind === "single";
}

/** Whether the cache treats all app processes alike, which the symmetry reduction needs. */
export function treatsProcessesAlike(topology: Topology): boolean {
  return topology.kind === "single";
}
