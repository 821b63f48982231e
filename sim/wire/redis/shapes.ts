/** The stores answer in RESP2 values, without the status type. This gives each reply the types that Redis sends. */
import type { Bytes, RedisValue } from "../../messages.ts";
import { aggregate, encode, type Version } from "./resp.ts";

type Shape = (value: RedisValue) => Bytes;

/** The commands that answer OK. SET does too, unless it has the option GET. */
const ANSWER_OK = new Set(
  `auth client config discard eval eval_ro evalsha evalsha_ro flushall flushdb hmset lset ltrim mset multi psetex quit
  readonly rename script select setex unwatch watch xgroup xsetid`.split(/\s+/),
);

const plain: Shape = (value) => encode(value, 3);
const double: Shape = (value) => (typeof value === "string" ? `,${value}\r\n` : plain(value));
const verbatim: Shape = (value) =>
  typeof value === "string" ? `=${value.length + 4}\r\ntxt:${value}\r\n` : plain(value);

/** A null or an error takes the place of any array. */
const ofArray =
  (shape: (items: RedisValue[]) => Bytes): Shape =>
  (value) =>
    Array.isArray(value) ? shape(value) : plain(value);

const pairsOf = (items: RedisValue[]): RedisValue[][] =>
  Array.from({ length: items.length / 2 }, (_, at) => items.slice(2 * at, 2 * at + 2));

const listOf = (item: Shape, type = "*"): Shape => ofArray((items) => aggregate(type, items.map(item)));
const tuple = (...shapes: Shape[]): Shape =>
  ofArray((items) =>
    aggregate(
      "*",
      items.map((item, at) => shapes[at](item)),
    ),
  );
const paired =
  (shape: Shape): Shape =>
  (value) =>
    shape(Array.isArray(value) ? pairsOf(value) : value);

const mapOfPairs = listOf(
  ofArray((pair) => pair.map(plain).join("")),
  "%",
);
const map = paired(mapOfPairs);
const set = listOf(plain, "~");
const scored = tuple(plain, double);
const scores = paired(listOf(scored));

const has = (call: Bytes[], from: number, option: string): boolean =>
  call.slice(from).some((word) => word.toLowerCase() === option);

/** For each group of commands, the shape of a call's reply in RESP3. */
const GROUPS: Record<string, (call: Bytes[]) => Shape> = {
  "hello hgetall config": () => map,
  "smembers sinter sunion sdiff spop": () => set,
  "zscore zincrby zadd": () => double,
  zmscore: () => listOf(double),
  "zrank zrevrank": () => scored,
  "zpopmin zpopmax": (call) => (call.length > 2 ? scores : scored),
  "bzpopmin bzpopmax": () => tuple(plain, plain, double),
  "zmpop bzmpop": () => tuple(plain, listOf(scored)),
  "zrange zrevrange zrangebyscore zrevrangebyscore": (call) => (has(call, 4, "withscores") ? scores : plain),
  "zunion zinter zdiff zrandmember": (call) => (has(call, 3, "withscores") ? scores : plain),
  hrandfield: (call) => (has(call, 3, "withvalues") ? paired(plain) : plain),
  "xread xreadgroup": () => mapOfPairs,
  xinfo: (call) => (call[1]?.toLowerCase() === "stream" ? map : listOf(map)),
  info: () => verbatim,
};

const SHAPES = new Map(Object.entries(GROUPS).flatMap(([names, shape]) => names.split(" ").map((it) => [it, shape])));

function isStatus(call: Bytes[], value: Bytes): boolean {
  const [name] = call;
  if (value === "OK") return name === "set" ? !has(call, 3, "get") : ANSWER_OK.has(name);
  return name === "type" || (name === "ping" && call.length === 1);
}

export const status = (text: Bytes): Bytes => `+${text}\r\n`;

export function encodeReply(call: Bytes[], value: RedisValue, version: Version): Bytes {
  if (typeof value === "string" && isStatus(call, value)) return status(value);
  const shape = version === 3 && SHAPES.get(call[0]);
  return shape ? shape(call)(value) : encode(value, version);
}
