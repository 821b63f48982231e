/** XREAD, and consumer groups. A group keeps no times, so the commands that claim idle items are not modelled. */
import { refuse } from "../../errors.ts";
import type { Bytes } from "../../messages.ts";
import { type Answer, fail, OK, syntaxError } from "../answer.ts";
import { integer } from "../arguments.ts";
import { checkTimeout } from "../blocking.ts";
import { type Commands, type Context, MANY, reads, writes } from "../command.ts";
import { badOption, refuseIfOption } from "../options.ts";
import { emptyStream, type Group, idAt, itemsBetween, positionOf, type Stream, type StreamId } from "../stream.ts";
import type { Wanted } from "../waiters.ts";

interface Read {
  count: number;
  timeoutMs?: number;
  member?: [group: Bytes, consumer: Bytes];
  noAck?: true;
  /** Each key with its id. */
  sources: [Bytes, Bytes][];
}

const OPTIONS = ["block", "count", "streams", "group", "noack"];

function sourcesOf(args: Bytes[]): Read["sources"] {
  const half = args.length / 2;
  return args.slice(0, half).map((key, i) => [key, args[half + i]]);
}

function streamKeys(args: Bytes[]): Bytes[] {
  return sourcesOf(args.slice(1 + args.findIndex((arg) => /^streams$/i.test(arg)))).map(([key]) => key);
}

function parseRead(name: "XREAD" | "XREADGROUP", args: Bytes[]): Read {
  const read: Read = { count: Infinity, sources: [] };
  for (let i = 0; read.sources.length === 0; i++) {
    const word = (args[i] ?? syntaxError()).toLowerCase();
    const left = args.length - i - 1;
    if (name === "XREAD" && (word === "noack" || (word === "group" && left > 1))) {
      fail(`ERR The ${word.toUpperCase()} option is only supported by XREADGROUP. You called XREAD instead.`);
    }
    if (word === "noack") read.noAck = true;
    else if (word === "group" && left > 1) read.member = [args[++i], args[++i]];
    else if (word === "count" && left > 0) read.count = Math.max(0, integer(args[++i])) || Infinity;
    else if (word === "block" && left > 0) {
      read.timeoutMs = checkTimeout(integer(args[++i], "ERR timeout is not an integer or out of range"));
    } else if (word !== "streams" || left === 0) badOption(word, OPTIONS);
    else if (left % 2 === 0) read.sources = sourcesOf(args.slice(i + 1));
    else fail("ERR Unbalanced XREAD list of streams: for each stream key an ID or '$' must be specified.");
  }
  return read;
}

/** Gives the streams that have something to report, or waits for one if the caller asked to. */
function answerOrWait(context: Context, { timeoutMs }: Read, found: Answer[], wanted: Wanted[]): Answer {
  if (found.length > 0) return found;
  if (timeoutMs !== undefined) context.wait = { timeoutMs, wanted };
  return null;
}

const countOption = ({ count }: Read): Bytes[] => (count === Infinity ? [] : ["count", String(count)]);

function readStreams(context: Context, args: Bytes[]): Answer {
  const read = parseRead("XREAD", args);
  const found: Answer[] = [];
  const wanted = read.sources.map(([key, id]): Wanted => {
    const stream = context.keyspace.read(key, "stream") ?? emptyStream();
    if (id === "+") refuse("The id + in the Redis command XREAD");
    if (id === ">") {
      fail("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.");
    }
    const after = positionOf(id === "$" ? stream.lastId : id);
    const items = itemsBetween(stream, after + 1n).slice(0, read.count);
    if (items.length > 0) found.push([key, items]);
    return [key, ["xread", ...countOption(read), "streams", key, idAt(after)]];
  });
  return answerOrWait(context, read, found, wanted);
}

function groupOf(stream: Stream | undefined, name: Bytes): Group | undefined {
  return stream?.groups.find((group) => group.name === name);
}

function deliverNew(stream: Stream, group: Group, consumer: Bytes, { count, noAck }: Read): Answer[] {
  const items = itemsBetween(stream, positionOf(group.lastId) + 1n).slice(0, count);
  for (const [id] of items) {
    group.lastId = id;
    if (!noAck) group.pending.push([id, consumer]);
  }
  return items;
}

/** An item that has been deleted since its delivery comes without its fields. */
function redeliver(stream: Stream, group: Group, consumer: Bytes, after: StreamId): Answer[] {
  return group.pending
    .filter(([id, owner]) => owner === consumer && positionOf(id) > positionOf(after))
    .map(([id]) => itemsBetween(stream, positionOf(id), positionOf(id))[0] ?? [id, null]);
}

function readGroup(context: Context, args: Bytes[]): Answer {
  const { keyspace } = context;
  const read = parseRead("XREADGROUP", args);
  const [name, consumer] = read.member ?? fail("ERR Missing GROUP option for XREADGROUP");
  const sources = read.sources.map(([key, id]) => {
    const stream = keyspace.read(key, "stream");
    const group = groupOf(stream, name);
    if (!stream || !group) {
      fail(`NOGROUP No such key '${key}' or consumer group '${name}' in XREADGROUP with GROUP option`);
    }
    if (id === "$" || id === "+") refuse(`The id ${id} in the Redis command XREADGROUP`);
    return { key, stream, group, after: id === ">" ? undefined : idAt(positionOf(id)) };
  });
  const found = sources.flatMap(({ key, stream, group, after }) => {
    const items = after
      ? redeliver(stream, group, consumer, after).slice(0, read.count)
      : deliverNew(stream, group, consumer, read);
    if (!after && items.length === 0) return [];
    if (!group.consumers.includes(consumer)) {
      group.consumers = [...group.consumers, consumer].sort();
      keyspace.notify("stream", "xgroup-createconsumer", key);
    }
    return [[key, items]];
  });
  const again = ["xreadgroup", "group", name, consumer, ...countOption(read), ...(read.noAck ? ["noack"] : [])];
  return answerOrWait(
    context,
    read,
    found,
    sources.map(({ key }) => [key, [...again, "streams", key, ">"]]),
  );
}

function createGroup({ keyspace }: Context, [key, name, id, ...options]: Bytes[]): Answer {
  for (const option of options.filter((word) => !/^mkstream$/i.test(word))) {
    refuseIfOption(option);
    fail("ERR unknown subcommand or wrong number of arguments for 'create'. Try XGROUP HELP.");
  }
  const existing = keyspace.read(key, "stream");
  if (!existing && options.length === 0) {
    fail(
      "ERR The XGROUP subcommand requires the key to exist. " +
        "Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.",
    );
  }
  const stream = existing ?? emptyStream();
  const lastId = id === "$" ? stream.lastId : idAt(positionOf(id));
  if (groupOf(stream, name)) fail("BUSYGROUP Consumer Group name already exists");
  stream.groups.push({ name, lastId, pending: [], consumers: [] });
  stream.groups.sort((a, b) => (a.name < b.name ? -1 : 1));
  // A new group alone does not count as a change to a watched key.
  if (existing) keyspace.notify("stream", "xgroup-create", key);
  else keyspace.update(key, { type: "stream", value: stream }, "xgroup-create");
  return OK;
}

function acknowledge({ keyspace }: Context, [key, name, ...ids]: Bytes[]): Answer {
  const group = groupOf(keyspace.read(key, "stream"), name);
  if (!group) return 0;
  const done = new Set(ids.map((id) => idAt(positionOf(id))));
  const { length } = group.pending;
  group.pending = group.pending.filter(([id]) => !done.has(id));
  return length - group.pending.length;
}

export const streamReads: Commands = {
  xread: reads([3, MANY], readStreams, { keys: streamKeys, waitsFor: "stream" }),
  xreadgroup: writes([6, MANY], readGroup, { keys: streamKeys, waitsFor: "group" }),
  "xgroup|create": writes([3, MANY], createGroup),
  xack: writes([3, MANY], acknowledge),
};
