import type { Bytes } from "../../messages.ts";
import { type Answer, fail, OK, syntaxError, wrongArity } from "../answer.ts";
import { integer, popCount, span } from "../arguments.ts";
import { blockingPop, timeoutMsOf } from "../blocking.ts";
import { type Commands, type CommandSpec, type Context, MANY, reads, twoKeys, writes } from "../command.ts";
import { onMock } from "../mock.ts";
import { badOption, refuseIfOption } from "../options.ts";

/** Changes a list and stores it, unless the reply shows that nothing changed. */
function change<Reply extends Answer>(
  { keyspace }: Context,
  key: Bytes,
  name: string,
  args: (Bytes | number)[],
): Reply {
  const [reply, value] = onMock<Reply, Bytes[]>(keyspace.peek(key, "list") ?? [], name, args);
  if (reply === 0 || reply === -1) return reply;
  keyspace.update(key, { type: "list", value }, name, /pop|rem|trim/.test(name) ? "delete" : "store");
  return reply;
}

function push(name: string, onlyExisting: boolean): CommandSpec {
  return writes([2, MANY], (context, [key, ...items]) =>
    onlyExisting && !context.keyspace.read(key, "list") ? 0 : change(context, key, name, items),
  );
}

function pop(name: string): CommandSpec {
  return writes([1, MANY], (context, [key, ...rest]) => {
    if (rest.length > 1) {
      refuseIfOption(rest[1]);
      wrongArity(name);
    }
    const count = rest.map(popCount);
    if (!context.keyspace.read(key, "list")) return null;
    return count[0] === 0 ? [] : change(context, key, name, count);
  });
}

function word(text: Bytes, ...choices: string[]): string {
  return choices.find((choice) => choice === text.toUpperCase()) ?? syntaxError();
}

const sideOf = (text: Bytes): string => word(text, "LEFT", "RIGHT");

/** Pushes before it pops, which is the order of Redis's notifications. A list that is rotated thus keeps its TTL. */
function move(context: Context, [source, target, ...sides]: Bytes[]): Answer {
  const [from, to] = sides.map(sideOf);
  const item = context.keyspace.read(source, "list")?.at(from === "LEFT" ? 0 : -1);
  if (item === undefined) return null;
  change(context, target, to === "LEFT" ? "lpush" : "rpush", [item]);
  return change(context, source, from === "LEFT" ? "lpop" : "rpop", []);
}

const BLOCKING_MOVE = { keys: twoKeys, waitsFor: "list" } as const;

function blockingMove(context: Context, [source, target, from, to, timeout]: Bytes[]): Answer {
  const args = [source, target, sideOf(from), sideOf(to)];
  const timeoutMs = timeoutMsOf(timeout);
  const item = move(context, args);
  if (item === null) context.wait = { timeoutMs, wanted: [[source, ["blmove", ...args, "0"]]] };
  return item;
}

function position({ keyspace }: Context, [key, item, ...options]: Bytes[]): Answer {
  const given: { rank: number; count?: number; maxlen?: number } = { rank: 1 };
  for (let i = 0; i < options.length; i += 2) {
    const name = options[i].toLowerCase();
    if (name !== "rank" && name !== "count" && name !== "maxlen") badOption(name);
    const text = options[i + 1] ?? syntaxError();
    const negative = name === "rank" ? undefined : `ERR ${name.toUpperCase()} can't be negative`;
    const value = (given[name] = integer(text, negative));
    if (negative && value < 0) fail(negative);
    if (given.rank === 0) {
      fail(
        "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
          "or use negative to start from the end of the list",
      );
    }
  }
  const { rank, count, maxlen } = given;
  const list = keyspace.read(key, "list") ?? [];
  const found = (rank > 0 ? [...list.keys()] : [...list.keys()].reverse())
    .slice(0, maxlen || Infinity)
    .filter((at) => list[at] === item)
    .slice(Math.abs(rank) - 1);
  return count === undefined ? (found[0] ?? null) : found.slice(0, count || Infinity);
}

export const lists: Commands = {
  lpush: push("lpush", false),
  rpush: push("rpush", false),
  lpushx: push("lpush", true),
  rpushx: push("rpush", true),
  lpop: pop("lpop"),
  rpop: pop("rpop"),
  lmove: writes(4, move, { keys: twoKeys }),
  rpoplpush: writes(2, (context, keys) => move(context, [...keys, "RIGHT", "LEFT"]), { keys: twoKeys }),
  blpop: blockingPop("blpop", "list", (context, key) => [change(context, key, "lpop", [])]),
  brpop: blockingPop("brpop", "list", (context, key) => [change(context, key, "rpop", [])]),
  blmove: writes(5, blockingMove, BLOCKING_MOVE),
  brpoplpush: writes(
    3,
    (context, [source, target, timeout]) => blockingMove(context, [source, target, "RIGHT", "LEFT", timeout]),
    BLOCKING_MOVE,
  ),
  lpos: reads([2, MANY], position),
  llen: reads(1, ({ keyspace }, [key]) => keyspace.read(key, "list")?.length ?? 0),
  lindex: reads(2, ({ keyspace }, [key, index]) => {
    const list = keyspace.read(key, "list");
    return list ? onMock<Answer, Bytes[]>(list, "lindex", [integer(index)])[0] : null;
  }),
  lrange: reads(3, ({ keyspace }, [key, ...indexes]) => {
    const [start, stop] = indexes.map((index) => integer(index));
    const list = keyspace.read(key, "list") ?? [];
    const [from, to] = span(start, stop, list.length);
    return from === to ? [] : onMock<Answer, Bytes[]>(list, "lrange", [from, to - 1])[0];
  }),
  ltrim: writes(3, (context, [key, ...indexes]) => {
    const [start, stop] = indexes.map((index) => integer(index));
    const list = context.keyspace.read(key, "list");
    const [from, to] = span(start, stop, list?.length ?? 0);
    if (!list) context.keyspace.delete(key);
    else if (from === to) context.keyspace.update(key, { type: "list", value: [] }, "ltrim");
    else change(context, key, "ltrim", [from, to - 1]);
    return OK;
  }),
  lset: writes(3, (context, [key, index, item]) => {
    const list = context.keyspace.read(key, "list") ?? fail("ERR no such key");
    if (list.at(integer(index)) === undefined) fail("ERR index out of range");
    change(context, key, "lset", [index, item]);
    return OK;
  }),
  lrem: writes(3, (context, [key, countText, item]) => {
    const count = integer(countText);
    return context.keyspace.read(key, "list") ? change(context, key, "lrem", [count, item]) : 0;
  }),
  linsert: writes(4, (context, [key, where, pivot, item]) => {
    const side = word(where, "BEFORE", "AFTER");
    return context.keyspace.read(key, "list") ? change(context, key, "linsert", [side, pivot, item]) : 0;
  }),
};
