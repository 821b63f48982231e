/** Finds the events that led to a wrong answer. It assumes nothing about the strategy or the layout of its keys. */
import type { CacheEntry } from "../store.ts";
import type { Violation } from "../violation.ts";
import { Commits } from "./commits.ts";
import { type Fit, Flow, type Provenance, type Stage } from "./provenance.ts";
import { haveOneOwner, isOfRead, type Trace, type TraceEvent } from "./trace.ts";
import { entryAt, firstTouch, isChange, type Link, rootOf } from "./trail.ts";

export interface Evidence {
  /** The end of the read or probe that returned the value. */
  victim: TraceEvent;
  /** Every place that the value passed through, the one that served it first, and the keys among them. */
  stages: Stage[];
  keys: string[];
  /** The place that should no longer have had it. The fields from here to `fill` are about that one. */
  stage?: Stage;
  holder: "cache" | "memory" | "database";
  /** The command that found it there, or with `memory`, the one that gave it to the process. */
  fetch?: TraceEvent;
  entry?: CacheEntry;
  /** The copies that it came through, the last first. */
  trail: Link[];
  /** The command that cached it, and the query that it came from. Either may be part of the warming. */
  fill?: TraceEvent;
  source?: TraceEvent;
  /** How that origin accounts for the answer, and the commit that outdated it. */
  fit: Fit;
  commit?: TraceEvent;
  commits: Commits;
  flow: Flow;
  /** What writes and workers did to the entry's key, the fill aside. */
  invalidations: TraceEvent[];
}

export function gather(trace: Trace, { read, value, call, probe }: Violation): Evidence | undefined {
  const victim = trace.events.findLast(
    (it) =>
      it.kind === "end" &&
      it.request !== undefined &&
      (probe ? it.part === "probe" : it.part === "run" && it.call?.index === call?.index),
  );
  if (!victim || read === undefined || value === undefined) return undefined;
  const commits = new Commits(trace, victim, value);
  const flow = new Flow(trace, commits, victim, value);
  const found: Provenance = flow.into(victim) ?? { stages: [], fit: "current" };
  // An answer that was once right is stale, even if no query that leads to it can be shown to be.
  const isUndated = found.fit === "current" && commits.outdating !== undefined;
  const { stages, source, fit, commit }: Provenance = isUndated
    ? { stages: found.stages, fit: "exact", commit: commits.outdating }
    : found;
  const keys = [...new Set(stages.flatMap((it) => (it.holder === "cache" ? it.trail[0].entry.key : [])))];
  const stage = stages.findLast((it) => hasOutlived(trace, it, victim, commit)) ?? stages.at(0);
  const common = { victim, stages, keys, stage, source, fit, commit, commits, flow };
  if (!stage) return { ...common, holder: source ? "database" : "memory", fetch: source, trail: [], invalidations: [] };
  if (stage.holder === "memory")
    return { ...common, holder: "memory", fetch: stage.arrival.effect, trail: [], invalidations: [] };
  const { use, trail, fill } = stage;
  const entry = entryOf(trace, trail, victim);
  const invalidations = changesTo(trace, entry.key).filter(
    (it) => it !== fill && !(fill?.call && !source && haveOneOwner(it, fill) && it.index < fill.index),
  );
  return { ...common, holder: "cache", fetch: use, entry, trail, fill, invalidations };
}

/** The commands with which writes and workers tried to change a key, whether or not they succeeded. */
function changesTo({ events }: Trace, key: string): TraceEvent[] {
  return events.filter(
    (it) =>
      (it.part === "run" || it.part === "aftermath") &&
      it.process !== undefined &&
      !isOfRead(it) &&
      it.touches.some((touch) => touch.key === key) &&
      it === firstTouch(it, key, events) &&
      // A script may look at an entry and rightly leave it. A plain read of it is no attempt.
      (it.touches.some(isChange) || !isPlainRead(it.effect ?? it)),
  );
}

function isPlainRead({ command }: TraceEvent): boolean {
  return command?.store === "cache" && command.calls.every(([name]) => /^(m?get|hm?get|hgetall|exists)$/.test(name));
}

/** Whether the value stayed in that place after the write had done all that it would about it. */
function hasOutlived(trace: Trace, stage: Stage, victim: TraceEvent, commit: TraceEvent | undefined): boolean {
  // With no commit to blame, every place qualifies, and so the one nearest to the origin is chosen.
  if (!commit) return true;
  if (stage.holder === "memory") {
    const began = trace.events.find((it) => it.kind === "start" && haveOneOwner(it, stage.use)) ?? stage.use;
    const ended = trace.events.findLast((it) => it.kind === "command" && haveOneOwner(it, commit)) ?? commit;
    return began.index > ended.index && began.index > commit.index;
  }
  const { entry, hit } = rootOf(stage.trail);
  if (changesTo(trace, entry.key).some(({ index }) => index > hit.index)) return false;
  return hit.index > commit.index || entryAt(trace, victim.record.after, entry)?.value === entry.value;
}

/** The copy that the report names: for a read the one that served it, and for a probe the one that refills the others. */
function entryOf(trace: Trace, trail: Link[], victim: TraceEvent): CacheEntry {
  if (victim.part !== "probe") return trail[0].entry;
  const older = trail.filter(({ arrival }) => arrival?.part !== "probe").map(({ entry }) => entry);
  const source = trace
    .entries(trace.played.state)
    .find((it) => older.some(({ key, copy, value }) => it.key === key && it.copy === copy && it.value === value));
  return source ?? rootOf(trail).entry;
}
