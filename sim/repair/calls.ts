/** Reads and rewrites single Redis calls. */
import { LIMITS } from "../limits.ts";
import type { Bytes } from "../messages.ts";
import { splitName } from "../redis/databases.ts";

type Call = Bytes[];

export const bare = (key: Bytes): Bytes => splitName(key)[0];

export const isDelete = ([name]: Call): boolean => name === "del" || name === "unlink";
export const isSet = ([name]: Call): boolean => name === "set" || name === "setex" || name === "psetex";
export const isExpire = ([name]: Call): boolean => /^p?expire(at)?$/.test(name);

/** Whether the word at that place is a key. */
function isKeyAt(call: Call, at: number): boolean {
  const [name] = call;
  if (name.startsWith("eval")) return at >= 3 && at < 3 + Number(call[2]);
  if (name === "mset" || name === "msetnx") return at % 2 === 1;
  return at === 1 || (at > 1 && (isDelete(call) || ["mget", "exists", "watch", "touch"].includes(name)));
}

export const names = (call: Call, key: Bytes): boolean => call.some((word, at) => word === key && isKeyAt(call, at));

export const renamed = (call: Call, key: Bytes, to: Bytes): Call =>
  call.map((word, at) => (word === key && isKeyAt(call, at) ? to : word));

/** A delete that leaves those keys. With none left it only counts them, so that its place in a pipeline is kept. */
export function sparing([name, ...all]: Call, keys: Bytes[]): Call {
  const rest = all.filter((key) => !keys.includes(key));
  return rest.length > 0 ? [name, ...rest] : ["exists", ...all];
}

/** A SET, SETEX or PSETEX as a SET: its value, the options that give its expiry, and its other options. */
function partsOfSet([name, , ...rest]: Call): { value: Bytes; expiry: Bytes[]; options: Bytes[] } {
  if (name !== "set") return { value: rest[1], expiry: [name === "setex" ? "EX" : "PX", rest[0]], options: [] };
  const [value, ...options] = rest;
  const at = options.findIndex((word) => /^([ep]x(at)?|keepttl)$/i.test(word));
  return { value, expiry: at < 0 ? [] : options.splice(at, /^k/i.test(options[at]) ? 1 : 2), options };
}

export function setWithTtl(call: Call, ms: number): Call {
  const { value, options } = partsOfSet(call);
  return ["set", call[1], value, "PX", String(ms), ...options];
}

/** A lease stands in the entry's own key, so a SET that looks at what is there cannot be guarded by one. */
export const canLease = (call: Call): boolean =>
  isSet(call) && partsOfSet(call).options.every((word) => /^nx$/i.test(word));

const LEASED_GET = `-- get or lease
local held = redis.call('GET', KEYS[1])
if not held then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
if held and string.sub(held, 1, 6) ~= 'lease:' then return held end
return false`;

const LEASED_SET = `-- fill if leased
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return false end
return redis.call('SET', KEYS[1], unpack(ARGV, 2))`;

export function leasedGet([, key]: Call, token: string): Call {
  return ["eval", LEASED_GET, "1", key, `lease:${token}`, String(LIMITS.repairs.leaseMs)];
}

export function leasedSet(call: Call, token: string): Call {
  const { value, expiry } = partsOfSet(call);
  return ["eval", LEASED_SET, "1", call[1], `lease:${token}`, value, ...(expiry.length === 2 ? expiry : [])];
}
