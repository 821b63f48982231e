/** What goes wrong, in one sentence. */
import { present } from "../assert.ts";
import { requestText } from "../scenario.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { durationOf } from "./duration.ts";
import type { Evidence } from "./evidence.ts";
import { findingOf } from "./finding.ts";
import { brief, sentence } from "./phrases.ts";
import { operationOf, type Trace } from "./trace.ts";
import { contrast, entryText, placeText } from "./wording.ts";

/** " from item:1", or nothing for a value that the read had from the database itself. */
export function servedFrom(evidence: Evidence | undefined): string {
  if (!evidence?.stage) return "";
  const { victim, stages, stage, entry } = evidence;
  // What a probe's earlier reads have copied is no part of the race.
  return ` from ${entry && (victim.part === "probe" || stage === stages[0]) ? entryText(entry) : placeText(stages[0])}`;
}

export function harmOf(trace: Trace, diagnosis: Diagnosis): string {
  return sentence(clauseOf(trace, diagnosis));
}

function clauseOf(trace: Trace, { evidence, sharer }: Diagnosis): string {
  const violation = present(trace.violation, "a violation to explain");
  const { check, value = null, expected = null, call, error, stuck, probe } = violation;
  const read = trace.read ? requestText(trace.read) : "a read";
  const row = trace.read && "id" in trace.read ? `row ${trace.read.id}` : undefined;
  const subject = call
    ? `${call.actor}'s ${requestText(call.request)}`
    : probe
      ? `once everything has settled, ${read}`
      : "background work";
  if (stuck) return `${subject} never ends`;
  const [got, due] = contrast(trace, value, expected);
  const returns = `${subject} returns ${got}${servedFrom(evidence)}`;
  switch (check) {
    case "completes":
      return `${subject} throws ${brief(error ?? "an error")}, though nothing had failed`;
    case "converges": {
      if (error !== undefined) return `${subject} throws ${brief(error)}`;
      const duration = durationOf(trace, evidence);
      const lasting = duration ? `, and ${duration}` : "";
      if (row) return `reads of ${row} get ${got}${servedFrom(evidence)} while the primary has ${due}${lasting}`;
      const earlier = sharer ?? evidence?.commit;
      const operation = earlier && operationOf(earlier);
      const opening = operation === undefined ? "the read" : `after ${operation},`;
      return `${opening} ${read} returns ${got}${servedFrom(evidence)} where it should return ${due}${lasting}`;
    }
    case "committed-reads":
      return row
        ? `${returns}, a value that no commit had given the row`
        : `${returns} where it should return ${due}, and no commit had made that answer right`;
    case "fresh-reads":
      return `${returns}, though it started after the write of ${due} was acknowledged`;
    case "monotonic-reads":
      return `${returns}, though an earlier read had already returned the newer ${due}`;
    case "same-shape":
      return `${subject} returns ${typeChange(trace, servedFrom(evidence))}`;
    case "durable":
      return violation.expected === undefined
        ? `${subject} resolves, and leaves changes that it never commits`
        : `the write of ${due} to ${row} was acknowledged and is never committed: the primary keeps ${got}`;
    default:
      return `the invariant "${check}" fails once everything has settled${error ? `: ${brief(error)}` : ""}`;
  }
}

/** "ends_at as a string from sale:1, and as a Date with nothing cached". */
export function typeChange(trace: Trace, from: string): string {
  const { field, got, expected } = present(findingOf(trace).difference, "a field whose type differs");
  const typeText = (type: string): string =>
    ["nothing", "null", "undefined", "NaN", "Infinity", "-Infinity"].includes(type)
      ? type
      : `${/^[aeio]/i.test(type) ? "an" : "a"} ${type}`;
  return `${field || "its answer"} as ${typeText(got)}${from}, and as ${typeText(expected)} with nothing cached`;
}
