import type { Bytes } from "../../messages.ts";
import { type Answer, fail, syntaxError } from "../answer.ts";
import { pairs, popCount } from "../arguments.ts";
import { blockingPop } from "../blocking.ts";
import { type Commands, type CommandSpec, type Context, MANY, reads, writes } from "../command.ts";
import { float, formatScore } from "../floats.ts";
import { onMock } from "../mock.ts";
import { badOption, refuseIfOption } from "../options.ts";
import { parseRange, type Range, selector, type SortedSet } from "./sorted-ranges.ts";

function scoreOf(set: SortedSet | undefined, member: Bytes): Bytes | null {
  const item = set?.get(member);
  return item ? formatScore(item.score) : null;
}

function withScores(set: SortedSet | undefined, members: Bytes[]): Answer[] {
  return members.flatMap((member) => [member, scoreOf(set, member)]);
}

function parseAdd(args: Bytes[], given: Set<string>): (readonly [number, Bytes])[] {
  const first = args.findIndex((arg) => !/^(?:nx|xx|gt|lt|ch|incr)$/i.test(arg));
  if (first >= 0 && !/^(?:inf|infinity|nan|null|undefined)$/i.test(args[first])) refuseIfOption(args[first]);
  if (first < 0 || (args.length - first) % 2 !== 0) syntaxError();
  for (const option of args.slice(0, first)) given.add(option.toLowerCase());
  if (given.has("nx") && given.has("xx")) fail("ERR XX and NX options at the same time are not compatible");
  if (["nx", "gt", "lt"].filter((option) => given.has(option)).length > 1) {
    fail("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (given.has("incr") && args.length - first > 2) fail("ERR INCR option supports a single increment-element pair");
  return pairs("zadd", args.slice(first)).map(([score, member]) => [float(score), member] as const);
}

function add({ keyspace }: Context, [key, ...args]: Bytes[], given = new Set<string>()): Answer {
  const items = parseAdd(args, given);
  const set: SortedSet = keyspace.peek(key, "zset") ?? new Map();
  const sizeBefore = set.size;
  let changed = 0;
  let lastScore: Bytes | null = null;
  for (const [amount, member] of items) {
    const old = set.get(member)?.score;
    if (given.has(old === undefined ? "xx" : "nx")) continue;
    const score = given.has("incr") ? (old ?? 0) + amount : amount;
    if (Number.isNaN(score)) fail("ERR resulting score is not a number (NaN)");
    if (old !== undefined && ((given.has("gt") && score <= old) || (given.has("lt") && score >= old))) continue;
    lastScore = formatScore(score);
    if (score === old) continue;
    onMock(set, "zadd", [score, member]);
    changed++;
  }
  if (changed > 0) keyspace.update(key, { type: "zset", value: set }, given.has("incr") ? "zincr" : "zadd");
  else keyspace.lookUp(key);
  if (given.has("incr")) return lastScore;
  return given.has("ch") ? changed : set.size - sizeBefore;
}

function range(fixed: Range): CommandSpec {
  return reads([3, MANY], ({ keyspace }, [key, start, stop, ...options]) => {
    const parsed = parseRange(fixed, options);
    const members = selector(parsed, start, stop)(keyspace.read(key, "zset"));
    return parsed.withScores ? withScores(keyspace.peek(key, "zset"), members) : members;
  });
}

function countRange(by: Range["by"]): CommandSpec {
  return reads(3, ({ keyspace }, [key, min, max]) => selector({ by }, min, max)(keyspace.read(key, "zset")).length);
}

function removeRange(by: Required<Range>["by"]): CommandSpec {
  return writes(3, ({ keyspace }, [key, start, stop]) =>
    keyspace.removeParts(key, "zset", selector({ by }, start, stop)(keyspace.peek(key, "zset")), `zremrangeby${by}`),
  );
}

function take({ keyspace }: Context, key: Bytes, name: "zpopmin" | "zpopmax", count: number): Answer[] {
  const set = keyspace.read(key, "zset");
  const members = selector({ reverse: name === "zpopmax" }, "0", "-1")(set).slice(0, count);
  const answer = withScores(set, members);
  keyspace.removeParts(key, "zset", members, name);
  return answer;
}

function pop(name: "zpopmin" | "zpopmax"): CommandSpec {
  return writes([1, MANY], (context, [key, count = "1", surplus]) =>
    surplus === undefined ? take(context, key, name, popCount(count)) : badOption(surplus),
  );
}

function rank(name: string): CommandSpec {
  return reads([2, 3], ({ keyspace }, [key, member, option]) => {
    if (option !== undefined && option.toLowerCase() !== "withscore") badOption(option);
    const set = keyspace.read(key, "zset");
    if (!set?.has(member)) return null;
    const [place] = onMock<number, SortedSet>(set, name, [member]);
    return option ? [place, scoreOf(set, member)] : place;
  });
}

export const sortedSets: Commands = {
  zadd: writes([3, MANY], add),
  zincrby: writes(3, (context, args) => add(context, args, new Set(["incr"]))),
  zrem: writes([2, MANY], ({ keyspace }, [key, ...members]) => keyspace.removeParts(key, "zset", members, "zrem")),
  zremrangebyrank: removeRange("rank"),
  zremrangebyscore: removeRange("score"),
  zremrangebylex: removeRange("lex"),
  zpopmin: pop("zpopmin"),
  zpopmax: pop("zpopmax"),
  bzpopmin: blockingPop("bzpopmin", "zset", (context, key) => take(context, key, "zpopmin", 1)),
  bzpopmax: blockingPop("bzpopmax", "zset", (context, key) => take(context, key, "zpopmax", 1)),
  zcard: reads(1, ({ keyspace }, [key]) => keyspace.read(key, "zset")?.size ?? 0),
  zcount: countRange("score"),
  zlexcount: countRange("lex"),
  zscore: reads(2, ({ keyspace }, [key, member]) => scoreOf(keyspace.read(key, "zset"), member)),
  zmscore: reads([2, MANY], ({ keyspace }, [key, ...members]) => {
    const set = keyspace.read(key, "zset");
    return members.map((member) => scoreOf(set, member));
  }),
  zrank: rank("zrank"),
  zrevrank: rank("zrevrank"),
  zrange: range({}),
  zrevrange: range({ by: "rank", reverse: true }),
  zrangebyscore: range({ by: "score", reverse: false }),
  zrevrangebyscore: range({ by: "score", reverse: true }),
  zrangebylex: range({ by: "lex", reverse: false }),
  zrevrangebylex: range({ by: "lex", reverse: true }),
};
