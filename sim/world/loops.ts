import { LIMITS } from "../limits.ts";
import { isFromStartUp, isInterval, type Op } from "../memo/op.ts";
import type { Slot } from "../slots.ts";

/**
 * Past its bound a loop is `held` back while anything else can move. `upkeep` is so from its first lap, and is never
 * skipped through: a library's own rounds, or an idle interval. In the end a loop is `spent`, and never moves.
 */
export type Loop = "held" | "upkeep" | "spent" | undefined;

export interface LoopBounds {
  loopBound: number;
  callCount: number;
  options: { stateless?: boolean };
  /** Whether the first ticks of that app process's intervals are searched in every order. */
  isTicking(slot: Slot): boolean;
}

export function loopOf(bounds: LoopBounds, slot: Slot, op: Op): Loop {
  const { laps, intervalLaps, awaitedLaps, mostLaps, pushesPerRequest } = LIMITS.loops;
  const { loopBound, callCount } = bounds;
  if (Math.max(op.lap, op.echo) > mostLaps) return "spent";
  if (op.kind === "timer" && op.connecting) return undefined;
  if ((op.kind === "timer" && op.upkeep) || isIdleInterval(bounds, slot, op)) return "upkeep";
  const isHousekeeping = slot.role !== "worker" && isFromStartUp(op);
  const own = isHousekeeping ? Math.max(loopBound - laps + intervalLaps, isInterval(op) ? 0 : 1) : loopBound;
  const bound = op.awaited ? Math.max(awaitedLaps, loopBound) : own;
  return op.lap > bound || op.echo > loopBound + pushesPerRequest * callCount ? "held" : undefined;
}

/** The intervals of a stateless app are proved to do nothing but count and log, so they never tick. */
export function isUnobservable({ options }: LoopBounds, slot: Slot, op: Op): boolean {
  return options.stateless === true && slot.role !== "worker" && isInterval(op);
}

/**
 * Every app process has the same intervals, and their ticks multiply. So they tick only while nothing else can happen,
 * but for the one process whose turn it is in a search of its own.
 */
export function isIdleInterval(bounds: LoopBounds, slot: Slot, op: Op | undefined): boolean {
  return slot.role !== "worker" && isInterval(op) && !bounds.isTicking(slot);
}
