import assert from "node:assert";
import { present } from "../assert.ts";
import type { Bytes } from "../messages.ts";
import { sortedByKey } from "../sorted.ts";
import type { Port } from "../store.ts";
import { fail } from "./answer.ts";
import { isOwnLease } from "./bullmq.ts";
import { fullName, splitName } from "./databases.ts";
import { type Entry, isEmpty, loadEntry, type SavedEntry, saveEntry, type Type, type Values } from "./entry.ts";
import type { EventClass, Notifications } from "./notifications.ts";

/** A lifetime that was set after the replica stopped following has a task of its own, since both may be pending. */
type Expiry = "expire" | "expire-unreplicated";

export type SavedKey = [key: Bytes, entry: SavedEntry, expiry?: Expiry];
export type SavedKeyspace = [keys: SavedKey[], replica?: SavedKey[]];

export function expiryTask(key: Bytes, expiry: Expiry = "expire"): string {
  return `${expiry}:${key}`;
}

/** The keys and their lifetimes. Every change passes through here, so that all who follow a key hear of each one. */
export class Keyspace {
  /** The database of the command being executed. Between commands it is 0, where a full name serves as a key. */
  db = 0;
  readonly #port: Port;
  readonly #notifications: Notifications;
  readonly #onChange: (key: Bytes) => void;
  /** Holds no empty collection between commands, other than a stream. */
  readonly #entries = new Map<Bytes, Entry>();
  /** The keys whose expiry task is pending. Only the scheduler knows when it is due. */
  readonly #expiring = new Map<Bytes, Expiry>();
  /** What a replica that has stopped following still holds. Its `expire` tasks stay pending. */
  #replica: SavedKey[] | undefined;

  constructor(port: Port, notifications: Notifications, onChange: (key: Bytes) => void) {
    this.#port = port;
    this.#notifications = notifications;
    this.#onChange = onChange;
  }

  nameOf(key: Bytes): Bytes {
    return fullName(key, this.db);
  }

  /** The full names of the keys in every database, sorted. */
  names(): Bytes[] {
    return [...this.#entries.keys()].sort();
  }

  keys(): Bytes[] {
    return [...this.#entries.keys()].map(splitName).flatMap(([key, db]) => (db === this.db ? [key] : []));
  }

  /** Looks without reporting an access. */
  entry(key: Bytes): Entry | undefined {
    return this.#entries.get(this.nameOf(key));
  }

  /** Looks without reporting an access, and fails on a key of another type. */
  peek<T extends Type>(key: Bytes, type: T): Values[T] | undefined {
    return valueOf(this.entry(key), type);
  }

  /** Reports a read, which found the key unless the caller knows better. */
  lookUp(key: Bytes, found = this.#entries.has(this.nameOf(key))): boolean {
    this.#port.touch(this.nameOf(key), found ? "hit" : "miss");
    return found;
  }

  read<T extends Type>(key: Bytes, type: T): Values[T] | undefined {
    const entry = this.entry(key);
    this.lookUp(key, entry !== undefined);
    return valueOf(entry, type);
  }

  notify(kind: EventClass, event: string, key: Bytes): void {
    this.#notifications.send(kind, event, this.nameOf(key));
  }

  /**
   * Stores a new value, or one changed in place, and keeps the key's TTL. An empty collection ends the key.
   * `event` is the name that keyspace notifications have for the change.
   */
  update(key: Bytes, entry: Entry, event: string, access: "store" | "delete" = "store"): void {
    this.notify(entry.type, event, key);
    if (isEmpty(entry)) this.delete(key);
    else this.#put(key, entry, access);
  }

  /** Stores a value with a new lifetime, or with none. */
  replace(key: Bytes, entry: Entry, event: string, ttlMs?: number): void {
    this.update(key, entry, event);
    if (ttlMs === undefined) this.#endLifetime(key);
    else this.expire(key, ttlMs);
  }

  rename(from: Bytes, to: Bytes, entry: Entry): void {
    const ttlMs = this.remainingMs(from);
    this.#put(to, entry, "store");
    if (ttlMs === undefined) this.#endLifetime(to);
    else this.#startLifetime(to, Math.max(1, ttlMs));
    this.#port.touch(this.nameOf(from), "delete");
    this.#remove(from);
    this.notify("generic", "rename_from", from);
    this.notify("generic", "rename_to", to);
  }

  /** Removes parts of a collection. Like DEL, it counts as a delete even when there was nothing to remove. */
  removeParts(key: Bytes, type: "hash" | "set" | "zset", parts: Bytes[], event: string): number {
    const value = this.peek(key, type);
    const removed = parts.filter((part) => value?.delete(part)).length;
    if (removed > 0) this.update(key, present(this.entry(key), "an entry behind its parts"), event, "delete");
    else this.#port.touch(this.nameOf(key), "delete");
    return removed;
  }

  delete(key: Bytes): boolean {
    this.#port.touch(this.nameOf(key), "delete");
    const held = this.#remove(key);
    if (held) this.notify("generic", "del", key);
    return held;
  }

  /** Redis sends no notifications for this. */
  flush(scope: "database" | "all"): void {
    const { db } = this;
    const names = this.names().filter((name) => scope === "all" || splitName(name)[1] === db);
    this.db = 0;
    for (const name of names) {
      this.#port.touch(name, "delete");
      this.#remove(name);
    }
    this.db = db;
  }

  evict(key: Bytes): boolean {
    const held = this.#remove(key);
    if (held) this.notify("evicted", "evicted", key);
    return held;
  }

  /** The expiry task is running, so there is none left to cancel. It may be the replica's alone. */
  expired(key: Bytes, task: string): void {
    if (task === expiryTask(key)) this.#replica &&= this.#replica.filter(([other]) => other !== key);
    if (task !== this.expiryOf(key)) return;
    this.#expiring.delete(this.nameOf(key));
    this.#remove(key);
    this.notify("expired", "expired", key);
  }

  expires(key: Bytes): boolean {
    return this.#expiring.has(this.nameOf(key));
  }

  /** The task that ends a key, if it has a TTL. */
  expiryOf(key: Bytes): string | undefined {
    const expiry = this.#expiring.get(this.nameOf(key));
    return expiry && expiryTask(this.nameOf(key), expiry);
  }

  /** A clock reading, if the key has a TTL. */
  remainingMs(key: Bytes): number | undefined {
    const task = this.expiryOf(key);
    return task === undefined ? undefined : this.#port.remainingMs(task);
  }

  /** Gives an existing key a TTL. One that has already run out deletes it. */
  expire(key: Bytes, ttlMs: number): void {
    if (ttlMs <= 0) {
      this.delete(key);
      return;
    }
    this.#startLifetime(key, ttlMs);
    this.#onChange(this.nameOf(key));
    this.notify("generic", "expire", key);
  }

  persist(key: Bytes): boolean {
    if (!this.expires(key)) return false;
    this.#endLifetime(key);
    this.#onChange(this.nameOf(key));
    this.notify("generic", "persist", key);
    return true;
  }

  get isReplicating(): boolean {
    return !this.#replica;
  }

  stopReplicating(): void {
    this.#replica = structuredClone(this.#saveKeys());
  }

  /** Returns to the keys as they were when replication stopped, less those that have expired since. */
  promoteReplica(): void {
    assert(this.#replica);
    for (const key of this.names()) this.#endLifetime(key);
    this.load([this.#replica]);
  }

  save(): SavedKeyspace {
    return this.#replica ? [this.#saveKeys(), this.#replica] : [this.#saveKeys()];
  }

  load([keys, replica]: SavedKeyspace): void {
    this.#entries.clear();
    this.#expiring.clear();
    this.#replica = replica;
    for (const [key, entry, expiry] of keys) {
      this.#entries.set(key, loadEntry(entry));
      if (expiry) this.#expiring.set(key, expiry);
    }
  }

  #saveKeys(): SavedKey[] {
    return sortedByKey(this.#entries).map(([key, held]) => {
      const [entry, expiry] = [saveEntry(held), this.#expiring.get(key)];
      return expiry ? [key, entry, expiry] : [key, entry];
    });
  }

  #put(key: Bytes, entry: Entry, access: "store" | "delete"): void {
    this.#port.touch(this.nameOf(key), access);
    this.#entries.set(this.nameOf(key), entry);
    this.#onChange(this.nameOf(key));
  }

  #remove(key: Bytes): boolean {
    if (!this.#entries.delete(this.nameOf(key))) return false;
    this.#endLifetime(key);
    this.#onChange(this.nameOf(key));
    return true;
  }

  get #newExpiry(): Expiry {
    return this.#replica ? "expire-unreplicated" : "expire";
  }

  #startLifetime(key: Bytes, ttlMs: number): void {
    this.#expiring.set(this.nameOf(key), this.#newExpiry);
    this.#port.schedule(expiryTask(this.nameOf(key), this.#newExpiry), {
      expiresInMs: ttlMs,
      ...(isOwnLease(this, key) && { upkeep: true }),
    });
  }

  #endLifetime(key: Bytes): void {
    if (this.#expiring.get(this.nameOf(key)) === this.#newExpiry)
      this.#port.cancel(expiryTask(this.nameOf(key), this.#newExpiry));
    this.#expiring.delete(this.nameOf(key));
  }
}

function valueOf<T extends Type>(entry: Entry | undefined, type: T): Values[T] | undefined {
  if (entry && entry.type !== type) fail("WRONGTYPE Operation against a key holding the wrong kind of value");
  return entry?.value as Values[T] | undefined;
}
