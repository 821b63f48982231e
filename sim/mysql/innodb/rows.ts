import { cached } from "../../intern.ts";
import type { Index, Table } from "../schema/table.ts";
import { byKey, type Key, type Row } from "../values/types.ts";

/** From a key in a secondary index to primary keys. */
type Entries = Map<Key, Set<Key>>;

/** Rows of one table by primary key, with indexes that are built on first use. `Version` may add null for a deleted row. */
export class Rows<Version extends Row | null = Row> {
  readonly byKey: Map<Key, Version>;
  private readonly indexes = new Map<string, { columns: number[]; entries: Entries }>();

  constructor(rows: Iterable<readonly [Key, Version]> = []) {
    this.byKey = new Map(rows);
  }

  sorted(): Version[] {
    return byKey(this.byKey).map(([, row]) => row);
  }

  entries(table: Table, { columns }: Index): Entries {
    return cached(this.indexes, columns.join(), () => {
      const entries: Entries = new Map();
      for (const [key, row] of this.byKey) enter(entries, row && table.key(columns, row), key);
      return { columns, entries };
    }).entries;
  }

  /** Sets or forgets a row, and keeps the indexes up to date. */
  set(table: Table, key: Key, row: Version | undefined): void {
    const before = this.byKey.get(key);
    if (row === undefined) this.byKey.delete(key);
    else this.byKey.set(key, row);
    for (const { columns, entries } of this.indexes.values()) {
      const from = before ? table.key(columns, before) : null;
      if (from !== null && entries.get(from)?.delete(key) && entries.get(from)?.size === 0) entries.delete(from);
      enter(entries, row ? table.key(columns, row) : null, key);
    }
  }
}

function enter(entries: Entries, entry: Key | null, key: Key): void {
  if (entry !== null) cached(entries, entry, () => new Set<Key>()).add(key);
}
