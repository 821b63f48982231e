/** SHOW and DESCRIBE, as queries of the catalog. */
import { refuse } from "../../errors.ts";
import { call, selectAll, type Listing, type Select } from "./ast.ts";
import type { Cursor } from "./cursor.ts";
import { where } from "./query.ts";

const SUBJECTS = {
  tables: "tables",
  columns: "columns",
  fields: "columns",
  index: "index",
  indexes: "index",
  keys: "index",
  databases: "databases",
  schemas: "databases",
  variables: "variables",
};

export const describeTable = (cursor: Cursor): Select =>
  selectAll({ kind: "listing", shown: true, name: "columns", subject: cursor.tableName() });

/** Reads what follows the word SHOW. */
export function show(cursor: Cursor): Select {
  const full = cursor.take("full", "session", "global") === "full";
  const word = cursor.take(...(Object.keys(SUBJECTS) as (keyof typeof SUBJECTS)[]));
  if (!word) refuse(cursor.text(0, cursor.position + (cursor.peek() === "create" ? 2 : 1)).toUpperCase());
  const name = SUBJECTS[word];
  const listing: Listing = { kind: "listing", shown: true, name, full };
  if (name === "columns" || name === "index") listing.subject = (cursor.expect("from", "in"), cursor.tableName());
  if (cursor.take("from", "in")) cursor.name();
  if (name === "variables") listing.subject = (cursor.expect("like"), String(cursor.value()).toLowerCase());
  const pattern = cursor.take("like") && (cursor.literal() ?? cursor.stuck());
  // The first column's name depends on the database's.
  const first = { kind: "column", name: "", position: 0 } as const;
  return { ...selectAll(listing), where: pattern ? call("like", first, pattern) : where(cursor) };
}
