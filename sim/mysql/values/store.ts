/** What a column makes of a value in strict mode. */
import { refuse } from "../../errors.ts";
import { fail } from "../errors.ts";
import { textKey, trimSpaces } from "./collation.ts";
import { NUMBER, toHex, toText } from "./convert.ts";
import { rescale, safeInteger } from "./decimal.ts";
import { parseTime, printTime, roundTime } from "./time.ts";
import { isNumeric, isTemporal, type Cell, type Key, type Type } from "./types.ts";

export interface Field {
  name: string;
  type: Type;
  nullable: boolean;
  /** Bits of an integer, digits of a decimal, characters of a CHAR or VARCHAR, and bytes of other strings. */
  size: number;
  /** Matches a character that the column's character set may not hold. */
  foreign?: RegExp;
  /** Of an opaque column: the text that it stores for a value, or undefined where the model cannot be sure of it. */
  adopt?: (text: string) => string | undefined;
}

export function store(cell: Cell, from: Type, field: Field): Cell {
  if (cell === null) return field.nullable ? null : fail("ER_BAD_NULL_ERROR", field.name);
  const { kind } = field.type;
  if (field.adopt) {
    const text = from.members || from.kind === "binary" ? undefined : field.adopt(String(cell));
    return text ?? refuse(`Storing '${cell}' in the ${field.type.wire} column ${field.name}`);
  }
  // MySQL rounds a double until it fits.
  if (from.kind === "double" && (kind === "text" || kind === "binary") && String(cell).length > field.size)
    refuse(`Storing ${cell} in the short column ${field.name}`);
  if (kind === "text" && !(field.type.members && isNumeric(from))) return storeText(toText(cell, from), field);
  if (isNumeric(field.type) && (isNumeric(from) || (from.kind === "text" && !from.members))) {
    return storeNumber(cell, from, field);
  }
  if (isTemporal(field.type) && (isTemporal(from) || from.kind === "text")) return storeTime(String(cell), field);
  if (kind === "binary") return storeBinary(from.kind === "binary" ? String(cell) : toHex(toText(cell, from)), field);
  if (kind === "json" && (from.kind === "json" || from.kind === "text")) {
    return isJson(String(cell)) ? cell : fail("ER_INVALID_JSON_TEXT", field.name);
  }
  return refuse(`Storing a value of type ${from.kind} in the column ${field.name}`);
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function storeText(text: string, { name, type, size, foreign }: Field): string {
  if (foreign?.test(text)) refuse(`Storing '${text}' in the character set of the column ${name}`);
  if (type.members) {
    const key = textKey(trimSpaces(text), type.collation);
    const member = type.members.find((candidate) => textKey(candidate, type.collation) === key);
    if (member === undefined && NUMBER.test(text)) refuse("Choosing an ENUM value by its number");
    return member ?? fail("WARN_DATA_TRUNCATED", name);
  }
  if (type.wire === "BLOB") return Buffer.byteLength(text) > size ? fail("ER_DATA_TOO_LONG", name) : text;
  if (text.length > size) {
    const characters = Array.from(text);
    if (characters.slice(size).some((character) => !/[ \t\n\r]/.test(character))) fail("ER_DATA_TOO_LONG", name);
    text = characters.slice(0, size).join("");
  }
  return type.wire === "STRING" ? trimSpaces(text) : text;
}

function storeBinary(hex: string, { name, type, size }: Field): string {
  if (hex.length > 2 * size) fail("ER_DATA_TOO_LONG", name);
  return type.wire === "STRING" ? hex.padEnd(2 * size, "0") : hex;
}

function storeNumber(cell: Key, from: Type, { name, type, size }: Field): Key {
  if (from.kind === "text" && !NUMBER.test(String(cell))) {
    if (/^\s*[-+.\d]/.test(String(cell)) || type.kind === "double") refuse(`Storing '${cell}' in the column ${name}`);
    fail("ER_TRUNCATED_WRONG_VALUE_FOR_FIELD", type.kind === "int" ? "integer" : "decimal", cell, name);
  }
  const outOfRange = (): never => fail("ER_WARN_DATA_OUT_OF_RANGE", name);
  if (type.unsigned && from.kind !== "double" && from.kind !== "text" && Number(cell) < 0) outOfRange();
  if (type.kind === "double") {
    const value = type.wire === "FLOAT" ? Math.fround(Number(cell)) : Number(cell);
    return Number.isFinite(value) && !(type.unsigned && value < 0) ? value : outOfRange();
  }
  const exact = from.kind === "int" ? cell : exactText(cell, from, type);
  if (type.kind === "decimal") {
    const text = rescale(exact, type.scale);
    const fits = text.replace(/^-?0*|\./g, "").length <= size && !(type.unsigned && Number(cell) < 0);
    return fits ? text : outOfRange();
  }
  const value = typeof exact === "number" ? exact : Number(rescale(exact, 0));
  const limit = 2 ** (type.unsigned ? size : size - 1);
  if (size === 64 && Math.abs(value) <= limit) safeInteger(value);
  return value < limit && value >= (type.unsigned ? 0 : -limit) ? value : outOfRange();
}

function exactText(cell: Key, from: Type, to: Type): string {
  const text = String(cell).trim();
  if (/e/i.test(text)) refuse(`Storing ${text} in an exact numeric column`);
  // A double on its way to an integer rounds halves to even.
  const isTie = from.kind === "double" && to.kind === "int" && text.endsWith(".5");
  return isTie ? String(2 * Math.round(Number(cell) / 2)) : text;
}

function storeTime(text: string, { name, type }: Field): string {
  const invalid = (): never => fail("ER_TRUNCATED_WRONG_VALUE", type.kind, text, name);
  const time = parseTime(text) ?? invalid();
  if (type.kind === "date") return printTime(time, 0).slice(0, 10);
  const stored = roundTime(time, type.scale);
  return type.wire === "TIMESTAMP" && (stored < "1970-01-01 00:00:01" || stored >= "2038-01-19 03:14:08")
    ? invalid()
    : stored;
}
