/** Names the cause of a trace's violation from what happened in it, and says `other` rather than guess. */
import { present } from "../assert.ts";
import { matches } from "../checks/answers.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { type Evidence, gather } from "./evidence.ts";
import { isLoss, lossOf, unheard } from "./losses.ts";
import { ofStaleEntry, ofTooOldQuery } from "./stale-entry.ts";
import { haveOneOwner, isOfRead, type Trace, type TraceEvent } from "./trace.ts";

export type { Diagnosis };

export function diagnose(trace: Trace): Diagnosis {
  const violation = present(trace.violation, "a violation to explain");
  const { check, stuck, error } = violation;
  if (stuck) return { cause: "request-stuck" };
  if (check === "completes" || (check === "converges" && error !== undefined)) return { cause: "request-failed" };
  if (check === "durable") return { cause: "lost-write" };
  const evidence = gather(trace, violation);
  if (check === "same-shape") return { cause: "changed-shape", evidence };
  return evidence ? { ...ofWrongValue(trace, evidence), evidence } : { cause: "other" };
}

function ofWrongValue(trace: Trace, evidence: Evidence): Diagnosis {
  const { check, expected = null } = present(trace.violation, "a violation to explain");
  const { victim, stage, fetch, fill, source, fit, commit, commits } = evidence;
  const run = trace.events.filter(({ part, index }) => part === "run" && index <= victim.index);
  if (fit === "foreign" && stage) return { cause: "key-collision", sharer: fill ?? fetch };
  const answered = stage?.holder === "memory" ? victim : (evidence.stages.at(0)?.use ?? source ?? victim);
  const isCommitted = commits.versions.some(
    (it) => (it.commit?.index ?? -1) <= answered.index && matches(expected, it.answer),
  );
  if ((check === "fresh-reads" || check === "monotonic-reads") && !isCommitted) return { cause: "late-commit" };
  if (!commit) {
    if (commits.wasRight) return { cause: "other" };
    // The same query's result is still current, so it is the way through the cache that changed it.
    return { cause: fit === "current" && stage && source ? "changed-shape" : "uncommitted-value" };
  }
  if (stage?.holder === "cache") return ofStaleEntry(trace, { ...evidence, commit }, run);
  if (source && source.index > commit.index) return ofTooOldQuery(trace, source);
  if (stage) return ofMemory(trace, stage.use, stage.arrival, { ...evidence, commit }, run);
  // An old answer that no reply accounts for can only have been remembered.
  return { cause: source ? "other" : "stale-local-copy" };
}

function ofMemory(
  trace: Trace,
  use: TraceEvent,
  arrival: TraceEvent,
  evidence: Evidence & { commit: TraceEvent },
  run: TraceEvent[],
): Diagnosis {
  const began = run.find((it) => it.kind === "start" && haveOneOwner(it, use));
  const loaded = trace.events.find((it) => it.kind === "end" && haveOneOwner(it, arrival));
  const wasUnderWay = began && arrival.call && isOfRead(arrival) && (!loaded || loaded.index > began.index);
  const trigger = trace.events.find(({ record }) => record === (use.sent ?? use).record) ?? use;
  if (wasUnderWay && (arrival.index > began.index || haveOneOwner(trigger, arrival)))
    return { cause: "joined-load", pivot: began };
  const lost = lossOf(run, evidence.commit) ?? run.findLast((it) => isLoss(it) && !isOfRead(it));
  if (lost) return { cause: "lost-invalidation", pivot: lost };
  const late = trace.events.find(
    ({ kind, process, part }) => kind === "message" && process === use.process && part === "aftermath",
  );
  return late && trace.violation?.check !== "converges"
    ? { cause: "late-invalidation", pivot: late }
    : (unheard(trace, evidence.commit, use.process) ?? { cause: "stale-local-copy" });
}
