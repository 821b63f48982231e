/** The throwaway servers behind a real replay: one Redis, and a MariaDB or PostgreSQL primary with its replicas. */
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Redis } from "ioredis";
import { LabError } from "../errors.ts";
import type { DatabaseName } from "../strategy.ts";
import { type Mariadb, startMariadb } from "./mariadb.ts";
import { Member, PRIMARY_ID } from "./member.ts";
import { PostgresCluster } from "./postgres-cluster.ts";
import { connectRedis } from "./redis-calls.ts";
import { type RealRedis, startRedis } from "./redis-server.ts";
import { scalar } from "./sql.ts";

export interface Servers {
  redis: RealRedis;
  redisAdmin: Redis;
  /** The primary, and then the replicas. */
  members: Member[];
  postgres?: PostgresCluster;
  /** "Redis 7.0.15 and MariaDB 10.11.19". */
  versions: string;
}

const BINLOG = ["--binlog-row-metadata=FULL", "--log-slave-updates"];

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function versionsOf(redis: Redis, [member]: Member[], postgres?: PostgresCluster): Promise<string> {
  const info = await redis.info("server");
  const mariadb = member && `MariaDB ${(await scalar(member.admin, "SELECT VERSION()"))!.split("-")[0]}`;
  const all = [`Redis ${/^redis_version:(\S+)/m.exec(info)![1]}`, mariadb, await postgres?.version()];
  return all.filter(Boolean).join(" and ");
}

/** All at once, so that a user who has neither program is told of both. */
async function reportFailures(starting: Promise<unknown>[]): Promise<void> {
  const outcomes = await Promise.allSettled(starting);
  const messages = outcomes.flatMap((it) => (it.status === "rejected" ? (it.reason as Error).message : []));
  if (messages.length > 0) throw new LabError([...new Set(messages)].join("\n"));
}

/** Has the servers running for the length of `work`, and leaves nothing of them behind. */
export async function withServers<T>(
  replicas: number,
  work: (servers: Servers) => Promise<T>,
  needed: DatabaseName[] = ["mysql"],
): Promise<T> {
  const port = replicas > 0 ? await freePort() : undefined;
  const starting: [Promise<RealRedis>, ...Promise<Mariadb>[]] = [
    startRedis(),
    ...Array.from({ length: needed.includes("mysql") ? replicas + 1 : 0 }, (_, at) =>
      startMariadb({ serverId: PRIMARY_ID + at, port: at === 0 ? port : undefined, args: BINLOG }),
    ),
  ];
  const cluster = needed.includes("postgres") ? [PostgresCluster.start(replicas)] : [];
  const members: Member[] = [];
  let redisAdmin: Redis | undefined;
  try {
    await reportFailures([...starting, ...cluster]);
    const [postgres] = await Promise.all(cluster);
    const [redis, ...databases] = await Promise.all(starting);
    for (const database of databases) members.push(await Member.join(database));
    for (const replica of members.slice(1)) await replica.follow(databases[0], port!);
    redisAdmin = await connectRedis(redis);
    // A hash keeps its fields in the order of insertion, as the model's do, for as long as it counts as small.
    for (const limit of ["entries", "value"]) await redisAdmin.config("SET", `hash-max-ziplist-${limit}`, 2 ** 20);
    return await work({
      redis,
      redisAdmin,
      members,
      postgres,
      versions: await versionsOf(redisAdmin, members, postgres),
    });
  } finally {
    redisAdmin?.disconnect();
    for (const member of members) member.leave();
    await Promise.allSettled([...starting, ...cluster].map(async (server) => (await server).stop()));
  }
}
