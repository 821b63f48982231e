/** InnoDB's row locks: who blocks whom, the queue of waiters, and deadlocks. */
import { present } from "../../assert.ts";
import { LabError, refuse } from "../../errors.ts";
import { moves, type Table } from "../schema/table.ts";
import type { Key } from "../values/types.ts";
import type { Server } from "./server.ts";
import { placeOf, type Lock, type Mode, type Transaction } from "./transaction.ts";

/** Thrown to suspend a statement, once its transaction is in the queue. */
export const WAIT = new Error("waiting for a lock");

const onRecord = ({ span }: Lock): boolean => span === "record" || span === "next";
const onGap = ({ span }: Lock): boolean => span === "gap" || span === "next";
const conflicts = (a: Mode, b: Mode): boolean => a === "X" || b === "X";

/** Gap locks only keep out inserts, and nothing waits for an insert intention. */
function blocks(held: Lock, wanted: Lock): boolean {
  return wanted.span === "insert"
    ? onGap(held)
    : onRecord(wanted) && onRecord(held) && conflicts(held.mode, wanted.mode);
}

/** InnoDB keeps locks of one kind in one lock structure. This names the kind. */
const structureOf = ({ table, index, key, mode, span }: Lock): string =>
  `${table} ${index} ${mode} ${key === null && span === "gap" ? "next" : span}`;

const requestOf = ({ request }: Transaction): Lock => present(request, "a requested lock for each waiter");

/** A refusal: the statement may or may not have to wait, depending on locks that the model does not track. */
export class UncertainWait extends LabError {}

export function refuseUncertainWait(table: Table): never {
  throw new UncertainWait(
    `Whether this statement waits for another transaction's locks on ${table.name} is not modelled: ` +
      "that depends on the optimiser's choice of index or on gap locks in a secondary index; find the rows by primary key",
  );
}

export class Locks {
  /** The transactions that wait for a lock, in order of arrival. */
  queue: Transaction[] = [];
  /** The transactions that have stopped waiting, and whose statements have yet to resume. */
  readonly ready: Transaction[] = [];
  private readonly server: Server;

  constructor(server: Server) {
    this.server = server;
  }

  /** Nothing can block this statement, and it commits before anything else runs, so it needs no locks. */
  isAlone(transaction: Transaction): boolean {
    return transaction.single && this.server.open.size === 1 && !this.server.followed;
  }

  /** The intention lock on a table. It blocks nothing, but adds to the transaction's weight. */
  intend(transaction: Transaction, table: Table, mode: Mode): void {
    transaction.started = true;
    if (this.isAlone(transaction) || transaction.structures.includes(`${table.id} IX`)) return;
    this.addStructure(transaction, `${table.id} I${mode}`);
  }

  /**
   * Takes a lock, or joins the queue and throws WAIT. With `check`, a lock that is free is not recorded, since the
   * change that follows implies it. Returns whether the lock is new.
   */
  acquire(transaction: Transaction, lock: Lock, check = false): boolean {
    if (this.isAlone(transaction) || this.covers(transaction, lock)) return false;
    if (this.lacksOnlyGap(transaction, lock)) return this.acquire(transaction, { ...lock, span: "gap" });
    if (this.isBusy(transaction, lock)) {
      transaction.request = lock;
      transaction.structures.push(structureOf(lock));
      this.queue.push(transaction);
      throw WAIT;
    }
    if (check) return false;
    if (lock.index === 0 && onRecord(lock)) this.requireNoUncertainLocks(transaction, lock.table, lock.mode);
    const mayHoldEntries = (other: Transaction): boolean =>
      other !== transaction && other.uncertain.some(({ table, entries }) => table === lock.table && entries);
    if (lock.index > 0 && [...this.server.open].some(mayHoldEntries))
      refuseUncertainWait(this.server.tables[lock.table]);
    this.record(transaction, lock);
    return true;
  }

  /** Whether `acquire` would wait. Asking makes a writer's implied lock a recorded one, as in InnoDB. */
  isBusy(transaction: Transaction, lock: Lock): boolean {
    if (this.covers(transaction, lock) || this.lacksOnlyGap(transaction, lock)) return false;
    for (const other of this.server.open) {
      if (other === transaction || !onRecord(lock) || !this.implies(other, lock)) continue;
      const implied: Lock = { ...lock, mode: "X", span: "record" };
      if (!this.holds(other, implied)) this.record(other, implied);
    }
    const blockers = this.blockers(transaction, lock);
    // A transaction does not queue behind waiters for a lock that it already holds, and this may be among its uncertain
    // ones.
    const mayHave = transaction.uncertain.some(({ table, rows }) => table === lock.table && rows === "X");
    if (mayHave && onRecord(lock) && blockers.length > 0 && blockers.every(({ locks }) => !locks.has(placeOf(lock))))
      refuseUncertainWait(this.server.tables[lock.table]);
    return blockers.length > 0;
  }

  /** Locks the gap in which a missing key lies. */
  lockGap(transaction: Transaction, table: number, key: Key, mode: Mode): void {
    if (!transaction.locksGaps || this.isAlone(transaction)) return;
    this.acquire(transaction, { table, index: 0, key: this.server.nextRecord(table, key), mode, span: "gap" });
  }

  /** Waits until a new record may go into its gap. The transaction's own locks on that gap then cover both halves. */
  enterGap(transaction: Transaction, table: number, key: Key): void {
    const mayBlock = (lock?: Lock): boolean => lock?.table === table && onGap(lock);
    if (
      ![...this.server.open].some(
        ({ locks, request }) => mayBlock(request) || [...locks.values()].flat().some(mayBlock),
      )
    )
      return;
    const intention: Lock = { table, index: 0, key: this.server.nextRecord(table, key), mode: "X", span: "insert" };
    this.acquire(transaction, intention, true);
    for (const lock of transaction.locks.get(placeOf(intention))?.filter(onGap) ?? [])
      this.record(transaction, { ...lock, key, span: "gap" });
  }

  /**
   * Refuses if another transaction's uncertain locks could be in the way of a row lock in `mode`. Without a `mode`, the
   * statement changes a secondary index, and any uncertain lock on the table could be.
   */
  requireNoUncertainLocks(transaction: Transaction, table: number, mode?: Mode): void {
    for (const other of this.server.open) {
      const inTheWay = other.uncertain.some(
        (it) => it.table === table && (!mode || (it.rows && conflicts(it.rows, mode))),
      );
      if (inTheWay && other !== transaction) refuseUncertainWait(this.server.tables[table]);
    }
  }

  /** Refuses if another transaction holds any entry of a secondary index. */
  requireFreeIndex(transaction: Transaction, table: Table, index: number): void {
    const holdsEntry = (other: Transaction): boolean =>
      other.held().some((lock) => lock.table === table.id && lock.index === index) ||
      other.log.some((change) => change.table === table.id && moves(table.indexes[index], change.before, change.after));
    if ([...this.server.open].some((other) => other !== transaction && holdsEntry(other))) refuseUncertainWait(table);
  }

  /** Gives each waiter its lock, if nothing blocks it any more. */
  grant(): void {
    for (const waiter of this.queue) {
      const lock = requestOf(waiter);
      if (this.blockers(waiter, lock).length > 0) continue;
      waiter.hold(lock);
      this.wake(waiter);
    }
  }

  /** Locks on a record that is gone pass to the gap that it leaves, and those who waited for it look again. */
  inherit(): void {
    const isGone = (lock: Lock): lock is Lock & { key: Key } =>
      lock.index === 0 && lock.key !== null && !this.server.hasRecord(lock.table, lock.key);
    // A snapshot does not record when a transaction or a lock began, so the outcome must not depend on that.
    const running = [...this.server.open].filter(({ request }) => !request);
    for (const transaction of [...running, ...this.queue]) {
      const { request } = transaction;
      for (const lock of [...transaction.held(), request ?? []].flat().filter(isGone)) {
        if (lock === request) this.wake(transaction);
        else transaction.drop(lock);
        if (lock.span === "insert" || (!transaction.locksGaps && lock.mode === "X")) continue;
        this.record(transaction, { ...lock, key: this.server.nextRecord(lock.table, lock.key), span: "gap" });
      }
    }
  }

  leave(transaction: Transaction): void {
    if (transaction.request) this.queue = this.queue.filter((waiter) => waiter !== transaction);
    transaction.request = undefined;
  }

  /**
   * The victim, if this waiter is in a deadlock: the member with the fewest changes and lock structures. The waiter
   * loses a tie.
   */
  victim(waiter: Transaction): Transaction | undefined {
    const seen = new Set<Transaction>();
    const search = (path: Transaction[]): Transaction[] | undefined => {
      const last = path[path.length - 1];
      for (const next of last.request ? this.blockers(last, last.request) : []) {
        if (next === waiter) return path;
        const cycle = seen.has(next) ? undefined : (seen.add(next), search([...path, next]));
        if (cycle) return cycle;
      }
      return undefined;
    };
    const cycle = search([waiter]);
    if (
      cycle?.some(({ uncertain }) => uncertain.some(({ rows, entries, addsWeight }) => rows ?? entries ?? addsWeight))
    )
      refuse("The victim of a deadlock that involves locks of uncertain extent");
    const weight = ({ log, structures }: Transaction): number => log.length + structures.length;
    return cycle?.reduce((lightest, member) => (weight(member) < weight(lightest) ? member : lightest));
  }

  private wake(waiter: Transaction): void {
    this.leave(waiter);
    this.ready.push(waiter);
  }

  private blockers(transaction: Transaction, lock: Lock): Transaction[] {
    const place = placeOf(lock);
    const position = this.queue.indexOf(transaction);
    const earlier = position < 0 ? this.queue : this.queue.slice(0, position);
    const ahead = earlier.filter((waiter) => placeOf(requestOf(waiter)) === place && blocks(requestOf(waiter), lock));
    const holders = [...this.server.open].filter(
      (other) => other !== transaction && other.locks.get(place)?.some((held) => blocks(held, lock)),
    );
    // InnoDB follows one blocker at a time, so a waiter ahead counts only once no holder is left.
    return holders.length > 0 ? holders.sort((a, b) => (a.connection < b.connection ? -1 : 1)) : ahead.slice(0, 1);
  }

  private lacksOnlyGap(transaction: Transaction, lock: Lock): boolean {
    return lock.span === "next" && this.covers(transaction, { ...lock, span: "record" });
  }

  private covers(transaction: Transaction, lock: Lock): boolean {
    return this.holds(transaction, lock) || (lock.span === "record" && this.implies(transaction, lock));
  }

  private holds(transaction: Transaction, lock: Lock): boolean {
    const suffices = (held: Lock): boolean =>
      (held.mode === "X" || lock.mode === "S") && (held.span === "next" || held.span === lock.span);
    return lock.span !== "insert" && (transaction.locks.get(placeOf(lock))?.some(suffices) ?? false);
  }

  /** An uncommitted change locks the index records that it touches. */
  private implies({ writes, log }: Transaction, { table: id, index: position, key }: Lock): boolean {
    if (position === 0) return key !== null && (writes[id]?.has(key) ?? false);
    const table = this.server.tables[id];
    const index = table.indexes[position];
    return log.some(
      ({ table: changed, before, after, reached = Infinity }) =>
        changed === id &&
        moves(index, before, after) &&
        [before, after].some(
          (row, step) => row && 2 * position + step < reached && table.key(index.columns, row) === key,
        ),
    );
  }

  /** A structure is shared by a transaction's locks of one kind, unless someone waits at the record. */
  private record(transaction: Transaction, lock: Lock): void {
    if (this.queue.some((waiter) => placeOf(requestOf(waiter)) === placeOf(lock)))
      transaction.structures.push(structureOf(lock));
    else this.addStructure(transaction, structureOf(lock));
    transaction.hold(lock);
  }

  /**
   * Adds a structure of this kind if there is none. One whose lock is still awaited does not count, as it cannot be
   * shared.
   */
  private addStructure({ structures, request }: Transaction, kind: string): void {
    const awaited = request && structureOf(request) === kind ? 1 : 0;
    if (structures.filter((other) => other === kind).length <= awaited) structures.push(kind);
  }
}
