/** A search whose path is up to the optimiser. Every path locks the rows that it finds, and others that are unknown. */
import type { Table } from "../schema/table.ts";
import type { Locking } from "../syntax/ast.ts";
import type { Key } from "../values/types.ts";
import { refuseUncertainWait } from "./locks.ts";
import { recordLock, type Run } from "./write.ts";

/**
 * Refuses if the unknown locks could matter now, and records them as uncertain. `search` names the search, which has
 * `found` rows so far. Says whether the `chosen` rows are sure to be locked.
 */
export function claimUnknownPath(
  { server, locks, transaction }: Run,
  table: Table,
  locking: Locking,
  chosen: Set<Key>,
  search: string,
  found = chosen.size,
): boolean {
  const isBusy = (key: Key): boolean => locks.isBusy(transaction, recordLock(table, key, locking.mode));
  // Through a secondary index, a shared read may not need the row that a writer holds.
  const locksRows = locking.mode === "X" || table.indexes.length === 1;
  const isCertain = (key: Key): boolean => locking.busy === "skip locked" || (chosen.has(key) && locksRows);
  for (const other of server.open) {
    if (other === transaction) continue;
    const held = other.held().filter((lock) => lock.table === table.id);
    const awaited = other.request?.table === table.id ? [other.request] : [];
    // A cascade that waits for a child holds the child's entry in the foreign key's index.
    const holdsEntry = awaited.length > 0 && other.uncertain.some((it) => it.table === table.id && it.addsWeight);
    if (holdsEntry && locking.mode === "X") refuseUncertainWait(table);
    const touched = [
      ...(other.writes[table.id]?.keys() ?? []),
      ...[...held, ...awaited].flatMap(({ index, key }) => (index === 0 ? (key ?? []) : [])),
    ];
    if (
      touched.some((key) => !isCertain(key) && isBusy(key)) ||
      (held.some(({ index }) => index > 0) && ![...chosen].some(isBusy))
    )
      refuseUncertainWait(table);
  }
  // Even if the transaction holds each row already, another may hold an index entry that leads to one.
  const isNew = !transaction.uncertain.some((it) => it.search === search);
  if (found === 0 || (isNew && (!locksRows || ![...chosen].some(isBusy))))
    locks.requireNoUncertainLocks(transaction, table.id, locking.mode);
  transaction.mayHold({ table: table.id, rows: locking.mode, search });
  return locksRows;
}
