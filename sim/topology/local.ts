import { refuse } from "../errors.ts";
import type { Bytes, CacheCommand } from "../messages.ts";
import { type CacheEntry, type CacheStore, type Connection, type Fault, type Port, processOf } from "../store.ts";
import { checkDatabase } from "./protocol.ts";
import { Shard } from "./shard.ts";
import { parseTask, sorted } from "./task.ts";

interface Resident {
  shard: Shard;
  /** Sorted. When the last is gone, so is the process. */
  connections: Connection[];
}

type Snapshot = [process: string, connections: Connection[], shard: string][];

const placeIn = (process: string): string => `${process}'s own cache`;

/** A cache inside each process, which no other can reach and which is lost with it. */
export class LocalCaches implements CacheStore {
  readonly #port: Port;
  readonly #size: number;
  #residents = new Map<string, Resident>();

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
    const resident = this.#resident(process);
    this.#residents.set(process, resident);
    if (!resident.connections.includes(connection)) resident.connections = [...resident.connections, connection].sort();
    this.#port.reply(connection, { values: resident.shard.execute(connection, command.calls).values });
  }

  run(task: string): void {
    const [, process, detail] = parseTask(task);
    this.#resident(process).shard.run(detail);
  }

  disconnect(connection: Connection): void {
    const process = processOf(connection);
    const resident = this.#residents.get(process);
    if (!resident) return;
    resident.shard.disconnect(connection);
    resident.connections = resident.connections.filter((other) => other !== connection);
    if (resident.connections.length > 0) return;
    resident.shard.clear();
    this.#residents.delete(process);
  }

  drop(key: Bytes, copy?: string): boolean {
    return [...this.#residents].some(([process, { shard }]) => placeIn(process) === copy && shard.drop(key));
  }

  faults(): Fault[] {
    return sorted(this.#residents).flatMap(([, { shard }]) => shard.faults());
  }

  describe(task: string): string {
    const [, process, detail] = parseTask(task);
    return `${this.#resident(process).shard.describe(detail)} in ${placeIn(process)}`;
  }

  entries(): CacheEntry[] {
    return sorted(this.#residents).flatMap(([process, { shard }]) => shard.entries().map((it) => ({ ...it, process })));
  }

  snapshot(): string {
    const residents = sorted(this.#residents);
    return JSON.stringify(
      residents.map(([process, it]) => [process, it.connections, it.shard.snapshot()]) satisfies Snapshot,
    );
  }

  restore(snapshot: string): void {
    this.#residents = new Map(
      (JSON.parse(snapshot) as Snapshot).map(([process, connections, saved]) => {
        const { shard } = this.#resident(process);
        shard.restore(saved);
        return [process, { shard, connections }];
      }),
    );
  }

  /** A cache lasts only as long as its process has a connection. */
  withKeys(): string {
    return JSON.stringify([] satisfies Snapshot);
  }

  #resident(owner: string): Resident {
    return (
      this.#residents.get(owner) ?? {
        shard: new Shard(this.#port, { owner, copy: placeIn(owner), size: this.#size }),
        connections: [],
      }
    );
  }
}
