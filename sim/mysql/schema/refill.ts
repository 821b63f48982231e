/** Carries a table's rows over to its new definition. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { Rows } from "../innodb/rows.ts";
import { failDuplicate } from "../innodb/write.ts";
import type { Planning } from "../query/compiler.ts";
import type { Caller, Environment, Getter } from "../query/term.ts";
import { defaultOf, planCompletion } from "../statements/rows.ts";
import { store } from "../values/store.ts";
import { isNumeric, TEXT, type Cell, type Key } from "../values/types.ts";
import type { Table, TableColumn } from "./table.ts";

/** The value that existing rows get in a new column that is NOT NULL and has no default. */
function zeroOf(column: TableColumn): Cell {
  const { type } = column;
  if (type.kind !== "text" && type.kind !== "binary" && !isNumeric(type))
    refuse(`Adding the column ${column.name} to a table with rows, as NOT NULL and with no default,`);
  return type.members?.[0] ?? store(isNumeric(type) ? "0" : "", TEXT, column);
}

export interface Refill {
  before: Table;
  after: Table;
  /** For each column of `after`, its place in `before`. */
  origins: (number | undefined)[];
  planning: Planning;
  caller: Caller;
}

function planCell({ before, after, origins, planning }: Refill, at: number): Getter {
  const [column, origin] = [after.columns[at], origins[at]];
  if (column.generated) return () => null;
  if (origin === undefined)
    return column.initial || column.nullable || column.autoIncrement
      ? defaultOf(after, at, planning)
      : () => zeroOf(column);
  const { type, size, encoding } = before.columns[origin];
  const isSame = type === column.type && size === column.size && encoding === column.encoding;
  return ({ proposed }) => {
    const cell = proposed[origin];
    if (cell !== null) return isSame ? cell : store(cell, type, column);
    return column.nullable || column.autoIncrement ? null : fail("ER_INVALID_USE_OF_NULL");
  };
}

/** Gives the new rows and the table's next AUTO_INCREMENT value, which is at least `serial`. */
export function refill(change: Refill, rows: Rows, serial: number): { rows: Rows; serial: number } {
  const { after, caller, planning } = change;
  if (rows.byKey.size === 0) return { rows: new Rows(), serial };
  const cells = after.columns.map((_, at) => planCell(change, at));
  const complete = planCompletion(after, planning);
  const made = new Rows();
  const seen = after.indexes.map(() => new Set<Key>());
  for (const old of rows.sorted()) {
    const row: Cell[] = after.columns.map(() => null);
    const environment: Environment = { literals: [], row, proposed: old, caller };
    for (const [at, get] of cells.entries()) row[at] = get(environment);
    complete(environment, row);
    if (after.hiddenKey) row.push(serial++);
    if (after.serial >= 0) serial = Math.max(serial, Number((row[after.serial] ||= serial)) + 1);
    for (const [index, { columns, unique }] of after.indexes.entries()) {
      const key = unique ? after.key(columns, row) : null;
      if (key === null) continue;
      if (seen[index].has(key)) failDuplicate(after, row, { index, key });
      seen[index].add(key);
    }
    made.byKey.set(after.primaryKey(row), row);
  }
  return { rows: made, serial };
}
