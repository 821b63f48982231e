import type { Floor } from "../checks/freshness.ts";
import type { Request } from "../messages.ts";
import type { Call } from "../slots.ts";
import type { Moment } from "./answers.ts";

/**
 * Why a process is running. Whatever it sends in reaction has the same cause, and so has the reaction to the reply.
 * This tells hits from misses, and fills from lookups, without knowing a strategy's keys.
 */
export interface Cause {
  /** It goes back to a read, and no reply from the database has come since. */
  lookingUp: boolean;
  sawDatabase: boolean;
  write: Arrival | undefined;
}

export const background = (): Cause => ({ lookingUp: false, sawDatabase: false, write: undefined });

/** One request of a load. Each is a client of its own. */
export class Arrival implements Call {
  readonly number: number;
  readonly client: number;
  readonly actor = "";
  readonly cause: Cause;
  endedMs = Infinity;
  /** For a read: the least that it may return, the data that it has overlapped, and whether it has counted as stale. */
  floor: Floor | undefined = undefined;
  moments: Moment[] | undefined = undefined;
  stale = false;
  /** For a write: the positions among its row's answers at which it began, and at which it committed. */
  from = 0;
  at: number | undefined = undefined;

  constructor(
    readonly index: number,
    readonly request: Request,
    readonly startedMs: number,
  ) {
    const lookingUp = request.op === "read";
    this.number = this.client = index;
    this.cause = { lookingUp, sawDatabase: false, write: lookingUp ? undefined : this };
  }
}
