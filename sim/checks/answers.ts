/** Compares what a read returned with its right answer. Only this folder looks inside an answer. */
import type { Difference } from "../result.ts";
import type { Answer, Shape } from "../violation.ts";

/** Stands in a right answer for a field that differs from one uncached read to the next. */
const ANY = "\0any";
const ANY_JSON = JSON.stringify(ANY);

/** The answer of a read that throws, as one may for a row that has been removed. */
export const THROWS = "\0throws";

const MAY_BE_JSON = /^\s*[-\d"[{tfn]/;

type Tree = Record<string, unknown>;
const isTree = (value: unknown): value is Tree => typeof value === "object" && value !== null;

/** `read(id)` gives a string as it is, so an answer need not be JSON. */
function parse(answer: Answer): unknown {
  // An error would cost a stack trace.
  if (answer !== null && !MAY_BE_JSON.test(answer)) return answer;
  try {
    return JSON.parse(answer ?? "null");
  } catch {
    return answer;
  }
}

function haveSameKeys(a: Tree, b: Tree): boolean {
  const keys = Object.keys(a);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key))
  );
}

const fieldOf = (path: string, parent: Tree, key: string): string =>
  Array.isArray(parent) ? `${path}[${key}]` : path === "" ? key : `${path}.${key}`;

/**
 * The first answer, with the fields that differ in the second left out and named. With `valuesOnly`, a list or object
 * that has changed its form stays in. So does a field that is the same in `stored`, the answer from the rows that the first
 * read left. `answer` is undefined if nothing is left.
 */
export function withoutVarying(
  first: Answer,
  second: Answer,
  valuesOnly = false,
  stored?: Answer,
): { answer?: Answer; fields: string[] } {
  const fields: string[] = [];
  let kept = 0;
  const merge = (a: unknown, b: unknown, saved: unknown, path: string): unknown => {
    if (a === ANY) return a;
    if (isTree(a) && isTree(b) && haveSameKeys(a, b) && Object.keys(a).length > 0) {
      const merged = Object.keys(a).map(
        (key) => [key, merge(a[key], b[key], isTree(saved) ? saved[key] : undefined, fieldOf(path, a, key))] as const,
      );
      return Array.isArray(a) ? merged.map(([, value]) => value) : Object.fromEntries(merged);
    }
    const isSame = [b, saved].some((it) => JSON.stringify(it) === JSON.stringify(a));
    const stays = isSame || (valuesOnly && (isTree(a) || isTree(b) || path === ""));
    if (stays) kept++;
    else fields.push(path.replaceAll(/\[\d+\]/g, "[]"));
    return stays ? a : ANY;
  };
  const merged = first === second ? undefined : merge(parse(first), parse(second), stored && parse(stored), "");
  if (fields.length === 0) return { answer: first, fields };
  return { answer: kept > 0 ? JSON.stringify(merged) : undefined, fields };
}

function firstDifference(got: unknown, expected: unknown, field: string): Difference | undefined {
  if (got === expected || expected === ANY) return undefined;
  if (!isTree(got) || !isTree(expected) || Array.isArray(got) !== Array.isArray(expected)) {
    const text = (value: unknown): string =>
      value === THROWS ? "an error" : shown(JSON.stringify(value) ?? "nothing");
    return { field, got: text(got), expected: text(expected) };
  }
  for (const key of new Set([...Object.keys(expected), ...Object.keys(got)])) {
    const difference = firstDifference(got[key], expected[key], fieldOf(field, got, key));
    if (difference) return difference;
  }
  return undefined;
}

export function differenceOf(got: Answer, expected: Answer): Difference | undefined {
  return firstDifference(parse(got), parse(expected), "");
}

export function matches(got: Answer, expected: Answer): boolean {
  return got === expected || (expected !== null && expected.includes(ANY_JSON) && !differenceOf(got, expected));
}

/** The first field whose type differs, in two answers that are equal as JSON. */
export function shapeDifference(got: Shape, expected: Shape, answer: Answer): Difference | undefined {
  const pointer = Object.keys({ ...expected, ...got }).find((it) => got[it] !== expected[it]);
  if (pointer === undefined) return undefined;
  let [field, value] = ["", parse(answer)];
  for (const key of pointer
    .split("/")
    .slice(1)
    .map((it) => it.replaceAll("~1", "/").replaceAll("~0", "~"))) {
    [field, value] = [fieldOf(field, isTree(value) ? value : {}, key), isTree(value) ? value[key] : undefined];
  }
  const plain =
    value === undefined ? "nothing" : value === null ? "null" : Array.isArray(value) ? "Array" : typeof value;
  return { field, got: got[pointer] ?? plain, expected: expected[pointer] ?? plain };
}

/** An answer as a person is shown it. */
export function shown<A extends Answer | undefined>(answer: A): A | string {
  if (answer === THROWS) return "an error";
  return typeof answer === "string" ? answer.replaceAll(ANY_JSON, '"(varies)"') : answer;
}
