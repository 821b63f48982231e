import type { Call } from "./slots.ts";

/** A read's answer as text. Null is a row that does not exist. */
export type Answer = string | null;

/** The types in an answer that JSON would lose, by JSON pointer. */
export type Shape = Readonly<Record<string, string>>;

/** How to read a system whose requests have ended. Times count from that end. */
export interface Probe {
  /** The slot of the process that reads, and its route to the cache. */
  slot: number;
  route: number;
  /** A named read that is made before each of this probe's own. */
  renewer?: string;
  /** Reads that come first, and may keep an entry alive. */
  earlierMs: readonly number[];
  atMs: number;
  /** Whether the work that the read starts finishes, and a second read is the one that is judged. */
  twice: boolean;
}

export interface Violation {
  /** A built-in check, or the name of a user's invariant. */
  check: string;
  /** An index into the scenario's judged reads, where it is about one. */
  read?: number;
  /** What was returned or held, and an answer that was due instead. */
  value?: Answer;
  expected?: Answer;
  shapes?: { got: Shape; expected: Shape };
  /** The request that broke it, or the probe that did. */
  call?: Call;
  probe?: Probe;
  /** An exception's text; "never ends" is `stuck`. */
  error?: string;
  stuck?: true;
  /** Set where `maxStale` lets it pass, to how long the value can be read. */
  toleratedMs?: number;
}

/** What a search looks for. A tolerated violation must not stand in for one of the same check that is not. */
export const goalOf = ({ check, toleratedMs }: Pick<Violation, "check" | "toleratedMs">): string =>
  toleratedMs === undefined ? check : `${check}${TOLERATED}`;

const TOLERATED = ", tolerated";

export const isTolerated = (goal: string): boolean => goal.endsWith(TOLERATED);
export const checkOf = (goal: string): string => (isTolerated(goal) ? goal.slice(0, -TOLERATED.length) : goal);
