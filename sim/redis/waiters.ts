import type { Bytes } from "../messages.ts";
import type { Connection, Port } from "../store.ts";

/** A key that a blocked command waits on, and the call that takes what it wants from that key alone. */
export type Wanted = [key: Bytes, call: Bytes[]];
export type Waiter = [Connection, wanted: Wanted[], timed: boolean];

const timeoutTask = (connection: Connection): string => `timeout:${connection}`;

/** The connections that are blocked, in the order in which they are served: first come, first served. */
export class Waiters {
  readonly #port: Port;
  #waiters: Waiter[] = [];
  /** The keys that someone waits on and that have changed, in the order of their changes. */
  readonly #ready = new Set<Bytes>();

  constructor(port: Port) {
    this.#port = port;
  }

  connections(): Connection[] {
    return this.#waiters.map(([connection]) => connection).sort();
  }

  /** A timeout of 0 waits for ever. */
  add(connection: Connection, wanted: Wanted[], timeoutMs: number, upkeep: boolean): void {
    this.#waiters.push([connection, wanted, timeoutMs > 0]);
    this.#port.block(connection);
    if (timeoutMs > 0)
      this.#port.schedule(timeoutTask(connection), {
        expiresInMs: timeoutMs,
        wakes: connection,
        ...(upkeep && { upkeep }),
      });
  }

  /** `timedOut` says that the timeout's task is running now, so it must not be cancelled. */
  end(connection: Connection, timedOut = false): void {
    const at = this.#waiters.findIndex(([other]) => other === connection);
    if (at < 0) return;
    const [[, , timed]] = this.#waiters.splice(at, 1);
    if (timed && !timedOut) this.#port.cancel(timeoutTask(connection));
  }

  keyChanged(key: Bytes): void {
    if (this.#waiters.some(([, wanted]) => wanted.some(([other]) => other === key))) this.#ready.add(key);
  }

  /** Offers each changed key to those who wait on it. `attempt` says whether the wait is over, and may change keys. */
  serve(attempt: (connection: Connection, wanted: Wanted) => boolean): void {
    for (const key of this.#ready) {
      this.#ready.delete(key);
      for (const [connection, all] of this.#waiters.slice()) {
        const wanted = all.find(([other]) => other === key);
        if (wanted && attempt(connection, wanted)) this.end(connection);
      }
    }
  }

  /** Order matters only among those who wait on the same key. */
  save(): Waiter[] {
    if (this.#waiters.some(([, wanted]) => wanted.length > 1)) return this.#waiters;
    return this.#waiters.toSorted(([, [[a]]], [, [[b]]]) => (a < b ? -1 : Number(a > b)));
  }

  load(saved: Waiter[]): void {
    this.#waiters = saved;
    this.#ready.clear();
  }
}
