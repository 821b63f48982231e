import type { Touch } from "../memo/store-graph.ts";
import { readable } from "../redis/answer.ts";
import type { CacheEntry } from "../store.ts";
import { CACHE } from "../world/layout.ts";
import { type CopyCause, missedCopy } from "./copies.ts";
import { type Evidence, gather, isRead } from "./evidence.ts";
import { act } from "./phrases.ts";
import type { Beat, Story } from "./story.ts";

export type Cause =
  | "stale-fill"
  | "fill-before-commit"
  | "replica-lag"
  | "old-snapshot"
  | "reordered-writes"
  | "lost-invalidation"
  | "late-invalidation"
  | "never-invalidated"
  | "forgotten-version"
  | CopyCause
  | "joined-load"
  | "uncommitted-value"
  | "late-commit"
  | "lost-write"
  | "request-failed"
  | "request-stuck"
  | "other";

export interface Diagnosis {
  cause: Cause;
  evidence?: Evidence;
  /** The beat that the cause turns on: the invalidation that missed, the fault that lost it, the eviction. */
  pivot?: Beat;
  /** Where entries are invalidated through an index, such as a set for each tag: the command that listed this one. */
  listing?: Beat;
  /** Why the invalidation missed, where the cause alone does not say. */
  why?: [text: string, ...beats: (Beat | undefined)[]];
}

/** Names the cause of a story's violation from what happened in it, and says `other` rather than guess. */
export function diagnose(story: Story): Diagnosis {
  const violation = story.violation!;
  const { check, stuck, error, id, expected } = violation;
  if (stuck) return { cause: "request-stuck" };
  if (check === "completes" || (check === "converges" && error !== undefined)) return { cause: "request-failed" };
  if (check === "durable") return { cause: "lost-write" };
  const evidence = gather(story, violation);
  if (!evidence) return { cause: "other" };
  const { victim, wasCommitted, holder, fetch } = evidence;
  const run = story.beats.filter(({ part, index }) => part === "run" && index <= victim.index);
  const answered = holder === "memory" ? victim : fetch!;
  const committed = (value: string | null | undefined): boolean =>
    run.some(({ event, index }) => index <= answered.index && story.truth(event.after, 0, id!) === value);
  if (check === "committed-reads" || (check === "converges" && !wasCommitted))
    return { cause: "uncommitted-value", evidence };
  if (check !== "converges" && !committed(expected)) return { cause: "late-commit", evidence };
  return { ...ofStaleValue(story, evidence, run), evidence };
}

function ofStaleValue(story: Story, evidence: Evidence, run: Beat[]): Diagnosis {
  const { victim, holder, fetch, entry, fill, source, commit, invalidations } = evidence;
  if (holder === "memory") {
    const began = run.find((it) => it.kind === "start" && it.call !== undefined && it.call === victim.call);
    const loaded = run.find((it) => it.kind === "end" && it.call !== undefined && it.call === fetch?.call);
    const joined = began && fetch?.call && isRead(fetch) && (!loaded || loaded.event === victim.event);
    return { cause: joined ? "joined-load" : "stale-local-copy" };
  }
  if (!commit) return { cause: "other" };
  const readTooOld = source !== undefined && source.index > commit.index;
  const fromSource = (): Diagnosis => {
    const onReplica = source!.command!.store === "database" && source!.command!.server === "replica";
    const lagging = onReplica && story.world.scenario.replicas > 0 && !isCaughtUp(story, source!);
    return { cause: lagging ? "replica-lag" : "old-snapshot" };
  };
  if (holder === "database") return readTooOld ? fromSource() : { cause: "other" };
  if (!fill || !entry) return { cause: "other" };

  const lost = run.findLast((it) => losesInvalidation(it, evidence));
  const madeUpFor =
    lost && invalidations.some(({ index }) => index > lost.index && index < fill.index && index > commit.index);
  if (lost && !madeUpFor) return { cause: "lost-invalidation", pivot: lost };
  const ofTopology = missedCopy(story, evidence, run);
  if (ofTopology) return ofTopology;
  // What the cache is told after the victim has had its answer comes too late to be judged by its effect.
  const done = invalidations.filter(({ index }) => index < fetch!.index);
  const missed = done.findLast(({ index }) => index > fill.index && index > commit.index);
  const early = done.findLast(({ index }) => index < fill.index);
  const forgetting = early && forgets(story, run, early, evidence);
  if (forgetting) return { cause: "forgotten-version", pivot: forgetting };
  const newer = story.truth(commit.event.after, 0, story.violation!.id!);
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
function ofUntouchedEntry({ fill, commit }: Evidence, run: Beat[]): Diagnosis {
  const attempts = run.filter((it) => it !== fill && it.command?.store === "cache" && !isRead(it));
  const last = attempts.at(-1);
  const began = Math.min(commit!.index, attempts[0]?.index ?? Infinity);
  const undisturbed = run.every(({ event, fault }) => !fault && event.move.kind !== "expire");
  const alone = new Set(attempts.map(({ call }) => call ?? commit!.call)).size === 1;
  if (!last || (fill!.index < began && undisturbed && alone)) return { cause: "never-invalidated" };
  if (last.index < commit!.index && last.index < fill!.index) return { cause: "fill-before-commit", pivot: last };
  return { cause: "other" };
}

/** The write looked for entries to invalidate in a key that the filler wrote to only afterwards. */
function listedTooLate({ fill, commit }: Evidence, run: Beat[]): Diagnosis | undefined {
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
function losesInvalidation(beat: Beat, { commit }: Evidence): boolean {
  if (beat.kind === "crash") return beat.process === commit!.process || beat.process!.startsWith("worker");
  if (beat.kind === "background") return beat.fault === "fail";
  return beat.kind === "command" && beat.fault !== undefined && !beat.ran && !isRead(beat);
}

/** The eviction or expiry of what `early` stored, if the fill would have been turned away while that stood. */
function forgets(story: Story, run: Beat[], early: Beat, { fill, trail }: Evidence): Beat | undefined {
  const stores = ({ touches }: Pick<Beat, "touches">): boolean => touches.some(({ access }) => access === "store");
  const { entry } = trail.at(-1)!;
  const removal = run.findLast((it) => it.index > early.index && it.index < fill!.index && removes(story, it, entry));
  if (!removal || !stores(early)) return undefined;
  const { move } = fill!.event;
  // In a cluster the fill lands some hops after its command, where it cannot be tried alone.
  if (move.kind !== "effect") return removal;
  const { cache } = story.world.stores;
  return stores(cache.step(cache.states[early.event.after[CACHE]], move.input!, () => 1)) ? undefined : removal;
}

function removes(story: Story, { kind, event }: Beat, { key, copy }: CacheEntry): boolean {
  const holds = (state: Int32Array): boolean => story.entries(state).some((it) => it.key === key && it.copy === copy);
  return kind === "background" && holds(event.before) && !holds(event.after);
}

function isCaughtUp(story: Story, { event }: Beat): boolean {
  const { id } = story.violation!;
  const server = 1 + (event.move.input?.kind === "execute" ? event.move.input.route : 0);
  return story.truth(event.before, server, id!) === story.truth(event.before, 0, id!);
}
