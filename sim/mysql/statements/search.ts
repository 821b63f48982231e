/** Finds and locks the rows of an UPDATE, a DELETE or a locking SELECT. */
import { fail } from "../errors.ts";
import { refuseUncertainWait } from "../innodb/locks.ts";
import type { Lock } from "../innodb/transaction.ts";
import { claimUnknownPath } from "../innodb/uncertain.ts";
import { currentRow, finishRow, foundRow, lockEntry, recordLock, type Run } from "../innodb/write.ts";
import { planAccess, type Access } from "../query/access.ts";
import { evaluator, rowScope, tester, type Planning } from "../query/compiler.ts";
import { orderKey, type Getter } from "../query/term.ts";
import { countOf } from "../query/translate.ts";
import type { Table } from "../schema/table.ts";
import { conjuncts, type Expression, type Filter, type Locking } from "../syntax/ast.ts";
import { compareKeys, type Key, type Row } from "../values/types.ts";

type Action = (row: Row) => void;

export class Search {
  private readonly table: Table;
  private readonly filter: Filter;
  private readonly locking: Locking;
  private readonly verb: "select" | "update" | "delete";
  private readonly access: Access;
  private readonly test?: Getter;
  /** Empty if the primary key's order will do. */
  private readonly order: { get: Getter; descending: boolean }[];
  /** The optimiser has no choice but to walk the whole clustered index. */
  private readonly isFullScan: boolean;

  /** `access` finds the rows in place of the filter. */
  constructor(
    verb: Search["verb"],
    table: Table,
    alias: string,
    filter: Filter,
    locking: Locking,
    planning: Planning,
    access?: Access,
  ) {
    [this.verb, this.table, this.filter, this.locking] = [verb, table, filter, locking];
    const scope = rowScope(table, alias);
    const conditions = conjuncts(filter.where);
    const columnOf = (expression: Expression): number =>
      expression.kind === "column" ? table.column(expression.name) : -1;
    this.test = filter.where && tester(filter.where, scope, planning);
    this.access = access ?? planAccess(table, conditions, { own: columnOf }, planning);
    const order = filter.order.map(({ by, descending }) => ({
      get: evaluator(by, scope, planning, orderKey).get,
      descending,
    }));
    const inKeyOrder = filter.order.every(
      ({ by, descending }, at) => !descending && columnOf(by) === table.indexes[0].columns[at],
    );
    this.order = inKeyOrder ? [] : order;
    // Anything beyond one plain test of each unindexed column may be simplified away, or served by an index.
    const tested = conditions.map((condition) => {
      if (condition.kind !== "call" || !/^([<>=!]+|like|is null)$/.test(condition.name)) return -1;
      const column = condition.args.slice(1).every(({ kind }) => kind === "literal") ? columnOf(condition.args[0]) : -1;
      return condition.name === "is null" && !table.columns[column]?.nullable ? -1 : column;
    });
    const isPlain = (column: number, at: number): boolean =>
      column >= 0 && tested.indexOf(column) === at && !table.indexes.some(({ columns }) => columns.includes(column));
    this.isFullScan = inKeyOrder && tested.every(isPlain) && (verb !== "select" || table.indexes.length === 1);
  }

  /** Calls `act` once for each matching row, also when the statement is run again after a wait. */
  visit(run: Run, act: Action): void {
    const { table, access } = this;
    if (access.impossible(run) || countOf(this.filter.limit, run, 1) === 0) return;
    run.locks.intend(run.transaction, table, this.locking.mode);
    const keys = access.keys(run, []);
    const position = access.index ? table.indexes.indexOf(access.index) : -1;
    if (keys && position === 0 && (keys.length === 1 || this.order.length === 0))
      this.walk(run, keys, (key) => this.byPrimaryKey(run, key, act));
    else if (keys?.length === 1 && position > 0 && !this.locking.busy) this.byUniqueKey(run, position, keys[0], act);
    else if (this.isFullScan) this.scan(run, act);
    else this.byUnknownPath(run, keys, act);
  }

  /** How many more rows the LIMIT allows. */
  private wanted(run: Run): number {
    return countOf(this.filter.limit, run, Infinity) + countOf(this.filter.offset, run, 0) - run.progress.done.length;
  }

  private walk(run: Run, keys: Key[], step: (key: Key) => void): void {
    for (const key of keys) {
      if (this.wanted(run) <= 0) return;
      if (run.progress.at !== undefined && key < run.progress.at) continue;
      run.progress.at = key;
      step(key);
    }
  }

  private byPrimaryKey(run: Run, key: Key, act: Action): void {
    if (run.server.hasRecord(this.table.id, key)) this.take(run, key, "record", act, this.access.complete);
    else run.locks.lockGap(run.transaction, this.table.id, key, this.locking.mode);
  }

  private byUniqueKey(run: Run, position: number, entry: Key, act: Action): void {
    const { transaction } = run;
    const key = lockEntry(run, this.table, position, entry, this.locking.mode);
    if (transaction.locksGaps)
      transaction.mayHold({ table: this.table.id, ...(key === undefined && { addsWeight: true }) });
    if (key === undefined) return;
    // A shared read that the index alone can answer leaves the row unlocked, and a miss may leave the entry locked.
    const [row] = run.server.find(this.table, [transaction.writes], this.table.indexes[0], [key]);
    if (this.locking.mode === "S" || !(this.access.complete || this.matches(run, row))) {
      if (run.locks.isBusy(transaction, recordLock(this.table, key, this.locking.mode)))
        refuseUncertainWait(this.table);
      transaction.mayHold({ table: this.table.id, rows: this.locking.mode });
      if (this.matches(run, row)) this.finish(run, key, row, act);
    } else this.take(run, key, "record", act, true);
  }

  private scan(run: Run, act: Action): void {
    const { locks, transaction } = run;
    const { table, locking } = this;
    this.walk(run, run.server.records(table), (key) => {
      // Below REPEATABLE READ, an UPDATE passes over a locked row whose committed version does not match.
      const passes =
        this.verb === "update" && !transaction.locksGaps && locks.isBusy(transaction, recordLock(table, key, "X"));
      if (!passes || this.matches(run, currentRow(run, table, key)))
        this.take(run, key, transaction.locksGaps ? "next" : "record", act);
    });
    if (transaction.locksGaps && this.wanted(run) > 0)
      locks.acquire(transaction, { table: table.id, index: 0, key: null, mode: locking.mode, span: "gap" });
  }

  /** Every plan locks the matching rows. Which others it locks is unknown, so it must not matter. */
  private byUnknownPath(run: Run, keys: Key[] | undefined, act: Action): void {
    const { server, locks, transaction, progress } = run;
    const { table, locking } = this;
    const done = new Set([...progress.done, ...(progress.moved ?? [])]);
    const isBusy = (key: Key): boolean => locks.isBusy(transaction, recordLock(table, key, locking.mode));
    const versions =
      transaction.locksGaps && !locks.isAlone(transaction)
        ? [[transaction.writes], server.uncommitted()]
        : [[transaction.writes]];
    const rows = versions
      .flatMap((overlays) => server.find(table, overlays, this.access.index, keys))
      .filter((row) => this.matches(run, row));
    const skips = locking.busy === "skip locked";
    const found = [...new Set(this.sort(run, rows).map((row) => table.primaryKey(row)))].filter(
      (key) => !done.has(key) && !(skips && isBusy(key)),
    );
    const chosen = new Set(found.slice(0, this.wanted(run)));
    const search = `${table.id} ${keys ? `${this.access.index?.name} ${JSON.stringify(keys)}` : progress.sql}`;
    if (claimUnknownPath(run, table, locking, chosen, search, chosen.size + done.size))
      for (const key of chosen) this.take(run, key, "record", act);
    else for (const key of chosen) this.finish(run, key, foundRow(run, table, key), act);
  }

  private sort(run: Run, rows: Row[]): Row[] {
    const keyed = rows.map((row) => ({
      row,
      keys: [...this.order.map(({ get }) => ((run.row = row), get(run))), this.table.primaryKey(row)],
    }));
    const compare = (a: Row, b: Row): number =>
      a.reduce<number>(
        (result, key, at) => result || compareKeys(key, b[at]) * (this.order[at]?.descending ? -1 : 1),
        0,
      );
    return keyed.sort((a, b) => compare(a.keys, b.keys)).map(({ row }) => row);
  }

  private matches(run: Run, row: Row | null): boolean {
    return row !== null && ((run.row = row), !this.test || Boolean(this.test(run)));
  }

  /** Locks a record, and acts on its row if that matches. `isMatch` says that it is known to. */
  private take(run: Run, key: Key, span: Lock["span"], act: Action, isMatch = false): void {
    const { locks, transaction } = run;
    if (run.progress.moved?.includes(key)) return;
    const lock: Lock = { table: this.table.id, index: 0, key, mode: this.locking.mode, span };
    // Without gap locks, a record whose deletion has been committed is passed over.
    const isBeingWritten = (): boolean => run.server.uncommitted().some((writes) => writes[this.table.id]?.has(key));
    if (!transaction.locksGaps && !currentRow(run, this.table, key) && !isBeingWritten()) return;
    if (this.locking.busy && locks.isBusy(transaction, lock)) {
      if (this.locking.busy === "nowait") fail("ER_LOCK_NOWAIT");
      // A lookup that skips its record goes on to the next, and locks the gap as if the key were missing.
      if (span === "record") locks.lockGap(transaction, this.table.id, key, lock.mode);
      return;
    }
    const isNew = locks.acquire(transaction, lock);
    const row = currentRow(run, this.table, key);
    if (row && (isMatch || this.matches(run, row))) this.finish(run, key, row, act);
    else if (isNew && !transaction.locksGaps && !this.readsOneRow(run)) transaction.unlock(lock);
  }

  /** The optimiser fetches such a row before it tests the rest of the condition, and never gives the lock back. */
  private readsOneRow(run: Run): boolean {
    return (
      this.verb === "select" && this.access.index === this.table.indexes[0] && this.access.keys(run, [])?.length === 1
    );
  }

  private finish(run: Run, key: Key, row: Row, act: Action): void {
    act(row);
    finishRow(run, key);
  }
}
