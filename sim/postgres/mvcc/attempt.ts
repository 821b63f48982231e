/**
 * One run of one statement, as PostgreSQL's executor sees the other connections. WebAssembly cannot be suspended, so a
 * statement that must wait is stopped, and is later run again from its start. Up to the point of its last wait it is
 * then told what it was told before, and from there on what holds now.
 */
import assert from "node:assert/strict";
import { cached } from "../../intern.ts";
import type { Connection } from "../../store.ts";
import type { Engine } from "../engine.ts";
import {
  EXCLUSIVE,
  KEY_SHARE,
  type IndexUse,
  type LockOutcome,
  type LockRequest,
  type RowObserver,
  SHARE,
  type Snapshot,
  type Tid,
} from "../pglite/observer.ts";
import type { Catalog } from "../schema/catalog.ts";
import {
  commitOf,
  type Data,
  entries,
  hasSnapshotIsolation,
  type Progress,
  type Resumption,
  type Row,
  type Running,
  type Session,
  type State,
  type Transaction,
  type Wait,
} from "../state.ts";
import { heldMode, holders, othersOf, rowName } from "./locks.ts";
import { chainOf, type History, isAlive, newVersion, type Version, Versions } from "./versions.ts";

export interface Execution {
  state: State;
  connection: Connection;
  session: Session;
  transaction: Transaction;
  running: Running;
  progress: Progress;
}

/** Why a statement did not run to its end. */
export type Stop =
  | { kind: "wait"; wait: Wait }
  | { kind: "refusal"; what: string; hint?: string }
  /** It needs the time, or turns out to hold DDL. */
  | { kind: "clock" | "ddl" };

export class Attempt implements RowObserver {
  stopped?: Stop;
  /** The `xmax` of the transaction's snapshot. Under REPEATABLE READ, foreign keys also take newer ones. */
  xmax = Infinity;
  readonly catalog: Catalog;
  /** How many rows and locks it has dealt with. */
  count = 0;
  private readonly data: Data;
  private readonly history: History;
  private readonly changed: Set<number>;
  private readonly versions = new Map<number, Versions>();
  private readonly made = new Map<string, Version>();
  /** The waits that it has passed, with the number of the command that was running. */
  private readonly passed: { epoch: number; command: number }[] = [];

  constructor(
    protected readonly engine: Engine,
    protected readonly execution: Execution,
  ) {
    const { state, connection, session, transaction } = execution;
    const { schema, changes: own } = commitOf(transaction.log);
    const committed = state.servers[session.server];
    const { tables, since } = (!schema && transaction.snapshot) || {
      tables: schema ? {} : committed.tables,
      since: [],
    };
    this.data = { schema: schema ?? committed.schema, tables };
    this.catalog = engine.schemas.get(this.data.schema).catalog;
    const others = othersOf(state, connection).map(([other, { transaction: open }]): History["others"][number] => {
      const commit = commitOf(open?.log ?? []);
      return [other, commit.schema ? [] : commit.changes];
    });
    this.history = { since, own, others };
    this.changed = new Set([...since, own, ...others.map(([, changes]) => changes)].flat().map(({ table }) => table));
  }

  /** Whether it is past its last wait. */
  get live(): boolean {
    return this.passed.length === this.execution.progress.resumptions.length;
  }

  /** Whether a snapshot that is taken now differs from the transaction's. */
  get isBehind(): boolean {
    return hasSnapshotIsolation(this.execution.transaction) && this.history.since.length > 0;
  }

  /** What the table must hold while the statement runs. */
  rowsOf(table: number): readonly Row[] {
    if (this.changed.has(table)) return this.versionsOf(table).all.map(({ row }) => row);
    return this.engine.schemas.rows(this.data, table);
  }

  watches(table: number): boolean {
    return this.catalog.tables.has(table);
  }

  sees(table: number, tid: Tid, { dirty, command, xmax }: Snapshot, via?: IndexUse): boolean {
    if (!dirty && !this.changed.has(table) && this.count === 0) return true;
    const version = this.versionAt(table, tid);
    if (!version) return false;
    if (dirty) return this.collides(table, version, via);
    if (hasSnapshotIsolation(this.execution.transaction)) return isAlive(version, xmax > this.xmax ? this.epoch : 0);
    return isAlive(version, this.passed.findLast((wait) => wait.command < command)?.epoch ?? 0);
  }

  isOwn(table: number, tid: Tid): boolean {
    return this.versionAt(table, tid)?.own ?? false;
  }

  lock(table: number, tid: Tid, request: LockRequest): LockOutcome {
    this.arrive();
    const outcome = this.acquire(table, tid, request);
    this.count++;
    return outcome;
  }

  wrote(table: number, old: Tid | undefined, made?: { tid: Tid; row: string }): void {
    if (old === undefined) this.arrive();
    const { session, transaction } = this.execution;
    const previous = old === undefined ? undefined : this.versionAt(table, old);
    const [before, origin] = [previous?.row ?? null, previous?.origin ?? null];
    const after = this.versionsOf(table).rename(before, made?.row ?? null);
    const key = origin === null || heldMode(session, rowName(table, origin)) === EXCLUSIVE;
    transaction.log.push({ kind: "change", table, before, after, key });
    if (made && after) this.made.set(`${table} ${made.tid}`, newVersion(after, origin));
    this.engine.storage.wrote(table);
    this.count++;
    this.arrive(true);
  }

  refuse(what: string, hint?: string): never {
    return this.stop({ kind: "refusal", what, hint });
  }

  /** Ends the statement with the error code of a cancelled query, which PL/pgSQL's `WHEN OTHERS` does not catch. */
  protected stop(reason: Stop): never {
    this.stopped ??= reason;
    return this.engine.backend.native.raise("57014", "stopped");
  }

  /** Passes the wait, if any, that the statement had at this point. */
  protected arrive(indexing = false): void {
    if (this.stopped) this.stop(this.stopped);
    const { backend, storage } = this.engine;
    const { progress, transaction } = this.execution;
    for (;;) {
      const next: Resumption | undefined = progress.resumptions[this.passed.length];
      if (!next || next.at > this.count || (indexing && !next.indexing)) return;
      // Marking the command as used makes the snapshots of later ones differ from those taken before the wait.
      this.passed.push({ epoch: next.epoch, command: backend.native.call("GetCurrentCommandId", 1) });
      if (!transaction.readOnly) storage.overwriteSequences(next.sequences);
    }
  }

  /** Whether the statement has just gone on after a wait at this point. */
  protected get resumesHere(): boolean {
    return this.execution.progress.resumptions.at(-1)?.at === this.count;
  }

  /**
   * Whether a request that will not wait fails. Before the last wait it ends as it did then, and after that `busy`
   * decides.
   */
  protected denies(busy: () => boolean): boolean {
    const { denied } = this.execution.progress;
    if (!this.live) return denied.includes(this.count);
    if (!busy()) return false;
    denied.push(this.count);
    return true;
  }

  protected wait(
    name: string,
    mode: number,
    queued: boolean,
    writer: Connection | null = null,
    indexing = false,
  ): never {
    return this.stop({ kind: "wait", wait: { at: this.count, indexing, name, mode, writer, queued, granted: false } });
  }

  /** The newest epoch that the statement knows at this point. */
  private get epoch(): number {
    return this.passed.at(-1)?.epoch ?? this.execution.progress.epoch;
  }

  private versionsOf(table: number): Versions {
    const make = (): Versions => new Versions(table, this.engine.schemas.rows(this.data, table), this.history);
    return cached(this.versions, table, make);
  }

  private versionAt(table: number, tid: Tid): Version | undefined {
    const place = this.engine.storage.placeOf(table, tid);
    return place === undefined ? this.made.get(`${table} ${tid}`) : this.versionsOf(table).all[place];
  }

  /** A row has the key that the statement wants. If another connection is changing it, the answer has to wait. */
  private collides(table: number, version: Version, via?: IndexUse): boolean {
    const inserting = via?.inserting ?? false;
    if (!inserting) this.arrive();
    if (version.waitsAt !== undefined && (via?.index ?? Infinity) >= version.waitsAt) return false;
    const writer = version.creator ?? version.deleter;
    if (writer && this.live) {
      const last = entries(this.execution.transaction.log, "change").at(-1);
      if (inserting && last) last.waitsAt = via?.index;
      this.wait(rowName(table, version.row), EXCLUSIVE, false, writer, inserting);
    }
    if (!isAlive(version, this.epoch)) return false;
    if (!inserting) this.count++;
    return true;
  }

  /** Follows heap_lock_tuple and heapam_tuple_lock. */
  private acquire(table: number, tid: Tid, { mode, policy, follow, crosscheck }: LockRequest): LockOutcome {
    const { state, connection, session, transaction } = this.execution;
    const found = this.versionAt(table, tid);
    assert.ok(found, "the executor locks only rows that it has seen");
    const chain = chainOf(found, this.epoch);
    const latest = chain[chain.length - 1];
    const ended = chain.filter(({ died }) => died <= this.epoch);
    // FOR KEY SHARE can lock an old version, as long as the key has not changed.
    const outdated = mode === KEY_SHARE ? ended.some(({ keyChanged }) => keyChanged) : ended.length > 0;
    if (outdated && !follow) return found.next ? "updated" : "deleted";
    if (ended.includes(latest)) return "deleted";

    // A lock that is taken again on the way to a wait may be on a row that has been updated since.
    const origin = chainOf(latest, this.history.since.length).at(-1)?.origin ?? null;
    if (origin !== null) {
      const name = rowName(table, origin);
      // While it follows the chain of versions it waits for any writer, whatever the two modes, and joins no queue.
      const meetsWriter = outdated && latest.deleter !== undefined;
      const needed = meetsWriter ? SHARE : mode;
      const busy = (): boolean => holders(state, connection, name, needed).length > 0;
      // FOR KEY SHARE also locks the later versions, and waits for those even under NOWAIT or SKIP LOCKED.
      const locksChain = mode === KEY_SHARE && !outdated && found.keyChanged === false;
      if (policy !== "wait" && !locksChain && this.denies(busy)) {
        if (policy === "skip") return "skipped";
        this.count++;
        const relation = this.catalog.tables.get(table)?.name.split(".").at(-1);
        this.engine.backend.native.raise("55P03", `could not obtain lock on row in relation "${relation}"`);
      }
      const held = heldMode(session, name);
      if (this.live && busy()) this.wait(name, needed, held < 0 && !meetsWriter && !locksChain);
      if (held < mode) transaction.log.push({ kind: "lock", name, mode });
    }
    if (crosscheck && found.born > 0) return "updated";
    return outdated ? this.engine.storage.tidOf(table, this.versionsOf(table).all.indexOf(latest)) : tid;
  }
}
