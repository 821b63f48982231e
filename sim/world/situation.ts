import type { Observation } from "../checks/ledger.ts";
import type { History, Op, Stimulus } from "../memo/history.ts";
import type { Arrival } from "../memo/store-graph.ts";
import type { StoreName } from "../messages.ts";
import type { Connection } from "../store.ts";
import type { Edit } from "../time/deadlines.ts";
import type { Slot } from "./cast.ts";
import type { Move } from "./move.ts";

/** A command, or the closing of a connection, that its store has not answered. */
export interface Sent {
  op: Exclude<Op, { kind: "timer" }>;
  /** The store has it, and will answer later. */
  executing?: true;
  /** Its reply will be lost. */
  doomed?: true;
  /** It waited for a lock, so its round trip has no window until it is answered. */
  late?: true;
  /** It is an ack, and all that its process did at that input. */
  lone?: true;
  /** Its process has died. */
  orphan?: true;
}

/** A reply or push on its way to the process. */
export interface Delivery {
  /** Absent once it has arrived and only the request's pause holds it up. */
  connection?: Connection;
  store: StoreName;
  stimulus: Stimulus;
  /** The command that it answers. */
  op?: Op;
  deadline: string;
}

/** An input that is due, and that a pause holds up. */
export interface Stall {
  deadline: string;
  owner: number;
  /** The deadline of the input on which the pause began, unless it is this one. */
  behind?: string;
}

export interface SituationFields {
  /** Absent if the slot is empty or its process is dead. */
  history?: History;
  restarts: number;
  /** How many requests each client has started. */
  progress: number[];
  /** Oldest first, as are the deliveries: each connection keeps its order. */
  sent: Sent[];
  inbox: Delivery[];
  /** The requests that have used their pause. */
  paused: number[];
  stalls: readonly Stall[];
  /** The route of each connection that the code holds, where there is a choice of replicas. */
  pins?: Record<Connection, number>;
  /** It is booting, being warmed or being probed, rather than being searched. */
  staged?: true;
}

/** One process's step, and what else in the world it changes. */
export interface Transition {
  situation: Situation;
  edits: Edit[];
  observations: Observation[];
  /** Where the process ran: what it really did, even if `situation` stands for it by a like history. */
  reaction?: History;
}

/** A process with all that is in flight to and from it. Situations are interned, and remember their transitions. */
export class Situation {
  /** Whether a request of the scenario is under way or still to start. */
  readonly busy: boolean;
  readonly unstarted: boolean;
  /** Whether it is worth looking for an `eager` move. */
  readonly mayBeEager: boolean;
  readonly arrivals = new Map<Arrival, Transition>();
  moves?: Move[];
  /** The move that may as well be made at once, or null. Set with `moves`. */
  eager: Move | null = null;

  constructor(
    readonly id: number,
    readonly slot: Slot,
    readonly fields: SituationFields,
  ) {
    const { history, progress } = fields;
    const waiting = slot.clients.some((calls, client) => progress[client] < calls.length);
    this.busy = history !== undefined && (waiting || history.open.length > 0);
    this.mayBeEager =
      fields.inbox.length > 0 || fields.sent.some(({ op }) => op.kind === "close" || op.store !== "cache");
    this.unstarted = history !== undefined && progress.every((count) => count === 0);
  }
}

export function deadlineOf(process: string, op: Op): string {
  return `${process} #${op.id}`;
}
