/** The clauses of ALTER TABLE. */
import { fail } from "../errors.ts";
import type { Cursor } from "../syntax/cursor.ts";
import { takeEncoding } from "./column.ts";
import type { Draft } from "./draft.ts";
import { formula, readColumn, readElement, takeOption } from "./elements.ts";
import { sameName } from "./table.ts";

/** Reads one clause. */
export function alter(draft: Draft, cursor: Cursor): void {
  if (cursor.take("add")) return add(draft, cursor);
  if (cursor.take("drop")) return drop(draft, cursor);
  if (cursor.take("rename")) return rename(draft, cursor);
  if (cursor.take("disable keys", "enable keys")) return;
  const verb = cursor.take("modify", "change", "alter");
  if (verb) cursor.take("column");
  if (verb === "alter") {
    const column = draft.columns[draft.place(cursor.name())];
    column.initial = cursor.expect("set default", "drop default") === "set default" ? formula(cursor) : undefined;
  } else if (verb) redefine(draft, cursor, verb === "change" ? cursor.name() : cursor.peekName());
  else if (cursor.take("convert to")) {
    while (takeEncoding(cursor, draft.encoding));
    for (const column of draft.columns) draft.encodings.set(column, {});
  } else if (takeOption(draft, cursor)) while (takeOption(draft, cursor));
  else cursor.stuck();
}

function add(draft: Draft, cursor: Cursor): void {
  cursor.take("column");
  if (cursor.take("if not exists") && draft.has(cursor.peekName())) cursor.skipClause();
  else if (cursor.peek() === "(") cursor.parenthesised(() => readElement(draft, cursor));
  else readElement(draft, cursor);
}

function drop(draft: Draft, cursor: Cursor): void {
  const what = cursor.take("primary key", "index", "key", "foreign key", "check", "constraint", "column") ?? "column";
  const guarded = cursor.take("if exists");
  const name = what === "primary key" ? "PRIMARY" : cursor.name();
  const count = (): number => draft.columns.length + draft.keys.length + draft.references.length + draft.checks.length;
  const before = count();
  const isOther = (other: { name: string }): boolean => !sameName(other.name, name);
  if (what === "foreign key" || what === "constraint") draft.references = draft.references.filter(isOther);
  if (what === "check" || what === "constraint") draft.checks = draft.checks.filter(isOther);
  const isKey =
    what === "constraint" ? count() === before && draft.key(name)?.unique : /^(primary |index|key)/.test(what);
  if (isKey) draft.keys = draft.keys.filter(isOther);
  if (what === "column" && draft.has(name)) {
    draft.columns.splice(draft.place(name), 1);
    draft.rekey(name);
  }
  if (count() === before && !guarded) fail("ER_CANT_DROP_FIELD_OR_KEY", name);
}

function rename(draft: Draft, cursor: Cursor): void {
  const what = cursor.take("column", "index", "key");
  if (!what) return renameTable(draft, (cursor.take("to", "as"), cursor.tableName()));
  const [name, , renamed] = [cursor.name(), cursor.expect("to"), cursor.name()];
  if (what === "column") {
    if (draft.has(renamed) && !sameName(name, renamed)) fail("ER_DUP_FIELDNAME", renamed);
    draft.rekey(name, renamed);
    draft.columns[draft.place(name)].name = renamed;
  } else if (draft.key(renamed)) fail("ER_DUP_KEYNAME", renamed);
  else (draft.key(name) ?? fail("ER_KEY_DOES_NOT_EXITS", name, draft.name)).name = renamed;
}

/** Foreign keys that were named after the table follow it. */
export function renameTable(draft: Draft, name: string): void {
  const prefix = `${draft.name}_ibfk_`;
  draft.references = draft.references.map((it) =>
    it.name.startsWith(prefix) ? { ...it, name: `${name}_ibfk_${it.name.slice(prefix.length)}` } : it,
  );
  draft.name = name;
}

function redefine(draft: Draft, cursor: Cursor, name: string): void {
  const at = draft.place(name);
  if (!sameName(name, cursor.peekName())) draft.rekey(name, cursor.peekName());
  const origin = draft.origins.get(draft.columns.splice(at, 1)[0]);
  const column = readColumn(draft, cursor, at);
  if (origin !== undefined) draft.origins.set(column, origin);
}
