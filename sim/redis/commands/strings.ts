import type { Bytes } from "../../messages.ts";
import { type Answer, fail, OK, syntaxError, wrongArity } from "../answer.ts";
import { addInt64, fitsInt64, int64, integer, pairs, span } from "../arguments.ts";
import { allKeys, type Commands, type CommandSpec, type Context, MANY, reads, writes } from "../command.ts";
import type { Entry } from "../entry.ts";
import { addFloats } from "../floats.ts";
import { badOption } from "../options.ts";
import { isUnit, positiveLifetimeMs, type Unit } from "./expiry.ts";

interface Options {
  condition?: string;
  /** What IFEQ or IFNE compares the value with. */
  comparand?: Bytes;
  get?: true;
  /** A unit, `keepttl` or `persist`. */
  lifetime?: string;
  amount?: Bytes;
}

const CONDITIONS = ["nx", "xx", "ifeq", "ifne"];
const SET_FLAGS = [...CONDITIONS, "get", "keepttl"];

const string = (value: Bytes): Entry => ({ type: "string", value });
const everyOther = (args: Bytes[]): Bytes[] => args.filter((_, i) => i % 2 === 0);

/** Redis lets an option repeat, but not meet another of its group. */
function parseOptions(args: Bytes[], flags: string[]): Options {
  const options: Options = {};
  for (let i = 0; i < args.length; i++) {
    const word = args[i].toLowerCase();
    if (isUnit(word)) options.amount = args[++i] ?? syntaxError();
    else if (!flags.includes(word)) badOption(word, [...SET_FLAGS, "persist"]);
    else if (word.startsWith("if")) options.comparand = args[++i] ?? syntaxError();
    const group = CONDITIONS.includes(word) ? "condition" : "lifetime";
    if (word === "get") options.get = true;
    else if ((options[group] ??= word) !== word) syntaxError();
  }
  return options;
}

function ttlMsOf(context: Context, command: string, { lifetime, amount }: Options): number | undefined {
  return amount === undefined ? undefined : positiveLifetimeMs(context, command, lifetime as Unit, amount);
}

function meets({ keyspace }: Context, key: Bytes, { condition, comparand }: Options): boolean {
  if (comparand !== undefined) return (keyspace.peek(key, "string") === comparand) === (condition === "ifeq");
  return condition !== (keyspace.entry(key) ? "nx" : "xx");
}

function deleteIf(context: Context, key: Bytes, options: Options): number {
  if (meets(context, key, options)) return Number(context.keyspace.delete(key));
  context.keyspace.lookUp(key);
  return 0;
}

function delex(context: Context, [key, option, comparand, surplus]: Bytes[]): number {
  const condition = option?.toLowerCase();
  if (condition !== undefined && condition !== "ifeq" && condition !== "ifne") badOption(condition);
  if (surplus !== undefined) badOption(surplus);
  if (condition && comparand === undefined) wrongArity("delex");
  return deleteIf(context, key, { condition, comparand });
}

function set(context: Context, key: Bytes, value: Bytes, options: Options, command = "set"): Answer {
  const { keyspace } = context;
  const ttlMs = ttlMsOf(context, command, options);
  const old = options.get && keyspace.read(key, "string");
  if (!meets(context, key, options)) {
    if (!options.get) keyspace.lookUp(key);
    return old ?? null;
  }
  if (options.lifetime === "keepttl") keyspace.update(key, string(value), "set");
  else keyspace.replace(key, string(value), "set", ttlMs);
  return options.get ? (old ?? null) : OK;
}

function setWithTtl(command: string, lifetime: Unit): CommandSpec {
  return writes(3, (context, [key, amount, value]) => set(context, key, value, { lifetime, amount }, command));
}

function getex(context: Context, [key, ...rest]: Bytes[]): Answer {
  const options = parseOptions(rest, ["persist"]);
  const value = context.keyspace.read(key, "string");
  if (value === undefined) return null;
  const ttlMs = ttlMsOf(context, "getex", options);
  if (ttlMs !== undefined) context.keyspace.expire(key, ttlMs);
  else if (options.lifetime) context.keyspace.persist(key);
  return value;
}

/** Unlike GET, it takes a key of another type for a miss. */
function getMany({ keyspace }: Context, keys: Bytes[]): Answer {
  return keys.map((key) => {
    const entry = keyspace.entry(key);
    const value = entry?.type === "string" ? entry.value : null;
    keyspace.lookUp(key, value !== null);
    return value;
  });
}

function setMany({ keyspace }: Context, items: [Bytes, Bytes][]): Answer {
  for (const [key, value] of items) keyspace.replace(key, string(value), "set");
  return OK;
}

function increment({ keyspace }: Context, key: Bytes, by: bigint): Answer {
  const sum = addInt64(int64(keyspace.peek(key, "string") ?? "0"), by);
  keyspace.update(key, string(String(sum)), "incrby");
  return sum;
}

export const strings: Commands = {
  get: reads(1, ({ keyspace }, [key]) => keyspace.read(key, "string") ?? null),
  set: writes([2, MANY], (context, [key, value, ...rest]) => set(context, key, value, parseOptions(rest, SET_FLAGS))),
  setnx: writes(2, (context, [key, value]) => Number(set(context, key, value, { condition: "nx" }) === OK)),
  setex: setWithTtl("setex", "ex"),
  psetex: setWithTtl("psetex", "px"),
  getset: writes(2, (context, [key, value]) => set(context, key, value, { get: true })),
  getex: writes([1, MANY], getex),
  getdel: writes(1, ({ keyspace }, [key]) => {
    const value = keyspace.read(key, "string");
    keyspace.delete(key);
    return value ?? null;
  }),
  delex: writes([1, MANY], delex),
  delifeq: writes(2, (context, [key, comparand]) => deleteIf(context, key, { condition: "ifeq", comparand })),
  mget: reads([1, MANY], getMany, { keys: allKeys }),
  mset: writes([2, MANY], (context, args) => setMany(context, pairs("mset", args)), { keys: everyOther }),
  msetnx: writes(
    [2, MANY],
    (context, args) => {
      const items = pairs("msetnx", args);
      const taken = items.some(([key]) => context.keyspace.entry(key) && context.keyspace.lookUp(key));
      return Number(!taken && setMany(context, items) === OK);
    },
    { keys: everyOther },
  ),
  append: writes(2, ({ keyspace }, [key, tail]) => {
    const value = (keyspace.peek(key, "string") ?? "") + tail;
    keyspace.update(key, string(value), "append");
    return value.length;
  }),
  strlen: reads(1, ({ keyspace }, [key]) => keyspace.read(key, "string")?.length ?? 0),
  getrange: reads(3, ({ keyspace }, [key, ...indexes]) => {
    const [start, stop] = indexes.map((index) => integer(index));
    const value = keyspace.read(key, "string") ?? "";
    // Unlike a list's, a stop before the beginning means the first byte.
    return stop < start && start < 0 ? "" : value.slice(...span(start, Math.max(stop, -value.length), value.length));
  }),
  incrbyfloat: writes(2, ({ keyspace }, [key, by]) => {
    const sum = addFloats(keyspace.peek(key, "string") ?? "0", by);
    keyspace.update(key, string(sum), "incrbyfloat");
    return sum;
  }),
  incr: writes(1, (context, [key]) => increment(context, key, 1n)),
  decr: writes(1, (context, [key]) => increment(context, key, -1n)),
  incrby: writes(2, (context, [key, by]) => increment(context, key, int64(by))),
  decrby: writes(2, (context, [key, by]) =>
    fitsInt64(-int64(by)) ? increment(context, key, -int64(by)) : fail("ERR decrement would overflow"),
  ),
};
