/** The timing and the conditions that a race needs, in sentences. */
import { NONE } from "../world/move.ts";
import { act, verb, who } from "./actors.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { durationText, sentence } from "./phrases.ts";
import { list } from "./text.ts";
import type { Timing } from "./timing.ts";
import { haveOneOwner, type Trace, type TraceEvent } from "./trace.ts";

const MOST_TIMES = 4;

export function timingOf(trace: Trace, diagnosis: Diagnosis, timing: Timing): string[] {
  if (trace.world.scenario.turns)
    return [sentence("it needs no overlap and no fault: these requests give it every time, in this order")];
  const run = trace.events.filter(({ part }) => part === "run");
  const others = conditions(trace, run);
  const spanMs = run.length > 0 ? timing.leastGapMs(run[0].record, run[run.length - 1].record) : 0;
  const span =
    spanMs > 0
      ? `these steps must span ${durationText(spanMs)} or more`
      : "it happens when the steps come in this order";
  const isPlain = spanMs === 0 && others.length === 0 && run.every(({ op }) => op?.kind !== "timer" || op.immediate);
  const order = orderFor(trace, diagnosis, timing) ?? (isPlain ? `${span}, and no timer or TTL has to run out` : span);
  return [order, ...others].map(sentence);
}

function orderFor(trace: Trace, { cause, evidence, pivot, listing }: Diagnosis, timing: Timing): string | undefined {
  const faults = trace.played.moves.filter(({ budget }) => budget !== NONE).length;
  if (cause === "lost-invalidation" && faults > 0)
    return faults === 1 ? "one fault must strike at the wrong moment" : `all ${faults} faults must strike`;
  if (!evidence) return undefined;
  const { source, commit, victim, fetch } = evidence;
  const fill = listing ?? evidence.fill;
  const gapMs = (from: TraceEvent, to: TraceEvent): number => timing.leastGapMs(from.record, to.record);
  if (cause === "replica-lag" && commit && source) {
    const ms = gapMs(commit, fill ?? source);
    const slow = fill ? ` and the time from ${act(source)} to its ${verb(fill)} must add up to` : " must be";
    return ms > 0
      ? `the replica's lag${slow} ${durationText(ms)} or more`
      : `the replica must lag from ${act(commit)} until ${act(source)}`;
  }
  if (cause === "fill-before-commit" && commit && fill && pivot)
    return `${source ? act(source) : "a read"} must come before ${act(commit)}, and ${act(fill)} after ${act(pivot)}`;
  const isStall = source?.part === "run" && fill && pivot && source.index < pivot.index && pivot.index < fill.index;
  if (isStall && haveOneOwner(source, fill)) {
    const [ms, between] = [gapMs(source, fill), `between its ${verb(source)} and its ${verb(fill)}`];
    if (ms > 0) return `${who(fill)} must take ${durationText(ms)} or more ${between}`;
    return commit && haveOneOwner(commit, pivot)
      ? `${who(fill)} must stall ${between} for as long as ${commit.actor} takes to commit and reach the cache`
      : `${who(fill)} must stall ${between}${pivot.command ? ` until after ${act(pivot)}` : ""}`;
  }
  if (cause === "reordered-writes") return "two writes must reach the cache and the database in different orders";
  if (cause === "late-invalidation" || cause === "late-commit")
    return `${who(victim)} must read before the background work has caught up`;
  if (cause === "joined-load" && fetch) return `${fetch.actor}'s load must outlast a whole write`;
  return undefined;
}

/** What the run holds fixed beside the order of its steps. */
function conditions({ world, violation }: Trace, run: TraceEvent[]): string[] {
  const { ageMs, skew, draw, stillClock } = world.options.variation;
  const looping = run.find(({ record }) => record.within);
  const { earlierMs = [], atMs = 0 } = violation?.probe ?? {};
  const times = earlierMs.map(durationText);
  const earlier = times.length > MOST_TIMES ? `${times.length} reads, from ${times[0]} on` : `reads at ${list(times)}`;
  const late = `the wrong answer is read ${durationText(atMs)} after the requests have ended`;
  return [
    run.some(({ record }) => record.move.kind === "expire") && "a key expires while requests are under way",
    stillClock && "the reads come before any entry in memory has had time to expire",
    violation?.probe?.renewer && `${violation.probe.renewer} is read as well, which keeps the entry alive`,
    ageMs && `the cache was filled ${durationText(ageMs)} before the first step`,
    skew &&
      `the clock of ${skew.process} is ${durationText(Math.abs(skew.ms))} ${skew.ms < 0 ? "behind" : "ahead of"} the others`,
    draw &&
      `in ${draw.process ?? "each process"}, Math.random gives about ${Number(draw.value.toPrecision(4))}` +
        (draw.alternates ? ` and ${1 - draw.value} in turn` : ""),
    looping && `a loop of ${who(looping)} goes round until it does something new, while all else stalls`,
    times.length > 0
      ? `${late}, and after ${earlier}`
      : violation?.probe && atMs > world.memo.settings.settleMs && late,
  ].filter((it) => typeof it === "string");
}
