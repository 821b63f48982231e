import { present } from "../assert.ts";
import { refuse } from "../errors.ts";
import type { Bytes, CacheCommand } from "../messages.ts";
import { sortedByKey } from "../sorted.ts";
import { type CacheEntry, type CacheStore, type Connection, type Fault, type Port, processOf } from "../store.ts";
import { type Answer, readable, toRedisValue } from "./answer.ts";
import type { Context } from "./command.ts";
import { isIdlePoll } from "./bullmq.ts";
import { matchesAny } from "./data-keys.ts";
import { splitName } from "./databases.ts";
import { dispatch, retry } from "./dispatch.ts";
import { describeEntry } from "./entry.ts";
import { Keyspace, type SavedKeyspace } from "./keyspace.ts";
import { Notifications } from "./notifications.ts";
import { ScriptCache } from "./script-cache.ts";
import { type SavedSubscriber, Subscriptions } from "./subscriptions.ts";
import { type SavedTransaction, Transactions } from "./transactions.ts";
import { type Waiter, Waiters, type Wanted } from "./waiters.ts";

export { loadLua as loadRedis } from "./lua.ts";
export { accessOf, wouldStore } from "./table.ts";

export interface RedisOptions {
  /** For a server that is never sent a digest: EVAL leaves no trace in the snapshot, so a search has fewer states. */
  forgetScripts?: boolean;
  /** The name of a server whose owner needs every answer at once, so that a command which has to wait is refused. */
  cannotWait?: string;
}

type Snapshot = [
  SavedKeyspace,
  scripts: string[],
  notifications: string | null,
  SavedTransaction[],
  SavedSubscriber[],
  Waiter[],
];

const LAG = "failover:lag";
const PROMOTE = "failover:promote";

/**
 * Tasks are `expire:KEY`, `expire-unreplicated:KEY`, `evict:KEY`, `timeout:CONNECTION`, `disconnect:CONNECTION`,
 * `failover:lag` and `failover:promote`.
 */
export function parseTask(task: string): [kind: string, subject: string] {
  const colon = task.indexOf(":");
  return [task.slice(0, colon), task.slice(colon + 1)];
}

/** One Redis server. Await `loadRedis()` before it runs a script. */
export class RedisServer implements CacheStore {
  readonly #context: Context;
  readonly #waiters: Waiters;
  readonly #cannotWait: string | undefined;

  constructor(port: Port, { forgetScripts = false, cannotWait }: RedisOptions = {}) {
    const transactions = new Transactions();
    const subscriptions = new Subscriptions(port);
    const notifications = new Notifications(subscriptions);
    this.#waiters = new Waiters(port);
    this.#cannotWait = cannotWait;
    this.#context = {
      port,
      keyspace: new Keyspace(port, notifications, (key) => {
        transactions.keyChanged(key);
        this.#waiters.keyChanged(key);
      }),
      transactions,
      subscriptions,
      notifications,
      scripts: new ScriptCache(forgetScripts),
      connection: "",
      wait: undefined,
      call: (call, caller) => {
        const answer = dispatch(this.#context, call, caller);
        // Inside a transaction or a script, a blocking command times out at once.
        this.#context.wait = undefined;
        return answer;
      },
    };
  }

  routes(): number {
    return 1;
  }

  execute(connection: Connection, { calls, resp3, db = 0 }: CacheCommand): void {
    const context = this.#context;
    context.resp3 = resp3;
    context.connection = connection;
    context.wait = undefined;
    context.keyspace.db = db;
    const answers = calls.map((call) => dispatch(context, call, "client"));
    if (!this.#blocks(connection, calls)) this.#reply(connection, answers);
    this.#serveWaiters();
  }

  run(task: string): void {
    const { keyspace, port } = this.#context;
    const [kind, subject] = parseTask(task);
    if (kind === "evict") this.drop(subject);
    else if (kind === "timeout") {
      this.#waiters.end(subject, true);
      this.#reply(subject, [null]);
    } else if (kind === "disconnect") {
      this.disconnect(subject);
      port.push(subject, { kind: "disconnected" });
    } else if (task === LAG) {
      keyspace.stopReplicating();
      port.schedule(PROMOTE, { within: "failover" });
    } else if (task === PROMOTE) this.#promote();
    else {
      keyspace.expired(subject, task);
      this.#serveWaiters();
    }
  }

  /** Removes a key as an eviction does, and says whether it was there. */
  drop(key: Bytes): boolean {
    const held = this.#context.keyspace.evict(key);
    this.#serveWaiters();
    return held;
  }

  disconnect(connection: Connection): void {
    this.#context.transactions.end(connection);
    this.#context.subscriptions.end(connection);
    this.#waiters.end(connection);
  }

  faults(): Fault[] {
    const { keyspace, subscriptions } = this.#context;
    const listeners = [...new Set([...subscriptions.connections(), ...this.#waiters.connections()])];
    return [
      ...keyspace.names().map((key) => ({ budget: "evict", task: `evict:${key}` })),
      ...listeners.map((connection) => ({ budget: "fail", task: `disconnect:${connection}` })),
      ...(keyspace.isReplicating ? [{ budget: "failover", task: LAG }] : []),
    ];
  }

  describe(task: string): string {
    const { keyspace, subscriptions } = this.#context;
    const [kind, subject] = parseTask(task);
    if (task === LAG) return "Redis's replica stops receiving writes";
    if (task === PROMOTE) return "Redis is replaced by its replica, which lacks the writes since then";
    if (kind === "timeout") return `${processOf(subject)}'s blocking command times out`;
    if (kind === "disconnect") {
      return `${processOf(subject)} loses its ${subscriptions.has(subject) ? "subscriber" : "blocked"} connection`;
    }
    if (kind === "evict") return `${readable(subject)} is evicted`;
    const onReplica = !keyspace.isReplicating && keyspace.expiryOf(subject) !== task;
    return `${readable(subject)} expires${onReplica ? " on Redis's replica" : ""}`;
  }

  entries(): CacheEntry[] {
    const { keyspace } = this.#context;
    return keyspace.names().map((key) => ({
      key,
      value: describeEntry(present(keyspace.entry(key), "an entry for each key")),
      ...(keyspace.expires(key) && { expiry: keyspace.expiryOf(key) }),
    }));
  }

  snapshot(): string {
    const { keyspace, scripts, notifications, transactions, subscriptions } = this.#context;
    return JSON.stringify([
      keyspace.save(),
      scripts.save(),
      notifications.save(),
      transactions.save(),
      subscriptions.save(),
      this.#waiters.save(),
    ] satisfies Snapshot);
  }

  restore(snapshot: string): void {
    const [keys, scripts, flags, transactions, subscribers, waiters] = JSON.parse(snapshot) as Snapshot;
    this.#context.keyspace.db = 0;
    this.#context.keyspace.load(keys);
    this.#context.scripts.load(scripts);
    this.#context.notifications.load(flags);
    this.#context.transactions.load(transactions);
    this.#context.subscriptions.load(subscribers);
    this.#waiters.load(waiters);
  }

  withKeys(base: string, donor: string, patterns: Bytes[]): string {
    const [[own], scripts, flags] = JSON.parse(base) as Snapshot;
    const [[donated]] = JSON.parse(donor) as Snapshot;
    const matches = matchesAny(patterns);
    const keys = [...own.filter(([name]) => !matches(name)), ...donated.filter(([name]) => matches(name))];
    return JSON.stringify([[sortedByKey(keys)], scripts, flags, [], [], []] satisfies Snapshot);
  }

  #reply(connection: Connection, answers: Answer[]): void {
    this.#context.port.reply(connection, { values: answers.map(toRedisValue) });
  }

  #blocks(connection: Connection, calls: Bytes[][]): boolean {
    const { wait, keyspace } = this.#context;
    if (!wait) return false;
    const place = calls.length > 1 ? "a batch of commands" : this.#cannotWait;
    if (place) refuse(`Waiting in the Redis command ${wait.wanted[0][1][0].toUpperCase()} in ${place}`);
    const wanted = wait.wanted.map(([key, call]): Wanted => [keyspace.nameOf(key), call]);
    this.#waiters.add(connection, wanted, wait.timeoutMs, isIdlePoll(keyspace, wait.wanted));
    return true;
  }

  /** Redis serves blocked clients after each command, and so after a whole transaction or script. */
  #serveWaiters(): void {
    this.#waiters.serve(this.#attempt);
    this.#context.keyspace.db = 0;
  }

  readonly #attempt = (connection: Connection, [name, call]: Wanted): boolean => {
    const [key, db] = splitName(name);
    this.#context.keyspace.db = db;
    this.#context.connection = connection;
    const answer = retry(this.#context, key, call);
    if (answer !== undefined) this.#reply(connection, [answer]);
    return answer !== undefined;
  };

  /** A replica has no clients, and has been sent the effects of scripts but not their text. */
  #promote(): void {
    const { keyspace, scripts, transactions, subscriptions, port } = this.#context;
    for (const connection of this.#waiters.connections()) this.#waiters.end(connection);
    transactions.load([]);
    subscriptions.load([]);
    scripts.load([]);
    keyspace.promoteReplica();
    port.reset();
  }
}
