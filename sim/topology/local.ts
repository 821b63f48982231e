import { refuse } from "../errors.ts";
import type { Bytes, CacheCommand } from "../messages.ts";
import { sortedByKey } from "../sorted.ts";
import { type CacheEntry, type CacheStore, type Connection, type Fault, type Port, processOf } from "../store.ts";
import { checkDatabase } from "./protocol.ts";
import { Shard } from "./shard.ts";
import { parseTask } from "./task.ts";

type Snapshot = [process: string, shard: string][];

const placeIn = (process: string): string => `${process}'s own cache`;

/** A cache inside each process, which no other can reach and which is lost with it. */
export class LocalCaches implements CacheStore {
  readonly #port: Port;
  readonly #size: number;
  #caches = new Map<string, Shard>();

  constructor(port: Port, size: number) {
    this.#port = port;
    this.#size = size;
  }

  routes(): number {
    return 1;
  }

  answersInProcess(): boolean {
    return true;
  }

  execute(connection: Connection, command: CacheCommand): void {
    checkDatabase(command, "local");
    if (command.resp3)
      refuse("A command on a subscribed connection to a local cache", "subscribe on a connection of its own.");
    const process = processOf(connection);
    const cache = this.#cacheOf(process);
    this.#caches.set(process, cache);
    this.#port.reply(connection, { values: cache.execute(connection, command.calls).values });
  }

  run(task: string): void {
    const [, process, detail] = parseTask(task);
    this.#cacheOf(process).run(detail);
  }

  disconnect(connection: Connection): void {
    this.#caches.get(processOf(connection))?.disconnect(connection);
  }

  forget(process: string): void {
    this.#caches.get(process)?.clear();
    this.#caches.delete(process);
  }

  drop(key: Bytes, copy?: string): boolean {
    return [...this.#caches].some(([process, shard]) => placeIn(process) === copy && shard.drop(key));
  }

  faults(): Fault[] {
    return sortedByKey(this.#caches).flatMap(([, shard]) => shard.faults());
  }

  describe(task: string): string {
    const [, process, detail] = parseTask(task);
    return `${this.#cacheOf(process).describe(detail)} in ${placeIn(process)}`;
  }

  entries(): CacheEntry[] {
    return sortedByKey(this.#caches).flatMap(([process, shard]) => shard.entries().map((it) => ({ ...it, process })));
  }

  snapshot(): string {
    const caches = sortedByKey(this.#caches);
    return JSON.stringify(caches.map(([process, it]) => [process, it.snapshot()]) satisfies Snapshot);
  }

  restore(snapshot: string): void {
    this.#caches = new Map(
      (JSON.parse(snapshot) as Snapshot).map(([process, saved]) => {
        const shard = this.#cacheOf(process);
        shard.restore(saved);
        return [process, shard];
      }),
    );
  }

  /** A new process has an empty cache. */
  withKeys(): string {
    return JSON.stringify([] satisfies Snapshot);
  }

  #cacheOf(owner: string): Shard {
    return this.#caches.get(owner) ?? new Shard(this.#port, { owner, copy: placeIn(owner), size: this.#size });
  }
}
