import type { CacheStore, Port } from "../store.ts";
import { RedisServer } from "../redis/server.ts";

/** What stands behind the strategy's `redis` client. */
export type Topology = { kind: "single" };

export function createCache(port: Port, _topology: Topology): CacheStore {
  return new RedisServer(port);
}

/** Whether the cache treats all app processes alike, which the symmetry reduction needs. */
export function treatsProcessesAlike(topology: Topology): boolean {
  return topology.kind === "single";
}
