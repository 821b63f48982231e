/**
 * The moves that need no state of their own, because nothing can tell when they were made. Each rule keeps a run at
 * least as bad as every run that it leaves out: an earlier end and a later start only make the checks stricter.
 */
import { isAck } from "../memo/history.ts";
import { isBounded, latency } from "../time/deadlines.ts";
import { DATABASE } from "./layout.ts";
import { Move } from "./move.ts";
import type { Situation } from "./situation.ts";
import type { World } from "./world.ts";

/** Lets a reduction have a lone query run at once. */
export interface InertQueries {
  isInert(world: World, query: Move): boolean;
}

/** The move that may as well be made as soon as the process is in this situation. */
export function eagerMove(world: World, situation: Situation, moves: Move[]): Move | undefined {
  if (situation.fields.history?.mayDie) return undefined;
  const only = onlyMove(situation, moves);
  if (isBounded(world.memo.settings.bounds)) return only && isLastReply(world, only) ? only : undefined;
  if (only?.kind === "deliver" && !startsTimer(world, only)) return only;
  const isQuery = only?.kind === "effect" && only.store === DATABASE && !only.loop && !world.clocked;
  if (isQuery && world.options.inert?.isInert(world, only)) return only;
  return moves.find((move) => gainsNothingByWaiting(world, move));
}

/** If a request begins with one command, its start is put off until the first thing that happens to that command. */
export function withLateStart(world: World, situation: Situation, moves: Move[]): Move[] {
  const start = onlyMove(situation, moves);
  if (start?.kind !== "start" || world.clocked) return moves;
  const { situation: started, reaction } = world.transitionOf(start, 0);
  const { added, endings, listening } = reaction!;
  const [first] = added;
  if (added.length !== 1 || first.kind !== "command" || endings.length > 0 || listening) return moves;
  // An earlier start would let the reply come sooner after the effect.
  if (latency(first.store, world.memo.settings.bounds)?.minMs) return moves;
  return world.menu
    .ofProcess(started)
    .map((move) => new Move(move.kind, move.label, move.actor, move, { after: start, twin: start.twin }));
}

/**
 * Whether a crash that no store notices may as well lose the process's one command: had that taken effect, the
 * process could have died just after it. A query is left out, as it may block and so never get that far.
 */
export function losesAtCrash(world: World, situation: Situation): boolean {
  const { sent } = situation.fields;
  const isCommand = sent.length === 1 && !sent[0].executing && sent[0].op.kind === "command";
  return (
    isCommand &&
    sent[0].op.store !== "database" &&
    situation.slot.clients.length === 1 &&
    isUndisturbed(situation) &&
    !isBounded(world.memo.settings.bounds)
  );
}

/** Whether it has at most one op under way, and no store can push to it. */
function isUndisturbed({ fields: { history, sent, inbox, staged } }: Situation): boolean {
  return (
    !staged &&
    history?.listening === false &&
    !history.mayDie &&
    history.ops.length <= 1 &&
    history.ops.length === sent.length + inbox.length
  );
}

/** The one thing that can happen to the process next, a crash or a pause aside. */
function onlyMove(situation: Situation, moves: Move[]): Move | undefined {
  const others = moves.filter(({ kind }) => kind !== "crash" && kind !== "pause");
  return others.length === 1 && isUndisturbed(situation) ? others[0] : undefined;
}

/** A timer that is set later is due later, which shows in its order among other timers and in the settle time. */
function startsTimer(world: World, move: Move): boolean {
  return !world.clocked && world.transitionOf(move, 0).reaction!.added.some(({ kind }) => kind === "timer");
}

/** Under bounds the time of a reply matters, unless nothing follows from it and it is free to come at once. */
function isLastReply(world: World, move: Move): boolean {
  if (move.kind !== "deliver" || world.clocked || latency(move.delivery!.store, world.memo.settings.bounds)?.minMs)
    return false;
  return world.transitionOf(move, 0).reaction!.added.length === 0;
}

/**
 * A broker's delivery could as well have been made later, so it need not also arrive later. No code sees the reply to
 * an ack, and only a crash can tell an early ack from a late one; if the ack is all that the process did, the crash
 * could as well have come one input sooner. An early close only frees things sooner.
 */
function gainsNothingByWaiting(world: World, { kind, op, sent, delivery, loop }: Move): boolean {
  if (loop) return false;
  if (!op) return delivery?.store === "broker";
  if (op.kind !== "command") return op.kind === "close";
  return isAck(op) && (kind === "deliver" || world.budget("crash") < 0 || (sent!.lone === true && !sent!.orphan));
}
