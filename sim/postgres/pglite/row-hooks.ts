/**
 * Wraps the heap's table access method (tableam.h), through which the executor reads, locks and changes every row.
 * PGlite has one connection, so the heap holds the versions of all simulated connections as ordinary rows, and an
 * observer says which are visible or locked. PostgreSQL's own code then does the rest: the re-check after a lock wait,
 * ON CONFLICT, foreign keys, triggers and serialization failures.
 */
import type { Native } from "./native.ts";
import { EXCLUSIVE, type IndexUse, type LockOutcome, type RowObserver, type Snapshot, type Tid } from "./observer.ts";

/** Places in TableAmRoutine, in words. */
const METHOD = { next: 5, fetch: 14, satisfies: 18, insert: 20, speculate: 21, delete: 24, update: 25, lock: 26 };
const ESTIMATE_SIZE = 41;
/** Offsets in bytes. */
const RELATION = { descriptor: 52, oid: 56 };
const SLOT_TID = 32;
const SLOT_TABLE = 40;
const SLOT_IS_CURRENT = 24;
const SNAPSHOT = { xmax: 8, command: 32 };
const FAILURE = { traversed: 16, size: 20 };
const TUPLE_DATA = 16;
const INDEX_INSERT = 44;
const INDEX_NEXT = 100;
const SCAN_INDEX = 4;

const [HEAP_HANDLER, BTREE_HANDLER, RECORD_OUT] = [3, 330, 2291];
const [MVCC, DIRTY] = [0, 4];
const OK = 0;
const RESULTS = { updated: 3, deleted: 4, skipped: 6 };
const POLICIES = ["wait", "skip", "nowait"] as const;
const [FIND_LAST_VERSION, CHANGING_PARTITION, SKIP_FREE_SPACE] = [2, 1, 2];
const MAX_COLUMNS = 1664;

export interface RowHookState {
  observer?: RowObserver;
  /** While rows are loaded: their places. Versions of one row share a key, so uniqueness is not checked. */
  loaded?: Tid[];
}

export function hookRows(native: Native, state: RowHookState): void {
  const heap = Number(native.call<bigint>("OidFunctionCall1Coll", HEAP_HANDLER, 0, 0n));
  const method = (place: number): number => native.word(heap + 4 * place);
  const oidOf = (relation: number): number => native.word(relation + RELATION.oid);
  const observerOf = (relation: number): RowObserver | undefined =>
    state.observer?.watches(oidOf(relation)) ? state.observer : undefined;
  const half = (address: number): number => native.memory.getUint16(address, true);
  const tidAt = (at: number): Tid => (half(at) * 2 ** 16 + half(at + 2)) * 2 ** 16 + half(at + 4);
  const [values, nulls] = [native.call("malloc", 8 * MAX_COLUMNS), native.call("malloc", MAX_COLUMNS)];
  let via: IndexUse | undefined;

  function setTid(at: number, tid: Tid): void {
    for (const [place, part] of [tid / 2 ** 32, tid / 2 ** 16, tid].entries()) {
      native.memory.setUint16(at + 2 * place, Math.floor(part) % 2 ** 16, true);
    }
  }

  function snapshotAt(at: number): Snapshot | undefined {
    const type = native.word(at);
    if (type !== MVCC && type !== DIRTY) return undefined;
    const [command, xmax] = [native.word(at + SNAPSHOT.command), native.word(at + SNAPSHOT.xmax)];
    return { dirty: type === DIRTY, command, xmax };
  }

  function sees(relation: number, slot: number, at: number): boolean {
    const observer = observerOf(relation);
    const snapshot = observer && snapshotAt(at);
    return !snapshot || observer.sees(oidOf(relation), tidAt(slot + SLOT_TID), snapshot, via);
  }

  function made(relation: number, slot: number): { tid: Tid; row: string } {
    const descriptor = native.word(relation + RELATION.descriptor);
    native.call("heap_deform_tuple", native.call("ExecFetchSlotHeapTuple", slot, 0, 0), descriptor, values, nulls);
    const tuple = native.call("heap_form_tuple", descriptor, values, nulls);
    const record = native.call<bigint>("HeapTupleHeaderGetDatum", native.word(tuple + TUPLE_DATA));
    return { tid: tidAt(slot + SLOT_TID), row: native.text(native.call("OidOutputFunctionCall", RECORD_OUT, record)) };
  }

  function failed(outcome: Exclude<LockOutcome, Tid>, failure: number): number {
    native.runtime.HEAPU8.fill(0, failure, failure + FAILURE.size);
    return RESULTS[outcome];
  }

  native.wrap(method(METHOD.next), "i", 3, (next) => (scan, direction, slot) => {
    while (next(scan, direction, slot)) if (sees(native.word(scan), slot, native.word(scan + 4))) return 1;
    return 0;
  });

  native.wrap(method(METHOD.fetch), "i", 6, (fetch) => (scan, tid, snapshot, slot, again, dead) => {
    if (state.loaded && native.word(snapshot) === DIRTY) return 0;
    while (fetch(scan, tid, snapshot, slot, again, dead)) {
      if (sees(native.word(scan), slot, snapshot)) return 1;
      if (!native.memory.getUint8(again)) break;
    }
    return 0;
  });

  native.wrap(
    method(METHOD.satisfies),
    "i",
    3,
    (satisfies) => (relation, slot, snapshot) =>
      Number(satisfies(relation, slot, snapshot) && sees(relation, slot, snapshot)),
  );

  for (const [place, arity] of [
    [METHOD.insert, 5],
    [METHOD.speculate, 6],
  ]) {
    native.wrap<void>(method(place), "v", arity, (insert) => (relation, slot, command, options, ...rest) => {
      insert(relation, slot, command, options | SKIP_FREE_SPACE, ...rest);
      state.loaded?.push(tidAt(slot + SLOT_TID));
      observerOf(relation)?.wrote(oidOf(relation), undefined, made(relation, slot));
    });
  }

  native.wrap(method(METHOD.delete), "i", 8, (remove) => (...args) => {
    const [relation, at, , options, , crosscheck, , failure] = args;
    const [observer, tid] = [observerOf(relation), tidAt(at)];
    const result = remove(...args);
    if (!observer || result !== OK) return result;
    if (options & CHANGING_PARTITION) observer.refuse("An UPDATE that moves a row to another partition");
    const request = { mode: EXCLUSIVE, policy: "wait", follow: false, crosscheck: crosscheck !== 0 } as const;
    const outcome = observer.lock(oidOf(relation), tid, request);
    if (typeof outcome === "string") return failed(outcome, failure);
    observer.wrote(oidOf(relation), tid);
    return OK;
  });

  // Only the heap's own update finds out whether a key changes, and so which lock is needed. It therefore runs first.
  // If the lock is then not granted, the observer never hears of the new version, and so hides it.
  native.wrap(method(METHOD.update), "i", 11, (update) => (...args) => {
    const [relation, at, slot, , , , crosscheck, , failure, mode] = args;
    const [observer, tid] = [observerOf(relation), tidAt(at)];
    const result = update(...args);
    if (!observer || result !== OK) return result;
    const request = { mode: native.word(mode), policy: "wait", follow: false, crosscheck: crosscheck !== 0 } as const;
    const outcome = observer.lock(oidOf(relation), tid, request);
    if (typeof outcome === "string") return failed(outcome, failure);
    observer.wrote(oidOf(relation), tid, made(relation, slot));
    return OK;
  });

  native.wrap(method(METHOD.lock), "i", 9, (lock) => (...args) => {
    const [relation, at, , , , mode, policy, flags, failure] = args;
    const [observer, tid] = [observerOf(relation), tidAt(at)];
    if (!observer) return lock(...args);
    const follow = (flags & FIND_LAST_VERSION) !== 0;
    const outcome = observer.lock(oidOf(relation), tid, { mode, policy: POLICIES[policy], follow });
    if (typeof outcome === "string") return failed(outcome, failure);
    setTid(at, outcome);
    const result = lock(...args);
    if (outcome !== tid) native.memory.setUint8(failure + FAILURE.traversed, 1);
    return result;
  });

  // A table's real size includes dead rows, which depend on what ran before. Plans must not.
  native.wrap<void>(method(ESTIMATE_SIZE), "v", 5, (estimate) => (relation, widths, pages, tuples, visible) => {
    estimate(relation, widths, pages, tuples, visible);
    if (!observerOf(relation)) return;
    native.setWord(pages, 10);
    native.memory.setFloat64(tuples, 1000, true);
    native.memory.setFloat64(visible, 0, true);
  });

  native.wrap(native.word(native.global("TTSOpsBufferHeapTuple") + SLOT_IS_CURRENT), "i", 1, (isCurrent) => (slot) => {
    const [{ observer }, table] = [state, native.word(slot + SLOT_TABLE)];
    return (
      isCurrent(slot) || Number(Boolean(observer?.watches(table) && observer.isOwn(table, tidAt(slot + SLOT_TID))))
    );
  });

  const btree = native.call("GetIndexAmRoutine", BTREE_HANDLER);
  native.wrap(native.word(btree + INDEX_INSERT), "i", 8, (insert) => (...args) => {
    via = { index: oidOf(args[0]), inserting: true };
    try {
      return insert(...args);
    } finally {
      via = undefined;
    }
  });
  native.wrap(native.word(btree + INDEX_NEXT), "i", 2, (next) => (scan, direction) => {
    const found = next(scan, direction);
    if (state.observer && !via?.inserting) {
      via = found ? { index: oidOf(native.word(scan + SCAN_INDEX)), inserting: false } : undefined;
    }
    return found;
  });
}
