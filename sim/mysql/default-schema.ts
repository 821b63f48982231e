/** The table of a strategy that has no schema. The SQL is valid in both MySQL and PostgreSQL. */
import type { SchemaScript } from "../process/types.ts";
import type { Row } from "./values/types.ts";

export const DEFAULT_TRUTH = "SELECT value FROM items WHERE id = ?";
const DEFAULT_TABLE = "CREATE TABLE items (id INT PRIMARY KEY, value VARCHAR(64), version INT);";

export const defaultRows = (keys: number): Row[] => Array.from({ length: keys }, (_, index) => [index + 1, "v0", 0]);

/** The table, with a row for each of `keys` ids. */
export function defaultSchema(keys: number): SchemaScript[] {
  const rows = defaultRows(keys).map(([id, value, version]) => `(${id},'${value}',${version})`);
  const sql = keys === 0 ? DEFAULT_TABLE : `${DEFAULT_TABLE}\nINSERT INTO items VALUES ${rows.join(", ")};`;
  return [{ name: "the schema", sql }];
}
