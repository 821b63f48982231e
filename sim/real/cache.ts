import type { Redis } from "ioredis";
import { present } from "../assert.ts";
import { brief, commandText } from "../explain/phrases.ts";
import { cached } from "../intern.ts";
import { type Bytes, type CacheCommand, type RedisValue, SUBSCRIPTION } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import { splitName } from "../redis/databases.ts";
import { parseTask } from "../redis/server.ts";
import type { Connection } from "../store.ts";
import { Difference } from "./difference.ts";
import { cannotReplay, expectedReply, type Instruction } from "./instruction.ts";
import { call, callTogether, connectRedis } from "./redis-calls.ts";
import { isTtl, withEquivalents, withStreamId, withoutTimeout } from "./redis-equivalence.ts";
import { HELD_MS, NOTIFICATIONS, type RedisNode } from "./redis-node.ts";
import type { Outlet, RealStore } from "./store.ts";
import { eventually } from "./waiting.ts";

interface Client {
  redis: Redis;
  id: string;
  db: number;
}

/** A blocking command that has been sent, with its outcome once it has one. */
interface Waiting {
  client: Client;
  value?: RedisValue;
  error?: unknown;
}

const besideSubscriber = (connection: Connection): string => `${connection} commands`;

/** A real Redis for the length of one run, with an ioredis client for each of the model's connections. */
export class RealCache implements RealStore<CacheCommand> {
  /** The first command that read Redis's time of day. What follows it may differ from the model for that reason. */
  clockReader: string | undefined;
  private readonly clients = new Map<string, Promise<Client>>();
  private readonly waiting = new Map<Connection, Waiting>();
  /** The replica that has stopped following, and all the servers that this run has started. */
  private lagging: RedisNode | undefined;
  private readonly started: RedisNode[] = [];
  private setsNotifications = false;

  /** `node` is the server that clients reach, which a failover replaces. */
  constructor(
    public node: RedisNode,
    private readonly outlet: Outlet,
  ) {}

  async execute(connection: Connection, command: CacheCommand, _: number, instruction: Instruction): Promise<void> {
    const { calls, resp3, db = 0 } = command;
    // The clients here speak RESP2, where a subscriber can do nothing else.
    const name = resp3 && !SUBSCRIPTION.test(calls[0][0]) ? besideSubscriber(connection) : connection;
    const client = await cached(this.clients, name, () => this.connect(connection));
    if (client.db !== db) await call(client.redis, "select", String((client.db = db)));
    if (instruction.nowMs !== undefined) this.clockReader ??= brief(commandText(command));
    this.setsNotifications ||= calls.some(
      ([verb, action, ...rest]) => verb === "config" && /^set$/i.test(action) && rest.includes(NOTIFICATIONS),
    );
    const endless = calls.length === 1 && withoutTimeout(calls[0]);
    if (!endless)
      return this.outlet.reply(connection, { values: await this.send(connection, client, calls, instruction) });
    const waiting: Waiting = { client };
    this.waiting.set(connection, waiting);
    call(client.redis, ...endless).then(
      (value) => (waiting.value = value),
      (error: unknown) => (waiting.error = error),
    );
  }

  async run(task: string, { effects, holdings }: Instruction): Promise<void> {
    const [kind, subject] = parseTask(task);
    if (kind === "evict") {
      if (effects.some((it) => it.kind === "push"))
        cannotReplay("The notification of an eviction", "Redis cannot be told which key to evict");
      await this.node.remove(subject);
    } else if (kind === "timeout") {
      await this.node.admin.client("UNBLOCK", present(this.waiting.get(subject), "a blocked command").client.id);
    } else if (kind === "disconnect") {
      await this.disconnect(subject);
      this.outlet.push(subject, { kind: "disconnected" });
    } else if (kind !== "failover") {
      // While a replica lags, a key may expire there alone, or on the primary alone.
      if (kind === "expire") await this.lagging?.expire(subject);
      if (!this.lagging || holdings.cache.every(({ key }) => key !== subject)) await this.node.expire(subject);
    } else if (subject === "lag") this.started.push((this.lagging = await this.node.detachedReplica()));
    else await this.promote();
  }

  async disconnect(connection: Connection): Promise<void> {
    this.waiting.delete(connection);
    for (const name of [connection, besideSubscriber(connection)]) {
      const known = await this.clients.get(name);
      this.clients.delete(name);
      if (known) await call(this.node.admin, "client", "kill", "id", known.id).finally(() => known.redis.disconnect());
    }
  }

  async settle(): Promise<void> {
    // A command that is served can wake another, so this goes on until none has been.
    for (let count = 0; count !== this.waiting.size;) {
      count = this.waiting.size;
      for (const [connection, waiting] of this.waiting) {
        await eventually(() => "value" in waiting || "error" in waiting || this.node.isBlocked(waiting.client.id));
        if (waiting.error) throw waiting.error;
        if (waiting.value === undefined) continue;
        this.waiting.delete(connection);
        this.outlet.reply(connection, { values: [waiting.value] });
      }
    }
    // What was published reaches a subscriber before the answer to a later PING does.
    for (const { redis } of await Promise.all(this.clients.values())) {
      if (redis.condition?.subscriber) await redis.ping();
    }
  }

  async close(): Promise<void> {
    await this.disconnectAll();
    await Promise.allSettled(this.started.map((node) => node.stop()));
  }

  /**
   * Sends the calls. Each TTL that they read is first set to the model's. Each that they set is compared with the
   * model's, and then lengthened to `HELD_MS`.
   */
  private async send(
    connection: Connection,
    { redis }: Client,
    calls: Bytes[][],
    { effects, ttlsBefore, ttlsAfter }: Instruction,
  ): Promise<RedisValue[]> {
    const expected = expectedReply(effects, connection);
    const picked = expected && "values" in expected ? expected.values : [];
    const silence = ttlsBefore.length + ttlsAfter.length > 0 && (await this.node.silence());
    const quietly = (own: Bytes[][]): Bytes[][] => (silence && own.length > 0 ? [silence[0], ...own, silence[1]] : []);
    const expire = (name: Bytes, ms: number): Bytes[] => ["pexpire", splitName(name)[0], String(ms)];
    const before = quietly(ttlsBefore.map(([name, ms]) => expire(name, ms)));
    const readings = ttlsAfter.map(([name]) => ["pttl", splitName(name)[0]]);
    const after = quietly(ttlsAfter.map(([name]) => expire(name, HELD_MS)));
    const startMs = performance.now();
    const all = await callTogether(redis, [...before, ...withStreamId(calls, picked), ...readings, ...after]);
    const elapsedMs = performance.now() - startMs;
    const values = all.splice(0, before.length + calls.length).slice(before.length);
    ttlsAfter.forEach(([name, ms], at) => {
      const leftMs = Number(all[at]);
      if (!isTtl(ms, leftMs, elapsedMs)) throw new Difference(`The PTTL of ${readable(name)}`, ms, leftMs);
    });
    return withEquivalents(calls, picked, values, elapsedMs);
  }

  /** The model keeps a server's configuration through a failover. */
  private async promote(): Promise<void> {
    const [replica, [, configure]] = [present(this.lagging, "a replica to promote"), await this.node.silence()];
    await this.disconnectAll();
    await call(replica.admin, ...configure);
    [this.node, this.lagging] = [replica, undefined];
  }

  private async disconnectAll(): Promise<void> {
    await Promise.allSettled([...this.clients.keys()].map((connection) => this.disconnect(connection)));
  }

  private async connect(connection: Connection): Promise<Client> {
    const redis = await connectRedis(this.node.server);
    const push = (channel: Buffer, message: Buffer, pattern?: string): void => {
      const name = channel.toString("latin1");
      // Until the application asks for keyspace notifications, they are enabled only for those who name them.
      if (!this.setsNotifications && name.startsWith("__key") && pattern?.includes("__key") === false) return;
      this.outlet.push(connection, {
        kind: "message",
        channel: name,
        message: message.toString("latin1"),
        ...(pattern !== undefined && { pattern: Buffer.from(pattern).toString("latin1") }),
      });
    };
    redis
      .on("messageBuffer", push)
      .on("pmessageBuffer", (pattern, channel, message) => push(channel, message, pattern));
    return { redis, id: String(await redis.client("ID")), db: 0 };
  }
}
