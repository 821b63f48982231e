/** Typed SQLite expressions, and the conversions that make SQLite treat them as MySQL would. */
import { refuse } from "../../errors.ts";
import { DEFAULT_COLLATION, type Collation } from "../values/collation.ts";
import { keyOf, textToNumber, toHex, toText } from "../values/convert.ts";
import { decimalKey, rescale } from "../values/decimal.ts";
import { micros, printTime } from "../values/time.ts";
import {
  BINARY,
  BOOLEAN,
  DATE,
  datetimeType,
  decimalType,
  DOUBLE,
  INT,
  isExact,
  isNumeric,
  isTemporal,
  JSON_TYPE,
  NULL,
  TEXT,
  type Cell,
  type Key,
  type Row,
  type Type,
} from "../values/types.ts";
import { helper } from "./sqlite.ts";

/** What an expression can read while its statement runs. */
export interface Environment {
  literals: Cell[];
  /** The row being tested or written. */
  row: Row;
  /** The row that an upsert could not insert. */
  proposed: Row;
  caller: Caller;
}

/** What a statement can ask of its connection and its server. */
export interface Caller {
  nowMs(): number;
  lastInsertId(): number;
  uuid(): string;
  variable(name: string): Cell;
  getLock(name: string, waits: boolean): Cell;
  releaseLock(name: string): Cell;
}

export type Getter = (environment: Environment) => Cell;

export interface Term {
  sql: string;
  type: Type;
  /**
   * Evaluates the term without SQLite. It is present if the term has only inputs and JavaScript functions from `apply`.
   */
  get?: Getter;
  /** There is nothing to calculate: the term is a literal or a column of the current row. */
  given?: true;
}

export const condition = (sql: string): Term => ({ sql: `(${sql})`, type: BOOLEAN });

/** Applies a JavaScript function to terms. The result is NULL if any of them is. */
export function apply<Args extends Key[]>(
  name: string,
  type: Type,
  body: (...args: Args) => Cell,
  ...terms: Term[]
): Term {
  const guarded = (...args: Cell[]): Cell => (args.includes(null) ? null : body(...(args as Args)));
  const getters = terms.flatMap(({ get }) => get ?? []);
  return {
    sql: helper(
      name,
      guarded,
      terms.map((term) => term.sql),
    ),
    type,
    get:
      getters.length === terms.length ? (environment) => guarded(...getters.map((get) => get(environment))) : undefined,
  };
}

const signature = ({ kind, wire, scale, collation }: Type): string => `${kind} ${wire} ${scale} ${collation?.id}`;

export function mismatch(use: string, ...terms: Term[]): never {
  return refuse(
    `${use} ${[...new Set(terms.map(({ type }) => (type.members ? "enum" : type.kind === "opaque" ? type.wire : type.kind)))].join(" and ")} values`,
  );
}

export function asText(term: Term): Term {
  const { type } = term;
  if (type.kind === "text") return { sql: term.sql, get: term.get, type: { ...TEXT, collation: type.collation } };
  return apply(`text ${signature(type)}`, TEXT, (cell) => toText(cell, type), term);
}

export function asDouble(term: Term): Term {
  const { kind, members } = term.type;
  if (kind === "text" && !members) return apply("parse", DOUBLE, textToNumber, term);
  if (kind === "decimal") return apply("double", DOUBLE, Number, term);
  return isNumeric(term.type) || kind === "null" ? { sql: term.sql, type: DOUBLE } : mismatch("Calculating with", term);
}

export function asInteger(term: Term): Term {
  return term.type.kind === "int" || term.type.kind === "null" ? term : mismatch("A count or position given by", term);
}

export function asTime(term: Term, scale = 6): Term {
  if (!isTemporal(term.type) && term.type.kind !== "text" && term.type.kind !== "null")
    mismatch("Reading a time from", term);
  return apply(`time ${scale}`, datetimeType(scale), (text: string) => printTime(micros(text), scale), term);
}

export const truth = (term: Term): string => asDouble(term).sql;

export function commonCollation(terms: Term[]): Collation | undefined {
  const stated = terms.flatMap(({ type }) => type.collation ?? []);
  const explicit = stated.filter((collation) => collation.explicit);
  const [first, ...rest] = explicit.length > 0 ? explicit : stated;
  return rest.some(({ id }) => id !== first.id) ? refuse("Mixing two collations") : first;
}

/** SQL for a key that groups and sorts a term's values. */
export function sortKey(term: Term): string {
  const { type } = term;
  if (!["text", "decimal", "json", "opaque"].includes(type.kind)) return term.sql;
  return apply(`key ${signature(type)}`, TEXT, (cell) => keyOf(cell, type), term).sql;
}

/** An ENUM sorts by the place of its value. */
export function orderKey(term: Term): string {
  const { members } = term.type;
  return members
    ? apply(`enum ${JSON.stringify(members)}`, INT, (value: string) => members.indexOf(value), term).sql
    : sortKey(term);
}

/** SQL for each term such that SQLite compares them as MySQL compares the originals. */
export function comparable(terms: Term[]): string[] {
  const types = terms.map(({ type }) => type).filter(({ kind }) => kind !== "null");
  const all = (test: (type: Type) => boolean): boolean => types.every((type) => test(type) || type.kind === "text");
  if (types.every(({ kind }) => kind === "int")) return terms.map(({ sql }) => sql);
  if (types.every(isExact))
    return terms.map((term) =>
      term.type.kind === "decimal" ? sortKey(term) : apply("exact key", TEXT, decimalKey, term).sql,
    );
  if (types.every(({ kind }) => kind === "text")) {
    const type = { ...TEXT, collation: commonCollation(terms) ?? DEFAULT_COLLATION };
    return terms.map(({ sql }) => sortKey({ sql, type }));
  }
  // Text in a list is compared pair by pair: with other text as text, and with a number as a number.
  if (all(isNumeric) && (terms[0].type.kind !== "text" || terms.length === 2 || types.slice(1).every(isNumeric))) {
    return terms.map((term) => asDouble(term).sql);
  }
  // JSON that is not a number sorts by its type in MySQL, and is refused as it turns up.
  if (terms.length === 2 && types[0]?.kind === "json" && types[1] && isNumeric(types[1]) && !types[1].boolean)
    return [apply("parse", DOUBLE, textToNumber, terms[0]).sql, asDouble(terms[1]).sql];
  if (all(isTemporal)) return terms.map((term) => asTime(term).sql);
  if (all(({ kind }) => kind === "binary"))
    return terms.map((term) => (term.type.kind === "text" ? apply("hex", BINARY, toHex, term) : term).sql);
  return mismatch("Comparing", ...terms);
}

/** Converts the branches of a CASE or COALESCE to the one type that MySQL gives the result. */
export function unify(terms: Term[]): { branches: string[]; type: Type } {
  const types = terms.map(({ type }) => type).filter(({ kind }) => kind !== "null");
  const scale = Math.max(0, ...types.map((type) => type.scale));
  const to = (type: Type, convert = (term: Term) => term): ReturnType<typeof unify> => ({
    type,
    branches: terms.map((term) => convert(term).sql),
  });
  if (types.length === 0) return to(NULL);
  // No integer type holds both a BIGINT UNSIGNED and a negative number.
  const overflows =
    types.some(({ unsigned, wire }) => unsigned && wire === "LONGLONG") &&
    terms.some(({ type, given }) => type.kind === "int" && !type.unsigned && !given);
  if (types.every(({ kind }) => kind === "int") && !overflows)
    return to({ ...INT, unsigned: types.every((type) => type.unsigned) });
  if (types.every(isExact)) {
    const widen = (cell: Key): string => rescale(cell, Math.max(scale, String(cell).split(".")[1]?.length ?? 0));
    return to(decimalType(scale), (term) => apply(`widen ${scale}`, TEXT, widen, term));
  }
  if (types.some(({ wire }) => wire === "FLOAT")) refuse("Choosing between FLOAT values");
  if (types.every(isNumeric)) return to(DOUBLE, asDouble);
  for (const type of [DATE, BINARY, JSON_TYPE]) if (types.every(({ kind }) => kind === type.kind)) return to(type);
  if (types.every(isTemporal)) return to(datetimeType(scale), (term) => asTime(term, scale));
  return to({ ...TEXT, collation: commonCollation(terms) }, asText);
}
