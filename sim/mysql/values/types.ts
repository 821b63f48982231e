import type { Collation } from "./collation.ts";

/**
 * Integers and doubles are numbers. Decimals, times and JSON are their text, and binary strings are lower-case hex,
 * which sorts as the bytes do and passes through SQLite unharmed.
 */
export type Cell = null | number | string;
export type Row = readonly Cell[];

/** Stands for a value in an index: keys compare as MySQL compares the values. */
export type Key = number | string;

/** An opaque value can be stored and read, and any other use of it is refused. */
export type Kind = "null" | "int" | "decimal" | "double" | "text" | "binary" | "datetime" | "date" | "json" | "opaque";

export interface Type {
  kind: Kind;
  /** mysql2's name for it. */
  wire: string;
  /** Digits shown after the point, of a decimal or of a time's seconds. */
  scale: number;
  unsigned?: boolean;
  /** Absent from a literal, which takes the collation of whatever it meets. */
  collation?: Collation;
  /** An ENUM's values, in order. */
  members?: string[];
  /** A condition's result, which JSON shows as true or false. */
  boolean?: true;
}

export const NULL: Type = { kind: "null", wire: "NULL", scale: 0 };
export const INT: Type = { kind: "int", wire: "LONGLONG", scale: 0 };
export const BOOLEAN: Type = { ...INT, boolean: true };
export const DOUBLE: Type = { kind: "double", wire: "DOUBLE", scale: 0 };
export const TEXT: Type = { kind: "text", wire: "VAR_STRING", scale: 0 };
export const BINARY: Type = { kind: "binary", wire: "VAR_STRING", scale: 0 };
export const DATE: Type = { kind: "date", wire: "DATE", scale: 0 };
export const JSON_TYPE: Type = { kind: "json", wire: "JSON", scale: 0 };
export const decimalType = (scale: number): Type => ({ kind: "decimal", wire: "NEWDECIMAL", scale });
export const datetimeType = (scale: number): Type => ({ kind: "datetime", wire: "DATETIME", scale });

export const isExact = ({ kind }: Type): boolean => kind === "int" || kind === "decimal";
export const isNumeric = (type: Type): boolean => isExact(type) || type.kind === "double";
export const isTemporal = ({ kind }: Type): boolean => kind === "datetime" || kind === "date";

/** NULL sorts first. */
export function compareKeys(a: Cell, b: Cell): number {
  if (a === b) return 0;
  return a === null || (b !== null && a < b) ? -1 : 1;
}

/** Entries in the order of their keys. */
export const byKey = <T extends readonly [Key, unknown]>(entries: Iterable<T>): T[] =>
  [...entries].sort(([a], [b]) => compareKeys(a, b));
