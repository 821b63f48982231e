/** The allow-list: a function or operator that is not here is refused. */
import { refuse } from "../../errors.ts";
import { DEFAULT_COLLATION } from "../values/collation.ts";
import { toHex } from "../values/convert.ts";
import { add, divide } from "../values/decimal.ts";
import { BINARY, decimalType, DOUBLE, INT, isExact, JSON_TYPE, TEXT, type Key } from "../values/types.ts";
import { asJson, JSON_FUNCTIONS, jsonValue } from "./json.ts";
import { arithmetic, NUMBERS, toDecimal, toInteger } from "./numbers.ts";
import { OPERATORS, type CallSite, type Definition, type Definitions } from "./operators.ts";
import { SERVER_FUNCTIONS } from "./server.ts";
import { STRINGS } from "./strings.ts";
import { apply, asDouble, asText, asTime, mismatch, sortKey, type Term } from "./term.ts";
import { TIMES } from "./times.ts";

const isTextual = ({ type }: Term): boolean => ["text", "json"].includes(type.kind) && !type.members;

function cast(args: Term[], site: CallSite): Term {
  const [value, target] = [args[0], site.option];
  const [size, scale = 0] = args.slice(1).map((_, at) => Number(site.constant(at + 1)));
  const fitting = (term: Term, limit: string, fits: (value: number) => boolean): Term =>
    apply(
      `fit ${limit}`,
      term.type,
      (cell) => (fits(Number(cell)) ? cell : refuse(`CAST of ${cell} to ${limit}`)),
      term,
    );
  const cut = (text: string): string =>
    Array.from(text).length > Number(size) ? refuse(`CAST of '${text}' to CHAR(${size})`) : text;
  if (target === "char") {
    const { sql } = size === undefined ? asText(value) : apply(`char ${size}`, TEXT, cut, asText(value));
    // The result has the connection's collation, with the same precedence as a column's.
    return { sql, type: { ...TEXT, collation: DEFAULT_COLLATION } };
  }
  // Bytes that were not UTF-8 have been replaced on their way into a JavaScript string.
  const bytes = (text: string): string =>
    text.includes("\ufffd") ? refuse("Binary data written as text", "dump it with --hex-blob") : toHex(text);
  if (target === "binary" && size === undefined) return apply("bytes", BINARY, bytes, asText(value));
  if (target === "json") return asJson(value);
  if (target === "datetime" && value.type.kind !== "text" && (size ?? 0) >= value.type.scale)
    return asTime(value, size ?? 0);
  if (target === "date") return TIMES.date[2]([value], site);
  if (target === "signed" || target === "unsigned") {
    const whole = (text: string): string => (/^-?\d+$/.test(text) ? text : refuse(`CAST of '${text}' to an integer`));
    const exact = isTextual(value) ? apply("whole", decimalType(0), whole, value) : value;
    return toInteger(
      target === "signed" ? exact : fitting(exact, "UNSIGNED", (number) => number >= 0),
      "round",
      target === "unsigned",
    );
  }
  if (target !== "decimal") refuse(`This CAST to ${target?.toUpperCase()}`);
  const digits = (size ?? 10) - scale;
  const plain = (text: string): string =>
    /^-?\d+(\.\d+)?$/.test(text) ? text : refuse(`CAST of '${text}' to DECIMAL`);
  const exact = isTextual(value) ? apply("plain", decimalType(scale), plain, value) : value;
  return fitting(toDecimal(exact, scale), `${digits} digits`, (number) => Math.abs(number) < 10 ** digits);
}

export const FUNCTIONS: Definitions = {
  "+": [2, 2, (args, site) => arithmetic("+", args, site)],
  "-": [2, 2, (args, site) => arithmetic("-", args, site)],
  cast: [1, 3, cast],
  ...OPERATORS,
  ...NUMBERS,
  ...STRINGS,
  ...TIMES,
  ...JSON_FUNCTIONS,
  ...SERVER_FUNCTIONS,
};

function sum([value]: Term[], site: CallSite): Term {
  if (!isExact(value.type))
    return apply(
      "double sum",
      DOUBLE,
      (list: string) => list.split(",").reduce((total, item) => total + Number(item), 0),
      listed(asDouble(value), site),
    );
  return apply(
    "sum",
    decimalType(value.type.scale),
    (list: string) => list.split(",").reduce(add, "0"),
    listed(value, site),
  );
}

/** SQLite's own sums and its own text for numbers are inexact, so it only collects the values. */
const listed = (value: Term, { over }: CallSite): Term => ({
  sql: `group_concat(${apply("string", TEXT, String, value).sql})${over}`,
  type: TEXT,
});

function average(args: Term[], site: CallSite): Term {
  const [total, count] = [sum(args, site), { sql: `count(${args[0].sql})${site.over}`, type: INT }];
  if (total.type.kind === "double") return { sql: `(${total.sql} / ${count.sql})`, type: DOUBLE };
  return apply("average", decimalType(total.type.scale + 4), divide, total, count);
}

/** MIN or MAX. Where a value has a sort key of its own, it is appended to that key, and cut off again afterwards. */
function extreme(name: "min" | "max"): Definition {
  const translate = ([value]: Term[], { over }: CallSite): Term => {
    const [key, { type }] = [sortKey(value), value];
    if (type.members) mismatch("MIN or MAX of", value);
    if (key === value.sql) return { sql: `${name}(${key})${over}`, type };
    const pair = { sql: `${name}(${key} || char(1) || ${value.sql})${over}`, type };
    return apply("behind key", type, (text: string) => text.slice(text.indexOf("\x01") + 1), pair);
  };
  return [1, 1, translate];
}

function count(args: Term[], { option, over }: CallSite): Term {
  if (!option && args.length > 1) refuse("COUNT of several values without DISTINCT");
  const keys = args.map((arg) => ({ sql: option ? sortKey(arg) : arg.sql, type: TEXT }));
  const { sql } = keys.length > 1 ? apply("tuple", TEXT, (...parts) => JSON.stringify(parts), ...keys) : keys[0];
  return { sql: `count(${option ? "DISTINCT " : ""}${sql})${over}`, type: INT };
}

/** MySQL cuts a longer result, and MariaDB does not. */
const MAX_GROUP_CONCAT_BYTES = 1024;

function groupConcat([value, separator]: Term[], site: CallSite): Term {
  const [isDistinct, between] = [site.option !== undefined, separator ? String(site.constant(1)) : ","];
  const key = isDistinct ? sortKey(value) : "0";
  const pair = apply("tuple", TEXT, (...parts) => JSON.stringify(parts), { sql: key, type: TEXT }, asText(value));
  const join = (list: string): string => {
    const seen = new Set<Key>();
    const pairs = (JSON.parse(`[${list}]`) as [Key, string][]).filter(
      ([own]) => !isDistinct || (!seen.has(own) && seen.add(own)),
    );
    const text = pairs.map(([, own]) => own).join(between);
    return Buffer.byteLength(text) > MAX_GROUP_CONCAT_BYTES
      ? refuse(`GROUP_CONCAT of more than ${MAX_GROUP_CONCAT_BYTES} bytes`)
      : text;
  };
  // Duplicates are found by sorting.
  const order = site.order || (isDistinct ? ` ORDER BY ${key}` : "");
  const type = { ...TEXT, collation: value.type.collation };
  return apply(`group_concat ${isDistinct} ${between}`, type, join, { sql: `group_concat(${pair.sql}${order})`, type });
}

export const AGGREGATES: Definitions = {
  count: [1, 20, count],
  group_concat: [1, 2, groupConcat],
  sum: [1, 1, sum],
  avg: [1, 1, average],
  min: extreme("min"),
  max: extreme("max"),
  json_arrayagg: [
    1,
    1,
    ([value]) => ({ sql: `('[' || group_concat(${jsonValue(value).sql}, ', ') || ']')`, type: JSON_TYPE }),
  ],
};

const ranking = (name: string): Definition => [0, 0, (_, { over }) => ({ sql: `${name}()${over}`, type: INT })];

/** What may stand before OVER. */
export const WINDOWS: Definitions = {
  ...Object.fromEntries(["row_number", "rank", "dense_rank"].map((name) => [name, ranking(name)])),
  ...Object.fromEntries(["count", "sum", "avg", "min", "max"].map((name) => [name, AGGREGATES[name]])),
};
