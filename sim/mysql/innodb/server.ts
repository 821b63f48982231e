/** The committed rows of one server, and what each of its transactions sees. */
import { refuse } from "../../errors.ts";
import type { Catalog } from "../catalog.ts";
import { sameRow, type Index, type Table } from "../schema/table.ts";
import { byKey, compareKeys, type Key, type Row } from "../values/types.ts";
import { lastUuidIn } from "../values/uuid.ts";
import { Base } from "./base.ts";
import { Rows } from "./rows.ts";
import type { Change, Overlay, SavedOverlay, Transaction } from "./transaction.ts";

/** Only what differs from the base. */
export interface SavedServer {
  base: string;
  rows: SavedOverlay;
  serials?: [table: number, next: number][];
  uuids?: number;
}

export class Server {
  readonly open = new Set<Transaction>();
  /** Its binlog has a subscriber, so a commit takes two steps. */
  followed = false;
  /** How many values UUID() has given since the base. */
  uuids = 0;
  /** By table, the committed rows that differ from the base. */
  private readonly changed = new Map<number, Rows<Row | null>>();
  private serials = new Map<number, number>();

  constructor(public base: Base) {}

  static from({ base, rows, serials, uuids = 0 }: SavedServer): Server {
    const server = new Server(Base.named(base));
    for (const [table, own] of rows) server.changed.set(table, new Rows(own));
    server.serials = new Map(serials);
    server.uuids = uuids;
    return server;
  }

  get catalog(): Catalog {
    return this.base.catalog;
  }

  get tables(): Table[] {
    return this.base.catalog.tables;
  }

  toJSON(): SavedServer {
    const serials = this.serials.size > 0 ? byKey(this.serials) : undefined;
    return { base: this.base.id, rows: this.differences(), serials, uuids: this.uuids || undefined };
  }

  /** The committed rows, with AUTO_INCREMENT and UUID() counters that are just past the values in those rows. */
  rowsAlone(): SavedServer {
    const server = new Server(this.base);
    for (const [id, own] of this.differences()) {
      const table = this.tables[id];
      for (const [key, row] of own) {
        const isNumbered = row && table.hiddenKey && !this.base.contents[id].rows.byKey.has(key);
        const after = isNumbered ? row.with(-1, server.nextSerial(id)) : row;
        server.set(table, after ? table.primaryKey(after) : key, after);
        if (!after) continue;
        if (table.hiddenKey || table.serial >= 0) server.passSerial(id, Number(after.at(table.serial)));
        server.uuids = Math.max(server.uuids, lastUuidIn(after) - this.base.uuids);
      }
    }
    return server.toJSON();
  }

  /** Its committed rows and counters as a base. */
  fold(): Base {
    const { catalog, contents, uuids } = this.base;
    if (this.changed.size + this.serials.size + this.uuids === 0) return this.base;
    const folded = contents.map(({ rows }, id) => {
      const changed = this.changed.get(id);
      const own = changed ? new Rows(rows.byKey) : rows;
      for (const [key, row] of changed?.byKey ?? []) own.set(catalog.tables[id], key, row ?? undefined);
      return { rows: own, serial: this.nextSerial(id) };
    });
    return new Base(catalog, folded, uuids + this.uuids);
  }

  rebase(base: Base): void {
    if ([...this.open].some(({ started }) => started))
      refuse("Changing the schema while another transaction is using tables", "it would wait for their metadata locks");
    this.base = base;
    this.changed.clear();
    this.serials.clear();
    this.uuids = 0;
  }

  /** The next AUTO_INCREMENT value, or hidden key. */
  nextSerial(table: number): number {
    return this.serials.get(table) ?? this.base.contents[table].serial;
  }

  passSerial(table: number, used: number): void {
    if (used >= this.nextSerial(table)) this.serials.set(table, used + 1);
  }

  /** The row as the first overlay that has it gives it, or else as committed. */
  row(table: Table, key: Key, overlays: Overlay[]): Row | null {
    for (const overlay of overlays) {
      const row = overlay[table.id]?.get(key);
      if (row !== undefined) return row;
    }
    return this.committed(table.id, key);
  }

  /** The rows with these keys in an index, or all rows, in primary key order. */
  find(table: Table, overlays: Overlay[], index?: Index, keys?: Key[]): Row[] {
    const isPrimary = index === table.indexes[0];
    const primaryKeys = isPrimary && keys ? keys : this.candidates(table, overlays, index, keys);
    const secondary =
      index && keys && !isPrimary ? { columns: index.columns, keys: new Set<Key | null>(keys) } : undefined;
    const found: Row[] = [];
    for (const key of primaryKeys) {
      const row = this.row(table, key, overlays);
      if (row && (!secondary || secondary.keys.has(table.key(secondary.columns, row)))) found.push(row);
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
    if (this.committed(table, key)) return true;
    for (const { writes, view } of this.open) if (writes[table]?.has(key) || view?.[table]?.has(key)) return true;
    return false;
  }

  /** Whether a committed row, or a version that a snapshot or a rollback needs, has this key in a secondary index. */
  hadEntry(table: Table, index: Index, key: Key): boolean {
    const older = [...this.open].flatMap(({ log, view }) => [
      ...log.map((change) => (change.table === table.id ? change.before : null)),
      ...(view?.[table.id]?.values() ?? []),
    ]);
    return (
      this.find(table, [], index, [key]).length > 0 || older.some((row) => row && table.key(index.columns, row) === key)
    );
  }

  /** The keys of all records, in order. */
  records(table: Table): Key[] {
    return this.candidates(table, this.versions()).filter((key) => this.hasRecord(table.id, key));
  }

  /** The record that ends the gap in which `key` lies. */
  nextRecord(table: number, key: Key): Key | null {
    let next: Key | null = null;
    const overlaid = this.versions().map((overlay) => overlay[table]);
    for (const rows of [...this.layers(table).map((layer) => layer.byKey), ...overlaid]) {
      for (const other of rows?.keys() ?? [])
        if (other > key && (next === null || other < next) && this.hasRecord(table, other)) next = other;
    }
    return next;
  }

  /** Commits changes, after saving what they replace in each open snapshot. */
  apply(changes: Change[]): void {
    for (const { table, key, before, after } of changes) {
      for (const { view } of this.open) {
        if (view && !view[table]?.has(key)) (view[table] ??= new Map()).set(key, before);
      }
      this.set(this.tables[table], key, after);
    }
  }

  private set(table: Table, key: Key, row: Row | null): void {
    const original = this.base.contents[table.id].rows.byKey.get(key);
    const changed = this.changed.get(table.id) ?? new Rows<Row | null>();
    changed.set(table, key, (row && original ? sameRow(row, original) : !row && !original) ? undefined : row);
    if (changed.byKey.size > 0) this.changed.set(table.id, changed);
    else this.changed.delete(table.id);
  }

  private committed(table: number, key: Key): Row | null {
    const changed = this.changed.get(table)?.byKey.get(key);
    return changed === undefined ? (this.base.contents[table].rows.byKey.get(key) ?? null) : changed;
  }

  private differences(): SavedOverlay {
    return byKey(this.changed).map(([table, rows]) => [table, byKey(rows.byKey)]);
  }

  private layers(table: number): (Rows | Rows<Row | null>)[] {
    const [{ rows }, changed] = [this.base.contents[table], this.changed.get(table)];
    return changed ? [rows, changed] : [rows];
  }

  private versions(): Overlay[] {
    return [...this.open].flatMap(({ writes, view }) => (view ? [writes, view] : [writes]));
  }

  /** The primary keys of all rows that may match, and perhaps of others. */
  private candidates(table: Table, overlays: Overlay[], index?: Index, keys?: Key[]): Key[] {
    const found = new Set<Key>();
    for (const layer of this.layers(table.id)) {
      const groups = index && keys ? keys.map((key) => layer.entries(table, index).get(key)) : [layer.byKey.keys()];
      for (const group of groups) for (const key of group ?? []) found.add(key);
    }
    for (const overlay of overlays) for (const key of overlay[table.id]?.keys() ?? []) found.add(key);
    return [...found].sort(compareKeys);
  }
}
