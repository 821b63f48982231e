/** The committed rows of one server, and what each of its transactions sees. */
import type { Index, Table } from "../schema/table.ts";
import { compareKeys, type Key, type Row } from "../values/types.ts";
import { byKey, type Change, type Overlay, type Transaction } from "./transaction.ts";

/** From a key in a secondary index to primary keys. */
type Entries = Map<Key, Set<Key>>;

export class Server {
  readonly tables: Table[];
  /** The next AUTO_INCREMENT value of each table. */
  readonly serials: number[];
  readonly open = new Set<Transaction>();
  /** Something follows its binlog, so a commit takes two steps. */
  followed = false;
  private readonly rows: Map<Key, Row>[];
  /** Built on first use, and kept up from then on. */
  private readonly entries: (Map<Index, Entries> | undefined)[] = [];

  constructor(tables: Table[], rows: Row[][], serials: number[]) {
    this.tables = tables;
    this.serials = [...serials];
    this.rows = tables.map((table) => {
      const keyed = new Map<Key, Row>();
      for (const row of rows[table.id]) keyed.set(table.primaryKey(row), row);
      return keyed;
    });
  }

  /** All committed rows, by table and in key order. */
  dump(): Row[][] {
    return this.rows.map((rows) => byKey(rows).map(([, row]) => row));
  }

  /** The row as the first overlay that has it gives it, or else as committed. */
  row(table: Table, key: Key, overlays: Overlay[]): Row | null {
    for (const overlay of overlays) {
      const row = overlay[table.id]?.get(key);
      if (row !== undefined) return row;
    }
    return this.rows[table.id].get(key) ?? null;
  }

  /** The rows with these keys in an index, or all rows, in primary key order. */
  find(table: Table, overlays: Overlay[], index?: Index, keys?: Key[]): Row[] {
    const isPrimary = !keys || index === table.indexes[0];
    const primaryKeys = isPrimary && keys ? keys : this.candidates(table, overlays, index, keys);
    const wanted = isPrimary ? undefined : new Set<Key | null>(keys);
    const found: Row[] = [];
    for (const key of primaryKeys) {
      const row = this.row(table, key, overlays);
      if (row && (!wanted || wanted.has(table.key(index!.columns, row)))) found.push(row);
    }
    return found;
  }

  /** What a plain SELECT sees. Under REPEATABLE READ, the first one opens the snapshot. */
  visible(transaction: Transaction): Overlay[] {
    transaction.started = true;
    if (transaction.isolation === "read uncommitted") return this.uncommitted();
    if (transaction.single || transaction.isolation === "read committed") return [transaction.writes];
    return [transaction.writes, (transaction.view ??= [])];
  }

  uncommitted(): Overlay[] {
    return Array.from(this.open, ({ writes }) => writes);
  }

  /**
   * Whether the clustered index has a record to lock: a row, one not yet committed, or a deleted one that a snapshot
   * or a rollback still needs. Any other deleted record counts as purged.
   */
  hasRecord(table: number, key: Key): boolean {
    if (this.rows[table].has(key)) return true;
    for (const { writes, view } of this.open) if (writes[table]?.has(key) || view?.[table]?.has(key)) return true;
    return false;
  }

  /** Whether a committed row, or a version that a snapshot or a rollback needs, has this key in a secondary index. */
  hadEntry(table: Table, index: Index, key: Key): boolean {
    const older = [...this.open].flatMap(({ log, view }) => [
      ...log.map((change) => (change.table === table.id ? change.before : null)),
      ...(view?.[table.id]?.values() ?? []),
    ]);
    return this.entriesOf(table, index).has(key) || older.some((row) => row && table.key(index.columns, row) === key);
  }

  /** The keys of all records, in order. */
  records(table: Table): Key[] {
    return this.candidates(table, this.versions());
  }

  /** The record that ends the gap in which `key` lies. */
  nextRecord(table: number, key: Key): Key | null {
    let next: Key | null = null;
    for (const rows of [this.rows, ...this.versions()]) {
      for (const other of rows[table]?.keys() ?? []) if (other > key && (next === null || other < next)) next = other;
    }
    return next;
  }

  /** Commits changes, after saving what they replace in each open snapshot. */
  apply(changes: Change[]): void {
    for (const { table, key, before, after } of changes) {
      for (const { view } of this.open) {
        if (view && !view[table]?.has(key)) (view[table] ??= new Map()).set(key, before);
      }
      if (after) this.rows[table].set(key, after);
      else this.rows[table].delete(key);
      this.entries[table]?.forEach((entries, index) =>
        this.reindex(this.tables[table], index, entries, key, before, after),
      );
    }
  }

  private versions(): Overlay[] {
    return [...this.open].flatMap(({ writes, view }) => (view ? [writes, view] : [writes]));
  }

  private candidates(table: Table, overlays: Overlay[], index?: Index, keys?: Key[]): Key[] {
    const found = new Set(
      index && keys
        ? keys.flatMap((key) => [...(this.entriesOf(table, index).get(key) ?? [])])
        : this.rows[table.id].keys(),
    );
    for (const overlay of overlays) for (const key of overlay[table.id]?.keys() ?? []) found.add(key);
    return [...found].sort(compareKeys);
  }

  private entriesOf(table: Table, index: Index): Entries {
    const built = (this.entries[table.id] ??= new Map<Index, Entries>());
    if (!built.has(index)) {
      const entries: Entries = new Map();
      for (const [key, row] of this.rows[table.id]) this.reindex(table, index, entries, key, null, row);
      built.set(index, entries);
    }
    return built.get(index)!;
  }

  private reindex(
    table: Table,
    { columns }: Index,
    entries: Entries,
    key: Key,
    before: Row | null,
    after: Row | null,
  ): void {
    const [from, to] = [before && table.key(columns, before), after && table.key(columns, after)];
    if (from === to) return;
    if (from !== null && entries.get(from)!.delete(key) && entries.get(from)!.size === 0) entries.delete(from);
    if (to !== null) entries.set(to, (entries.get(to) ?? new Set<Key>()).add(key));
  }
}
