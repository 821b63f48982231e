import { assert } from "../assert.ts";
import { LIMITS } from "../limits.ts";
import type { Violation } from "../violation.ts";
import { enabledMoves } from "./enabled.ts";
import { movesOf } from "./fusion.ts";
import { type State, TIMELINE } from "./layout.ts";
import { isOptional, isSleep, type Move, opOf, type SkipMove, waits } from "./move.ts";
import { type MoveRecord, Stepper } from "./step.ts";
import { storeMovesOf } from "./store-moves.ts";
import type { World } from "./world.ts";

export interface MoveOptions {
  /** How much later than the earliest moment the clock reads during the move. */
  driftMs?: number;
  /** Gets a record of each part of the move. */
  log?: MoveRecord[];
  /** A skip is given up after this many moves. */
  skipMoves?: number;
}

/**
 * Turns `state` into the state after an enabled move, and gives what the move broke. It works in place because a search
 * makes millions of moves. A skip that leads to nothing new gives undefined, and leaves a state of no use.
 */
export function applyMove(
  world: World,
  state: State,
  move: Move,
  options?: MoveOptions,
): readonly Violation[] | undefined {
  const stepper = new Stepper(world, state, options?.log);
  if (move.kind === "skip")
    return skipAhead(stepper, move, options?.skipMoves ?? Infinity) ? stepper.violations : undefined;
  if (move.loop) runOvertime(stepper, move);
  else {
    stepper.driftMs = options?.driftMs ?? 0;
    stepper.make(move);
  }
  return stepper.violations;
}

/** Loops in overtime run on until something else can happen. */
function runOvertime(stepper: Stepper, first: Move): void {
  for (let move = first; ;) {
    assert(move.kind !== "skip", "a skip is never the only move");
    stepper.make(move);
    if (stepper.violations.length > 0) return;
    const { status, moves } = enabledMoves(stepper.world, stepper.state);
    if (status !== "overtime") return;
    [move] = moves;
  }
}

/**
 * Runs one loop while everything else stalls, until it ends or does what no lap has done before: a retry gives up, or
 * an interval reaches the tick that matters. What it does then is searched in every order again.
 */
function skipAhead(stepper: Stepper, skip: SkipMove, mostMoves: number): boolean {
  const { world, state, log } = stepper;
  const { index } = skip.process.slot;
  const logged = log?.length ?? 0;
  // An id is used again only by an op that the loop starts, so the ids of its ops never need removing.
  const own = new Set([opOf(skip.first)?.id]);
  let move: Move | undefined = skip.first;
  for (let made = 0; move && move.kind !== "skip" && made < mostMoves; made++) {
    stepper.perform(move);
    const process = world.process(state, index);
    const { added, endings, ops } = process.history;
    const reacted = move.kind === "timer" || move.kind === "deliver";
    if (reacted) for (const { id } of added) own.add(id);
    const isNew = reacted && (endings.length > 0 || added.some(({ novel }) => novel));
    if (isNew || stepper.violations.length > 0 || !ops.some(({ id }) => own.has(id))) {
      for (const record of log?.slice(logged) ?? []) record.within = skip;
      stepper.makeEagerMoves();
      return true;
    }
    if (ops.length > LIMITS.loops.skipBacklog) return false;
    const isDue = (it: Move): boolean =>
      !isOptional(it) && it.loop !== "spent" && (!it.fire || world.timeline(state).after(it.fire) !== null);
    const isOwn = (it: Move): boolean => own.has(opOf(it)?.id) && opOf(it) !== undefined;
    const due = movesOf(world, process).moves.filter(isDue);
    const ofStores = (): Move[] =>
      Array.from({ length: TIMELINE }, (_, place) => storeMovesOf(world, state, place))
        .flat()
        .filter(isDue);
    const executing = process.fields.sent.some((it) => it.executing && own.has(it.op.id));
    move =
      due.find((it) => isOwn(it) && !waits(it)) ??
      (executing
        ? ofStores().find(
            (it) => (it.kind === "task" && it.finishesCommand) || (it.kind === "timeout" && it.process === process),
          )
        : undefined) ??
      // Immediates run in order, so the loop's own may be behind another's.
      (process.timers.some((op) => op.immediate && own.has(op.id))
        ? due.find((it) => it.kind === "timer" && !waits(it))
        : undefined) ??
      due.find((it) => isOwn(it)) ??
      // Time cannot pass the process's earlier timers, or an expiry.
      (process.timers.some((op) => own.has(op.id) && op.lap <= LIMITS.loops.mostLaps)
        ? (due.find(isSleep) ?? ofStores().find(({ kind }) => kind === "expire"))
        : undefined);
  }
  return false;
}
