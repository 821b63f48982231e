import { present } from "../assert.ts";
import type { Bytes } from "../messages.ts";
import type { Connection } from "../store.ts";

interface Transaction {
  /** The calls queued since MULTI; absent while the connection only watches. */
  queue?: Bytes[][];
  /** A call could not be queued, so EXEC will fail. */
  aborted?: true;
  /** "dirty" once a watched key has changed: which one, and how often, no longer matters. */
  watched: Bytes[] | "dirty";
}

export type SavedTransaction = [Connection, Transaction];

/** The connections that watch keys or are inside MULTI. Others have no state. */
export class Transactions {
  readonly #open = new Map<Connection, Transaction>();
  /** The inverse of `watched`, so that a write costs nothing when nobody watches its key. */
  readonly #watchers = new Map<Bytes, Set<Connection>>();

  get(connection: Connection): Transaction | undefined {
    return this.#open.get(connection);
  }

  open(connection: Connection): Transaction {
    const transaction = this.#open.get(connection) ?? { watched: [] };
    this.#open.set(connection, transaction);
    return transaction;
  }

  watch(connection: Connection, key: Bytes): void {
    const { watched } = this.open(connection);
    if (watched === "dirty" || watched.includes(key)) return;
    watched.push(key);
    this.#watchers.set(key, (this.#watchers.get(key) ?? new Set<Connection>()).add(connection));
  }

  keyChanged(key: Bytes): void {
    this.#watchers.get(key)?.forEach((connection) => {
      this.#unwatch(connection);
      this.open(connection).watched = "dirty";
    });
  }

  end(connection: Connection): void {
    this.#unwatch(connection);
    this.#open.delete(connection);
  }

  #unwatch(connection: Connection): void {
    const watched = this.#open.get(connection)?.watched;
    if (!Array.isArray(watched)) return;
    for (const key of watched) {
      const watchers = present(this.#watchers.get(key), "a set of watchers for each watched key");
      watchers.delete(connection);
      if (watchers.size === 0) this.#watchers.delete(key);
    }
  }

  save(): SavedTransaction[] {
    return [...this.#open.keys()].sort().map((connection) => {
      const { queue, aborted, watched } = this.open(connection);
      return [connection, { queue, aborted, watched: watched === "dirty" ? watched : watched.toSorted() }];
    });
  }

  load(saved: SavedTransaction[]): void {
    this.#open.clear();
    this.#watchers.clear();
    for (const [connection, transaction] of saved) {
      const { watched } = transaction;
      this.#open.set(connection, { ...transaction, watched: watched === "dirty" ? watched : [] });
      if (watched !== "dirty") for (const key of watched) this.watch(connection, key);
    }
  }
}
