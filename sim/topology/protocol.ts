/** The client protocol: which commands a proxy carries, and how it splits those that name several keys. */
import { refuse } from "../errors.ts";
import { type Bytes, type CacheCommand, isErrorReply, type RedisValue } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import { accessOf } from "../redis/server.ts";
import type { ClusterOptions } from "./options.ts";
import { tagOf } from "./ring.ts";

/** Calls that go to one owner together. */
export interface Part {
  keys: Bytes[];
  calls: Bytes[][];
  writes: boolean;
}

/** Without parts, the proxy answers the command itself. `split` names the command that the parts came from. */
export interface Plan {
  parts: Part[];
  split?: string;
}

const sum = (values: RedisValue[]): RedisValue => values.reduce<number>((total, value) => total + Number(value), 0);

/** Each key goes to its own owner, one after another, so these are not atomic. */
const SPLITS: Record<string, { each: string; width: number; merge: (values: RedisValue[]) => RedisValue }> = {
  del: { each: "del", width: 1, merge: sum },
  unlink: { each: "del", width: 1, merge: sum },
  exists: { each: "exists", width: 1, merge: sum },
  touch: { each: "exists", width: 1, merge: sum },
  mget: { each: "get", width: 1, merge: (values) => values },
  mset: { each: "set", width: 2, merge: ([ok]) => ok },
};

const ANSWERED_BY_PROXY = new Set(["ping", "echo", "info", "select", "time", "quit", "client", "script"]);
const TRANSACTION_COMMANDS = new Set(["multi", "exec", "discard"]);
/** What memcached's get, set, add, replace and delete can stand for. */
const MEMCACHED = new Set(["get", "mget", "set", "mset", "setex", "psetex", "setnx", "del", "unlink"]);

const nameOf = (call: Bytes[]): string => `The Redis command ${readable(call[0]).toUpperCase()}`;

function checkMemcached(call: Bytes[]): void {
  const option = call[0] === "set" && call.slice(3).find((word) => /^(get|keepttl)$/i.test(word));
  if (MEMCACHED.has(call[0]) && !option) return;
  const what = option ? `The ${option.toUpperCase()} option of SET` : nameOf(call);
  refuse(`${what} on a memcached back end`, "it carries only get, set and delete.");
}

function partOf(calls: Bytes[][]): Part {
  const part: Part = { keys: [], calls, writes: false };
  for (const call of calls) {
    if (calls.length > 1 && TRANSACTION_COMMANDS.has(call[0])) continue;
    const { keys, writes } = accessOf(call);
    if (call[0] === "watch" || call[0] === "multi") {
      refuse(`${nameOf(call)} in a cluster`, "proxies share connections, so only a whole MULTI..EXEC is carried.");
    }
    if (keys.length === 0) refuse(`${nameOf(call)} in a cluster`, "it names no key, so no node owns it.");
    part.keys.push(...keys);
    part.writes ||= writes;
  }
  if (part.keys.length > 1 && new Set(part.keys.map(tagOf)).size > 1) {
    refuse(`${nameOf(calls[0])} over several keys in a cluster`, "give them one {tag}, so that they share a node.");
  }
  return part;
}

export function checkDatabase({ db }: CacheCommand, topology: string): void {
  if (db) refuse(`Redis database ${db} on the ${topology} topology`, "use database 0.");
}

export function planOf(calls: Bytes[][], backend: ClusterOptions["backend"]): Plan {
  const [name, ...args] = calls[0];
  if (ANSWERED_BY_PROXY.has(name) || calls.every(([each]) => calls.length > 1 && TRANSACTION_COMMANDS.has(each)))
    return { parts: [] };
  if (backend === "memcached") calls.forEach(checkMemcached);
  if (!Object.hasOwn(SPLITS, name)) return { parts: [partOf(calls)] };
  const { each, width } = SPLITS[name];
  // The proxy's own answer is Redis's error for a wrong number of arguments.
  if (args.length === 0 || args.length % width !== 0) return { parts: [] };
  const parts = Array.from({ length: args.length / width }, (_, at) =>
    partOf([[each, ...args.slice(at * width, (at + 1) * width)]]),
  );
  return { parts, split: name };
}

/** `values` has one value for each call of each part. */
export function merged(split: string | undefined, values: RedisValue[]): RedisValue[] {
  if (split === undefined) return values;
  // MGET gives nil for a key of another type.
  const lenient = values.map((it) => (isErrorReply(it) && it.error.startsWith("WRONGTYPE") ? null : it));
  return [lenient.find(isErrorReply) ?? SPLITS[split].merge(lenient)];
}

export const isGet = ({ calls }: Pick<Part, "calls">): boolean => calls[0][0] === "get" && calls[0].length === 2;
