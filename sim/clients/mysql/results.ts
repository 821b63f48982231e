import type { Column, Reply, SqlResult } from "../../messages.ts";
import type { Host } from "../host.ts";

export interface CastField {
  type: string;
  length: number;
  db: string;
  table: string;
  name: string;
  string(encoding?: BufferEncoding): string | null;
  buffer(): Buffer | null;
}

/** The options of a mysql2 query that shape its result. */
export interface ResultOptions {
  rowsAsArray?: boolean;
  nestTables?: boolean | string;
  typeCast?: boolean | ((field: CastField, next: () => unknown) => unknown);
  dateStrings?: boolean | string[];
  decimalNumbers?: boolean;
  supportBigNumbers?: boolean;
  bigNumberStrings?: boolean;
  jsonStrings?: boolean;
}

/** The protocol's number for each type. */
// prettier-ignore
const TYPE_CODES: Record<string, number> = {
  DECIMAL: 0, TINY: 1, SHORT: 2, LONG: 3, FLOAT: 4, DOUBLE: 5, NULL: 6, TIMESTAMP: 7, LONGLONG: 8, INT24: 9, DATE: 10,
  TIME: 11, DATETIME: 12, YEAR: 13, VARCHAR: 15, BIT: 16, JSON: 245, NEWDECIMAL: 246, ENUM: 247, SET: 248,
  TINY_BLOB: 249, MEDIUM_BLOB: 250, LONG_BLOB: 251, BLOB: 252, VAR_STRING: 253, STRING: 254,
};

const UPDATE = /^\s*update\b/i;

const bytesOf = (cell: string, column: Column) => Buffer.from(cell, column.binary ? "latin1" : "utf8");

function cast(cell: string | null, column: Column, options: ResultOptions): unknown {
  if (cell === null) return null;
  switch (column.type) {
    case "TINY":
    case "SHORT":
    case "INT24":
    case "LONG":
    case "YEAR":
    case "FLOAT":
    case "DOUBLE":
      return Number(cell);
    case "LONGLONG": {
      const asText = options.supportBigNumbers && (options.bigNumberStrings || !Number.isSafeInteger(Number(cell)));
      return asText ? cell : Number(cell);
    }
    case "DECIMAL":
    case "NEWDECIMAL":
      return options.decimalNumbers ? Number(cell) : cell;
    case "DATE":
    case "DATETIME":
    case "TIMESTAMP": {
      const { dateStrings } = options;
      if (Array.isArray(dateStrings) ? dateStrings.includes(column.type) : dateStrings) return cell;
      return new Date(column.type === "DATE" ? cell : `${cell.replace(" ", "T")}Z`);
    }
    case "JSON":
      return options.jsonStrings ? cell : JSON.parse(cell);
    default:
      return column.binary ? bytesOf(cell, column) : cell;
  }
}

function cellValue(cell: string | null, column: Column, options: ResultOptions): unknown {
  const { typeCast } = options;
  if (typeCast === undefined || typeCast === true) return cast(cell, column, options);
  const buffer = () => (cell === null ? null : bytesOf(cell, column));
  if (!typeCast) return buffer();
  const { type, table, name } = column;
  const string = (encoding?: BufferEncoding) => buffer()?.toString(encoding) ?? null;
  // Display widths are not modelled. Casts ask for them to find TINYINT(1) and BIT(1), the usual booleans.
  const length = type === "TINY" || type === "BIT" ? 1 : 255;
  return typeCast({ type, length, db: "lab", table, name, string, buffer }, () => cast(cell, column, options));
}

function toRow(cells: (string | null)[], columns: Column[], options: ResultOptions): unknown {
  if (options.rowsAsArray) return columns.map((column, index) => cellValue(cells[index], column, options));
  const { nestTables } = options;
  const row: Record<string, unknown> = {};
  columns.forEach((column, index) => {
    const value = cellValue(cells[index], column, options);
    if (nestTables === true) ((row[column.table] ??= {}) as typeof row)[column.name] = value;
    else row[nestTables ? column.table + nestTables + column.name : column.name] = value;
  });
  return row;
}

function toField({ name, table, type }: Column): object {
  const code = TYPE_CODES[type];
  return { catalog: "def", schema: "lab", name, orgName: name, table, orgTable: table, columnType: code, type: code };
}

/** The result and the fields, as mysql2 gives them. */
export function shapeResult(result: SqlResult, sql: string, options: ResultOptions): [unknown, unknown] {
  if ("rows" in result) {
    return [result.rows.map((cells) => toRow(cells, result.columns, options)), result.columns.map(toField)];
  }
  const { affectedRows, insertId, changedRows } = result;
  const info = UPDATE.test(sql) ? `Rows matched: ${affectedRows}  Changed: ${changedRows}  Warnings: 0` : "";
  return [{ fieldCount: 0, affectedRows, insertId, info, serverStatus: 2, warningStatus: 0, changedRows }, undefined];
}

/** The stores count rows as found. This recounts a result for a connection that has the flag -FOUND_ROWS. */
export function countChangesOnly(result: Exclude<SqlResult, { rows: unknown }>, sql: string, host: Host): void {
  if (UPDATE.test(sql)) result.affectedRows = result.changedRows;
  if (!/\bon\s+duplicate\s+key\s+update\b/i.test(sql)) return;
  // A row counts 1 both when it is inserted and when it is left as it was. Only the first gives an id.
  const oneRow = !/\)\s*,\s*\(/.test(sql);
  if (oneRow && (result.affectedRows !== 1 || result.insertId > 0)) return;
  Object.defineProperty(result, "affectedRows", {
    enumerable: false,
    get() {
      throw host.refuse(
        "The affectedRows of this upsert is not modelled under -FOUND_ROWS",
        'set flags to "FOUND_ROWS".',
      );
    },
  });
}

export function shapeError(reply: Reply, sql: string): Error {
  if (!("sqlError" in reply)) {
    const lost = new Error("Connection lost: The server closed the connection.");
    return Object.assign(lost, { code: "PROTOCOL_CONNECTION_LOST", fatal: true });
  }
  const { message, code, errno, sqlState } = reply.sqlError;
  return Object.assign(new Error(message), { code, errno, sqlState, sqlMessage: message, sql });
}
