import type { Bytes, CacheCommand } from "../messages.ts";
import { type CacheEntry, type CacheStore, type Connection, type Fault, type Port, processOf } from "../store.ts";
import { readable, toRedisValue } from "./answer.ts";
import type { Context } from "./command.ts";
import { dispatch } from "./dispatch.ts";
import { describeEntry } from "./entry.ts";
import { expiryTask, Keyspace, type SavedKey } from "./keyspace.ts";
import { ScriptCache } from "./script-cache.ts";
import { type SavedSubscriber, Subscriptions } from "./subscriptions.ts";
import { type SavedTransaction, Transactions } from "./transactions.ts";

export { loadLua as loadRedis } from "./lua.ts";
export { accessOf } from "./table.ts";

export interface RedisOptions {
  /** For a server that is never sent a digest: EVAL leaves no trace in the snapshot, so a search has fewer states. */
  forgetScripts?: boolean;
}

type Snapshot = [SavedKey[], SavedTransaction[], SavedSubscriber[], string[]];

/** Tasks are `expire:KEY`, `evict:KEY` and `disconnect:CONNECTION`. */
export function parseTask(task: string): [kind: string, subject: string] {
  const colon = task.indexOf(":");
  return [task.slice(0, colon), task.slice(colon + 1)];
}

/** One Redis 7.0 server with one database. Await `loadRedis()` before it runs a script. */
export class RedisServer implements CacheStore {
  readonly #context: Context;

  constructor(port: Port, { forgetScripts = false }: RedisOptions = {}) {
    const transactions = new Transactions();
    this.#context = {
      port,
      keyspace: new Keyspace(port, (key) => transactions.keyChanged(key)),
      transactions,
      subscriptions: new Subscriptions(port),
      scripts: new ScriptCache(forgetScripts),
      connection: "",
      call: (call, caller) => dispatch(this.#context, call, caller),
    };
  }

  routes(): number {
    return 1;
  }

  execute(connection: Connection, { calls }: CacheCommand): void {
    const context = this.#context;
    context.connection = connection;
    context.port.reply(connection, { values: calls.map((call) => toRedisValue(dispatch(context, call, "client"))) });
  }

  run(task: string): void {
    const [kind, subject] = parseTask(task);
    if (kind === "expire") this.#context.keyspace.expired(subject);
    else if (kind === "evict") this.drop(subject);
    else {
      this.disconnect(subject);
      this.#context.port.push(subject, { kind: "disconnected" });
    }
  }

  /** Removes a key as an eviction does, and says whether it was there. */
  drop(key: Bytes): boolean {
    return this.#context.keyspace.drop(key);
  }

  disconnect(connection: Connection): void {
    this.#context.transactions.end(connection);
    this.#context.subscriptions.end(connection);
  }

  faults(): Fault[] {
    const { keyspace, subscriptions } = this.#context;
    return [
      ...keyspace
        .keys()
        .sort()
        .map((key) => ({ budget: "evict", task: `evict:${key}` })),
      ...subscriptions.connections().map((connection) => ({ budget: "fail", task: `disconnect:${connection}` })),
    ];
  }

  describe(task: string): string {
    const [kind, subject] = parseTask(task);
    if (kind === "disconnect") return `${processOf(subject)} loses its subscriber connection`;
    return `${readable(subject)} ${kind === "expire" ? "expires" : "is evicted"}`;
  }

  entries(): CacheEntry[] {
    const { keyspace } = this.#context;
    return keyspace
      .keys()
      .sort()
      .map((key) => ({
        key,
        value: describeEntry(keyspace.entry(key)!),
        ...(keyspace.expires(key) && { expiry: expiryTask(key) }),
      }));
  }

  snapshot(): string {
    const { keyspace, transactions, subscriptions, scripts } = this.#context;
    return JSON.stringify([
      keyspace.save(),
      transactions.save(),
      subscriptions.save(),
      scripts.save(),
    ] satisfies Snapshot);
  }

  restore(snapshot: string): void {
    const [keys, transactions, subscribers, scripts] = JSON.parse(snapshot) as Snapshot;
    this.#context.keyspace.load(keys);
    this.#context.transactions.load(transactions);
    this.#context.subscriptions.load(subscribers);
    this.#context.scripts.load(scripts);
  }
}
