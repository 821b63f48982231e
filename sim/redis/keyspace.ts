import type { Bytes } from "../messages.ts";
import type { Port } from "../store.ts";
import { fail } from "./answer.ts";
import { type Entry, isEmpty, loadEntry, type SavedEntry, saveEntry, type Type, type Values } from "./entry.ts";

export type SavedKey = [key: Bytes, entry: SavedEntry, expires?: "ttl"];

export function expiryTask(key: Bytes): string {
  return `expire:${key}`;
}

/** The keys and their lifetimes. Every change passes through here, so the port and WATCH hear of each one. */
export class Keyspace {
  readonly #port: Port;
  readonly #onChange: (key: Bytes) => void;
  /** Holds no empty collection between commands. */
  readonly #entries = new Map<Bytes, Entry>();
  /** The keys whose expiry task is pending. Only the scheduler knows when it is due. */
  readonly #expiring = new Set<Bytes>();

  constructor(port: Port, onChange: (key: Bytes) => void) {
    this.#port = port;
    this.#onChange = onChange;
  }

  get size(): number {
    return this.#entries.size;
  }

  keys(): Bytes[] {
    return [...this.#entries.keys()];
  }

  /** Looks without reporting an access. */
  entry(key: Bytes): Entry | undefined {
    return this.#entries.get(key);
  }

  /** Looks without reporting an access, and fails on a key of another type. */
  peek<T extends Type>(key: Bytes, type: T): Values[T] | undefined {
    const entry = this.#entries.get(key);
    if (entry && entry.type !== type) fail("WRONGTYPE Operation against a key holding the wrong kind of value");
    return entry?.value as Values[T] | undefined;
  }

  /** Reports a read, which found the key unless the caller knows better. */
  lookUp(key: Bytes, found = this.#entries.has(key)): boolean {
    this.#port.touch(key, found ? "hit" : "miss");
    return found;
  }

  read<T extends Type>(key: Bytes, type: T): Values[T] | undefined {
    this.lookUp(key);
    return this.peek(key, type);
  }

  /** Stores a new value, or one changed in place, and keeps the key's TTL. An empty collection ends the key. */
  update(key: Bytes, entry: Entry, access: "store" | "delete" = "store"): void {
    if (isEmpty(entry)) {
      this.delete(key);
      return;
    }
    this.#port.touch(key, access);
    this.#entries.set(key, entry);
    this.#onChange(key);
  }

  /** Stores a value with a new lifetime, or with none. */
  replace(key: Bytes, entry: Entry, ttlMs?: number): void {
    this.update(key, entry);
    if (ttlMs === undefined) this.persist(key);
    else this.expire(key, ttlMs);
  }

  /** Removes parts of a collection. Like DEL, it counts as a delete even when there was nothing to remove. */
  removeParts(key: Bytes, type: "hash" | "set" | "zset", parts: Bytes[]): number {
    const value = this.peek(key, type);
    const removed = parts.filter((part) => value?.delete(part)).length;
    if (removed > 0) this.update(key, this.#entries.get(key)!, "delete");
    else this.#port.touch(key, "delete");
    return removed;
  }

  delete(key: Bytes): boolean {
    this.#port.touch(key, "delete");
    return this.drop(key);
  }

  /** Removes a key that no command asked to remove. */
  drop(key: Bytes): boolean {
    if (!this.#entries.delete(key)) return false;
    this.persist(key);
    this.#onChange(key);
    return true;
  }

  /** The expiry task is running, so there is none left to cancel. */
  expired(key: Bytes): void {
    this.#expiring.delete(key);
    this.drop(key);
  }

  expires(key: Bytes): boolean {
    return this.#expiring.has(key);
  }

  /** A clock reading, if the key has a TTL. */
  remainingMs(key: Bytes): number | undefined {
    return this.expires(key) ? this.#port.remainingMs(expiryTask(key)) : undefined;
  }

  /** Gives an existing key a TTL. One that has already run out deletes it. */
  expire(key: Bytes, ttlMs: number): void {
    if (ttlMs <= 0) {
      this.delete(key);
      return;
    }
    this.#expiring.add(key);
    this.#port.schedule(expiryTask(key), { expiresInMs: ttlMs });
    this.#onChange(key);
  }

  persist(key: Bytes): boolean {
    if (!this.#expiring.delete(key)) return false;
    this.#port.cancel(expiryTask(key));
    this.#onChange(key);
    return true;
  }

  save(): SavedKey[] {
    return this.keys()
      .sort()
      .map((key) => {
        const entry = saveEntry(this.#entries.get(key)!);
        return this.expires(key) ? [key, entry, "ttl"] : [key, entry];
      });
  }

  load(saved: SavedKey[]): void {
    this.#entries.clear();
    this.#expiring.clear();
    for (const [key, entry, expires] of saved) {
      this.#entries.set(key, loadEntry(entry));
      if (expires) this.#expiring.add(key);
    }
  }
}
