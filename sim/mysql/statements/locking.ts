/**
 * The locks of a statement that reads several tables, or reads inside a write. MySQL first fetches each table that a
 * unique key ties to a constant or to a row fetched so, and those locks are certain. Of any other table, only the rows
 * that reach the result are certain, and any other row may or may not be locked.
 */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { claimUnknownPath } from "../innodb/uncertain.ts";
import { newProgress, type Progress } from "../innodb/transaction.ts";
import { recordLock, type Run } from "../innodb/write.ts";
import type { Access } from "../query/access.ts";
import type { Planning } from "../query/compiler.ts";
import type { TableSource } from "../query/sources.ts";
import type { Locking } from "../syntax/ast.ts";
import type { Key, Row } from "../values/types.ts";
import { Search } from "./search.ts";

export type LockingOf = (source: TableSource) => Locking | undefined;
/** The primary keys of the rows that reach the result, for each table of which that is known. */
export type Contributors = () => Map<TableSource, Set<Key>>;

/** An outer join by a unique key is dropped if nothing else is read from it. */
const mayBeDropped = ({ nullable, used, table }: TableSource): boolean =>
  nullable && table.indexes.some(({ unique, columns }) => unique && [...used].every((at) => columns.includes(at)));

export class JoinLocks {
  private readonly lookups: { source: TableSource; access: Access }[] = [];

  /** `own` are the tables of a FROM clause that is sure to be read, and `all` include those of its subqueries. */
  constructor(
    private readonly own: TableSource[],
    private readonly all: TableSource[],
    private readonly planning: Planning,
  ) {
    const known: TableSource[] = [];
    for (let count = -1; count < known.length;) {
      count = known.length;
      for (const source of own) {
        const access = known.includes(source) || mayBeDropped(source) ? undefined : source.reach?.(known);
        if (!access?.index?.unique) continue;
        known.push(source);
        this.lookups.push({ source, access });
      }
    }
  }

  get hasLookups(): boolean {
    return this.lookups.length > 0;
  }

  take(run: Run, lockingOf: LockingOf, contributors?: Contributors): void {
    const { locks, transaction, progress } = run;
    transaction.started = true;
    if (locks.isAlone(transaction) && !progress.missed) return;
    const fetched = this.lookUp(run, lockingOf);
    const rest = this.all.flatMap((source) => {
      const locking = fetched.has(source) ? undefined : lockingOf(source);
      return locking ? { source, locking } : [];
    });
    const found = rest.length > 0 ? contributors?.() : undefined;
    const wanted = rest.flatMap(({ source, locking }) => {
      const chosen = (!mayBeDropped(source) && found?.get(source)) || new Set<Key>();
      locks.intend(transaction, source.table, locking.mode);
      const search = `${source.table.id} ${source.slot} ${progress.sql}`;
      const areTaken = claimUnknownPath(run, source.table, { mode: locking.mode }, chosen, search);
      return areTaken ? [...chosen].map((key) => ({ lock: recordLock(source.table, key, locking.mode), locking })) : [];
    });
    // Which of the others it holds while it waits depends on the order of the join.
    const busy = wanted.find(({ lock }) => locks.isBusy(transaction, lock));
    if (busy?.locking.busy) refuseBusy(busy.locking);
    for (const { lock } of busy ? [busy] : wanted) locks.acquire(transaction, lock);
  }

  /**
   * Fetches and locks the rows that are found by a unique key, and gives the tables that it has dealt with. If the
   * result is empty, the rest of the FROM clause is not read.
   */
  lookUp(run: Run, lockingOf: LockingOf): Set<TableSource> {
    const fetched = new Set<TableSource>();
    const staged: Row[][] = [];
    let isEmpty = false;
    for (const { source, access } of this.lookups) {
      const [locking, keys] = [lockingOf(source), access.keys(run, staged)];
      if (!locking || locking.busy === "skip locked" || !keys || keys.length > 1) break;
      const rows: Row[] = (staged[source.slot] = []);
      if (keys.length > 0) {
        const byKey = { ...access, keys: () => keys, complete: true };
        const search = new Search("select", source.table, source.alias, { order: [] }, locking, this.planning, byKey);
        search.visit({ ...run, progress: newProgress(run.progress.sql, run.progress.mark) }, (row) => rows.push(row));
        noteLookup(run.progress, `${source.table.id} ${access.index?.name} ${keys[0]}`, rows.length > 0);
      }
      fetched.add(source);
      isEmpty ||= rows.length === 0 && !source.nullable;
      // The rest of its ON clause decides whether later tables see this row.
      if (source.nullable && !access.complete) break;
    }
    return isEmpty ? new Set(this.own) : fetched;
  }
}

/** A statement starts again after a wait, whereas MySQL would not look a second time for a row that it had missed. */
function noteLookup(progress: Progress, lookup: string, isFound: boolean): void {
  const wasMissed = progress.missed?.includes(lookup);
  if (isFound && wasMissed) refuse("A row that appears while a join that has missed it waits for a lock");
  if (!isFound && !wasMissed) (progress.missed ??= []).push(lookup);
}

function refuseBusy({ busy }: Locking): never {
  return busy === "nowait" ? fail("ER_LOCK_NOWAIT") : refuse("Skipping a locked row in a join");
}
