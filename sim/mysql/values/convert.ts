/** A value as text, as a number, as an index key and as JSON. */
import { refuse } from "../../errors.ts";
import { textKey } from "./collation.ts";
import { decimalKey, rescale } from "./decimal.ts";
import type { Cell, Key, Type } from "./types.ts";

export const NUMBER = /^ *[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)? *$/i;

/** MySQL reads what it can of other text, with a warning or an error depending on the statement. */
export function textToNumber(text: string): number {
  return NUMBER.test(text) ? Number(text) : refuse(`Using the text '${text}' as a number`);
}

/** The cell as the text protocol sends it. */
export function wireText(cell: Cell, type: Type): string | null {
  return cell === null ? null : printed(cell, type);
}

function printed(cell: Key, type: Type): string {
  if (type.kind === "decimal") return rescale(cell, type.scale);
  if (type.kind === "binary") return Buffer.from(String(cell), "hex").toString("latin1");
  return String(type.kind === "double" && type.wire === "FLOAT" ? Number(Number(cell).toPrecision(6)) : cell);
}

/** The cell where SQL uses it as a string. */
export function toText(cell: Key, type: Type): string {
  if (type.kind === "binary") refuse("Using a binary string as text");
  if (type.kind === "opaque") refuse(`Calculating with the value ${cell} of this column type`);
  const size = Math.abs(Number(cell));
  if (type.kind === "double" && size !== 0 && (size >= 1e15 || size < 1e-4)) refuse(`Using ${cell} as text`);
  return printed(cell, type);
}

export const toHex = (text: string): string => Buffer.from(text).toString("hex");

/** The key of a value among others of its own type. */
export function keyOf(cell: Key, type: Type): Key {
  if (type.kind === "text") return textKey(String(cell), type.collation);
  if (type.kind === "decimal") return decimalKey(rescale(cell, type.scale));
  const isOrdered = type.kind !== "json" && type.kind !== "opaque";
  return isOrdered ? cell : refuse(`Comparing, sorting, grouping or indexing these ${type.wire} values`);
}

/** The cell as mysql2 gives it, except that times stay text and binary strings are `Bytes`. */
export function toJson(cell: Cell, type: Type): unknown {
  if (cell === null || type.kind === "int" || type.kind === "text") return cell;
  if (type.kind === "json") return JSON.parse(String(cell));
  return ["DOUBLE", "FLOAT", "YEAR"].includes(type.wire) ? Number(wireText(cell, type)) : wireText(cell, type);
}
