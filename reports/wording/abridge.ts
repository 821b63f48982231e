/** Results keep every value whole. These shorten one for a place where the whole would not fit. */
import { commonPrefixLength, head, tail } from "../../sim/explain/text.ts";
import { count } from "./phrases.ts";

/** Enough for a command with a long key, or for an ordinary query. */
const HEAD = 160;
const TAIL = 40;
/** Less than this is not worth leaving out. */
const LEAST_CUT = 40;

export const clipped = (text: string, longest: number): string =>
  text.length > longest ? `${head(text, longest - 1)}…` : text;

/** Keeps both ends, and says how much lies between them. */
export function abridged(text: string): string {
  if (text.length < HEAD + LEAST_CUT + TAIL) return text;
  const [start, end] = [head(text, HEAD), tail(text, -TAIL)];
  return `${start} […${count(text.length - start.length - end.length, "character")}…] ${end}`;
}

/** Shortens two long values to start just before their first difference, which `abridged` alone might cut out. */
export function contrasted(pair: [string, string]): [string, string] {
  const [a, b] = pair;
  const same = commonPrefixLength(a, b);
  if (same < HEAD - TAIL) return [abridged(a), abridged(b)];
  const from = head(a, same - TAIL).length;
  return [`…${abridged(a.slice(from))}`, `…${abridged(b.slice(from))}`];
}
