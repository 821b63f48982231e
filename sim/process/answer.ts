/** What a read resolved to, as text that can be compared. */
import { types } from "node:util";
import { LabError } from "../errors.ts";
import type { Json } from "../messages.ts";
import { sortedByKey } from "../sorted.ts";

export interface Answer {
  value: string | null;
  shape?: Record<string, string>;
}

/** For `read(id)`, whose answer is compared with a column. */
export function columnAnswer(value: unknown): Answer {
  if (value === null || value === undefined) return { value: null };
  if (typeof value === "string" || typeof value === "bigint") return { value: String(value) };
  return { value: JSON.stringify(value) ?? null };
}

const tagOf = (value: object): string => Object.prototype.toString.call(value).slice("[object ".length, -1);

/**
 * The name of a type that JSON loses, and what to write in its place. That is what JSON writes, unless JSON would drop
 * the contents, as it does a Map's: a stale entry in there must still show.
 */
function lostType(value: unknown): [name: string, standIn: unknown] | undefined {
  if (value === undefined) return ["undefined", null];
  if (typeof value === "bigint") return ["BigInt", String(value)];
  if (typeof value === "number") return Number.isFinite(value) ? undefined : [String(value), null];
  if (typeof value !== "object" || value === null) return undefined;
  if (types.isDate(value)) return ["Date", value.toJSON()];
  if (types.isMap(value) || types.isSet(value)) return [tagOf(value), [...value]];
  if (types.isRegExp(value)) return ["RegExp", String(value)];
  if (types.isNativeError(value)) return ["Error", Object.assign({ name: value.name, message: value.message }, value)];
  if (types.isBoxedPrimitive(value)) return [tagOf(value), value.valueOf()];
  if (Buffer.isBuffer(value)) return ["Buffer", value.toJSON()];
  if (types.isTypedArray(value)) return [tagOf(value), Object.fromEntries(Object.entries(value))];
  if (types.isAnyArrayBuffer(value)) return [tagOf(value), [...new Uint8Array(value)]];
  if (types.isDataView(value))
    return ["DataView", [...new Uint8Array(value.buffer, value.byteOffset, value.byteLength)]];
  return undefined;
}

/** JSON writes each of these as `{}`, whatever it will give, so any two would be equal. */
function isUnread(value: object): boolean {
  return (
    types.isPromise(value) ||
    Symbol.asyncIterator in value ||
    /^(Response|Blob|File|.*Iterator|Generator)$/.test(tagOf(value))
  );
}

const isData = (value: unknown) => value !== undefined && typeof value !== "function" && typeof value !== "symbol";

/**
 * For a named read. Keys are sorted, so that equal JSON has equal text. A property that is undefined counts as absent,
 * since reading it gives the same either way.
 */
export function jsonAnswer(answer: unknown, read: string): Answer {
  const shape: Record<string, string> = {};
  const ancestors = new Map<object, string>();

  function contents(value: object, pointer: string): Json {
    if (isUnread(value)) {
      throw new LabError(
        `the read "${read}" returns a ${tagOf(value)}${pointer && ` at ${pointer}`}. Await its contents and return those.`,
      );
    }
    const own = "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
    if (typeof own !== "object" || own === null) {
      // Such as a decimal or a URL, which is an object from the database and a string from the cache.
      shape[pointer] ??= value.constructor?.name || "Object";
      return encode(own, pointer);
    }
    if (lostType(own)) return encode(own, pointer);
    if (Array.isArray(own)) return Array.from(own, (item, index) => encode(item, `${pointer}/${index}`));
    const fields = Object.entries(own).filter(([, field]) => isData(field));
    const below = (key: string) => `${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    return Object.fromEntries(sortedByKey(fields).map(([key, field]) => [key, encode(field, below(key))]));
  }

  function encode(value: unknown, pointer: string): Json {
    const lost = lostType(value);
    if (lost) shape[pointer] ??= lost[0];
    if (typeof value !== "object" || value === null) {
      return (lost ? lost[1] : isData(value) ? value : null) as Json;
    }
    const earlier = ancestors.get(value);
    if (earlier !== undefined) return { $ref: `#${earlier}` };
    ancestors.set(value, pointer);
    const json = lost ? encode(lost[1], pointer) : contents(value, pointer);
    ancestors.delete(value);
    return json;
  }

  const value = JSON.stringify(encode(answer, ""));
  return Object.keys(shape).length > 0 ? { value, shape } : { value };
}
