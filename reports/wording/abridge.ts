/** Results keep every value whole. These shorten one for a place where the whole would not fit. */
import { count } from "./phrases.ts";

/** Enough for a command with a long key, or for an ordinary query. */
const HEAD = 160;
const TAIL = 40;
/** Less than this is not worth leaving out. */
const LEAST_CUT = 40;

/** The start of a text, without half of a surrogate pair. */
const head = (text: string, length: number): string => text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

export const clipped = (text: string, longest: number): string =>
  text.length > longest ? `${head(text, longest - 1)}…` : text;

/** Keeps both ends, and says how much lies between them. */
export function abridged(text: string): string {
  if (text.length < HEAD + LEAST_CUT + TAIL) return text;
  const [start, end] = [head(text, HEAD), text.slice(-TAIL).replace(/^[\udc00-\udfff]/, "")];
  return `${start} […${count(text.length - start.length - end.length, "character")}…] ${end}`;
}

/** Two long values, each from just before the place at which they part, since their ends may be the same. */
export function contrasted(pair: [string, string]): [string, string] {
  const [a, b] = pair;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  if (same < HEAD - TAIL) return [abridged(a), abridged(b)];
  const from = head(a, same - TAIL).length;
  return [`…${abridged(a.slice(from))}`, `…${abridged(b.slice(from))}`];
}
