/** What PostgreSQL's executor asks, and tells, the model of the other connections while it runs one statement. */

/** A row's place in its table, as one number that grows with the place. */
export type Tid = number;

/** FOR KEY SHARE, FOR SHARE, FOR NO KEY UPDATE and FOR UPDATE. */
export const [KEY_SHARE, SHARE, NO_KEY_UPDATE, EXCLUSIVE] = [0, 1, 2, 3];

export interface Snapshot {
  /** A dirty snapshot is that of a check of uniqueness, which also sees what is not committed. */
  dirty: boolean;
  /** The number of the command that took it. */
  command: number;
  xmax: number;
}

/** The B-tree that has led to a row: by a scan, or because it is getting an entry with the same key. */
export interface IndexUse {
  index: number;
  inserting: boolean;
}

export interface LockRequest {
  mode: number;
  policy: "wait" | "skip" | "nowait";
  /** Whether to go on to the newest version of a row that has been updated. */
  follow: boolean;
  /** Whether a row that the transaction's snapshot cannot see counts as updated. Foreign keys ask for it. */
  crosscheck?: boolean;
}

/** The version that is now locked, or why none is. */
export type LockOutcome = Tid | "updated" | "deleted" | "skipped";

export interface RowObserver {
  /** Catalogs, TOAST tables and materialised views are left to PostgreSQL. */
  watches(table: number): boolean;
  sees(table: number, tid: Tid, snapshot: Snapshot, via?: IndexUse): boolean;
  /** Whether an earlier statement of this transaction wrote the row. Updating it then checks its foreign keys again. */
  isOwn(table: number, tid: Tid): boolean;
  lock(table: number, tid: Tid, request: LockRequest): LockOutcome;
  /** An insert has no `old`, and a delete no `made`. */
  wrote(table: number, old: Tid | undefined, made?: { tid: Tid; row: string }): void;
  refuse(what: string, hint?: string): never;
}

export interface AdvisoryCall {
  key: string;
  shared: boolean;
  scope: "session" | "transaction";
  wait: boolean;
}

export interface CallObserver {
  /** Every plan, in `nodeToString`'s notation: the statement's own, and those of its triggers and functions. */
  planned(plan: string): void;
  /** A statement other than a query, by its command tag, inside a function. */
  utility(tag: string): void;
  subtransaction(event: "start" | "commit" | "abort"): void;
  readClock(): void;
  usedSequence(): void;
  notify(channel: string, payload: string): void;
  set(name: string, value: string, local: boolean): void;
  isSet(name: string): boolean;
  lockAdvisory(call: AdvisoryCall): boolean;
  /** With no call, releases all of the session's locks. */
  unlockAdvisory(call?: AdvisoryCall): boolean;
  readonly onReplica: boolean;
  refuse(what: string, hint?: string): never;
}

export type Observer = RowObserver & CallObserver;
