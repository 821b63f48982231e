/** The throwaway servers behind a real replay: one Redis, and a MariaDB or PostgreSQL primary with its replicas. */
import type { DatabaseName } from "../strategy.ts";
import { MariadbCluster } from "./mariadb-cluster.ts";
import { PostgresCluster } from "./postgres-cluster.ts";
import { RealPostgresDatabase } from "./postgres-database.ts";
import { RedisNode } from "./redis-node.ts";
import type { DatabaseServers } from "./store.ts";
import { allStarted } from "./waiting.ts";

export interface Servers {
  redis: RedisNode;
  databases: Partial<Record<DatabaseName, DatabaseServers>>;
  /** "Redis 7.0.15 and MariaDB 10.11.19". */
  versions: string;
}

async function startDatabase(name: DatabaseName, replicas: number): Promise<DatabaseServers> {
  if (name === "mysql") return MariadbCluster.start(replicas);
  const cluster = await PostgresCluster.start(replicas);
  return {
    version: () => cluster.version(),
    open: (...run) => new RealPostgresDatabase(cluster, ...run),
    stop: () => cluster.stop(),
  };
}

/** Has the servers running for the length of `work`, and leaves nothing of them behind. */
export async function withServers<T>(
  replicas: number,
  work: (servers: Servers) => Promise<T>,
  needed: DatabaseName[] = ["mysql"],
): Promise<T> {
  const names = [...new Set(needed)];
  const all = await allStarted<[RedisNode, ...DatabaseServers[]]>([
    RedisNode.start(),
    ...names.map((name) => startDatabase(name, replicas)),
  ]);
  try {
    const [redis, ...clusters] = all;
    const versions = (await Promise.all(all.map((server) => server.version()))).join(" and ");
    return await work({ redis, databases: Object.fromEntries(names.map((it, at) => [it, clusters[at]])), versions });
  } finally {
    await Promise.allSettled(all.map((server) => server.stop()));
  }
}
