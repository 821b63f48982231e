/**
 * The moves that need no state of their own, because nothing can tell when they were made. Each rule keeps a run at
 * least as bad as every run that it leaves out: an earlier end and a later start only make the checks stricter.
 */
import type { History } from "../memo/history.ts";
import { isAck, type TimerOp } from "../memo/op.ts";
import { isBookkeeping } from "../redis/bullmq.ts";
import { isBounded, latency } from "../time/deadlines.ts";
import { isUnseen } from "./faults.ts";
import { DATABASE } from "./layout.ts";
import { isIdleInterval } from "./loops.ts";
import { type DeliverMove, type InputMove, type Move, NONE } from "./move.ts";
import { hasDiedTooOften, listProcessMoves } from "./process-moves.ts";
import type { ProcessState } from "./process-state.ts";
import type { ProcessMoves, World } from "./world.ts";

/** A process's moves, fused if the world fuses. */
export function movesOf(world: World, process: ProcessState): ProcessMoves {
  const known = world.processMoves[process.id];
  if (known) return known;
  const { fuse } = world.options;
  const listed = listProcessMoves(world, process);
  // The rest of the bookkeeping follows at once, so which part comes first makes no difference.
  const [, ...later] = fuse && !process.fields.staged ? listed.filter((move) => isPromptBookkeeping(world, move)) : [];
  const moves = later.length > 0 ? listed.filter((move) => !later.includes(move)) : listed;
  return (world.processMoves[process.id] = {
    eager: fuse ? eagerMove(world, process, moves) : undefined,
    moves: fuse ? withLateStart(world, process, moves) : moves,
    deathsCut: hasDiedTooOften(world, process),
  });
}

/** The move that may as well be made as soon as the process is in this state. */
function eagerMove(world: World, process: ProcessState, moves: Move[]): Move | undefined {
  if (process.fields.history?.mayDie) return undefined;
  // A schedule must start from the same state whether or not its world fuses.
  const bookkeeping = !process.fields.staged && moves.find((move) => isPromptBookkeeping(world, move));
  if (bookkeeping) return bookkeeping;
  const connection = moves.find((move) => isUnseenConnection(world, move));
  if (connection) return connection;
  const only = onlyMove(world, process, moves);
  if (isBounded(world.memo.settings.bounds))
    return only?.kind === "deliver" && !only.loop && isLastReply(world, only) ? only : undefined;
  if ((only?.kind === "deliver" || only?.kind === "timer") && !only.loop && !startsTimer(world, only)) return only;
  const isQuery = only?.kind === "execute" && only.store === DATABASE && !only.loop && !world.clocked;
  if (isQuery && world.options.inert?.isInert(world, only)) return only;
  return moves.find((move) => gainsNothingByWaiting(world, move));
}

/** Stateless code cannot see a connection being made. Its commands wait for that, and they can be held up anyway. */
function isUnseenConnection(world: World, move: Move): boolean {
  return move.kind === "timer" && !move.loop && !move.process.fields.staged && isUnseen(world, move.op);
}

/** A job queue's own bookkeeping touches no other data, and holding it up is like holding up the command behind it. */
function isPromptBookkeeping(world: World, move: Move): boolean {
  if (move.loop || move.budget !== NONE || world.memo.settings.bounds.cache?.minMs) return false;
  if (move.kind === "timer") return opensWorker(move.process.history, move.op);
  const op = move.kind === "execute" ? move.op : move.kind === "deliver" ? move.deliveries[0].op : undefined;
  return op?.kind === "command" && isBookkeeping(op.command);
}

/** Whether a connection was opened as a queue's worker started, beside the timers of its upkeep. */
function opensWorker(history: History, op: TimerOp): boolean {
  const [{ added }] = history.path();
  return op.connecting === true && added.includes(op) && added.some((it) => it.kind === "timer" && it.upkeep);
}

/** If a request begins with one command, its start is put off until the first thing that happens to that command. */
function withLateStart(world: World, process: ProcessState, moves: Move[]): Move[] {
  const start = onlyMove(world, process, moves);
  if (start?.kind !== "start" || world.clocked) return moves;
  const { process: started, reaction } = world.transitionOf(start, 0);
  const { added, endings, listening } = reaction;
  const [first] = added;
  if (added.length !== 1 || first.kind !== "command" || endings.length > 0 || listening) return moves;
  // An earlier start would let the reply come sooner after the effect.
  if (latency(first.store, world.memo.settings.bounds)?.minMs) return moves;
  const ticks = moves.filter((move) => isIdleTick(world, move));
  const later = listProcessMoves(world, started).filter((move) => !isIdleTick(world, move));
  return [...later.map((move) => ({ ...move, twin: start.twin, after: start })), ...ticks];
}

/**
 * Whether a crash that no store notices may as well lose the process's one command: had that taken effect, the
 * process could have died just after it. A query is left out, as it may block and so never get that far.
 */
export function losesAtCrash(world: World, process: ProcessState): boolean {
  const { sent } = process.fields;
  const isCommand = sent.length === 1 && !sent[0].executing && sent[0].op.kind === "command";
  return (
    isCommand &&
    sent[0].op.store !== "database" &&
    process.slot.clients.length === 1 &&
    isUndisturbed(world, process) &&
    !isBounded(world.memo.settings.bounds)
  );
}

/** Whether it has at most one op under way, and no store can push to it. A failover pushes to every process. */
function isUndisturbed(world: World, { slot, fields: { history, sent, inbox, staged } }: ProcessState): boolean {
  if (staged || history?.listening !== false || history.mayDie || world.budget("failover") !== NONE) return false;
  const ops = history.ops.filter((op) => !isIdleInterval(world, slot, op));
  const connecting = ops.filter((op) => op.kind === "timer" && op.connecting);
  return ops.length <= 1 && ops.length === sent.length + inbox.length + connecting.length;
}

/** The one thing that can happen to the process next, a crash, a pause or the tick of an idle interval aside. */
function onlyMove(world: World, process: ProcessState, moves: Move[]): Move | undefined {
  const others = moves.filter((move) => move.kind !== "crash" && move.kind !== "pause" && !isIdleTick(world, move));
  return others.length === 1 && isUndisturbed(world, process) ? others[0] : undefined;
}

const isIdleTick = (world: World, move: Move): boolean =>
  move.kind === "timer" && isIdleInterval(world, move.process.slot, move.op);

/** A timer that is set later is due later, which shows in its order among other timers and in the settle time. */
function startsTimer(world: World, move: InputMove): boolean {
  return (
    !world.clocked &&
    world
      .transitionOf(move, 0)
      .reaction.added.some((op) => op.kind === "timer" && !op.connecting && !isUnseen(world, op))
  );
}

/** Under bounds the time of a reply matters, unless nothing follows from it and it is free to come at once. */
function isLastReply(world: World, move: DeliverMove): boolean {
  if (world.clocked || latency(move.deliveries[0].store, world.memo.settings.bounds)?.minMs) return false;
  return world.transitionOf(move, 0).reaction.added.length === 0;
}

/**
 * A broker's delivery could as well have been made later, so it need not also arrive later. No code sees the reply to
 * an ack, and only a crash can tell an early ack from a late one; if the ack is all that the process did, the crash
 * could as well have come one input sooner. An early close only frees things sooner.
 */
function gainsNothingByWaiting(world: World, move: Move): boolean {
  if (move.loop) return false;
  if (move.kind === "close") return move.op.kind === "close";
  if (move.kind === "deliver") {
    const [{ op, store }] = move.deliveries;
    return op ? isAck(op) : store === "broker";
  }
  if (move.kind !== "execute" || !isAck(move.op)) return false;
  return world.budget("crash") === NONE || (move.sent.lone === true && !move.sent.orphan);
}
