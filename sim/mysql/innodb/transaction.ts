import type { Reply } from "../../messages.ts";
import type { Isolation, Locking } from "../syntax/ast.ts";
import { byKey, type Key, type Row } from "../values/types.ts";

export type Mode = Locking["mode"];

/** A lock on an index record, on the gap before it, on both ("next"), or the intention to insert into that gap. */
export interface Lock {
  table: number;
  index: number;
  /** Null is the supremum, which follows the last record. */
  key: Key | null;
  mode: Mode;
  span: "record" | "gap" | "next" | "insert";
}

/**
 * Locks that a transaction may or may not hold, since that is up to the optimiser or concerns the gaps of a secondary
 * index. Whatever one of them could block is refused.
 */
export interface UncertainLocks {
  table: number;
  /** Any row may be locked in this mode. Without this, the locks are in secondary indexes alone. */
  rows?: Mode;
  /** Any entry of a unique index may be locked, and not only the gaps. */
  entries?: true;
  /** They may add lock structures, and so change who is a deadlock's victim. `rows` and `entries` imply this. */
  addsWeight?: true;
  /** Names the search that took them. A repeat of it needs no further locks. */
  search?: string;
}

export interface Change {
  table: number;
  key: Key;
  before: Row | null;
  after: Row | null;
  /** While the row is half written: its next step. Index n loses the old entry at step 2n and gains the new at 2n + 1. */
  reached?: number;
  /** The binlog lacks it: a foreign key made it, or it is the deletion with which a primary key changes. */
  unlogged?: true;
  /** Of the insertion with which a primary key changes: the row as it was. */
  movedFrom?: Row;
}

/** How far a statement has come. It is plain data, so that a statement can wait across a snapshot. */
export interface Progress {
  sql: string;
  database?: string;
  /** The length of the log when the statement began, and when its current row did. */
  mark: number;
  rowMark: number;
  /** The rows that it has dealt with: by key for a search, and by number for an INSERT. */
  done: Key[];
  /** The key that a search has reached. */
  at?: Key;
  /** The new keys of rows that it has moved, which it must not find again. */
  moved?: Key[];
  /** The lookups by key, in its joins and subqueries, that found no row. */
  missed?: string[];
  /** The result of its SELECT or join, which it is writing. */
  rows?: Row[];
  affectedRows: number;
  changedRows: number;
  /** The rows that an upsert found and left as they were. */
  keptRows?: number;
  insertId: number;
  /** The next of the AUTO_INCREMENT values that the statement has reserved, and the first that it used. */
  nextSerial?: number;
  firstSerial?: number;
  /** For INSERT ... SELECT: how many values it reserved last, and the first value after them. */
  reserved?: { count: number; end: number };
  nowMs?: number;
}

export function newProgress(sql: string, mark: number, database?: string): Progress {
  return { sql, database, mark, rowMark: mark, done: [], affectedRows: 0, changedRows: 0, insertId: 0 };
}

/** What follows a commit: a reply, the rest of the statement that caused it, or nothing if the connection has gone. */
export interface Committing {
  reply?: Reply;
  sql?: string;
}

/** By table: rows that stand in for the committed ones. Null hides a row. */
export type Overlay = (Map<Key, Row | null> | undefined)[];

export type SavedOverlay = [table: number, rows: [Key, Row | null][]][];

export const placeOf = ({ table, index, key }: Lock): string => `${table} ${index} ${JSON.stringify(key)}`;

export class Transaction {
  readonly connection: string;
  readonly server: number;
  readonly isolation: Isolation;
  readonly readOnly: boolean;
  /** It is one statement under autocommit. */
  readonly single: boolean;
  /** InnoDB knows of it, because it has used a table. */
  started = false;
  log: Change[] = [];
  /** The log's latest row for each key. */
  writes: Overlay = [];
  /** Its snapshot: each row that others have committed since, as it was then. */
  view?: Overlay;
  locks = new Map<string, Lock[]>();
  /** The kinds of InnoDB's lock structures, whose number decides who survives a deadlock. */
  structures: string[] = [];
  uncertain: UncertainLocks[] = [];
  savepoints: { name: string; mark: number; started: boolean }[] = [];
  progress?: Progress;
  /** The lock that it waits for. */
  request?: Lock;
  /** Its statement waits until a commit in the binlog is visible, because that commit's locks may be in its way. */
  awaitsCommit?: true;
  /** It is in the binlog, and keeps its locks until it is visible. */
  committing?: Committing;

  constructor(settings: Pick<Transaction, "connection" | "server" | "isolation" | "readOnly" | "single">) {
    this.connection = settings.connection;
    this.server = settings.server;
    this.isolation = settings.isolation;
    this.readOnly = settings.readOnly;
    this.single = settings.single;
  }

  get locksGaps(): boolean {
    return this.isolation === "repeatable read" || this.isolation === "serializable";
  }

  write(change: Change): void {
    this.log.push(change);
    (this.writes[change.table] ??= new Map()).set(change.key, change.after);
  }

  /** Its rows as they were when the log had this length. */
  writesBefore(mark: number): Overlay {
    const overlay: Overlay = [];
    for (const { table, key, after } of this.log.slice(0, mark)) (overlay[table] ??= new Map()).set(key, after);
    return overlay;
  }

  /** Takes back the changes past `mark`. Locks stay, as in InnoDB. */
  undo(mark: number): void {
    if (mark >= this.log.length) return;
    const kept = this.log.slice(0, mark);
    [this.log, this.writes] = [[], []];
    for (const change of kept) this.write(change);
  }

  /** Its locks, in order of place. */
  held(): Lock[] {
    return byKey(this.locks).flatMap(([, locks]) => locks);
  }

  hold(lock: Lock): void {
    const place = placeOf(lock);
    const held = this.locks.get(place) ?? [];
    if (!held.some(({ mode, span }) => mode === lock.mode && span === lock.span))
      this.locks.set(place, [...held, lock]);
  }

  drop(lock: Lock): void {
    const rest = this.locks.get(placeOf(lock))?.filter(({ mode, span }) => mode !== lock.mode || span !== lock.span);
    if (rest?.length) this.locks.set(placeOf(lock), rest);
    else this.locks.delete(placeOf(lock));
  }

  /** Gives back the lock on a row that did not match. InnoDB takes the first of that mode there, whatever its span. */
  unlock(lock: Lock): void {
    this.drop(this.locks.get(placeOf(lock))?.find(({ mode }) => mode === lock.mode) ?? lock);
  }

  mayHold(locks: UncertainLocks): void {
    if (!this.uncertain.some((known) => JSON.stringify(known) === JSON.stringify(locks))) this.uncertain.push(locks);
  }

  toJSON(): SavedTransaction {
    const { connection, server, isolation, readOnly, single, started, log, uncertain, savepoints, request } = this;
    return {
      connection,
      server,
      isolation,
      readOnly,
      single,
      started,
      log,
      uncertain,
      savepoints,
      request,
      awaitsCommit: this.awaitsCommit,
      committing: this.committing,
      progress: this.progress && (Object.fromEntries(byKey(Object.entries(this.progress))) as Progress),
      view: this.view?.flatMap((rows, table): SavedOverlay => (rows ? [[table, byKey(rows)]] : [])),
      locks: this.held(),
      structures: this.structures.toSorted(),
    };
  }

  static from({ view, locks, log, ...plain }: SavedTransaction): Transaction {
    const transaction: Transaction = Object.assign(new Transaction(plain), plain);
    if (view) transaction.view = [];
    for (const [table, rows] of view ?? []) (transaction.view ??= [])[table] = new Map(rows);
    for (const lock of locks) transaction.hold(lock);
    for (const change of log) transaction.write(change);
    return transaction;
  }
}

type Plain =
  | "connection"
  | "server"
  | "isolation"
  | "readOnly"
  | "single"
  | "started"
  | "log"
  | "uncertain"
  | "savepoints"
  | "request"
  | "awaitsCommit"
  | "committing"
  | "progress"
  | "structures";
export type SavedTransaction = Pick<Transaction, Plain> & { view?: SavedOverlay; locks: Lock[] };
