import type { Bytes } from "../../messages.ts";
import { type Answer, fail, OK, syntaxError, wrongArity } from "../answer.ts";
import { integer, popCount, span } from "../arguments.ts";
import { type Commands, type CommandSpec, type Context, MANY, reads, twoKeys, writes } from "../command.ts";
import { onMock } from "../mock.ts";

/** Changes a list and stores it, unless the reply shows that nothing changed. */
function change<Reply extends Answer>(
  { keyspace }: Context,
  key: Bytes,
  name: string,
  args: (Bytes | number)[],
): Reply {
  const [reply, value] = onMock<Reply, Bytes[]>(keyspace.peek(key, "list") ?? [], name, args);
  if (reply === 0 || reply === -1) return reply;
  keyspace.update(key, { type: "list", value }, /pop|rem|trim/.test(name) ? "delete" : "store");
  return reply;
}

function push(name: string, onlyExisting: boolean): CommandSpec {
  return writes([2, MANY], (context, [key, ...items]) =>
    onlyExisting && !context.keyspace.read(key, "list") ? 0 : change(context, key, name, items),
  );
}

function pop(name: string): CommandSpec {
  return writes([1, MANY], (context, [key, ...rest]) => {
    if (rest.length > 1) wrongArity(name);
    const count = rest.map(popCount);
    if (!context.keyspace.read(key, "list")) return null;
    return count[0] === 0 ? [] : change(context, key, name, count);
  });
}

function word(text: Bytes, ...choices: string[]): string {
  return choices.find((choice) => choice === text.toUpperCase()) ?? syntaxError();
}

function move(context: Context, [source, target, ...sides]: Bytes[]): Answer {
  const [from, to] = sides.map((side) => word(side, "LEFT", "RIGHT"));
  if (!context.keyspace.read(source, "list")) return null;
  // Within one list the key never becomes empty, so it keeps its TTL.
  if (source === target) return change(context, source, "lmove", ["key", from, to]);
  context.keyspace.peek(target, "list");
  const item = change<Bytes>(context, source, from === "LEFT" ? "lpop" : "rpop", []);
  change(context, target, to === "LEFT" ? "lpush" : "rpush", [item]);
  return item;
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
    const [from, to] = span(start, stop, context.keyspace.read(key, "list")?.length ?? 0);
    if (from === to) context.keyspace.delete(key);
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
