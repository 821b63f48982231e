/** The events that can come next. A move is data: `enabledMoves` lists them, and `applyMove` gives them their effect. */
import type { Stimulus } from "../memo/history.ts";
import type { CommandOp, Op, TimerOp } from "../memo/op.ts";
import type { StoreInput } from "../memo/store-graph.ts";
import type { Connection } from "../store.ts";
import type { Firing } from "../time/deadlines.ts";
import type { Loop } from "./loops.ts";
import type { Disconnection } from "./faults.ts";
import type { Delivery, ProcessState, Sent, Transition } from "./process-state.ts";

export const NONE = -1;

/** What all moves have: a name, and the conditions under which the move is enabled. */
interface Common {
  /** Names it in a saved schedule, and means nothing else. */
  label: string;
  /** Moves with the same actor belong to one thread of control, which random search stalls as a whole. */
  actor: number;
  /** The index of the fault budget that it uses, or NONE. */
  budget: number;
  /** The deadline that it waits for. */
  fire: Firing | undefined;
  loop: Loop;
  /** For a process's first request: the slot of its twin, which must start first. Otherwise NONE. */
  twin: number;
  /** A start that has been put off until this move, its request's first. */
  after: StartMove | undefined;
}

/** A move of one process, as it is before the move. */
interface OfProcess extends Common {
  process: ProcessState;
  /** What the move does to the process, once that is known and if it does not depend on the clock. */
  transition: Transition | undefined;
}

/** The process runs. */
interface Input extends OfProcess {
  stimulus: Stimulus;
  /** The transitions that read the clock, by the time that they read. */
  timed: Map<number, Transition> | undefined;
}

/** A request starts, or a process boots. `client` counts within the slot, and is NONE outside the scenario. */
export type StartMove = Input & { kind: "start"; client: number };
/** Replies and pushes of one connection reach the process, in one read of its socket. */
export type DeliverMove = Input & { kind: "deliver"; deliveries: Delivery[] };
export type TimerMove = Input & { kind: "timer"; op: TimerOp; fire: Firing };
export type InputMove = StartMove | DeliverMove | TimerMove;

/** A command reaches its store. `pins` ties its connection to that route. With `doom`, its connection then fails. */
export type ExecuteMove = OfProcess & {
  kind: "execute";
  sent: Sent;
  op: CommandOp;
  store: number;
  input: Extract<StoreInput, { kind: "execute" }>;
  pins: boolean;
  doom: Disconnection | undefined;
};
/** A command gets an error reply, and takes no effect. */
export type RejectMove = OfProcess & { kind: "reject"; sent: Sent; op: CommandOp };
/** A connection fails, before its next command, `op`, has been answered. */
export type DisconnectMove = OfProcess & {
  kind: "disconnect";
  connection: Connection;
  op: CommandOp | undefined;
  how: Disconnection;
};
/** The store sees a connection close, and whatever a dead process had left on it is lost. */
export type CloseMove = OfProcess & { kind: "close"; sent: Sent; op: Sent["op"]; store: number; input: StoreInput };

/** A request stalls just before an input that is due, or with `behind`, that input waits for a stall under way. */
export type PauseMove = OfProcess & {
  kind: "pause";
  fire: Firing;
  op: Op | undefined;
  delivery: Delivery | undefined;
  behind: string | undefined;
};
/** A request stalls between deciding on a command and sending it. */
export type LateSendMove = OfProcess & { kind: "late-send"; op: CommandOp };
export type CrashMove = OfProcess & { kind: "crash" };

interface OfStore extends Common {
  store: number;
  input: Extract<StoreInput, { kind: "run" }>;
}

/** A store's own work, or with a budget, a fault in it. It `finishesCommand` if a command is waiting for it. */
export type TaskMove = OfStore & { kind: "task"; finishesCommand: boolean };
export type ExpireMove = OfStore & { kind: "expire"; fire: Firing };
/** A blocking command gives up. */
export type TimeoutMove = OfStore & { kind: "timeout"; fire: Firing; process: ProcessState; op: Sent["op"] };

/** A loop that is held back runs on alone, from the move `first`, until it does something new. */
export type SkipMove = Common & { kind: "skip"; first: Move; process: ProcessState };

export type Move =
  | InputMove
  | ExecuteMove
  | RejectMove
  | DisconnectMove
  | CloseMove
  | PauseMove
  | LateSendMove
  | CrashMove
  | TaskMove
  | ExpireMove
  | TimeoutMove
  | SkipMove;

/** A move with no conditions. Its fields come in one order, so that the search's inner loop sees few shapes. */
export function common(label: string, actor: number): Common {
  return { label, actor, budget: NONE, fire: undefined, loop: undefined, twin: NONE, after: undefined };
}

/** The moves that every search makes are built on this with `Object.assign`, as a spread is several times slower. */
export function ofProcess(label: string, actor: number, process: ProcessState, loop?: Loop): OfProcess {
  return {
    label,
    actor,
    budget: NONE,
    fire: undefined,
    loop,
    twin: NONE,
    after: undefined,
    process,
    transition: undefined,
  };
}

/** The op that a move answers, fires or carries. Of several replies, the first. */
export function opOf(move: Move): Op | undefined {
  if (move.kind === "deliver") return move.deliveries[0].op;
  if (move.kind === "skip") return opOf(move.first);
  return "op" in move ? move.op : undefined;
}

export const isSleep = (move: Move): move is TimerMove | ExpireMove | TimeoutMove =>
  move.kind === "timer" || move.kind === "expire" || move.kind === "timeout";

/** Whether time has to pass first. An immediate, or a connection being made, is due at once. */
export const waits = (move: Move): boolean => isSleep(move) && !(move.kind === "timer" && move.op.immediate);

/** Whether a run need never make it: a fault, a stall, or a death by an unhandled error. */
export const isOptional = ({ budget, kind }: Move): boolean =>
  budget !== NONE || kind === "pause" || kind === "late-send" || kind === "crash" || kind === "skip";
