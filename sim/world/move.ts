import type { Op, Stimulus } from "../memo/history.ts";
import type { StoreInput } from "../memo/store-graph.ts";
import type { Edit } from "../time/deadlines.ts";
import type { Delivery, Sent, Situation, Transition } from "./situation.ts";

export type MoveKind =
  | "start"
  /** A command reaches its store; with a `budget`, its reply is lost. */
  | "effect"
  /** A command fails without taking effect. */
  | "fail"
  /** What a dead process had sent on a connection is lost. */
  | "lose"
  | "deliver"
  | "timer"
  | "pause"
  | "crash"
  /** A store's own work, or a fault in it. */
  | "task"
  | "expire";

/** One event that could come next. Every field is always set, so that the search's inner loop sees one shape. */
export class Move {
  /** The process that it concerns, as it is before the move. */
  situation: Situation | undefined = undefined;
  /** The place of the store in a state, and what that store is given. */
  store = -1;
  input: StoreInput | undefined = undefined;
  /** The route to which it ties its connection. */
  pins = -1;
  /** The index of the fault budget that it uses. */
  budget = -1;
  /** The deadline that it waits for, and the edit that fires it. */
  deadline: string | undefined = undefined;
  fire: Edit | undefined = undefined;
  /** For an input that waits for its process's pause to end: the deadline of that pause. */
  behind: string | undefined = undefined;
  /** It belongs to a loop past the bound: `held` back while anything else can move, or `spent` and never taken. */
  loop: "held" | "spent" | undefined = undefined;
  /** It is the first request of a process with a twin in this slot, which must start first. */
  twin = -1;
  /** A start that has been put off until this move, its request's first. */
  after: Move | undefined = undefined;
  /** A query that the search takes at once, which a schedule for a plainer world must still list. */
  inert = false;
  op: Op | undefined = undefined;
  sent: Sent | undefined = undefined;
  delivery: Delivery | undefined = undefined;
  stimulus: Stimulus | undefined = undefined;
  /** The client that starts, within its slot. */
  client = -1;
  /** What it does to its process, once known and if no clock is involved. */
  transition: Transition | undefined = undefined;
  /** The same by the time that the process reads. */
  timed: Map<number, Transition> | undefined = undefined;
  /** For a crash: what each store is told, and the boot of the restarted worker. */
  drops: StoreInput[] | undefined = undefined;
  reboot: Move | undefined = undefined;

  /**
   * `label` names the move in a saved schedule. Moves with the same `actor` belong to one thread of control, which
   * random search stalls as a whole.
   */
  constructor(
    readonly kind: MoveKind,
    readonly label: string,
    readonly actor: number,
    fields: Partial<Move>,
    more?: Partial<Move>,
  ) {
    Object.assign(this, fields, more);
  }
}
