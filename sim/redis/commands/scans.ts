import { crc32 } from "node:zlib";
import { present } from "../../assert.ts";
import type { Bytes } from "../../messages.ts";
import { type Answer, fail, syntaxError } from "../answer.ts";
import { integer } from "../arguments.ts";
import { type Commands, type CommandSpec, type Context, keyless, MANY, reads } from "../command.ts";
import type { Values } from "../entry.ts";
import { formatScore } from "../floats.ts";
import { glob } from "../glob.ts";
import { badOption } from "../options.ts";
import { inOrder } from "./sets.ts";
import { selector } from "./sorted-ranges.ts";

interface Options {
  matches: (name: Bytes) => boolean;
  count: number;
  type?: string;
  namesOnly?: true;
}

/** Each page reads all the names. COUNT is only a hint, so pages grow to keep a whole scan at this many. */
const MAX_PAGES = 8;
/** Up to this size Redis keeps a hash or sorted set in one piece, and returns it whole. */
const COMPACT_SIZE = 128;
const NAMES_ONLY = { hash: "novalues", zset: "noscores", set: undefined } as const;

function matcher(pattern: Bytes): Options["matches"] {
  return pattern === "*" ? () => true : glob(pattern);
}

function parseCursor(text: Bytes): number {
  return /^(?:[+-]?\d{1,19})?$/.test(text) ? Number(text) : fail("ERR invalid cursor");
}

function parseOptions(args: Bytes[], own: "type" | "novalues" | "noscores" | undefined): Options {
  const options: Options = { matches: () => true, count: 10 };
  for (let i = 0; i < args.length; i++) {
    const word = args[i].toLowerCase();
    if (word !== "match" && word !== "count" && word !== own) badOption(word);
    if (word.startsWith("no")) {
      options.namesOnly = true;
      continue;
    }
    const value = args[++i] ?? syntaxError();
    if (word === "match") options.matches = matcher(value);
    else if (word === "count" && integer(value) > 0) options.count = Number(value);
    else if (word === "type") options.type = value.toLowerCase();
    else syntaxError();
  }
  return options;
}

/**
 * A cursor is a place in the order of the names' checksums. As in Redis, the server keeps nothing between pages,
 * a name that is there throughout is returned, and one added behind the cursor is missed.
 */
function page(names: Bytes[], cursor: number, count: number): [next: Bytes, names: Bytes[]] {
  const places = names.map((name) => crc32(name));
  const ahead = Uint32Array.from(places.filter((place) => place >= cursor)).sort();
  const size = Math.max(count, Math.ceil(names.length / MAX_PAGES));
  const end = size < ahead.length ? ahead[size - 1] + 1 : Infinity;
  return [end === Infinity ? "0" : String(end), names.filter((_, i) => cursor <= places[i] && places[i] < end)];
}

function found({ keyspace }: Context, keys: Bytes[]): Bytes[] {
  return keys.sort().filter((key) => keyspace.lookUp(key));
}

function scan(context: Context, [cursor, ...rest]: Bytes[]): Answer {
  const from = parseCursor(cursor);
  const { matches, count, type } = parseOptions(rest, "type");
  const [next, keys] = page(context.keyspace.keys(), from, count);
  const wanted = (key: Bytes) => matches(key) && (type === undefined || context.keyspace.entry(key)?.type === type);
  return [next, found(context, keys.filter(wanted))];
}

function scanOf<T extends "hash" | "set" | "zset">(
  type: T,
  namesOf: (value: Values[T]) => Bytes[],
  itemOf: (value: Values[T], name: Bytes) => Bytes[],
): CommandSpec {
  return reads([2, MANY], ({ keyspace }, [key, cursor, ...rest]) => {
    const from = parseCursor(cursor);
    const value = keyspace.read(key, type);
    if (!value) return ["0", []];
    const { matches, count, namesOnly } = parseOptions(rest, NAMES_ONLY[type]);
    const [next, names] = page(namesOf(value), from, type !== "set" && value.size <= COMPACT_SIZE ? Infinity : count);
    return [next, names.filter(matches).flatMap((name) => (namesOnly ? name : itemOf(value, name)))];
  });
}

/** ZSCAN gives a score as it is stored, and a whole one is stored as an integer. */
function storedScore(score: number): Bytes {
  return Number.isInteger(score) && Math.abs(score) <= 2 ** 62 ? String(BigInt(score)) : formatScore(score);
}

export const scans: Commands = {
  keys: keyless(1, (context, [pattern]) => found(context, context.keyspace.keys().filter(matcher(pattern)))),
  scan: keyless([1, MANY], scan),
  hscan: scanOf(
    "hash",
    (hash) => [...hash.keys()],
    (hash, field) => [field, present(hash.get(field), "a value in each field")],
  ),
  sscan: scanOf("set", inOrder, (_, member) => [member]),
  zscan: scanOf("zset", selector({}, "0", "-1"), (set, member) => [
    member,
    storedScore(present(set.get(member), "a score for each member").score),
  ]),
};
