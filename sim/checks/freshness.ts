/** The order in which a read's right answers came, for `fresh-reads` and `monotonic-reads`. Each function works in place. */
import type { Call } from "../slots.ts";
import type { Answer, Violation } from "../violation.ts";
import { matches } from "./answers.ts";

type OrderCheck = "fresh-reads" | "monotonic-reads";

/** The least that a read may return. */
export interface Floor {
  /** A position in the read's answers. */
  position: number;
  /** Answers that must come no later than the read's, and are not committed yet. */
  uncommitted: Answer[];
}

export interface Versions {
  /** The right answers so far: in commit order if a check needs that, else sorted. */
  answers: Answer[];
  current: Answer;
  /** Raised by acknowledged writes, and by reads that have returned. */
  floors: Record<OrderCheck, Floor>;
  /** Reads of an uncommitted value, which are wrong if that commits before `older` does. */
  doubts: { check: OrderCheck; call: Call; value: Answer; older: Answer }[];
}

export function versionsOf(first: Answer): Versions {
  const floor = (): Floor => ({ position: 0, uncommitted: [] });
  return {
    answers: [first],
    current: first,
    floors: { "fresh-reads": floor(), "monotonic-reads": floor() },
    doubts: [],
  };
}

/** The latest of the right answers that a value is, apart from the fields that vary. Undefined if it is none. */
export function rightAnswerLike({ answers, current }: Versions, value: Answer): Answer | undefined {
  return matches(value, current) ? current : answers.findLast((it) => matches(value, it));
}

export const written = ({ request }: Call): Answer => ("value" in request ? request.value : null);

/** An UPDATE of a row that is absent rightly changes nothing. */
export const isSavedBy = (call: Call, answer: Answer): boolean =>
  answer === written(call) || (answer === null && call.request.op === "write");

/** A write whose value can be looked for has been acknowledged. It began at the position `from`, and committed `at` one. */
export function placeWrite({ answers, floors }: Versions, call: Call, from: number, at: number | undefined): void {
  const value = written(call);
  const position = at !== undefined && answers[at] === value ? at : answers.indexOf(value, from);
  if (position >= 0 || !answers.slice(from).some((answer) => isSavedBy(call, answer))) {
    raise(floors["fresh-reads"], value, position);
  }
}

/** `position` is negative if the answer is not committed yet. */
export function raise(floor: Floor, answer: Answer, position: number): void {
  if (position >= 0) floor.position = Math.max(floor.position, position);
  else if (!floor.uncommitted.includes(answer)) floor.uncommitted.push(answer);
}

/** Adds the next right answer. `open` has the floors of the reads that are under way. */
export function append(versions: Versions, answer: Answer, open: Floor[]): Violation[] {
  const position = versions.answers.push(answer) - 1;
  for (const floor of [...Object.values(versions.floors), ...open]) {
    if (!floor.uncommitted.includes(answer)) continue;
    floor.uncommitted = floor.uncommitted.filter((other) => other !== answer);
    floor.position = position;
  }
  const wrong = versions.doubts.filter(({ value }) => value === answer);
  versions.doubts = versions.doubts.filter(({ value, older }) => value !== answer && older !== answer);
  return wrong.map(({ check, call, older }) => ({ check, call, value: answer, expected: older }));
}

/** Judges a read by the floors that stood when it began. An answer that has recurred counts as its latest time. */
export function judgeOrder(
  versions: Versions,
  floors: Partial<Versions["floors"]>,
  call: Call,
  value: Answer,
): Violation[] {
  const { answers, doubts } = versions;
  const position = answers.lastIndexOf(value);
  const violations: Violation[] = [];
  for (const [check, floor] of Object.entries(floors) as [OrderCheck, Floor][]) {
    const newer = floor.uncommitted.filter((other) => other !== value);
    if (position < 0) doubts.push(...newer.map((older) => ({ check, call, value, older })));
    else if (floor.uncommitted.includes(value)) continue;
    else if (newer.length > 0) violations.push({ check, call, value, expected: newer[0] });
    else if (position < floor.position) violations.push({ check, call, value, expected: answers[floor.position] });
  }
  const seen = floors["monotonic-reads"];
  if (seen) {
    const allowed = answers.indexOf(value, seen.position);
    raise(versions.floors["monotonic-reads"], value, allowed < 0 ? position : allowed);
  }
  return violations;
}
