import { present } from "../assert.ts";
import type { History, Received } from "../memo/history.ts";
import type { CommandOp, Op, TimerOp } from "../memo/op.ts";
import type { Arrival } from "../memo/store-graph.ts";
import type { StoreName } from "../messages.ts";
import type { Slot } from "../slots.ts";
import { isBookkeeping } from "../redis/bullmq.ts";
import type { Connection } from "../store.ts";
import type { Edit } from "../time/deadlines.ts";
import type { Disconnection } from "./faults.ts";
import type { Observation } from "./monitor.ts";

/** A command, or the closing of a connection, that its store has not answered. */
export interface Sent {
  op: Exclude<Op, TimerOp>;
  /** The store has it, and will answer later. */
  executing?: true;
  /** Its connection will fail in place of its reply. */
  doomed?: Disconnection;
  /** It is blocked, so its round trip has no window until it is answered. */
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
  stimulus: Received;
  /** The command that it answers. */
  op?: CommandOp;
  deadline: string;
}

/** An input that is due, and that a pause holds up. */
export interface Stall {
  deadline: string;
  owner: number;
  /** The deadline of the input on which the pause began, unless it is this one. */
  behind?: string;
}

export interface ProcessFields {
  /** Absent if the slot is empty or its process is dead. */
  history?: History;
  restarts: number;
  /** How many requests each client has started. */
  progress: number[];
  /** Oldest first, as are the deliveries: each connection keeps its order. */
  sent: Sent[];
  inbox: Delivery[];
  /** The requests and messages that have used their pause. */
  paused: number[];
  stalls: readonly Stall[];
  /** The route of each connection that the code holds, where there is a choice of replicas. */
  pins?: Record<Connection, number>;
  /** It is booting, being warmed or being probed, rather than being searched. */
  staged?: true;
}

/** One process's step, and what else in the world it changes. */
export interface Transition {
  process: ProcessState;
  edits: Edit[];
  observations: Observation[];
  /** Where the process ran: what it really did, even if `process` stands for it by a like history. */
  reaction: History | undefined;
  /** The connection that has failed, which its store must forget. */
  dropped: { store: StoreName; connection: Connection } | undefined;
}

/** A process with all that is in flight to and from it. Process states are interned, and remember their transitions. */
export class ProcessState {
  /** Whether a request of the scenario is under way or still to start. */
  readonly busy: boolean;
  readonly unstarted: boolean;
  /** Whether it is worth looking for a move that may as well be made at once. */
  readonly mayBeEager: boolean;
  readonly arrivals = new Map<Arrival, Transition>();

  constructor(
    readonly id: number,
    readonly slot: Slot,
    readonly fields: ProcessFields,
  ) {
    const { history, progress } = fields;
    const waiting = slot.clients.some((calls, client) => progress[client] < calls.length);
    this.busy = history !== undefined && (waiting || history.open.length > 0);
    this.mayBeEager =
      fields.inbox.length > 0 ||
      history?.ops.some((op) => op.kind === "timer" && (op.upkeep ?? op.reconnects ?? op.connecting)) ||
      fields.sent.some(({ op }) => op.kind === "close" || op.store !== "cache" || isBookkeeping(op.command));
    this.unstarted = history !== undefined && progress.every((count) => count === 0);
  }

  /** For a process that is known to be alive. */
  get history(): History {
    return present(this.fields.history, "a live process behind each of its moves");
  }

  get timers(): TimerOp[] {
    return this.fields.history?.ops.filter((op) => op.kind === "timer") ?? [];
  }

  /** The command that a store is working on, or will take next, on that connection. */
  sentOn(connection: Connection): Sent | undefined {
    return this.fields.sent.find(({ op }) => op.connection === connection);
  }

  /** The connection has failed, and the process has yet to hear of it. */
  isBroken(connection: Connection): boolean {
    return this.fields.inbox.some((it) => it.connection === connection && isDisconnection(it));
  }
}

export const isDisconnection = ({ stimulus }: Delivery): boolean =>
  stimulus.kind === "push" && stimulus.push.kind === "disconnected";

export function deadlineOf(process: string, op: Op): string {
  return `${process} #${op.id}`;
}

/** Whose pause an op would use: its request's, or in a worker, that of the message which led to it. */
export const pauserOf = ({ owner, echo }: Op): number => (owner >= 0 ? owner : -1 - echo);
