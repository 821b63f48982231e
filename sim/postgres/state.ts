/**
 * The state of a PostgreSQL primary and its replicas. It is plain JSON, and is changed in place. What is absent is null
 * and not undefined, so that the keys of equal states come in the same order.
 */
import type { DatabaseCommand, Push } from "../messages.ts";
import type { Backlog } from "../replication.ts";
import type { Connection } from "../store.ts";
import type { Answer } from "./exchange.ts";

/** A row as PostgreSQL prints a record, which is also its name: equal rows of one table differ in trailing spaces. */
export type Row = string;

/** Rows by their table's OID, in the order in which they were inserted. */
export type Tables = Record<number, readonly Row[]>;

/** By OID: the last value, and whether it has been handed out. */
export type Sequences = Record<number, [value: string, called: boolean]>;

/** What a server has committed: a schema with its rows, and the tables that have changed since. */
export interface Data {
  schema: string;
  tables: Tables;
}

export interface Change {
  kind: "change";
  table: number;
  before: Row | null;
  after: Row | null;
  /** Whether it conflicts with FOR KEY SHARE. */
  key: boolean;
  /** The statement waits to enter the new row in this unique index. It has entered it in those with lower OIDs. */
  waitsAt?: number;
  released?: true;
}

export interface Lock {
  kind: "lock";
  name: string;
  mode: number;
  /** Whether it was taken in a subtransaction that has since been released. */
  released?: true;
}

/** What a transaction has done. A savepoint is a place in a list of these. */
export type Entry =
  | Change
  | Lock
  | { kind: "schema"; key: string }
  | { kind: "notify"; channel: string; payload: string }
  /** With no channel, it is UNLISTEN *. */
  | { kind: "listen"; channel: string | null; on: boolean }
  | { kind: "set"; name: string; value: string | null; local: boolean };

export interface Commit {
  /** The schema, with all its rows, that replaces the server's before `changes` are applied. */
  schema: string | null;
  changes: Change[];
}

export interface Transaction {
  /** Whether BEGIN started it. */
  block: boolean;
  failed: boolean;
  isolation: string;
  readOnly: boolean;
  /** Whether a statement has taken a snapshot, after which the isolation level cannot change. */
  queried: boolean;
  /** Whether it has used a table, and so holds a lock that DDL could have to wait for. */
  usedTables: boolean;
  /** Whether its commit is in the log that subscribers read, and has yet to become visible. */
  logged: boolean;
  nowMs: number | null;
  /** What it sees, and the commits since. Under READ COMMITTED, only a statement that has waited has one. */
  snapshot: { tables: Tables; since: Change[][] } | null;
  log: Entry[];
  savepoints: [name: string, mark: number][];
  /** The connections that wait until it ends, even if a rollback to a savepoint frees their row before then. */
  awaitedBy: Connection[];
}

/** How far a statement has come, counted in the rows and locks that it has dealt with. */
export interface Point {
  at: number;
  /** Whether it is still entering its last row in the indexes. */
  indexing: boolean;
}

export interface Wait extends Point {
  name: string;
  mode: number;
  /** For a unique key: the connection that has changed the row of that name. */
  writer: Connection | null;
  /** Whether it has a place in the lock's queue. One that has not goes on as soon as the holders let it. */
  queued: boolean;
  /** An advisory lock is handed to its waiter on release, before that wakes. */
  granted: boolean;
}

/** What a statement found when it went on after a wait. */
export interface Resumption extends Point {
  /** How many commits there had been since its snapshot. */
  epoch: number;
  sequences: Sequences;
}

/** A statement that has waited is run again from its start. This is all that it needs to do the same as before. */
export interface Progress {
  mark: number;
  /** How many commits there had been since the snapshot when it began. */
  epoch: number;
  advisory: Lock[];
  sequences: Sequences;
  seed: string | null;
  nowMs: number | null;
  resumptions: Resumption[];
  /** The points at which it skipped a locked row, or failed to get an advisory lock. */
  denied: number[];
}

export interface Running {
  command: DatabaseCommand;
  /** The answers of its statements so far. */
  answer: Answer;
  progress: Progress | null;
  wait: Wait | null;
}

export interface Session {
  server: number;
  settings: Record<string, string>;
  channels: string[];
  /** Notifications that wait for its transaction to end. */
  inbox: Push[];
  /** The advisory locks that outlast a transaction, once for each time that they were taken. */
  advisory: Lock[];
  transaction: Transaction | null;
  running: Running | null;
}

export interface State {
  servers: Data[];
  backlog: Backlog<Commit>;
  sequences: Sequences;
  /** The seed of the next statement that draws something random. */
  seed: string;
  /** Whether the log has a subscriber, so that a commit takes two steps. */
  followed: boolean;
  sessions: Record<Connection, Session>;
  /** The connections that wait for a lock, longest first. */
  queue: Connection[];
  /** The pending tasks that wake a waiter or end a deadlock. */
  offered: string[];
}

export const newSession = (server: number): Session => ({
  server,
  settings: {},
  channels: [],
  inbox: [],
  advisory: [],
  transaction: null,
  running: null,
});

export const isBlank = ({ transaction, running, settings, channels, advisory }: Session): boolean =>
  !transaction && !running && Object.keys(settings).length + channels.length + advisory.length === 0;

export const entries = <Kind extends Entry["kind"]>(log: readonly Entry[], kind: Kind): (Entry & { kind: Kind })[] =>
  log.filter((entry): entry is Entry & { kind: Kind } => entry.kind === kind);

/** What committing a log would do to the rows. */
export function commitOf(log: readonly Entry[]): Commit {
  const last = log.findLastIndex(({ kind }) => kind === "schema");
  return { schema: entries(log, "schema").at(-1)?.key ?? null, changes: entries(log.slice(last + 1), "change") };
}

/** Ends the subtransactions that began at or after a place in the log, and keeps what they did. */
export function release(log: Entry[], mark: number): void {
  for (const entry of log.slice(mark)) if (entry.kind === "change" || entry.kind === "lock") entry.released = true;
}

export const hasSnapshotIsolation = ({ isolation }: Transaction): boolean => isolation === "repeatable read";
