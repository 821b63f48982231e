import type { Redis } from "ioredis";
import { cached } from "../intern.ts";
import type { Bytes, CacheCommand, RedisValue } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import { describeEntry, loadEntry, type SavedEntry, type Type } from "../redis/entry.ts";
import { parseTask } from "../redis/server.ts";
import { emptyStream, type StreamItem } from "../redis/stream.ts";
import type { Connection } from "../store.ts";
import { Difference } from "./difference.ts";
import { call, callTogether, connectRedis } from "./redis-calls.ts";
import { isTtl, withLatitude } from "./redis-latitude.ts";
import type { Instruction, Holdings } from "./instruction.ts";
import type { Servers } from "./servers.ts";
import type { Outlet, RealStore } from "./store.ts";
import { eventually } from "./waiting.ts";

/** Redis's clock cannot be stopped, so a key with a TTL gets this one until the schedule has it expire. */
const HELD_MS = 86_400_000;

const READS: Record<Type, Bytes[]> = {
  string: ["get"],
  hash: ["hgetall"],
  set: ["smembers"],
  list: ["lrange", "0", "-1"],
  zset: ["zrange", "0", "-1", "withscores"],
  stream: ["xrange", "-", "+"],
};

function savedEntry(type: Type, value: RedisValue): SavedEntry {
  if (type === "stream") return [type, { ...emptyStream(), items: value as StreamItem[] }];
  if (type !== "hash" && type !== "zset") return [type, value] as SavedEntry;
  const items = value as Bytes[];
  const second = (text: Bytes): Bytes => (type === "zset" ? text.replace("inf", "Infinity") : text);
  return [type, items.flatMap((item, at): [Bytes, Bytes][] => (at % 2 ? [] : [[item, second(items[at + 1])]]))];
}

/** A real Redis for the length of one run, with an ioredis client for each of the model's connections. */
export class RealCache implements RealStore<CacheCommand> {
  private readonly clients = new Map<Connection, Promise<{ client: Redis; id: string }>>();
  private readonly admin: Redis;

  constructor(
    private readonly servers: Servers,
    private readonly outlet: Outlet,
  ) {
    this.admin = servers.redisAdmin;
  }

  async empty(): Promise<void> {
    await this.admin.flushall();
    await this.admin.script("FLUSH");
  }

  async execute(
    connection: Connection,
    { calls }: CacheCommand,
    _route: number,
    instruction: Instruction,
  ): Promise<void> {
    const { client } = await cached(this.clients, connection, () => this.connect(connection));
    const before = instruction.ttlsBefore.map(([key, ms]) => ["pexpire", key, String(ms)]);
    const after = instruction.ttlsAfter.flatMap(([key]) => [
      ["pttl", key],
      ["pexpire", key, String(HELD_MS)],
    ]);
    const startMs = performance.now();
    const all = await callTogether(client, [...before, ...calls, ...after]);
    const elapsedMs = performance.now() - startMs;
    const values = all.splice(0, before.length + calls.length).slice(before.length);
    const expected = instruction.effects.find((effect) => effect.kind === "reply")?.reply;
    const picked = expected && "values" in expected ? expected.values : [];
    this.outlet.reply(connection, { values: withLatitude(calls, picked, values, elapsedMs) });
    instruction.ttlsAfter.forEach(([key, ms], at) => {
      const leftMs = Number(all[2 * at]);
      if (!isTtl(ms, leftMs, elapsedMs)) throw new Difference(`The PTTL of ${readable(key)}`, ms, leftMs);
    });
  }

  async run(task: string): Promise<void> {
    const [kind, subject] = parseTask(task);
    if (kind === "evict") await call(this.admin, "del", subject);
    else if (kind === "expire") {
      await call(this.admin, "pexpire", subject, "1");
      await eventually(async () => !(await call(this.admin, "exists", subject)));
    } else {
      await this.disconnect(subject);
      this.outlet.push(subject, { kind: "disconnected" });
    }
  }

  async disconnect(connection: Connection): Promise<void> {
    const known = await this.clients.get(connection);
    this.clients.delete(connection);
    if (known) await call(this.admin, "client", "kill", "id", known.id).finally(() => known.client.disconnect());
  }

  /** What was published reaches a subscriber before the answer to a later PING does. */
  async settle(): Promise<void> {
    for (const { client } of await Promise.all(this.clients.values())) {
      if (client.condition?.subscriber) await client.ping();
    }
  }

  async holdings(): Promise<Holdings["cache"]> {
    const keys = (await call(this.admin, "keys", "*")) as Bytes[];
    return Promise.all(
      keys.toSorted().map(async (key) => {
        const type = (await call(this.admin, "type", key)) as Type;
        const [read, ...rest] = READS[type];
        const value = describeEntry(loadEntry(savedEntry(type, await call(this.admin, read, key, ...rest))));
        return { key, value, expires: (await call(this.admin, "pttl", key)) !== -1 };
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.clients.keys()].map((connection) => this.disconnect(connection)));
  }

  private async connect(connection: Connection): Promise<{ client: Redis; id: string }> {
    const client = await connectRedis(this.servers.redis);
    const push = (channel: Buffer, message: Buffer, pattern?: string): void =>
      this.outlet.push(connection, {
        kind: "message",
        channel: channel.toString("latin1"),
        message: message.toString("latin1"),
        ...(pattern !== undefined && { pattern: Buffer.from(pattern).toString("latin1") }),
      });
    client
      .on("messageBuffer", push)
      .on("pmessageBuffer", (pattern, channel, message) => push(channel, message, pattern));
    return { client, id: String(await client.client("ID")) };
  }
}
