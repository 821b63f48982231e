/** The statements with which a driver sets up its connection. No other process can observe them, so they are no events. */
import type { Column, SqlResult } from "../../messages.ts";

const SET_NAMES = /^set\s+names\s+['"]?utf8\w*['"]?(\s+collate\s+\S+)?\s*;?\s*$/i;
const SET_UTC = /^set\s+time_zone\s*=\s*'(\+00:00|utc)'\s*;?\s*$/i;
const SELECT_VARIABLES = /^select\s+(@@.*?)\s*;?\s*$/is;
const VARIABLE = /^(@@(\w+))(?:\s+(?:as\s+)?(\w+))?$/i;

/** The model refuses to change these. */
const CONSTANTS = new Map([
  ["character_set_client", "utf8mb4"],
  ["system_time_zone", "UTC"],
  ["time_zone", "+00:00"],
]);

/** Undefined for a statement that is the store's to answer. */
export function settingResult(sql: string): SqlResult | undefined {
  if (SET_NAMES.test(sql) || SET_UTC.test(sql)) return { affectedRows: 0, changedRows: 0, insertId: 0 };
  const items = SELECT_VARIABLES.exec(sql)?.[1].split(/\s*,\s*/);
  if (!items) return undefined;
  const columns: Column[] = [];
  const cells: string[] = [];
  for (const item of items) {
    const [, text, variable = "", alias = text] = VARIABLE.exec(item) ?? [];
    const value = CONSTANTS.get(variable.toLowerCase());
    if (value === undefined) return undefined;
    columns.push({ name: alias, table: "", type: "VAR_STRING" });
    cells.push(value);
  }
  return { columns, rows: [cells] };
}
