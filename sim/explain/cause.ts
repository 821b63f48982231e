import type { Cause } from "../causes.ts";
import type { Touch } from "../memo/store-graph.ts";
import { readable } from "../redis/answer.ts";
import type { CacheEntry } from "../store.ts";
import { CACHE } from "../world/layout.ts";
import { missedCopy, routeOf } from "./copies.ts";
import { type Evidence, gather, isRead } from "./evidence.ts";
import { act } from "./actors.ts";
import type { TraceEvent, Trace } from "./trace.ts";

export interface Diagnosis {
  cause: Cause;
  evidence?: Evidence;
  /** The event that the cause turns on: the invalidation that missed, the fault that lost it, the eviction. */
  pivot?: TraceEvent;
  /** Where entries are invalidated through an index, such as a set for each tag: the command that listed this one. */
  listing?: TraceEvent;
  /** Why the invalidation missed, where the cause alone does not say. */
  why?: [text: string, ...events: (TraceEvent | undefined)[]];
}

/** Names the cause of a trace's violation from what happened in it, and says `other` rather than guess. */
export function diagnose(trace: Trace): Diagnosis {
  const violation = trace.violation!;
  const { check, stuck, error, expected } = violation;
  if (stuck) return { cause: "request-stuck" };
  if (check === "completes" || (check === "converges" && error !== undefined)) return { cause: "request-failed" };
  if (check === "same-shape") return { cause: "changed-shape" };
  if (check === "durable") return { cause: "lost-write" };
  const evidence = gather(trace, violation);
  if (!evidence) return { cause: "other" };
  const { victim, wasCommitted, holder, fetch } = evidence;
  const run = trace.events.filter(({ part, index }) => part === "run" && index <= victim.index);
  const answered = holder === "memory" ? victim : fetch!;
  const committed = (value: string | null | undefined): boolean =>
    run.some(({ record, index }) => index <= answered.index && trace.answer(record.after) === value);
  if (check === "committed-reads" || (check === "converges" && !wasCommitted))
    return { cause: "uncommitted-value", evidence };
  if (check !== "converges" && !committed(expected)) return { cause: "late-commit", evidence };
  return { ...ofStaleValue(trace, evidence, run), evidence };
}

function ofStaleValue(trace: Trace, evidence: Evidence, run: TraceEvent[]): Diagnosis {
  const { victim, holder, fetch, entry, fill, source, commit, invalidations } = evidence;
  if (holder === "memory") {
    const began = run.find((it) => it.kind === "start" && it.call !== undefined && it.call === victim.call);
    const loaded = run.find((it) => it.kind === "end" && it.call !== undefined && it.call === fetch?.call);
    const joined = began && fetch?.call && isRead(fetch) && (!loaded || loaded.record === victim.record);
    return { cause: joined ? "joined-load" : "stale-local-copy" };
  }
  if (!commit) return { cause: "other" };
  const readTooOld = source !== undefined && source.index > commit.index;
  const fromSource = (): Diagnosis => {
    const onReplica = source!.command!.store === "database" && source!.command!.server === "replica";
    const lagging = onReplica && trace.world.scenario.replicas > 0 && !isCaughtUp(trace, source!);
    return { cause: lagging ? "replica-lag" : "old-snapshot" };
  };
  if (holder === "database") return readTooOld ? fromSource() : { cause: "other" };
  if (!fill || !entry) return { cause: "other" };

  const lost = run.findLast((it) => losesInvalidation(it, evidence));
  const madeUpFor =
    lost && invalidations.some(({ index }) => index > lost.index && index < fill.index && index > commit.index);
  if (lost && !madeUpFor) return { cause: "lost-invalidation", pivot: lost };
  const ofTopology = missedCopy(trace, evidence, run);
  if (ofTopology) return ofTopology;
  // What the cache is told after the victim has had its answer comes too late to be judged by its effect.
  const done = invalidations.filter(({ index }) => index < fetch!.index);
  const missed = done.findLast(({ index }) => index > fill.index && index > commit.index);
  const early = done.findLast(({ index }) => index < fill.index);
  const forgetting = early && forgets(trace, run, early, evidence);
  if (forgetting) return { cause: "forgotten-version", pivot: forgetting };
  const newer = trace.answer(commit.record.after);
  const ofNewerWrite = invalidations.filter(
    ({ process, owner, call }) =>
      (process === commit.process && owner === commit.owner) ||
      (call !== undefined && "value" in call.request && call.request.value === newer),
  );
  const overtaken = done.findLast(
    (it) => it.call !== fill.call && (it.index > commit.index || ofNewerWrite.includes(it)),
  );
  if (overtaken && fill.call !== undefined && !isRead(fill)) return { cause: "reordered-writes", pivot: overtaken };
  if (readTooOld) return { ...fromSource(), pivot: early };
  if (missed) return { cause: "other", pivot: missed };
  const last = ofNewerWrite.findLast((it) => done.includes(it) && it.index < fill.index);
  if (last && last.index < commit.index && !ofNewerWrite.some(({ index }) => index > commit.index)) {
    return { cause: "fill-before-commit", pivot: last };
  }
  if (early && early.index > commit.index) return { cause: "stale-fill", pivot: early };
  const late = invalidations.find((it) => !done.includes(it));
  if (late) return { cause: "late-invalidation", pivot: late };
  const unlisted = listedTooLate(evidence, run);
  if (unlisted) return unlisted;
  // A command that took effect can still end its request, by losing its reply, before the invalidation is sent.
  const cutShort = run.findLast((it) => it.kind === "command" && it.fault !== undefined && !isRead(it));
  return cutShort ? { cause: "lost-invalidation", pivot: cutShort } : ofUntouchedEntry(evidence, run);
}

/** No write touched the entry's key. It may have tried to outdate the entry through another, such as a generation. */
function ofUntouchedEntry({ fill, commit }: Evidence, run: TraceEvent[]): Diagnosis {
  const attempts = run.filter((it) => it !== fill && it.command?.store === "cache" && !isRead(it));
  const last = attempts.at(-1);
  const began = Math.min(commit!.index, attempts[0]?.index ?? Infinity);
  const undisturbed = run.every(({ record, fault }) => !fault && record.move.kind !== "expire");
  const alone = new Set(attempts.map(({ call }) => call ?? commit!.call)).size === 1;
  if (!last || (fill!.index < began && undisturbed && alone)) return { cause: "never-invalidated" };
  if (last.index < commit!.index && last.index < fill!.index) return { cause: "fill-before-commit", pivot: last };
  return { cause: "other" };
}

/** The write looked for entries to invalidate in a key that the filler wrote to only afterwards. */
function listedTooLate({ fill, commit }: Evidence, run: TraceEvent[]): Diagnosis | undefined {
  const after = run.filter(({ index, kind }) => index > commit!.index && kind === "command");
  const ofFiller = after.filter(({ process, owner }) => process === fill!.process && owner === fill!.owner);
  for (const pivot of after.filter((it) => !isRead(it) && !ofFiller.includes(it))) {
    const lists = ({ key, access }: Touch): boolean => access === "store" && pivot.touches.some((it) => it.key === key);
    const listing = ofFiller.find(({ index, touches }) => index > pivot.index && touches.some(lists));
    if (!listing) continue;
    const key = readable(listing.touches.find(lists)!.key);
    const text = `${act(pivot)} comes too early to find the entry: ${act(listing)} writes to ${key} after it`;
    return { cause: "stale-fill", pivot, listing, why: [text, pivot, listing] };
  }
  return undefined;
}

/** A fault that kept a write or a worker from reaching the cache. A race has no fault that it does not need. */
function losesInvalidation(event: TraceEvent, { commit }: Evidence): boolean {
  if (event.kind === "crash") return event.process === commit!.process || event.process!.startsWith("worker");
  if (event.kind === "background") return ["fail", "db-fail", "failover"].includes(event.fault ?? "");
  return event.kind === "command" && event.fault !== undefined && !event.ran && !isRead(event);
}

/** The eviction or expiry of what `early` stored, if the fill would have been turned away while that stood. */
function forgets(
  trace: Trace,
  run: TraceEvent[],
  early: TraceEvent,
  { fill, trail }: Evidence,
): TraceEvent | undefined {
  const stores = ({ touches }: Pick<TraceEvent, "touches">): boolean =>
    touches.some(({ access }) => access === "store");
  const { entry } = trail.at(-1)!;
  const removal = run.findLast((it) => it.index > early.index && it.index < fill!.index && removes(trace, it, entry));
  if (!removal || !stores(early)) return undefined;
  const { move } = fill!.record;
  // In a cluster the fill lands some hops after its command, where it cannot be tried alone.
  if (move.kind !== "execute") return removal;
  const { cache } = trace.world.stores;
  return stores(cache.step(cache.states[early.record.after[CACHE]], move.input, { readClock: () => 1 }))
    ? undefined
    : removal;
}

function removes(trace: Trace, { kind, record }: TraceEvent, { key, copy }: CacheEntry): boolean {
  const holds = (state: Int32Array): boolean => trace.entries(state).some((it) => it.key === key && it.copy === copy);
  return kind === "background" && holds(record.before) && !holds(record.after);
}

function isCaughtUp(trace: Trace, query: TraceEvent): boolean {
  return trace.answer(query.record.before, 1 + routeOf(query)) === trace.answer(query.record.before);
}
