/** ALTER TABLE, as migrations and phpMyAdmin's exports use it. */
import { refuse } from "../../errors.ts";
import { sameName } from "../query/sources.ts";
import type { Cursor } from "../syntax/cursor.ts";
import type { Cell } from "../values/types.ts";
import type { Draft } from "./draft.ts";

/** Reads one change. Rows are loaded into the finished tables, so a `filled` one takes only changes that keep them. */
export function alter(draft: Draft, cursor: Cursor, literals: Cell[], filled: boolean): void {
  const { table } = draft;
  const before = table.columns.slice();
  if (cursor.take("add column", "add")) draft.element(cursor, literals);
  else if (cursor.take("auto_increment =", "auto_increment"))
    table[filled ? "laterSerial" : "firstSerial"] = Number(cursor.value());
  else if (cursor.take("drop primary key")) draft.dropKey("PRIMARY");
  else if (cursor.take("drop index", "drop key")) draft.dropKey(cursor.name());
  else if (cursor.take("drop foreign key")) draft.dropReference(cursor.name());
  else if (cursor.take("drop column", "drop")) {
    const name = cursor.name();
    draft.takeColumn(name);
    draft.rekey(name);
  } else if (cursor.take("rename column")) {
    const at = table.column(cursor.name());
    const name = (cursor.expect("to"), cursor.name());
    draft.rekey(table.columns[at].name, name);
    if (filled) refuseRefill(table.name);
    table.columns[at].name = name;
  } else {
    const renames = cursor.expect("modify", "change") === "change";
    cursor.take("column");
    const name = renames ? cursor.name() : cursor.peekName();
    if (!sameName(name, cursor.peekName())) draft.rekey(name, cursor.peekName());
    draft.column(cursor, literals, draft.takeColumn(name));
  }
  const outline = ({ name, type, size, initial }: (typeof before)[number]): string =>
    JSON.stringify([name, type, size, initial]);
  const isKept = before.every((column, at) => table.columns[at] && outline(column) === outline(table.columns[at]));
  if (filled && !isKept) refuseRefill(table.name);
}

function refuseRefill(table: string): never {
  return refuse(`Changing the columns of ${table} after filling it`, "put the rows after the ALTER TABLE");
}
