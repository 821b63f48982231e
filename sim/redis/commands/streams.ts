import type { Bytes } from "../../messages.ts";
import { EPOCH_MS } from "../../store.ts";
import { type Answer, fail, syntaxError, wrongArity } from "../answer.ts";
import { integer } from "../arguments.ts";
import { isEventStream } from "../bullmq.ts";
import { type Commands, type CommandSpec, type Context, MANY, reads, writes } from "../command.ts";
import { badOption, refuseIfOption } from "../options.ts";
import {
  countBefore,
  emptyStream,
  idAt,
  itemsBetween,
  LAST_POSITION,
  LAST_SEQUENCE,
  type Position,
  positionOf,
  startOfMs,
  type Stream,
} from "../stream.ts";

interface Options {
  /** How many of the oldest items are surplus. */
  surplus?: (stream: Stream) => number;
  approximate?: boolean;
  limit?: number;
  existingOnly?: true;
}

const OPTIONS = ["maxlen", "minid", "limit", "nomkstream"];
/** With `~`, Redis removes only whole nodes of this many items, and by default at most a hundred nodes. */
const NODE_SIZE = 100;

function surplusBy(strategy: string, threshold: Bytes): Options["surplus"] {
  if (strategy === "minid") {
    const first = positionOf(threshold);
    return (stream) => countBefore(stream, first);
  }
  const length = integer(threshold);
  if (length < 0) fail("ERR The MAXLEN argument must be >= 0.");
  return ({ items }) => Math.max(0, items.length - length);
}

/** Takes the options off the front of `args`. Those of XADD end at its id. */
function takeOptions(args: Bytes[], adding: boolean): Options {
  const options: Options = {};
  while (args.length > 0) {
    const word = args[0].toLowerCase();
    if ((word === "maxlen" || word === "minid") && args.length > 1) {
      if (options.surplus) fail("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
      const [, ...rest] = args.splice(0, args.length > 2 && /^[~=]$/.test(args[1]) ? 3 : 2);
      options.approximate = rest.length > 1 && rest[0] === "~";
      options.surplus = surplusBy(word, rest[rest.length - 1]);
    } else if (word === "limit" && args.length > 1) {
      options.limit = integer(args.splice(0, 2)[1]);
      if (options.limit < 0) fail("ERR The LIMIT argument must be >= 0.");
    } else if (!adding) badOption(word, OPTIONS);
    else if (word === "nomkstream") {
      options.existingOnly = true;
      args.shift();
    } else {
      if (!OPTIONS.includes(word)) refuseIfOption(word);
      if (word !== "*") positionOf(word.replace(/(?<=^\d+)-\*$/, ""));
      break;
    }
  }
  if (options.limit && !options.surplus) {
    fail("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
  }
  if (!adding && !options.surplus) fail("ERR syntax error, XTRIM must be called with a trimming strategy");
  if (options.limit !== undefined && !options.approximate) {
    fail("ERR syntax error, LIMIT cannot be used without the special ~ option");
  }
  return options;
}

function trim({ keyspace }: Context, key: Bytes, stream: Stream, options: Options): number {
  const { surplus, approximate, limit = 100 * NODE_SIZE } = options;
  let count = surplus?.(stream) ?? 0;
  if (approximate) {
    count = Math.min(count, limit || Infinity);
    if (count < stream.items.length) count -= count % NODE_SIZE;
  }
  if (count === 0) return 0;
  stream.items.splice(0, count);
  keyspace.update(key, { type: "stream", value: stream }, "xtrim", "delete");
  return count;
}

/** Only `*` reads the clock. */
function nextPosition({ port, keyspace }: Context, key: Bytes, id: Bytes, last: Position): Position {
  if (last === LAST_POSITION) fail("ERR The stream has exhausted the last possible ID, unable to add more items");
  if (id === "*") {
    const now = startOfMs(isEventStream(keyspace, key) ? EPOCH_MS : port.nowMs());
    return now > last ? now : last + 1n;
  }
  const given = positionOf(id.replace(/-\*$/, ""));
  if (given > last) return given;
  if (id.endsWith("*") && last < given + LAST_SEQUENCE) return last + 1n;
  fail("ERR The ID specified in XADD is equal or smaller than the target stream top item");
}

function add(context: Context, [key, ...args]: Bytes[]): Answer {
  const options = takeOptions(args, true);
  const [id, ...fields] = args;
  if (fields.length === 0 || fields.length % 2 !== 0) wrongArity("xadd");
  if (!id.endsWith("*") && positionOf(id) === 0n) fail("ERR The ID specified in XADD must be greater than 0-0");
  if (options.existingOnly && !context.keyspace.read(key, "stream")) return null;
  const stream = context.keyspace.peek(key, "stream") ?? emptyStream();
  stream.lastId = idAt(nextPosition(context, key, id, positionOf(stream.lastId)));
  stream.items.push([stream.lastId, fields]);
  context.keyspace.update(key, { type: "stream", value: stream }, "xadd");
  trim(context, key, stream, options);
  return stream.lastId;
}

function bound(text: Bytes, side: "start" | "end"): Position {
  const sequence = side === "start" ? 0n : LAST_SEQUENCE;
  if (text === "-" || text === "+") return text === "-" ? 0n : LAST_POSITION;
  if (!text.startsWith("(")) return positionOf(text, sequence);
  const position = positionOf(text.slice(1), sequence) + (side === "start" ? 1n : -1n);
  return position < 0n || position > LAST_POSITION ? fail(`ERR invalid ${side} ID for the interval`) : position;
}

function range(reverse: boolean): CommandSpec {
  return reads([3, MANY], ({ keyspace }, [key, from, to, ...options]) => {
    const [first, last] = [bound(reverse ? to : from, "start"), bound(reverse ? from : to, "end")];
    let count = Infinity;
    for (let i = 0; i < options.length; i += 2) {
      if (options[i].toLowerCase() !== "count") badOption(options[i]);
      count = integer(options[i + 1] ?? syntaxError());
    }
    const stream = keyspace.read(key, "stream");
    if (!stream) return [];
    const items = itemsBetween(stream, first, last);
    return count <= 0 ? null : (reverse ? items.reverse() : items).slice(0, count);
  });
}

export const streams: Commands = {
  xadd: writes([4, MANY], add),
  xtrim: writes([3, MANY], (context, [key, ...args]) => {
    const options = takeOptions(args, false);
    const stream = context.keyspace.read(key, "stream");
    return stream ? trim(context, key, stream, options) : 0;
  }),
  xdel: writes([2, MANY], ({ keyspace }, [key, ...ids]) => {
    const stream = keyspace.read(key, "stream");
    if (!stream) return 0;
    const unwanted = new Set(ids.map((id) => idAt(positionOf(id))));
    const { length } = stream.items;
    stream.items = stream.items.filter(([id]) => !unwanted.has(id));
    if (stream.items.length < length) keyspace.update(key, { type: "stream", value: stream }, "xdel", "delete");
    return length - stream.items.length;
  }),
  xlen: reads(1, ({ keyspace }, [key]) => keyspace.read(key, "stream")?.items.length ?? 0),
  xrange: range(false),
  xrevrange: range(true),
};
