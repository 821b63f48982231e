import type { History } from "../memo/history.ts";
import type { Op } from "../memo/op.ts";

/** A point in a process's code: what it did last, or where it started `op`. */
export interface CodePoint {
  history: History;
  op?: Op;
}

/** What the code has been seen to depend on, each with the first point at which it did. It only ever grows. */
export interface Dependencies {
  clock?: CodePoint;
  /** A reading other than a job queue's, which may compare any two times. A queue only waits out its delays. */
  ownClock?: CodePoint;
  random?: CodePoint;
  /** A statement that drew a random number in the database. */
  sqlRandom?: CodePoint;
  tokens?: CodePoint;
  replica?: CodePoint;
  /** A request's command after which its store kept something for that connection, such as a transaction or a WATCH. */
  session?: CodePoint;
  /** A start-up that threw after a fault, which ends its process and breaks no check. */
  failedStart?: CodePoint;
}
