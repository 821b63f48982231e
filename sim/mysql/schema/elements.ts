/** Reads the parts of a table into a draft: columns, keys, constraints and options. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { isCall, type Expression } from "../syntax/ast.ts";
import type { Cursor } from "../syntax/cursor.ts";
import { columnValue, expression } from "../syntax/query.ts";
import { JSON_TYPE } from "../values/types.ts";
import { columnType, takeEncoding, type StatedEncoding } from "./column.ts";
import type { Draft, KeyDraft } from "./draft.ts";
import type { Formula, Reference, TableColumn } from "./table.ts";

const IGNORED_OPTIONS = [
  "row_format",
  "key_block_size",
  "stats_persistent",
  "stats_auto_recalc",
  "stats_sample_pages",
  "pack_keys",
  "checksum",
  "page_checksum",
  "algorithm",
  "lock",
];

export function formula(cursor: Cursor, read: (cursor: Cursor) => Expression = columnValue): Formula {
  const start = cursor.position;
  return { expression: read(cursor), literals: cursor.literals, text: cursor.text(start) };
}

const enclosed = (cursor: Cursor): Formula =>
  cursor.parenthesised(() => formula(cursor, expression))[0] ?? cursor.stuck();

/** Reads a column, an index or a constraint. */
export function readElement(draft: Draft, cursor: Cursor): void {
  const name = cursor.take("constraint") && cursor.atName() ? cursor.name() : undefined;
  const kind = cursor.take("primary key", "unique", "key", "index", "fulltext", "foreign key", "check");
  if (!kind) return void readColumn(draft, cursor);
  if (kind === "check") return readCheck(draft, cursor, name);
  cursor.take("key", "index");
  const ownName = cursor.atName() ? cursor.name() : undefined;
  if (kind !== "foreign key")
    return readIndex(draft, cursor, kind === "primary key" ? "PRIMARY" : (ownName ?? name), kind);
  const columns = cursor.parenthesised(() => cursor.name());
  draft.addReference(name ?? ownName, ownName, readReference(cursor, columns));
}

/** `kind` holds the words that introduced it. */
export function readIndex(draft: Draft, cursor: Cursor, name: string | undefined, kind: string): void {
  const unique = /primary|unique/.test(kind);
  cursor.take("using btree", "using hash");
  const columns = cursor.parenthesised(() => {
    const column = cursor.peek() === "(" ? refuse("An index on an expression") : cursor.name();
    if (cursor.take("( \0i )", "desc") && unique) refuse("A unique key on a prefix or in descending order");
    cursor.take("asc", "desc");
    return column;
  });
  while (cursor.take("using btree", "using hash", "comment \0s", "visible", "with parser ngram"));
  const key: Omit<KeyDraft, "name"> = { columns, unique };
  draft.addKey(name, kind.includes("fulltext") ? { ...key, fulltext: true } : key);
}

/** Reads one table option, if one comes next. */
export function takeOption(draft: Draft, cursor: Cursor): boolean {
  if (takeEncoding(cursor, draft.encoding)) return true;
  if (cursor.peek() === "partition") refuse("A partitioned table");
  const option = cursor.take("engine", "auto_increment", "comment", ...IGNORED_OPTIONS);
  if (!option) return false;
  cursor.take("=");
  const value = cursor.peek()[0] === "\0" ? cursor.value() : cursor.next();
  if (option === "auto_increment") draft.nextSerial = Number(value);
  if (option === "comment") draft.comment = String(value);
  if (option === "engine" && String(value).toLowerCase() !== "innodb") refuse(`The storage engine ${value}`);
  return true;
}

/** Reads a column, which goes in at `place` unless it says FIRST or AFTER. */
export function readColumn(draft: Draft, cursor: Cursor, place = draft.columns.length): TableColumn {
  const name = cursor.name();
  if (draft.has(name)) fail("ER_DUP_FIELDNAME", name);
  const isSerial = cursor.peek() === "serial";
  const column: TableColumn = { name, ...columnType(cursor), nullable: !isSerial };
  const encoding: StatedEncoding = {};
  const addKey = (keyName?: string): void => draft.addKey(keyName, { columns: [name], unique: true });
  draft.encodings.set(column, encoding);
  if (isSerial) column.autoIncrement = true;
  let isUnique = isSerial;
  while (![",", ")", ""].includes(cursor.peek())) {
    if (takeEncoding(cursor, encoding) || cursor.take("null")) continue;
    if (cursor.take("not null")) column.nullable = false;
    else if (cursor.take("comment")) column.comment = String(cursor.value());
    else if (cursor.take("default")) column.initial = formula(cursor);
    else if (cursor.take("on update")) column.onUpdate = formula(cursor);
    else if (cursor.take("auto_increment")) [column.autoIncrement, column.nullable] = [true, false];
    else if (cursor.take("primary key")) addKey("PRIMARY");
    else if (cursor.take("unique key", "unique")) isUnique = true;
    else if (cursor.take("binary")) encoding.binary = true;
    else if (cursor.take("first")) place = 0;
    else if (cursor.take("after")) place = draft.place(cursor.name()) + 1;
    else if (cursor.take("check")) readCheck(draft, cursor, undefined, column);
    else if (cursor.take("generated always as", "as"))
      column.generated = {
        ...enclosed(cursor),
        stored: /stored|persistent/.test(cursor.take("stored", "persistent", "virtual") ?? ""),
      };
    else if (cursor.peek() === "references") draft.addReference(undefined, undefined, readReference(cursor, [name]));
    else cursor.stuck();
  }
  if (isUnique && draft.key("PRIMARY")?.columns.join() !== name) addKey();
  draft.columns.splice(place, 0, column);
  return column;
}

function readCheck(draft: Draft, cursor: Cursor, name?: string, column?: TableColumn): void {
  const check = enclosed(cursor);
  // This is how MariaDB prints a JSON column.
  if (column?.size === 2 ** 32 - 1 && isCall(check.expression, "json_valid"))
    Object.assign(column, { type: JSON_TYPE, declared: { name: "json", args: [] } });
  else draft.checks.push({ name: name ?? `${draft.name}_chk_${draft.checks.length + 1}`, ...check });
}

function readReference(cursor: Cursor, columns: string[]): Omit<Reference, "name"> {
  cursor.expect("references");
  const reference: Omit<Reference, "name"> = {
    columns,
    parent: cursor.tableName(),
    targets: cursor.parenthesised(() => cursor.name()),
  };
  for (let event; (event = cursor.take("on delete", "on update"));)
    reference[event === "on delete" ? "onDelete" : "onUpdate"] = cursor.expect(
      "restrict",
      "no action",
      "cascade",
      "set null",
    );
  return reference;
}
