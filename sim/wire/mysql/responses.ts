/** The payloads that a server sends. */
import type { Bytes, Column, Reply, SqlResult } from "../../messages.ts";
import { DATE_TYPES, INTEGER_BYTES, lengthCoded, TYPES, uint, utf8, withLength } from "./packets.ts";

type Rows = Extract<SqlResult, { rows: unknown }>;
type Cell = string | null;

export const STATUS = { IN_TRANSACTION: 1, AUTOCOMMIT: 2, MORE_RESULTS: 8 };

// prettier-ignore
export const CAPABILITIES = {
  LONG_PASSWORD: 1, FOUND_ROWS: 2, LONG_FLAG: 4, CONNECT_WITH_DB: 8, IGNORE_SPACE: 0x100, PROTOCOL_41: 0x200, SSL: 0x800,
  TRANSACTIONS: 0x2000, SECURE_CONNECTION: 0x8000, MULTI_STATEMENTS: 0x1_0000, MULTI_RESULTS: 0x2_0000,
  PLUGIN_AUTH: 0x8_0000,
};

const UTF8MB4 = 45;
const BINARY = 63;
const FLAGS = { BLOB: 16, UNSIGNED: 32, BINARY: 128 };
/** The `decimals` of a float with no fixed number of them. */
const FLOATING = 31;
const OFFERED = Object.values(CAPABILITIES).reduce((all, flag) => all | flag);
/** Any password will do, so the salt need not vary. */
const SALT = "cache-race-lab-salt!";

export function greeting(id: number): Bytes {
  const capabilities = uint(OFFERED, 4);
  return (
    `\x0a8.0.0-cache-race-lab\0${uint(id, 4)}${SALT.slice(0, 8)}\0${capabilities.slice(0, 2)}${uint(UTF8MB4, 1)}` +
    `${uint(STATUS.AUTOCOMMIT, 2)}${capabilities.slice(2)}${uint(SALT.length + 1, 11)}${SALT.slice(8)}\0` +
    "mysql_native_password\0"
  );
}

export function ok(status: number, affectedRows = 0, insertId = 0, info = ""): Bytes {
  return `\0${lengthCoded(affectedRows)}${lengthCoded(Math.max(insertId, 0))}${uint(status, 2)}\0\0${info}`;
}

const eof = (status: number): Bytes => `\xfe\0\0${uint(status, 2)}`;

export function error({ errno, sqlState, message }: Omit<Extract<Reply, { sqlError: unknown }>["sqlError"], "code">) {
  return `\xff${uint(errno, 2)}#${sqlState}${utf8(message)}`;
}

const codeOf = ({ type }: Column): number => TYPES[type as keyof typeof TYPES];

/** A result does not say how a column was declared, so its sign and its decimals are read from its cells. */
function definition(column: Column, cells: Cell[]): Bytes {
  const code = codeOf(column);
  const size = INTEGER_BYTES[code];
  const isText = code > TYPES.NEWDECIMAL && !column.binary;
  const unsigned = size !== undefined && cells.some((cell) => Number(cell) >= 2 ** (8 * size - 1));
  const flags = (unsigned ? FLAGS.UNSIGNED : 0) | (isText ? 0 : FLAGS.BINARY) | (code === TYPES.BLOB ? FLAGS.BLOB : 0);
  const hasFraction = code === TYPES.NEWDECIMAL || DATE_TYPES.includes(code);
  const fraction = hasFraction ? (cells.find((cell) => cell !== null)?.split(".")[1]?.length ?? 0) : 0;
  const decimals = code === TYPES.FLOAT || code === TYPES.DOUBLE ? FLOATING : fraction;
  // Display widths are not modelled. Casts ask for them to find TINYINT(1) and BIT(1), the usual booleans.
  const width = code === TYPES.TINY || code === TYPES.BIT ? 1 : 255;
  const [table, name] = [withLength(utf8(column.table)), withLength(utf8(column.name))];
  const charset = uint(isText || code === TYPES.JSON ? UTF8MB4 : BINARY, 2);
  const type = `${uint(width, 4)}${uint(code, 1)}${uint(flags, 2)}${uint(decimals, 1)}`;
  return `\x03def\x03lab${table}${table}${name}${name}\x0c${charset}${type}\0\0`;
}

const textCell = (cell: string, { binary }: Column): Bytes => withLength(binary ? cell : utf8(cell));

function binaryCell(cell: string, column: Column): Bytes {
  const code = codeOf(column);
  const bytes = Buffer.allocUnsafe(8);
  const size = INTEGER_BYTES[code];
  if (size !== undefined) {
    bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(cell)));
    return bytes.toString("latin1", 0, size);
  }
  if (code === TYPES.FLOAT) return bytes.toString("latin1", 0, bytes.writeFloatLE(Number(cell)));
  if (code === TYPES.DOUBLE) return bytes.toString("latin1", 0, bytes.writeDoubleLE(Number(cell)));
  if (code !== TYPES.TIME && !DATE_TYPES.includes(code)) return textCell(cell, column);
  const [whole, fraction = ""] = cell.split(".");
  const [first, ...rest] = (whole.match(/\d+/g) ?? []).map(Number);
  const head =
    code === TYPES.TIME
      ? uint(Number(cell.startsWith("-")), 1) + uint(Math.floor(first / 24), 4) + uint(first % 24, 1)
      : uint(first, 2);
  const microseconds = Number(fraction.padEnd(6, "0"));
  return withLength(head + String.fromCharCode(...rest) + (microseconds > 0 ? uint(microseconds, 4) : ""));
}

function textRow(cells: Cell[], columns: Column[]): Bytes {
  return cells.map((cell, at) => (cell === null ? "\xfb" : textCell(cell, columns[at]))).join("");
}

/** The bitmap of nulls starts at its third bit. */
function binaryRow(cells: Cell[], columns: Column[]): Bytes {
  const nulls = Buffer.alloc((cells.length + 9) >> 3);
  let values = "";
  for (const [at, cell] of cells.entries()) {
    if (cell === null) nulls[(at + 2) >> 3] |= 1 << ((at + 2) & 7);
    else values += binaryCell(cell, columns[at]);
  }
  return `\0${nulls.toString("latin1")}${values}`;
}

export function resultSet({ columns, rows }: Rows, status: number, binary: boolean): Bytes[] {
  const definitions = columns.map((column, at) =>
    definition(
      column,
      rows.map((row) => row[at]),
    ),
  );
  const encoded = rows.map((row) => (binary ? binaryRow : textRow)(row, columns));
  return [lengthCoded(columns.length), ...definitions, eof(status), ...encoded, eof(status)];
}

const PARAMETER = definition({ name: "?", table: "", type: "VAR_STRING" }, []);

/** The columns are not known until the statement runs. Drivers read them from its result. */
export function prepared(id: number, parameters: number, status: number): Bytes[] {
  const head = `\0${uint(id, 4)}\0\0${uint(parameters, 2)}\0\0\0`;
  return parameters === 0 ? [head] : [head, ...Array<Bytes>(parameters).fill(PARAMETER), eof(status)];
}
