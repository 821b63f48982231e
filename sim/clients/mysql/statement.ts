import * as escaper from "sql-escaper";
import type { ResultOptions } from "./results.ts";

export type Callback<T = unknown> = (error: Error | null, result?: T, fields?: unknown) => void;

export interface QueryOptions extends ResultOptions {
  sql: string;
  values?: unknown;
  stringifyObjects?: boolean;
}

/** The arguments of `query` and `execute`: SQL or options, then values and a callback, both optional. */
export type QueryArguments = [query: string | QueryOptions, values?: unknown, callback?: Callback];

export interface Statement {
  sql: string;
  options: ResultOptions;
  callback: Callback | undefined;
}

/** A `:name` outside quotes and comments is captured. */
const NAMED = /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|\/\*.*?\*\/|(?:--\s|#)[^\n]*|:([a-zA-Z]\w*)/gs;

/** Dates are written in UTC, so that a result does not depend on the machine's zone. */
export const format = (sql: string, values?: unknown, stringifyObjects = false) =>
  escaper.format(sql, values as never, stringifyObjects, "Z");
export const escape = (value: unknown) => escaper.escape(value as never, false, "Z");
export const escapeId = (name: string) => escaper.escapeId(name);

/** A prepared statement takes each parameter as one value, where `query` would expand an array or object. */
function bound(value: unknown): unknown {
  if (value === undefined) {
    throw new TypeError("Bind parameters must not contain undefined. To pass SQL NULL specify JS null");
  }
  const isJson = typeof value === "object" && value !== null && !(value instanceof Date || value instanceof Uint8Array);
  return isJson ? JSON.stringify(value) : value;
}

export function toStatement(
  [query, second, third]: QueryArguments,
  prepared: boolean,
  defaults?: Partial<QueryOptions>,
): Statement {
  const options = { ...defaults, ...(typeof query === "string" ? { sql: query } : query) };
  const callback = typeof second === "function" ? (second as Callback) : third;
  let { sql } = options;
  let values = typeof second === "function" || second === undefined ? options.values : second;
  if (typeof sql !== "string") throw new TypeError("A query must be SQL text, or an object with sql");
  // Named placeholders are usually switched on for the whole pool, which here is not the user's to configure.
  if (values && typeof values === "object" && !Array.isArray(values)) {
    const named = values as Record<string, unknown>;
    const list: unknown[] = [];
    sql = sql.replace(NAMED, (text, name?: string) => (name ? (list.push(named[name]), "?") : text));
    if (list.length > 0) values = list;
  }
  if (prepared && values !== undefined && values !== null) {
    if (!Array.isArray(values))
      throw new TypeError("Bind parameters must be array if namedPlaceholders parameter is not enabled");
    values = values.map(bound);
  }
  return { sql: values === undefined ? sql : format(sql, values, options.stringifyObjects), options, callback };
}
