/** Why an entry held a value that a commit had outdated. */
import { STOPPED_CLOCK, type Touch } from "../memo/store-graph.ts";
import type { CacheEntry } from "../store.ts";
import { CACHE } from "../world/layout.ts";
import { act } from "./actors.ts";
import { missedCopy } from "./copies.ts";
import type { Diagnosis } from "./diagnosis.ts";
import type { Evidence } from "./evidence.ts";
import { isLoss, lossOf, unheard } from "./losses.ts";
import { keyText } from "./phrases.ts";
import { haveOneOwner, isOfRead, routeOf, type Trace, type TraceEvent } from "./trace.ts";
import { entryAt, isChange, rootOf, touches } from "./trail.ts";

type Outdated = Evidence & { commit: TraceEvent };

const stores = (step: Pick<TraceEvent, "touches">): boolean => step.touches.some(({ access }) => access === "store");

/** A query that came after the commit, and did not see it. */
export function ofTooOldQuery(trace: Trace, source: TraceEvent): Diagnosis {
  const { command, record } = source;
  const onReplica = command?.store === "database" && command.server === "replica" && trace.world.scenario.replicas > 0;
  const isBehind = onReplica && trace.dataIn(record.before, 1 + routeOf(source)) !== trace.dataIn(record.before);
  return { cause: isBehind ? "replica-lag" : "old-snapshot" };
}

export function ofStaleEntry(trace: Trace, evidence: Outdated, run: TraceEvent[]): Diagnosis {
  const { fetch, fill, source, commit, invalidations, trail } = evidence;
  const { entry } = rootOf(trail);
  // An entry that `setup` left has no fill.
  const filled = fill?.index ?? -1;

  const lost = lossOf(run, commit);
  const isMadeUpFor =
    lost &&
    lost.fault !== "failover" &&
    invalidations.some(({ index }) => index > lost.index && index < filled && index > commit.index);
  if (lost && !isMadeUpFor) return { cause: "lost-invalidation", pivot: lost };
  const ofTopology = missedCopy(trace, evidence, run);
  if (ofTopology) return ofTopology;

  // What the cache is told after the victim has had its answer comes too late to be judged by its effect.
  const done = invalidations.filter(({ index }) => index < (fetch?.index ?? Infinity));
  const missed = done.findLast(({ index }) => index > filled && index > commit.index);
  const early = done.findLast(({ index }) => index < filled);
  const forgetting = early && fill && forgets(trace, run, early, fill, entry);
  if (forgetting) return { cause: "forgotten-version", pivot: forgetting };
  const newer = trace.answer(commit.record.after);
  const ofNewerWrite = invalidations.filter(
    (it) => haveOneOwner(it, commit) || (it.request && "value" in it.request && it.request.value === newer),
  );
  if (fill && !isOfRead(fill) && (fill.call || !source)) {
    const overtaken = done.findLast(
      (it) => !haveOneOwner(it, fill) && (it.index > commit.index || ofNewerWrite.includes(it)),
    );
    if (overtaken) return { cause: "reordered-writes", pivot: overtaken };
  }
  if (source && source.index > commit.index) return { ...ofTooOldQuery(trace, source), pivot: early };
  if (missed) return ofFutileChange(evidence, missed, early);

  // A worker that follows the binlog can act before the commit is visible.
  const ofCommit = invalidations.filter((it) => ofNewerWrite.includes(it) || !it.request);
  const last = ofCommit.findLast(({ index }) => index < filled);
  if (last && last.index < commit.index && !ofCommit.some(({ index }) => index > commit.index))
    return { cause: "fill-before-commit", pivot: last };
  if (early && early.index > commit.index) return { cause: "stale-fill", pivot: early };
  const late = invalidations.find((it) => !done.includes(it));
  if (late) return { cause: "late-invalidation", pivot: late };
  return ofUntouchedEntry(trace, evidence, entry, run);
}

/** A write or a worker sent a command to the entry after the commit, and left the old value in it. */
function ofFutileChange({ commit, trail }: Outdated, missed: TraceEvent, early: TraceEvent | undefined): Diagnosis {
  if (early && early.index > commit.index) return { cause: "stale-fill", pivot: early };
  const text = `${act(missed)} reaches ${keyText(trail[0].entry)}, but leaves the old value in it`;
  return { cause: "never-invalidated", pivot: missed, why: [text, missed] };
}

/** No write touched the entry's key. It may have tried to outdate the entry through another, such as a generation. */
function ofUntouchedEntry(trace: Trace, evidence: Outdated, entry: CacheEntry, run: TraceEvent[]): Diagnosis {
  const { fill, commit, source } = evidence;
  const unlisted = fill && listedTooLate(fill, commit, run);
  if (unlisted) return unlisted;
  // A command that took effect can still end its request by losing its reply, and a fill can lose the TTL that follows it.
  const cutShort = run.findLast(
    (it) => isLoss(it) && (it.kind === "command" && !isOfRead(it) ? true : isBeforeTtl(it, fill, entry)),
  );
  if (cutShort) return { cause: "lost-invalidation", pivot: cutShort };

  // The keys besides its own that decide whether reads use the entry, and what writes did to those.
  const consulted = new Set(trace.events.filter(isOfRead).flatMap((it) => it.touches.map(({ key }) => key)));
  const isGuard = (touch: Touch): boolean => isChange(touch) && touch.key !== entry.key && consulted.has(touch.key);
  const guards = run.filter((it) => it.process !== undefined && !isOfRead(it) && it.touches.some(isGuard));
  const forgetting = run.findLast((it) =>
    guards.some((guard) => guard.index < it.index && guard.touches.some((key) => removes(trace, it, key))),
  );
  if (forgetting) return { cause: "forgotten-version", pivot: forgetting };
  const last = guards.at(-1);
  if (fill && last && last.index < fill.index && last.index < commit.index && !isOfOtherWrite(last, commit))
    return { cause: "fill-before-commit", pivot: last };
  if (fill && last && last.index < fill.index && last.index > commit.index)
    return { cause: isOfRead(fill) || source ? "stale-fill" : "reordered-writes", pivot: last };
  if (fill && fill.index > commit.index && haveOneOwner(fill, commit)) {
    const text = `${act(fill)} then caches the value from before its own commit`;
    return { cause: "stale-fill", why: [text, fill] };
  }

  // Where nothing invalidates, the order of two fills matters only to a read that has already had the newer value.
  const newer = fill && run.findLast((it) => it.index < fill.index && touches(it, entry, "store"));
  if (fill && newer && newer.index > commit.index && (last || trace.violation?.check === "monotonic-reads")) {
    const text = `${act(newer)} stores a newer entry, and ${act(fill)} then stores the old value in its place`;
    return { cause: "stale-fill", pivot: newer, why: [text, newer, fill] };
  }
  return unheard(trace, commit) ?? { cause: "never-invalidated" };
}

const isOfOtherWrite = (event: TraceEvent, commit: TraceEvent): boolean =>
  event.call !== undefined && commit.call !== undefined && event.call !== commit.call;

function isBeforeTtl(fault: TraceEvent, fill: TraceEvent | undefined, { expiry }: CacheEntry): boolean {
  return fill !== undefined && !expiry && fault.process === fill.process && fault.index >= (fill.sent ?? fill).index;
}

/** The write looked for entries to invalidate, in an index or among all keys, before this one could be found there. */
function listedTooLate(fill: TraceEvent, commit: TraceEvent, run: TraceEvent[]): Diagnosis | undefined {
  const commands = run.filter(({ kind }) => kind === "command");
  const ofFiller = commands.filter((it) => haveOneOwner(it, fill));
  const isOfWrite = (it: TraceEvent): boolean => (it.index > commit.index ? !isOfRead(it) : haveOneOwner(it, commit));
  for (const pivot of commands.filter((it) => isOfWrite(it) && !ofFiller.includes(it)).toReversed()) {
    const cause = pivot.index > commit.index ? "stale-fill" : "fill-before-commit";
    const tooEarly = `${act(pivot)} comes too early to find the entry`;
    for (const listing of ofFiller.filter(({ index }) => index > pivot.index)) {
      const index = listing.touches.find((it) => it.access === "store" && touches(pivot, it));
      if (!index) continue;
      const text = `${tooEarly}: ${act(listing)} writes to ${keyText(index)} after it`;
      return { cause, pivot, listing, why: [text, pivot, listing] };
    }
    if (pivot.index < fill.index && listsKeys(pivot))
      return { cause, pivot, why: [`${tooEarly}: ${act(fill)} stores it afterwards`, pivot, fill] };
  }
  return undefined;
}

function listsKeys({ command }: TraceEvent): boolean {
  const isListing = ([name, script]: string[]): boolean =>
    name === "keys" || name === "scan" || (name === "eval" && /call\(\s*['"](keys|scan)['"]/i.test(script));
  return command?.store === "cache" && command.calls.some(isListing);
}

/** The eviction or expiry of what `early` stored, if the fill would have been turned away while that stood. */
function forgets(
  trace: Trace,
  run: TraceEvent[],
  early: TraceEvent,
  fill: TraceEvent,
  entry: CacheEntry,
): TraceEvent | undefined {
  const removal = run.findLast((it) => it.index > early.index && it.index < fill.index && removes(trace, it, entry));
  if (!removal || !stores(early)) return undefined;
  const { move } = fill.record;
  // In a cluster the fill lands some hops after its command, where it cannot be tried alone.
  if (move.kind !== "execute") return removal;
  const { cache } = trace.world.stores;
  return stores(cache.step(cache.states[early.record.after[CACHE]], move.input, STOPPED_CLOCK)) ? undefined : removal;
}

/** Whether the cache drops that entry of its own accord. */
function removes(trace: Trace, { kind, effect, record }: TraceEvent, entry: Pick<CacheEntry, "key" | "copy">): boolean {
  if (kind !== "background" || effect) return false;
  return entryAt(trace, record.before, entry) !== undefined && !entryAt(trace, record.after, entry);
}
