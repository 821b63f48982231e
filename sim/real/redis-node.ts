import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { Redis } from "ioredis";
import type { Bytes, RedisValue } from "../messages.ts";
import { fullName, splitName } from "../redis/databases.ts";
import { describeEntry, loadEntry, type SavedEntry, type Type } from "../redis/entry.ts";
import { emptyStream, type StreamItem } from "../redis/stream.ts";
import type { Holdings } from "./instruction.ts";
import { callTogether, connectRedis } from "./redis-calls.ts";
import { type RealRedis, startRedis } from "./redis-server.ts";
import { eventually } from "./waiting.ts";

/** Redis's clock cannot be stopped, so a key with a TTL gets this one until the schedule has it expire. */
export const HELD_MS = 86_400_000;
export const NOTIFICATIONS = "notify-keyspace-events";

const SETTINGS = {
  // A hash keeps its fields in the order of insertion, as the model's do, for as long as it counts as small.
  "hash-max-ziplist-entries": 2 ** 20,
  "hash-max-ziplist-value": 2 ** 20,
  // A replica gets its copy at once, where a diskless one waits for others to join it.
  "repl-diskless-sync": "no",
};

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

export type DumpedKey = { name: Bytes; ttlMs: number; payload: Bytes };

/** A running Redis, as its administrator sees it. A key goes by its full name, which includes its database. */
export class RedisNode {
  private constructor(
    readonly server: RealRedis,
    readonly admin: Redis,
  ) {}

  static async start(): Promise<RedisNode> {
    const server = await startRedis();
    try {
      const node = new RedisNode(server, await connectRedis(server));
      for (const [name, value] of Object.entries(SETTINGS)) await node.admin.config("SET", name, value);
      await node.empty();
      return node;
    } catch (error) {
      await server.stop();
      throw error;
    }
  }

  async version(): Promise<string> {
    return `Redis ${await this.info("server", "redis_version")}`;
  }

  /** As in the model, keyspace notifications begin enabled. */
  async empty(): Promise<void> {
    await this.admin.flushall();
    await this.admin.script("FLUSH");
    await this.admin.config("SET", NOTIFICATIONS, "AKE");
  }

  /** The calls that turn keyspace notifications off and on again, to put around the lab's own commands. */
  async silence(): Promise<[off: Bytes[], on: Bytes[]]> {
    const [, flags] = (await this.admin.config("GET", NOTIFICATIONS)) as string[];
    return [
      ["config", "set", NOTIFICATIONS, ""],
      ["config", "set", NOTIFICATIONS, flags],
    ];
  }

  /** Lets the key's TTL run out, so that subscribers hear of it. A TTL that ends within its own command is a delete. */
  async expire(name: Bytes): Promise<void> {
    const [[key, db], [off, on]] = [splitName(name), await this.silence()];
    await this.inDatabase(db, off, ["pexpire", key, "20"], on);
    await eventually(async () => !(await this.onKey(name, "exists")));
  }

  async remove(name: Bytes): Promise<void> {
    const [[key, db], [off, on]] = [splitName(name), await this.silence()];
    await this.inDatabase(db, off, ["del", key], on);
  }

  /** Sorted. */
  async names(): Promise<Bytes[]> {
    const names: Bytes[] = [];
    for (const [, db] of (await this.admin.info("keyspace")).matchAll(/^db(\d+):/gm)) {
      const [keys] = await this.inDatabase(Number(db), ["keys", "*"]);
      names.push(...(keys as Bytes[]).map((key) => fullName(key, Number(db))));
    }
    return names.toSorted();
  }

  async holdings(): Promise<Holdings["cache"]> {
    return Promise.all(
      (await this.names()).map(async (key) => {
        const type = (await this.onKey(key, "type")) as Type;
        const value = describeEntry(loadEntry(savedEntry(type, await this.onKey(key, ...READS[type]))));
        return { key, value, expires: (await this.onKey(key, "pttl")) !== -1 };
      }),
    );
  }

  async dump(name: Bytes): Promise<DumpedKey> {
    const ttlMs = (await this.onKey(name, "pttl")) === -1 ? 0 : HELD_MS;
    return { name, ttlMs, payload: (await this.onKey(name, "dump")) as Bytes };
  }

  async restore({ name, ttlMs, payload }: DumpedKey): Promise<void> {
    await this.onKey(name, "restore", String(ttlMs), payload);
  }

  async isBlocked(clientId: string): Promise<boolean> {
    return new RegExp(`^id=${clientId} .* flags=\\w*b`, "m").test(String(await this.admin.client("LIST")));
  }

  /** Starts a second Redis, which replicates this one until it has caught up, and then no more. */
  async detachedReplica(): Promise<RedisNode> {
    const replica = await RedisNode.start();
    // Replication needs TCP, and this server has only its Unix socket.
    const sockets: Socket[] = [];
    const relay = createServer((near) => {
      const far = connect(this.server.options.path);
      sockets.push(near, far);
      near.on("error", () => {}).pipe(far.on("error", () => {}));
      far.pipe(near);
    });
    try {
      await once(relay.listen(0, "127.0.0.1"), "listening");
      await replica.admin.config("SET", "masterauth", this.server.options.password);
      await replica.admin.call("REPLICAOF", "127.0.0.1", (relay.address() as AddressInfo).port);
      const isUp = async (): Promise<boolean> => (await replica.info("replication", "master_link_status")) === "up";
      if (!(await eventually(isUp))) throw new Error("Redis's replica did not catch up");
      await replica.admin.call("REPLICAOF", "NO", "ONE");
      return replica;
    } catch (error) {
      await replica.stop();
      throw error;
    } finally {
      for (const socket of sockets) socket.destroy();
      relay.close();
    }
  }

  stop(): Promise<void> {
    this.admin.disconnect();
    return this.server.stop();
  }

  private async info(section: string, field: string): Promise<string | undefined> {
    return new RegExp(`^${field}:(\\S+)`, "m").exec(await this.admin.info(section))?.[1];
  }

  private async inDatabase(db: number, ...calls: Bytes[][]): Promise<RedisValue[]> {
    return (await callTogether(this.admin, [["select", String(db)], ...calls])).slice(1);
  }

  private async onKey(name: Bytes, ...[verb, ...rest]: Bytes[]): Promise<RedisValue> {
    const [key, db] = splitName(name);
    return (await this.inDatabase(db, [verb, key, ...rest]))[0];
  }
}
