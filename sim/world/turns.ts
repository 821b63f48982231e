/** The one order in which things happen where requests take turns. */
import { assert } from "../assert.ts";
import { isFromStartUp } from "../memo/op.ts";
import { isRead } from "../scenario.ts";
import { callOf } from "../slots.ts";
import { ExactTimeline } from "../time/exact.ts";
import { movesOf } from "./fusion.ts";
import type { State } from "./layout.ts";
import type { Move } from "./move.ts";
import { isSilent, nextUndisturbed, type Sleep } from "./undisturbed.ts";
import type { World } from "./world.ts";

/** After a write, a poll gets this many ticks: the first may have begun before it. */
const TICKS = 2;

/**
 * Background work finishes before each request. No timeout fires, and no key expires unless a request retries for that
 * long, so a short TTL hides nothing.
 */
export function nextInTurn(world: World, state: State): Move | undefined {
  const processes = world.slots.map(({ index }) => world.process(state, index));
  const isWaiting = (): boolean => processes.some(({ fields }) => fields.history && fields.history.open.length > 0);
  const isWork = (sleep: Sleep): boolean => isBackgroundWork(world, state, sleep);
  const move = nextUndisturbed(world, state, { isWaiting, isWork, runsLoops: true, outwaitsKeys: true });
  if (move || isWaiting()) return move;
  const started = processes.flatMap(({ fields }) => fields.progress).reduce((sum, count) => sum + count, 0);
  const client = world.scenario.turns?.[started];
  const process = processes.find(({ slot }) => slot.clients.some(([call]) => call.client === client));
  return (
    process &&
    movesOf(world, process).moves.find(
      (it) => it.kind === "start" && process.slot.clients[it.client][0].client === client,
    )
  );
}

function isBackgroundWork(world: World, state: State, sleep: Sleep): boolean {
  if (sleep.kind === "expire") return false;
  const timeline = world.timeline(state);
  assert(timeline instanceof ExactTimeline, "requests that take turns have exact times");
  const { settleMs } = world.memo.settings;
  const sinceWriteMs = timeline.dueMs(sleep.fire.key) - timeline.fields.markMs;
  // However many jobs a worker has had, the next that is delayed still starts with a timeout.
  if (sleep.kind === "timeout") return sinceWriteMs <= settleMs && sleep.loop !== "upkeep";
  const { op, process, loop } = sleep;
  const call = callOf(process.slot, op.owner);
  const ofWrite = !isFromStartUp(op) && !(call && isRead(call.request));
  if (ofWrite) return loop ? sinceWriteMs <= settleMs : op.delayMs <= settleMs;
  const isDue =
    loop || isFromStartUp(op) ? sinceWriteMs <= Math.min(settleMs, TICKS * op.delayMs) : op.delayMs <= settleMs;
  // A timer of a read or of start-up that does nothing to be seen is an entry's TTL in memory.
  return isDue && !isSilent(world, state, sleep);
}
