import { escape } from "sql-escaper";
import { DATE_TYPES, INTEGER_BYTES, type Reader, TYPES } from "./packets.ts";
import { tokensOf } from "./text.ts";

const UNSIGNED = 0x8000;

const padded = (value = 0, digits = 2): string => String(value).padStart(digits, "0");

/** Hours, minutes and seconds, and then microseconds unless they are 0. Written as a driver writes a Date in a query. */
function timeOfDay(bytes: Buffer, days = 0): string {
  const fraction = padded(bytes.length > 3 ? bytes.readUInt32LE(3) : 0, 6).replace(/000$/, "");
  return `${padded(24 * days + (bytes[0] ?? 0))}:${padded(bytes[1])}:${padded(bytes[2])}.${fraction}`;
}

function temporal(code: number, bytes: Buffer): string {
  if (code === TYPES.TIME) {
    const time = bytes.length === 0 ? "00:00:00" : timeOfDay(bytes.subarray(5), bytes.readUInt32LE(1));
    return `${bytes[0] ? "-" : ""}${time.replace(/\.000$/, "")}`;
  }
  const date = `${padded(bytes.length > 0 ? bytes.readUInt16LE(0) : 0, 4)}-${padded(bytes[2])}-${padded(bytes[3])}`;
  return code === TYPES.DATE ? date : `${date} ${timeOfDay(bytes.subarray(4))}`;
}

function stringLiteral(code: number, bytes: Buffer): string {
  if (code === TYPES.NEWDECIMAL && /^-?[\d.]+$/.test(bytes.toString())) return bytes.toString();
  const text = bytes.toString();
  // mariadb sends a Buffer with the type of a string.
  const isBinary = (code >= TYPES.TINY_BLOB && code <= TYPES.BLOB) || !bytes.equals(Buffer.from(text));
  return escape(isBinary ? bytes : text);
}

function literal(type: number, reader: Reader): string {
  const code = type & 0xff;
  const size = INTEGER_BYTES[code];
  if (size !== undefined) {
    const value = Buffer.concat([reader.bytes(size)], 8).readBigUInt64LE();
    return String(type & UNSIGNED ? value : BigInt.asIntN(8 * size, value));
  }
  if (code === TYPES.FLOAT) return String(reader.bytes(4).readFloatLE());
  if (code === TYPES.DOUBLE) return String(reader.bytes(8).readDoubleLE());
  if (code === TYPES.TIME || DATE_TYPES.includes(code)) return escape(temporal(code, reader.withLength()));
  return stringLiteral(code, reader.withLength());
}

/** A prepared statement. The stores take SQL with the parameters written in, so a command holds no statement id. */
export class Statement {
  /** The text before, between and after the placeholders. */
  readonly #parts: string[] = [];
  /** A client need not repeat the types of the last execution. */
  #types: number[] = [];
  /** The parameters that were sent ahead, in pieces. */
  readonly longData = new Map<number, Buffer[]>();

  constructor(sql: string) {
    let start = 0;
    for (const { 0: token, index } of tokensOf(sql)) {
      if (token !== "?") continue;
      this.#parts.push(sql.slice(start, index));
      start = index + 1;
    }
    this.#parts.push(sql.slice(start));
  }

  get parameters(): number {
    return this.#parts.length - 1;
  }

  /** Reads the parameters of COM_STMT_EXECUTE. Throws a RangeError if there are too few. */
  bind(reader: Reader): string {
    const [first, ...rest] = this.#parts;
    if (rest.length === 0) return first;
    const nulls = reader.bytes((rest.length + 7) >> 3);
    if (reader.uint(1) === 1) this.#types = rest.map(() => reader.uint(2));
    const values = rest.map((text, at) => {
      const ahead = this.longData.get(at);
      if (ahead) return stringLiteral(this.#types[at] & 0xff, Buffer.concat(ahead)) + text;
      return (nulls[at >> 3] & (1 << (at & 7)) ? "NULL" : literal(this.#types[at], reader)) + text;
    });
    this.longData.clear();
    return first + values.join("");
  }
}
