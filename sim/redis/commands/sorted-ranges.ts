import { refuse } from "../../errors.ts";
import type { Bytes } from "../../messages.ts";
import { fail } from "../answer.ts";
import { integer, type Span, span } from "../arguments.ts";
import type { Values } from "../entry.ts";
import { float } from "../floats.ts";
import { onMock } from "../mock.ts";
import { badOption } from "../options.ts";

export type SortedSet = Values["zset"];

export interface Range {
  by?: "rank" | "score" | "lex";
  reverse?: boolean;
  withScores?: true;
  limit?: [offset: number, count: number];
}

/** Adds a command's options to what its name fixes. Only ZRANGE leaves `by` and `reverse` open. */
export function parseRange(fixed: Range, options: Bytes[]): Range {
  const range = { ...fixed };
  for (let i = 0; i < options.length; i++) {
    const word = options[i].toLowerCase();
    if (word === "withscores") range.withScores = true;
    else if (word === "limit" && i + 2 < options.length) range.limit = [integer(options[++i]), integer(options[++i])];
    else if (word === "rev" && range.reverse === undefined) range.reverse = true;
    else if (word === "byscore" && !range.by) range.by = "score";
    else if (word === "bylex" && !range.by) range.by = "lex";
    else badOption(word, ["limit", "rev", "byscore", "bylex"]);
  }
  if ((range.by ?? "rank") === "rank" && range.limit && range.limit[1] !== -1) {
    fail("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
  }
  if (range.by === "lex" && range.withScores)
    fail("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
  return range;
}

/** Tells whether a member lies before a bound, walking in the range's direction. `end` is the far bound. */
type Bound = (text: Bytes, end: boolean, reverse: boolean) => (member: { value: Bytes; score: number }) => boolean;

const scoreBound: Bound = (text, end, reverse) => {
  const open = text.startsWith("(");
  const digits = text.slice(Number(open)).trimStart();
  const bound = text.length === Number(open) ? 0 : float(digits, "ERR min or max is not a float");
  return ({ score }) => (score === bound ? open !== end : score < bound !== reverse);
};

const lexBound: Bound = (text, end, reverse) => {
  if (text === "-" || text === "+") return () => (text === "+") !== reverse;
  if (!/^[[(]/.test(text)) fail("ERR min or max not valid string range item");
  const bound = text.slice(1);
  return ({ value }) => (value === bound ? text.startsWith("(") !== end : value < bound !== reverse);
};

/** ioredis-mock cuts the fraction off a score bound, so every range is turned into ranks for it. */
function ranksOf({ by = "rank", reverse = false, limit }: Range, start: Bytes, stop: Bytes): (set: SortedSet) => Span {
  if (by === "rank") {
    const [first, last] = [integer(start), integer(stop)];
    return (set) => span(first, last, set.size);
  }
  const precedes = by === "score" ? scoreBound : lexBound;
  const bounds = [precedes(start, false, reverse), precedes(stop, true, reverse)];
  const [offset, count] = limit ?? [0, -1];
  return (set) => {
    const members = [...set.values()];
    if (by === "lex" && members.some(({ score }) => score !== members[0].score)) {
      refuse("A lexical range of a sorted set whose scores differ", "Redis does not say what it returns.");
    }
    const [from, to] = bounds.map((before) => members.filter(before).length);
    return offset < 0 ? [0, 0] : [from + offset, count < 0 ? to : Math.min(to, from + offset + count)];
  };
}

/** Checks the bounds now, as Redis does before it looks at the key, and picks the members later. */
export function selector(range: Range, start: Bytes, stop: Bytes): (set?: SortedSet) => Bytes[] {
  const ranks = ranksOf(range, start, stop);
  return (set) => {
    if (!set) return [];
    const [from, to] = ranks(set);
    return from < to ? onMock<Bytes[], SortedSet>(set, range.reverse ? "zrevrange" : "zrange", [from, to - 1])[0] : [];
  };
}
