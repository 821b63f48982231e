/** Column definitions. */
import { refuse } from "../../errors.ts";
import type { Cursor } from "../syntax/cursor.ts";
import type { Field } from "../values/store.ts";
import {
  BINARY,
  DATE,
  datetimeType,
  decimalType,
  DOUBLE,
  INT,
  JSON_TYPE,
  TEXT,
  type Cell,
  type Type,
} from "../values/types.ts";

export interface TypedField extends Field {
  /** The type's name in lower case, and what stood in its parentheses. */
  declared: { name: string; args: Cell[] };
}

type Sized = Pick<Field, "type" | "size" | "adopt">;
type Builder = (size?: number, scale?: number) => Sized;

const fixed =
  (base: Type, wire: string, size: number): Builder =>
  () => ({ type: { ...base, wire }, size });
const string =
  (base: Type, wire: string): Builder =>
  (size = 1) => ({ type: { ...base, wire }, size });
const decimal: Builder = (size = 10, scale = 0) => ({ type: decimalType(scale), size });
const time =
  (wire: string): Builder =>
  (scale = 0) => ({ type: { ...datetimeType(scale), wire }, size: 0 });
const opaque = (wire: string, adopt: Field["adopt"]): Sized => ({
  type: { kind: "opaque", wire, scale: 0 },
  size: 0,
  adopt,
});
const verbatim =
  (wire: string, form: RegExp): Builder =>
  (size = 0) =>
    size === 0 || wire === "YEAR" ? opaque(wire, (text) => form.exec(text)?.[0]) : refuse(`${wire} with a precision`);

/** FLOAT(8, 2) rounds as it stores, and MySQL compares it within a tolerance. */
const float =
  (wire: string): Builder =>
  (size, scale) => {
    if (size === undefined || scale === undefined)
      return { type: { ...DOUBLE, wire: size !== undefined && size > 24 ? "DOUBLE" : wire }, size: 0 };
    const form = new RegExp(`^-?\\d{1,${Math.max(1, size - scale)}}(\\.\\d{0,${scale}}0*)?$`);
    const fits = (value: number): boolean => Math.abs(value) < 10 ** (size - scale);
    const nearest = wire === "FLOAT" ? Math.fround : Number;
    return opaque(wire, (text) =>
      form.test(text) && fits(Number(text)) ? nearest(Number(text)).toFixed(scale) : undefined,
    );
  };

export const COLUMN_TYPES: Record<string, Builder> = {
  tinyint: fixed(INT, "TINY", 8),
  bool: fixed(INT, "TINY", 8),
  boolean: fixed(INT, "TINY", 8),
  smallint: fixed(INT, "SHORT", 16),
  mediumint: fixed(INT, "INT24", 24),
  int: fixed(INT, "LONG", 32),
  integer: fixed(INT, "LONG", 32),
  bigint: fixed(INT, "LONGLONG", 64),
  serial: fixed({ ...INT, unsigned: true }, "LONGLONG", 64),
  decimal,
  numeric: decimal,
  float: float("FLOAT"),
  double: float("DOUBLE"),
  real: float("DOUBLE"),
  char: string(TEXT, "STRING"),
  varchar: string(TEXT, "VAR_STRING"),
  tinytext: fixed(TEXT, "BLOB", 2 ** 8 - 1),
  text: fixed(TEXT, "BLOB", 2 ** 16 - 1),
  mediumtext: fixed(TEXT, "BLOB", 2 ** 24 - 1),
  longtext: fixed(TEXT, "BLOB", 2 ** 32 - 1),
  enum: fixed(TEXT, "STRING", 0),
  binary: string(BINARY, "STRING"),
  varbinary: string(BINARY, "VAR_STRING"),
  tinyblob: fixed(BINARY, "BLOB", 2 ** 8 - 1),
  blob: fixed(BINARY, "BLOB", 2 ** 16 - 1),
  mediumblob: fixed(BINARY, "BLOB", 2 ** 24 - 1),
  longblob: fixed(BINARY, "BLOB", 2 ** 32 - 1),
  date: fixed(DATE, "DATE", 0),
  datetime: time("DATETIME"),
  timestamp: time("TIMESTAMP"),
  time: verbatim("TIME", /^\d\d:[0-5]\d:[0-5]\d$/),
  year: verbatim("YEAR", /^(19(?!00)|20)\d\d$/),
  json: fixed(JSON_TYPE, "JSON", 0),
};

const SPATIAL = /^(geometry|geom(etry)?collection|(multi)?(point|linestring|polygon))$/;

/** No value of these types is modelled, but a table that has them loads, since the code under test may never use it. */
function nullOnly(name: string): Builder | undefined {
  const wire = SPATIAL.test(name) ? "GEOMETRY" : ["bit", "set"].includes(name) ? name.toUpperCase() : undefined;
  return wire === undefined ? undefined : () => opaque(wire, () => undefined);
}

export function columnType(cursor: Cursor): Sized & Pick<TypedField, "declared"> {
  const name = cursor.next();
  const build = Object.hasOwn(COLUMN_TYPES, name) ? COLUMN_TYPES[name] : nullOnly(name);
  if (!build) refuse(`The column type ${name.toUpperCase()}`);
  cursor.take("precision");
  const args = cursor.peek() === "(" ? cursor.parenthesised(() => cursor.value()) : [];
  if (name === "varchar" && args.length === 0) cursor.stuck();
  const sized = { ...build(...args.slice(0, 2).map(Number)), declared: { name, args } };
  if (name === "enum") sized.type.members = args.map(String);
  if (cursor.take("unsigned", "signed") !== "unsigned") return sized;
  const { adopt } = sized;
  sized.type.unsigned = true;
  if (adopt) sized.adopt = (text) => (text.startsWith("-") ? undefined : adopt(text));
  return sized;
}

/** A character set and a collation, as a column, a table or the database states them. */
export interface StatedEncoding {
  charset?: string;
  collation?: string;
  /** The attribute BINARY, which picks the character set's binary collation. */
  binary?: true;
}

/** Reads one such clause into `encoding`, if one comes next. */
export function takeEncoding(cursor: Cursor, encoding: StatedEncoding): boolean {
  const clause = cursor.take(
    "character set",
    "charset",
    "collate",
    "default character set",
    "default charset",
    "default collate",
  );
  if (!clause) return false;
  cursor.take("=");
  encoding[clause.endsWith("collate") ? "collation" : "charset"] = cursor.nameOrString().toLowerCase();
  return true;
}

/** For each character set, its default collation and a pattern for the characters that it may be unable to hold. */
const CHARSETS: Record<string, { collation: string; foreign?: RegExp } | undefined> = {
  utf8mb4: { collation: "general_ci" },
  utf8mb3: { collation: "general_ci", foreign: /[\ud800-\udfff]/ },
  latin1: { collation: "swedish_ci", foreign: /[^\t-~\xa0-\xff]/ },
  ascii: { collation: "general_ci", foreign: /[^\t-~]/ },
};

export interface Encoding {
  charset: string;
  /** Its full name. */
  collation: string;
}

export const DEFAULT_ENCODING: Encoding = { charset: "utf8mb4", collation: "utf8mb4_general_ci" };

export function resolveEncoding(stated: StatedEncoding, inherited: Encoding): Encoding {
  const named = stated.charset ?? stated.collation?.split("_")[0];
  const charset = named === "utf8" ? "utf8mb3" : (named ?? inherited.charset);
  const { collation: own } = CHARSETS[charset] ?? refuse(`The character set ${charset}`);
  const collation =
    stated.collation?.replace(/^utf8_/, "utf8mb3_") ?? (named ? `${charset}_${own}` : inherited.collation);
  return { charset, collation: stated.binary ? `${charset}_bin` : collation };
}

export const foreignTo = ({ charset }: Encoding): RegExp | undefined => CHARSETS[charset]?.foreign;
