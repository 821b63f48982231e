/** The versions of a table's rows that one statement can meet, from its snapshot to what others have yet to commit. */
import assert from "node:assert/strict";
import type { Connection } from "../../store.ts";
import { distinct } from "../schema/catalog.ts";
import type { Change, Row } from "../state.ts";

/** Times are epochs: 0 is the snapshot, and each commit since adds one. */
export interface Version {
  row: Row;
  born: number;
  died: number;
  /** The committed version that replaced it. */
  next?: Version;
  /** Whether the change that ends it, committed or not, conflicts with FOR KEY SHARE. */
  keyChanged?: boolean;
  /** The committed row that it is or stems from, under whose name it is locked. A new row has none. */
  origin: Row | null;
  /** Whether the transaction itself has made it. */
  own?: boolean;
  /** Other connections, which have not committed. */
  creator?: Connection;
  deleter?: Connection;
  waitsAt?: number;
}

export interface History {
  since: Change[][];
  own: Change[];
  others: [Connection, Change[]][];
}

export const newVersion = (row: Row, origin: Row | null): Version => ({ row, born: 0, died: Infinity, origin });

export class Versions {
  /** In the order of a scan. */
  readonly all: Version[];
  /** The names that a new version may not take. */
  private readonly taken: Set<Row>;

  constructor(
    private readonly table: number,
    rows: readonly Row[],
    { since, own, others }: History,
  ) {
    this.all = rows.map((row) => newVersion(row, row));
    const latest = new Map(this.all.map((version) => [version.row, version]));
    for (const [at, changes] of since.entries()) {
      for (const [{ key }, old, made] of this.add(changes, latest)) {
        if (old) Object.assign(old, { died: at + 1, next: made, keyChanged: key });
        if (made) Object.assign(made, { born: at + 1, origin: made.row });
      }
    }
    const pending: Row[] = [];
    for (const [connection, changes] of others) {
      for (const [{ key, waitsAt }, old, made] of this.add(changes, new Map(latest))) {
        if (old) Object.assign(old, { deleter: connection, keyChanged: key });
        if (made) Object.assign(made, { born: Infinity, creator: connection, waitsAt });
        if (made && waitsAt === undefined) pending.push(made.row);
      }
    }
    for (const [, old, made] of this.add(own, latest)) {
      if (old) this.all.splice(this.all.indexOf(old), 1);
      if (made) made.own = true;
    }
    this.taken = new Set([...latest.keys(), ...pending]);
  }

  /** Gives the name under which the running statement's new row is kept. */
  rename(old: Row | null, made: Row | null): Row | null {
    if (old !== null) this.taken.delete(old);
    if (made === null) return null;
    const name = distinct(made, (row) => this.taken.has(row));
    this.taken.add(name);
    return name;
  }

  /** Adds the version that each change makes, next to the one that it replaces. */
  private *add(changes: Change[], names: Map<Row, Version>): Generator<[Change, old?: Version, made?: Version]> {
    for (const change of changes.filter(({ table }) => table === this.table)) {
      const old = change.before === null ? undefined : names.get(change.before);
      assert.ok(old || change.before === null, "a change is to a row that exists");
      const made = change.after === null ? undefined : newVersion(change.after, old?.origin ?? null);
      if (old) names.delete(old.row);
      if (made) {
        names.set(made.row, made);
        this.all.splice(old ? this.all.indexOf(old) + 1 : this.all.length, 0, made);
      }
      yield [change, old, made];
    }
  }
}

export const isAlive = ({ born, died }: Version, epoch: number): boolean => born <= epoch && epoch < died;

/** The version and those that have replaced it by some epoch. */
export function chainOf(version: Version, epoch: number): Version[] {
  const chain = [version];
  for (let at = version; at.died <= epoch && at.next; at = at.next) chain.push(at.next);
  return chain;
}
