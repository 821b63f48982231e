import type { Diagnosis } from "./cause.ts";
import { act, verb, who } from "./actors.ts";
import { durationText, sentence } from "./phrases.ts";
import type { TraceEvent, Trace } from "./trace.ts";
import type { Timing } from "./timing.ts";

/** The timing that a race needs, in sentences. */
export function timingOf(trace: Trace, { cause, evidence, pivot, listing }: Diagnosis, timing: Timing): string[] {
  const { source, commit, victim } = evidence ?? {};
  const fill = listing ?? evidence?.fill;
  const gapMs = (from: TraceEvent, to: TraceEvent): number => timing.leastGapMs(from.record, to.record);
  const stall = (from: TraceEvent, to: TraceEvent, otherwise: string): string => {
    const ms = gapMs(from, to);
    const between = `between its ${verb(from)} and its ${verb(to)}`;
    return ms > 0
      ? `${who(to)} must take ${durationText(ms)} or more ${between}`
      : `${who(to)} must stall ${between} ${otherwise}`;
  };
  const needs: string[] = [];
  if (cause === "replica-lag") {
    const ms = gapMs(commit!, fill ?? source!);
    const slow = fill ? ` and the time from ${act(source!)} to its ${verb(fill)} must add up to` : " must be";
    needs.push(
      ms > 0
        ? `the replica's lag${slow} ${durationText(ms)} or more`
        : `the replica must lag from ${act(commit!)} until ${act(source!)}`,
    );
  } else if (cause === "fill-before-commit") {
    needs.push(
      `${source ? act(source) : "a read"} must come before ${act(commit!)}, and ${act(fill!)} after ${act(pivot!)}`,
    );
  } else if (
    source &&
    fill &&
    pivot &&
    source.part === "run" &&
    source.index < pivot.index &&
    pivot.index < fill.index
  ) {
    needs.push(
      stall(source, fill, `for as long as ${commit?.actor ?? "a writer"} takes to commit and reach the cache`),
    );
  } else if (cause === "reordered-writes")
    needs.push(`${who(fill!)} must commit first and ${who(commit!)} second, within one write's time`);
  else if (cause === "late-invalidation" || cause === "late-commit")
    needs.push(`${who(victim!)} must read before the background work has caught up`);
  else if (cause === "joined-load") needs.push(`${evidence!.fetch!.actor}'s load must outlast a whole write`);
  else if (cause === "lost-invalidation") {
    const faults = trace.played.moves.filter(({ budget }) => budget >= 0).length;
    needs.push(faults === 1 ? "one fault must strike at the wrong moment" : `all ${faults} faults must strike`);
  } else if (cause === "never-invalidated") needs.push("no particular timing: any read before the write will do");
  const run = trace.events.filter(({ part }) => part === "run");
  const expiry = run.find(({ record }) => record.move.kind === "expire");
  const ms = run.length > 0 ? gapMs(run[0], run.at(-1)!) : 0;
  if (expiry) needs.push("a key must expire while requests are under way");
  if (needs.length === 0)
    needs.push(
      ms > 0
        ? `these steps must span ${durationText(ms)} or more`
        : "the steps must come in this order; no timer or TTL has to run out",
    );
  return needs.map(sentence);
}
