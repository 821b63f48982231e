/** How long a wrong answer can be read, however often or seldom that is done. */
import { LIMITS } from "../limits.ts";
import type { Probe } from "../violation.ts";
import type { Outcome } from "../world/undisturbed.ts";
import type { Prober } from "./prober.ts";

/** Judges the outcome of a prober's last read. */
export type IsStale = (outcome: Outcome, prober: Prober) => boolean;

export interface Lifetime {
  /** The first time at which no read gets it. Null if there is none. */
  staleMs: number | null;
  /** The reads of which the last is the latest to get it. */
  probe: Probe;
}

/** Each checkpoint on an idle clock is this many times as late as the one before. */
const GROWTH = 8;

/**
 * Goes on from a stale read, each time as late as still gives a stale one, since a read may renew the entry. Gives the
 * prober after its last stale read, which is `endless` if that reached `untilMs` or the reads never let up.
 */
export function keepStale(from: Prober, isStale: IsStale, untilMs: number): { prober: Prober; endless: boolean } {
  let prober = from;
  for (let stepMs = untilMs; stepMs >= 1 && prober.nowMs < untilMs;) {
    if (prober.timesMs.length > LIMITS.probes.renewals) return { prober, endless: true };
    const { nowMs, nextDueMs } = prober;
    const atMs = Math.min(untilMs, nowMs + stepMs, Math.max(nowMs + 1, nextDueMs - 1));
    const next = prober.copy().waitUntil(atMs);
    if (isStale(next.read(), next)) prober = next;
    else stepMs = Math.floor((atMs - nowMs) / 2);
  }
  return { prober, endless: prober.nowMs >= untilMs };
}

/** The system left alone until each time at which a read may differ: around every sleep's end, and ever later. */
export function* checkpoints(from: Prober): Generator<Prober> {
  const { horizonMs } = LIMITS.probes;
  for (let prober = from, count = 0; prober.nowMs < horizonMs && count < LIMITS.probes.renewals; count++) {
    const { nowMs, nextDueMs, world } = prober;
    const laterMs = world.clocked ? GROWTH * Math.max(nowMs, 100) : horizonMs;
    prober = prober.copy().waitUntil(Math.min(horizonMs, laterMs, Math.max(nowMs + 1, nextDueMs - 1)));
    yield prober;
  }
}

/** Undefined if no read from now on is stale. */
export function lifetimeOf(start: Prober, isStale: IsStale): Lifetime | undefined {
  const readAt = (idle: Prober): Prober | undefined => {
    const prober = idle.copy();
    return isStale(prober.read(), prober) ? prober : undefined;
  };
  const idle = [start, ...checkpoints(start)];
  const reads = idle.map(readAt);
  const last = reads.findLastIndex((read) => read !== undefined);
  let latest = reads[last];
  if (!latest) return undefined;
  // Between two checkpoints, only a clock or the tick of a loop can end it.
  for (let [from, toMs] = [idle[last], idle[last + 1]?.nowMs ?? 0]; toMs - from.nowMs > 1;) {
    const middle = from.copy().waitUntil(Math.floor((from.nowMs + toMs) / 2));
    const read = readAt(middle);
    if (read) [from, latest] = [middle, read];
    else toMs = middle.nowMs;
  }
  const first = reads.find((read) => read !== undefined) ?? latest;
  const kept = [latest, first].map((read) => keepStale(read, isStale, LIMITS.probes.horizonMs));
  const { prober, endless } =
    kept.find((it) => it.endless) ?? kept[kept[1].prober.nowMs > kept[0].prober.nowMs ? 1 : 0];
  const probe = {
    ...prober.place,
    earlierMs: prober.timesMs.slice(0, -1),
    atMs: prober.timesMs.at(-1) ?? 0,
    twice: false,
  };
  return { staleMs: endless ? null : probe.atMs + 1, probe };
}
