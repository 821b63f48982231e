import { refuse } from "../../errors.ts";
import { isJson } from "../values/store.ts";
import { COLLATIONS } from "../values/collation.ts";
import { BOOLEAN, INT, isNumeric, isTemporal, JSON_TYPE, TEXT } from "../values/types.ts";
import type { Definitions } from "./operators.ts";
import { apply, asText, mismatch, type Term } from "./term.ts";

type Container = Record<string, unknown>;

function parse(text: string): unknown {
  if (!isJson(text)) refuse(`Using '${text}' as JSON`);
  // JSON.parse would round these, or drop their trailing zeros.
  if (/\d{16}|\.\d*0(?!\d)|\d[eE]/.test(text.replace(/"(?:[^"\\]|\\.)*"/g, "")))
    refuse(`Taking apart the numbers in '${text}'`);
  return JSON.parse(text);
}

/** With MySQL's spacing. */
function print(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(print).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}: ${print(item)}`)
    .join(", ")}}`;
}

/** Members are strings, and array positions numbers. */
function steps(path: string): (string | number)[] {
  if (!/^\$(\.[a-z_]\w*|\."[^"\\]*"|\[\d+\])*$/i.test(path)) refuse(`The JSON path '${path}'`);
  return [...path.matchAll(/\.(\w+)|\."([^"]*)"|\[(\d+)\]/g)].map(
    ([, name, quoted, at]) => name ?? quoted ?? Number(at),
  );
}

const isObject = (value: unknown): value is Container =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function descend(value: unknown, step: string | number): unknown {
  if (typeof step === "number") return (Array.isArray(value) ? value : [value])[step];
  return isObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
}

function extract(text: string, path: string): string | null {
  const found = steps(path).reduce(descend, parse(text));
  return found === undefined ? null : print(found);
}

function set(text: string, path: string, value: string): string {
  const [document, route] = [parse(text), steps(path)];
  const last = route.pop();
  if (typeof last !== "string") refuse(`JSON_SET at '${path}'`, "the path must end in a member");
  const parent = route.reduce(descend, document);
  if (isObject(parent)) Object.defineProperty(parent, last, { value: parse(value), enumerable: true });
  return print(document);
}

/** A SQL value as JSON text, in which NULL is `null`. */
export function jsonValue(term: Term): Term {
  const { type } = term;
  let value = asText(term);
  if (type.boolean) value = apply("json boolean", TEXT, (flag) => String(flag !== 0), term);
  else if (type.kind === "text") value = apply("json string", TEXT, (text) => JSON.stringify(text), term);
  else if (!isNumeric(type) && type.kind !== "json" && type.kind !== "null") {
    // MySQL writes six decimal places of a DATETIME in JSON, whatever its own scale.
    if (!isTemporal(type)) mismatch("JSON of", term);
    const print = (text: string): string =>
      `"${text.length > 10 ? (text.length > 19 ? text : `${text}.`).padEnd(26, "0") : text}"`;
    value = apply("json time", TEXT, print, term);
  }
  return { sql: `coalesce(${value.sql}, 'null')`, type: JSON_TYPE };
}

function object(args: Term[]): Term {
  if (args.length % 2 === 1 || args.some(({ type }, at) => at % 2 === 0 && type.kind !== "text"))
    refuse("JSON_OBJECT without pairs of a string and a value");
  const build = (...parts: string[]): string =>
    `{${parts.map((part, at) => (at === 0 ? "" : at % 2 === 1 ? ": " : ", ") + part).join("")}}`;
  return apply("json_object", JSON_TYPE, build, ...args.map(jsonValue));
}

function setAll([document, ...pairs]: Term[]): Term {
  if (pairs.length === 1) refuse("JSON_SET without a value for each path");
  if (pairs.length === 0) return document;
  return setAll([
    apply("json_set", JSON_TYPE, set, asText(document), asText(pairs[0]), jsonValue(pairs[1])),
    ...pairs.slice(2),
  ]);
}

export const asJson = (term: Term): Term =>
  apply(
    "as json",
    JSON_TYPE,
    (text: string) => (isJson(text) ? text : refuse(`Using '${text}' as JSON`)),
    asText(term),
  );

/** Whether a document holds a candidate, by MySQL's rules. */
function contains(document: unknown, candidate: unknown): boolean {
  if (Array.isArray(document))
    return [candidate]
      .flat()
      .every((wanted) =>
        document.some((item) => Array.isArray(item) === Array.isArray(wanted) && contains(item, wanted)),
      );
  if (!isObject(document)) return document === candidate;
  return (
    isObject(candidate) &&
    Object.entries(candidate).every(([key, item]) => Object.hasOwn(document, key) && contains(document[key], item))
  );
}

function containsAt(text: string, candidate: string, path = "$"): number | null {
  const found = steps(path).reduce(descend, parse(text));
  if (Array.isArray(found) && found.some(Array.isArray)) refuse("JSON_CONTAINS of nested arrays");
  return found === undefined ? null : Number(contains(found, parse(candidate)));
}

function length(text: string, path = "$"): number | null {
  const found = steps(path).reduce(descend, parse(text));
  return found === undefined ? null : typeof found === "object" && found !== null ? Object.keys(found).length : 1;
}

const unquote = (text: string): string => (/^".*"$/s.test(text) ? String(parse(text)) : text);

export const JSON_FUNCTIONS: Definitions = {
  json_extract: [2, 2, (args) => apply("json_extract", JSON_TYPE, extract, ...args.map(asText))],
  json_unquote: [
    1,
    1,
    ([value]) => apply("json_unquote", { ...TEXT, collation: COLLATIONS.bin }, unquote, asText(value)),
  ],
  json_valid: [1, 1, ([value]) => apply("json_valid", BOOLEAN, (text: string) => Number(isJson(text)), asText(value))],
  json_contains: [
    2,
    3,
    (args) =>
      apply(
        "json_contains",
        INT,
        (...texts: string[]) => containsAt(texts[0], texts[1], texts[2]),
        ...args.map(asText),
      ),
  ],
  json_length: [
    1,
    2,
    (args) => apply("json_length", INT, (...texts: string[]) => length(texts[0], texts[1]), ...args.map(asText)),
  ],
  json_set: [3, 99, setAll],
  json_array: [
    0,
    100,
    (args) => apply("json_array", JSON_TYPE, (...items) => `[${items.join(", ")}]`, ...args.map(jsonValue)),
  ],
  json_object: [0, 100, object],
};
