/** Writes one row: its record, its unique entries and its foreign keys, with the locks that each needs. */
import { present } from "../../assert.ts";
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import type { Environment } from "../query/term.ts";
import { moves, type ForeignKey, type Table, type TableColumn } from "../schema/table.ts";
import { wireText } from "../values/convert.ts";
import type { Cell, Key, Row } from "../values/types.ts";
import type { Locks } from "./locks.ts";
import type { Server } from "./server.ts";
import type { Change, Lock, Mode, Progress, Transaction } from "./transaction.ts";

const MAX_CASCADE_DEPTH = 14;

/** A statement under way. */
export interface Run extends Environment {
  server: Server;
  locks: Locks;
  transaction: Transaction;
  progress: Progress;
  /** The schema's own rows are being loaded, which a dump lists in any order. */
  seeding: boolean;
  checksForeignKeys: boolean;
}

/** The row that stands in the way, and the index in which it does. */
export interface Duplicate {
  index: number;
  key: Key;
}

export const recordLock = (table: Table, key: Key, mode: Mode, index = 0): Lock => ({
  table: table.id,
  index,
  key,
  mode,
  span: "record",
});

/** Records that the statement is done with a row, so that it neither undoes nor repeats that work after a wait. */
export function finishRow({ progress, transaction }: Run, key: Key): void {
  progress.done.push(key);
  progress.rowMark = transaction.log.length;
}

/** The latest committed row, or the transaction's own version of it. */
export const currentRow = ({ server, transaction }: Run, table: Table, key: Key): Row | null =>
  server.row(table, key, [transaction.writes]);

/** `currentRow` for a row that the statement has found. */
export const foundRow = (run: Run, table: Table, key: Key): Row =>
  present(currentRow(run, table, key), "a row for each key that a statement has found");

export function failDuplicate(table: Table, row: Row, { index }: Duplicate): never {
  const { name, columns } = table.indexes[index];
  fail(
    "ER_DUP_ENTRY",
    columns.map((column) => wireText(row[column], table.columns[column].type)).join("-"),
    `${table.name}.${name}`,
  );
}

/** The foreign keys that led to a write, in order, each with whether its parent's row was updated or deleted. */
type Cascade = { key: ForeignKey; byUpdate: boolean }[];

/** The caller has locked the row `before`, and undoes the write if there is a duplicate, which is then locked in `mode`. */
export function writeRow(
  run: Run,
  table: Table,
  before: Row | null,
  after: Row | null,
  mode: Mode = "S",
  cascade: Cascade = [],
): Duplicate | undefined {
  const row = { before, after, mode, cascade };
  if (!before || !after || table.primaryKey(before) === table.primaryKey(after))
    return writeRecord(run, table, before, after, row);
  // InnoDB moves a row by deleting one record and inserting another.
  writeRecord(run, table, before, null, row);
  return writeRecord(run, table, null, after, row);
}

/** The arguments of `writeRow`. */
interface RowWrite {
  before: Row | null;
  after: Row | null;
  mode: Mode;
  cascade: Cascade;
}

/** Changes one record of the clustered index, as the whole of `row` or as half of a move to another primary key. */
function writeRecord(
  run: Run,
  table: Table,
  before: Row | null,
  after: Row | null,
  row: RowWrite,
): Duplicate | undefined {
  const { locks, transaction } = run;
  const { mode, cascade } = row;
  const key = table.primaryKey(present(before ?? after, "a row before or after each change"));
  if (!before && run.server.hasRecord(table.id, key)) {
    locks.acquire(transaction, recordLock(table, key, mode));
    if (currentRow(run, table, key)) return { index: 0, key };
    locks.requireNoUncertainLocks(transaction, table.id, "X");
    locks.acquire(transaction, recordLock(table, key, "X"), true);
  } else if (!before) {
    locks.requireNoUncertainLocks(transaction, table.id, "X");
    locks.enterGap(transaction, table.id, key);
  }

  const unlogged = cascade.length > 0 || after !== row.after || undefined;
  const movedFrom = (!before && row.before) || undefined;
  const change: Change = { table: table.id, key, before, after, reached: undefined, unlogged, movedFrom };
  transaction.write(change);
  for (const foreign of run.checksForeignKeys ? table.children : [])
    if (before && moves(table.indexes[foreign.target], before, row.after))
      releaseChildren(run, foreign, before, row.after, cascade);
  let indexed = !before;
  for (let index = 1; index < table.indexes.length; index++) {
    if (!moves(table.indexes[index], before, after)) continue;
    // InnoDB may have had to wait at the previous index, and a duplicate in this one would hide that.
    if (change.reached) locks.requireNoUncertainLocks(transaction, table.id);
    [indexed, change.reached] = [true, 2 * index];
    const duplicate = table.indexes[index].unique ? writeEntry(run, table, index, change, mode) : undefined;
    if (duplicate) return duplicate;
  }
  change.reached = undefined;
  if (indexed) locks.requireNoUncertainLocks(transaction, table.id);
  if (!after || run.seeding || !run.checksForeignKeys) return undefined;
  for (const foreign of table.parents)
    if (foreign !== cascade.at(-1)?.key && moves(foreign.index, row.before, after)) requireParent(run, foreign, after);
  if (table.parents.length < table.definition.references.length)
    refuse(`Writing to ${table.name}, a foreign key of which refers to a missing table,`);
  return undefined;
}

/** Locks an entry of a unique secondary index if it exists, and gives the primary key of its current row. */
export function lockEntry(
  run: Run,
  table: Table,
  position: number,
  entry: Key,
  mode: Mode,
  except?: Key,
): Key | undefined {
  const { server, locks, transaction } = run;
  // The lock also takes in the gap before the entry, if it checks for duplicates or the level locks gaps.
  const span = except !== undefined || transaction.locksGaps ? "next" : "record";
  const lock: Lock = { ...recordLock(table, entry, mode, position), span };
  const owner = server
    .find(table, [transaction.writes], table.indexes[position], [entry])
    .map((row) => table.primaryKey(row))
    .find((key) => key !== except);
  if (owner === undefined && !locks.isBusy(transaction, lock)) return undefined;
  if (span === "next") transaction.mayHold({ table: table.id });
  locks.acquire(transaction, lock);
  return owner;
}

function writeEntry(run: Run, table: Table, index: number, change: Change, mode: Mode): Duplicate | undefined {
  const { key, before, after } = change;
  const [from, to] = [before, after].map((row) => row && table.key(table.indexes[index].columns, row));
  if (from !== null) run.locks.acquire(run.transaction, recordLock(table, from, "X", index), true);
  change.reached = 2 * index + 1;
  if (to === null) return undefined;
  const owner = lockEntry(run, table, index, to, mode, key);
  if (owner !== undefined) return { index, key: owner };
  // Past a deleted entry of the same value, the check for duplicates locks the next entry too.
  if (!run.locks.isAlone(run.transaction) && run.server.hadEntry(table, table.indexes[index], to)) {
    run.locks.requireFreeIndex(run.transaction, table, index);
    run.transaction.mayHold({ table: table.id, entries: true });
  }
  run.locks.acquire(run.transaction, recordLock(table, to, "X", index), true);
  return undefined;
}

function requireParent(run: Run, { name, child, index, parent, target }: ForeignKey, row: Row): void {
  const { server, locks, transaction } = run;
  const key = child.key(index.columns, row);
  if (key === null) return;
  locks.intend(transaction, parent, "S");
  if (target > 0) {
    if (lockEntry(run, parent, target, key, "S") !== undefined) return;
    transaction.mayHold({ table: parent.id, addsWeight: true });
  } else if (server.hasRecord(parent.id, key)) {
    locks.acquire(transaction, recordLock(parent, key, "S"));
    if (currentRow(run, parent, key)) return;
    transaction.mayHold({ table: parent.id, addsWeight: true });
  } else locks.lockGap(transaction, parent.id, key, "S");
  fail("ER_NO_REFERENCED_ROW_2", name);
}

/** Applies ON DELETE or ON UPDATE to the rows that refer to `before`. */
function releaseChildren(run: Run, foreign: ForeignKey, before: Row, after: Row | null, cascade: Cascade): void {
  const { server, locks, transaction } = run;
  const { child, parent, index } = foreign;
  const referred = parent.key(parent.indexes[foreign.target].columns, before);
  if (referred === null) return;
  const action = after ? foreign.onUpdate : foreign.onDelete;
  const path = [...cascade, { key: foreign, byUpdate: after !== null }];
  const targets = parent.indexes[foreign.target].columns;
  locks.intend(transaction, child, "S");
  const children = server.find(child, [transaction.writes], index, [referred]);
  if (transaction.locksGaps || children.length > 0) transaction.mayHold({ table: child.id, addsWeight: true });
  for (const key of children.map((row) => child.primaryKey(row))) {
    // Only a transaction that is taking the child away holds its entry in the foreign key's index.
    const latest = server.row(child, key, server.uncommitted());
    if (action === "restrict" && latest && child.key(index.columns, latest) === referred)
      fail("ER_ROW_IS_REFERENCED_2", foreign.name);
    // InnoDB does not let a cascade update a table twice.
    const deletes = action === "cascade" && !after;
    if (!deletes && path.some((step) => step.byUpdate && step.key.parent === child))
      fail("ER_ROW_IS_REFERENCED_2", foreign.name);
    if (cascade.length >= MAX_CASCADE_DEPTH) refuse(`A cascade through more than ${MAX_CASCADE_DEPTH} rows in a chain`);
    locks.intend(transaction, child, "X");
    locks.acquire(transaction, recordLock(child, key, "X"));
    const row = currentRow(run, child, key);
    if (!row) continue;
    const changed: Cell[] = row.slice();
    for (const [at, column] of index.columns.entries()) {
      changed[column] = after && action === "cascade" ? after[targets[at]] : null;
      if (!deletes && !fits(changed[column], child.columns[column])) fail("ER_ROW_IS_REFERENCED_2", foreign.name);
    }
    if (writeRow(run, child, row, deletes ? null : changed, "S", path)) refuse("A cascade that makes a duplicate key");
  }
}

const fits = (cell: Cell, { nullable, type, size }: TableColumn): boolean =>
  cell === null ? nullable : type.kind !== "text" || type.members !== undefined || String(cell).length <= size;
