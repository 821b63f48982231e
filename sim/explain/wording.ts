/** The values and places that a race's sentences name. */
import { differenceOf, shown } from "../checks/answers.ts";
import type { Difference } from "../result.ts";
import type { CacheEntry } from "../store.ts";
import type { Answer } from "../violation.ts";
import type { Stage } from "./provenance.ts";
import { clipped, keyText } from "./phrases.ts";
import { commonPrefixLength, tail } from "./text.ts";
import type { Trace, TraceEvent } from "./trace.ts";

const LONGEST_VALUE = 60;
/** Two long values are shown from this many characters before the first in which they differ. */
const CONTEXT = 20;

/** Shortens two values in such a way that their difference still shows. */
function shortened(a: string, b: string): [string, string] {
  const same = commonPrefixLength(a, b);
  const from = same + CONTEXT > LONGEST_VALUE ? same - CONTEXT : 0;
  const cut = (text: string): string => clipped(from > 0 ? `…${tail(text, from)}` : text, LONGEST_VALUE);
  return [cut(a), cut(b)];
}

function fieldTexts({ field, got, expected }: Difference): [string, string] {
  const [a, b] = shortened(got, expected);
  const text = (value: string): string => (value === "nothing" ? `an answer without ${field}` : `${field} = ${value}`);
  return field === "" ? [a, b] : [text(a), text(b)];
}

/** Two answers as a sentence names them: by the first field in which they differ, unless they are a row's plain value. */
export function contrast({ read }: Trace, got: Answer, other: Answer): [got: string, other: string] {
  const difference = differenceOf(got, other);
  const isNamed = read !== undefined && "name" in read;
  if (difference && (isNamed || difference.field !== "")) return fieldTexts(difference);
  const text = (answer: Answer): string => shown(answer) ?? '"no such row"';
  return shortened(text(got), text(other));
}

export function entryText(entry: CacheEntry): string {
  if (entry.copy === undefined) return keyText(entry);
  return `${keyText(entry)} ${entry.process === undefined ? "on" : "in"} ${entry.copy}`;
}

export const memoryOf = ({ process }: TraceEvent): string => `${process}'s memory`;

export function placeText(stage: Stage): string {
  return stage.holder === "memory" ? memoryOf(stage.use) : entryText(stage.trail[0].entry);
}
