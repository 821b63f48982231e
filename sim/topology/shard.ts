import type { Bytes, RedisValue } from "../messages.ts";
import { expiryTask } from "../redis/keyspace.ts";
import { type RedisOptions, RedisServer } from "../redis/server.ts";
import type { CacheEntry, Connection, Fault, Port } from "../store.ts";
import { Lru } from "./lru.ts";
import { taskName } from "./task.ts";

type Access = Parameters<Port["touch"]>[1];

/** What a command did. A change of a key's lifetime is not among the touches, so it is noted apart. */
export interface Outcome {
  values: RedisValue[];
  touches: [key: Bytes, access: Access][];
  retimed: boolean;
}

export interface ShardOptions extends RedisOptions {
  /** The owner in the names of its tasks, which are of the kind `shard`. */
  owner: string | number;
  /** Its name in explanations. */
  copy: string;
  size: number;
  /** A key has gone although no command removed it. */
  onLoss?: (key: Bytes) => void;
}

const EVICT = "evict:";
const EXPIRE = expiryTask("");

/** One Redis server under an LRU limit, as a part of a larger store: a node, or the cache inside a process. */
export class Shard {
  readonly #port: Port;
  readonly #options: ShardOptions;
  readonly #server: RedisServer;
  /** Holds exactly the server's keys. */
  readonly #keys: Lru<0>;
  #outcome: Outcome = { values: [], touches: [], retimed: false };
  #ttlShare = 1;
  /** The snapshot, until something changes. Most steps leave most shards alone. */
  #saved: string | undefined;
  /** A shard has far fewer states than the whole, so once snapshots are being taken, it remembers what commands did. */
  readonly #steps = new Map<string, { outcome: Outcome; effects: (() => void)[]; after: string }>();
  /** What the step that is being remembered has done to the outside. */
  #effects: (() => void)[] | undefined;

  constructor(port: Port, options: ShardOptions) {
    this.#port = port;
    this.#options = options;
    this.#keys = new Lru(options.size);
    const inner: Port = {
      reply: (_, reply) => void (this.#outcome.values = "values" in reply ? reply.values : []),
      touch: (key, access) => void this.#outcome.touches.push([key, access]),
      schedule: (task, delay) => {
        this.#outcome.retimed = true;
        const scaled = "expiresInMs" in delay ? { expiresInMs: Math.ceil(delay.expiresInMs * this.#ttlShare) } : delay;
        this.#emit(() => port.schedule(this.#name(task), scaled));
      },
      cancel: (task) => {
        this.#outcome.retimed = true;
        this.#emit(() => port.cancel(this.#name(task)));
      },
      remainingMs: (task) => this.#clock(port.remainingMs(this.#name(task))),
      nowMs: () => this.#clock(port.nowMs()),
      push: (connection, push) => this.#emit(() => port.push(connection, push)),
      block: (connection) => this.#emit(() => port.block(connection)),
      reset: () => this.#emit(() => port.reset()),
      commit: (server, changes) => this.#emit(() => port.commit(server, changes)),
      binlog: (server, changes) => this.#emit(() => port.binlog(server, changes)),
      follow: () => this.#emit(() => port.follow()),
    };
    this.#server = new RedisServer(inner, { ...options, cannotWait: options.copy });
  }

  get size(): number {
    return this.#keys.size;
  }

  /** Every lifetime that the calls set is multiplied by `ttlShare`. */
  execute(connection: Connection, calls: Bytes[][], ttlShare = 1): Outcome {
    if (this.#saved === undefined) return this.#execute(connection, calls, ttlShare);
    const name = `${this.#saved}\n${JSON.stringify([connection, calls, ttlShare])}`;
    const known = this.#steps.get(name);
    if (known) {
      this.restore(known.after);
      for (const effect of known.effects) effect();
      return known.outcome;
    }
    this.#effects = [];
    const outcome = this.#execute(connection, calls, ttlShare);
    if (this.#effects) this.#steps.set(name, { outcome, effects: this.#effects, after: this.snapshot() });
    this.#effects = undefined;
    return outcome;
  }

  /** `detail` is the last part of a task's name. */
  run(detail: string): void {
    if (detail.startsWith(EVICT)) return void this.drop(detail.slice(EVICT.length));
    this.#server.run(detail);
    this.#lose(detail.slice(EXPIRE.length));
  }

  drop(key: Bytes): boolean {
    const held = this.#keys.delete(key);
    if (held) this.#lose(key);
    return held;
  }

  keys(): Bytes[] {
    return this.#keys.keys();
  }

  clear(): void {
    for (const key of this.keys()) this.drop(key);
  }

  disconnect(connection: Connection): void {
    this.#saved = undefined;
    this.#server.disconnect(connection);
  }

  faults(): Fault[] {
    return this.#keys.save().map(([key]) => ({ budget: "evict", task: this.#name(EVICT + key) }));
  }

  describe(detail: string): string {
    return this.#server.describe(detail);
  }

  entries(role: (key: Bytes) => string = () => ""): CacheEntry[] {
    const { copy } = this.#options;
    return this.#server.entries().map((entry) => ({
      ...entry,
      copy,
      place: copy + role(entry.key),
      ...(entry.expiry && { expiry: this.#name(entry.expiry) }),
    }));
  }

  snapshot(): string {
    return (this.#saved ??= `${this.#server.snapshot()}\n${JSON.stringify(this.#keys.save())}`);
  }

  restore(snapshot: string): void {
    if (snapshot === this.#saved) return;
    const [server, keys] = snapshot.split("\n");
    this.#server.restore(server);
    this.#keys.load(JSON.parse(keys) as [Bytes, 0][]);
    this.#saved = snapshot;
  }

  /** As `CacheStore.withKeys`. Without a base, only the donor's keys are kept. */
  withKeys(base: string | undefined, donor: string, patterns: Bytes[]): string {
    const [own, donated] = [base ?? new RedisServer(this.#port).snapshot(), donor].map((it) => it.split("\n")[0]);
    const server = this.#server.withKeys(own, donated, patterns);
    this.#saved = undefined;
    this.#server.restore(server);
    return `${server}\n${JSON.stringify(this.#server.entries().map(({ key }) => [key, 0]))}`;
  }

  #name(task: string): string {
    return taskName("shard", this.#options.owner, task);
  }

  #emit(effect: () => void): void {
    this.#effects?.push(effect);
    effect();
  }

  /** A step that has read the clock is not remembered, since it may have another result next time. */
  #clock(reading: number): number {
    this.#effects = undefined;
    return reading;
  }

  #execute(connection: Connection, calls: Bytes[][], ttlShare: number): Outcome {
    this.#saved = undefined;
    this.#ttlShare = ttlShare;
    const outcome = this.#call(connection, calls);
    for (const [key, access] of outcome.touches) this.#emit(() => this.#port.touch(key, access, this.#options.copy));
    // Deletions first, so that no key is evicted to make room that the command has freed.
    const removed = outcome.touches.filter(([key, access]) => access === "delete" && !this.#holds(key));
    for (const [key] of removed) this.#keys.delete(key);
    for (const [key, access] of outcome.touches) {
      if (access === "hit") this.#keys.get(key);
      if (access !== "store" || removed.some(([gone]) => gone === key)) continue;
      const oldest = this.#keys.set(key, 0);
      if (oldest !== undefined) this.#lose(oldest);
    }
    return outcome;
  }

  #call(connection: Connection, calls: Bytes[][]): Outcome {
    const outcome = (this.#outcome = { values: [], touches: [], retimed: false });
    this.#server.execute(connection, { store: "cache", calls });
    // Evictions and expiries are no part of the command's outcome.
    this.#outcome = { values: [], touches: [], retimed: false };
    return outcome;
  }

  /** Removing a field counts as a delete too, so the server has to be asked. */
  #holds(key: Bytes): boolean {
    return this.#call("shard/0", [["exists", key]]).values[0] === 1;
  }

  #lose(key: Bytes): void {
    this.#saved = undefined;
    this.#keys.delete(key);
    this.#server.drop(key);
    this.#emit(() => this.#options.onLoss?.(key));
  }
}
