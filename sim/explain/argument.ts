/** A diagnosis as an argument that a person can check against the steps. */
import { present } from "../assert.ts";
import { matches } from "../checks/answers.ts";
import type { Claim } from "../result.ts";
import { requestText } from "../scenario.ts";
import type { Violation } from "../violation.ts";
import { act, verb, who } from "./actors.ts";
import { dataKeyHint } from "./data-keys.ts";
import type { Diagnosis, Point } from "./diagnosis.ts";
import { durationOf } from "./duration.ts";
import type { Evidence } from "./evidence.ts";
import { servedFrom, typeChange } from "./harm.ts";
import { faultText } from "./losses.ts";
import { sentence } from "./phrases.ts";
import { reasonFor } from "./reasons.ts";
import type { Steps } from "./steps.ts";
import { haveOneOwner, isOfRead, operationOf, type Trace, type TraceEvent } from "./trace.ts";
import { rootOf } from "./trail.ts";
import { contrast, entryText, placeText } from "./wording.ts";

export function argumentOf(trace: Trace, diagnosis: Diagnosis, steps: Steps): Claim[] {
  const violation = present(trace.violation, "a violation to explain");
  const { evidence } = diagnosis;
  const points = !evidence
    ? withoutValue(trace, violation)
    : violation.check === "same-shape"
      ? ofChangedType(trace, evidence)
      : ofWrongValue(trace, violation, diagnosis, evidence);
  return points
    .filter((point) => point !== undefined)
    .map(([text, ...events]) => ({
      text: sentence(text),
      steps: [...new Set(events.flatMap((event) => steps.indexOf(event)))].toSorted((a, b) => a - b),
    }));
}

function ofChangedType(trace: Trace, evidence: Evidence): (Point | undefined)[] {
  const { fill, entry, victim, fetch } = evidence;
  return [
    fill && entry && [`${act(fill)} stores the answer in ${entryText(entry)}, which holds only text`, fill],
    [`${who(victim)} returns ${typeChange(trace, servedFrom(evidence))}`, fetch, victim],
  ];
}

function ofWrongValue(
  trace: Trace,
  violation: Violation,
  diagnosis: Diagnosis,
  evidence: Evidence,
): (Point | undefined)[] {
  const { value = null, expected = null } = violation;
  const { commit, source, fill, victim, stages } = evidence;
  const [got] = contrast(trace, value, expected);
  const reason = diagnosis.why ?? reasonFor(trace, diagnosis, evidence);
  const loaded = diagnosis.cause === "changed-shape" ? "the right data" : got;
  const loading = [origin(trace, evidence, loaded), ...passages(evidence, reason)];
  const outdating = commit && outdatingBy(trace, evidence, commit);
  const isReadLate = commit && source && source.index > commit.index;
  const obligation = obligationOf(trace, violation);
  const gets = `gets ${got}${servedFrom(evidence)}`;
  const duration = durationOf(trace, evidence);
  const hit = stages.at(0)?.use ?? source;
  const ending = victim.call
    ? `${who(victim)} ${obligation ? "starts after that, yet" : "then"} ${gets} and returns it`
    : `once the requests have ended, a read ${gets}`;
  return [
    ...(isReadLate || (!source && fill && commit && fill.index > commit.index && haveOneOwner(fill, commit))
      ? [outdating, ...loading]
      : [...loading, outdating]),
    reason,
    obligation,
    [ending, hit, victim],
    duration === undefined ? undefined : [duration],
    dataKeyHint(trace, diagnosis),
  ];
}

/** Where the value was first seen. */
function origin({ world }: Trace, { source, stages, commit, victim }: Evidence, got: string): Point {
  const first = stages.at(-1);
  if (source?.part === "warming" && first) {
    const warmed = first.holder === "cache" && first.trail.find(({ arrival }) => arrival?.part === "warming");
    return [`an earlier read has left ${got} in ${warmed ? entryText(warmed.entry) : placeText(first)}`];
  }
  if (source) {
    const { command } = source;
    const server = command?.store !== "database" ? "cache" : world.scenario.replicas > 0 ? command.server : "primary";
    if (commit && source.index > commit.index) return [`${act(source)} still gets ${got}`, source];
    return [`${operationOf(source) === undefined ? who(source) : act(source)} reads ${got} from the ${server}`, source];
  }
  if (!first) return [`${who(victim)} gets ${got} from none of its own queries or hits`];
  if (first.holder === "memory") {
    const { arrival } = first;
    return [`${arrival.kind === "message" ? "a message" : who(arrival)} leaves ${got} in ${placeText(first)}`, arrival];
  }
  const place = entryText(rootOf(first.trail).entry);
  if (!first.fill) return [`the cache starts with ${got} in ${place}`];
  return [`${act(first.fill)} puts ${got} in ${place}`, first.fill];
}

/** How the value got from its origin to the place that served it. Steps that the reason already cites are left out. */
function passages({ stages, source }: Evidence, reason: Point | undefined): Point[] {
  const isUntold = (event: TraceEvent | undefined): event is TraceEvent =>
    event !== undefined && event.part !== "probe" && event.part !== "warming" && !reason?.includes(event);
  return stages.toReversed().flatMap((stage, at): Point[] => {
    if (stage.holder === "memory") {
      const { effect: fetch, part } = stage.arrival;
      const isTold = at === 0 && (!source || part === "warming");
      return fetch && !isTold && part !== "probe" ? [[`${act(fetch)} brings it into ${placeText(stage)}`, fetch]] : [];
    }
    const { fill, trail } = stage;
    const root = rootOf(trail).entry;
    const stored: Point[] =
      isUntold(fill) && (at > 0 || source) ? [[`${act(fill)} stores it in ${entryText(root)}`, fill]] : [];
    const raised = trail
      .slice(0, -1)
      .flatMap(({ entry, arrival }): Point[] =>
        isUntold(arrival) ? [[`${act(arrival)} brings it into ${entry.copy}`, arrival]] : [],
      );
    return [...stored, ...raised.toReversed()];
  });
}

function outdatingBy(trace: Trace, { commits }: Evidence, commit: TraceEvent): Point {
  const at = commits.versions.findIndex((it) => it.commit === commit);
  const [before, after] = [commits.versions[at - 1].answer, commits.versions[at].answer];
  const [old, newer] = contrast(trace, before, after);
  if (trace.read && "name" in trace.read)
    return [`${act(commit)} changes the right answer from ${old} to ${newer}`, commit];
  const committer = verb(commit) === "COMMIT" ? who(commit) : act(commit);
  return [`${committer} commits ${after === null ? "the row's removal" : newer}, which outdates ${old}`, commit];
}

/** For `fresh-reads` and `monotonic-reads`: the earlier request that obliges the read to return a newer value. */
function obligationOf(trace: Trace, { check, value = null, expected = null, call }: Violation): Point | undefined {
  const { events } = trace;
  const began = events.find((it) => it.kind === "start" && it.call?.index === call?.index);
  const ends = events.slice(0, began?.index).filter((it) => it.part === "run" && it.ending?.kind === "end");
  const isOfRow = ({ request }: TraceEvent): boolean => trace.isAbout(request);
  if (check === "monotonic-reads") {
    const returned = ({ ending }: TraceEvent): boolean => ending?.kind === "end" && matches(ending.value, expected);
    const earlier = ends.find((it) => isOfRead(it) && isOfRow(it) && returned(it));
    return earlier && [`${who(earlier)} returns the newer ${contrast(trace, value, expected)[1]}`, earlier];
  }
  if (check !== "fresh-reads") return undefined;
  const write = ends.findLast((it) => {
    const { request } = it;
    if (!request || request.op === "read") return false;
    if (!("name" in request)) return isOfRow(it) && ("value" in request ? request.value : null) === expected;
    return events.some((other) => haveOneOwner(other, it) && trace.answer(other.record.after) === expected);
  });
  return write?.request && [`${who(write)} acknowledges ${requestText(write.request)}`, write];
}

function withoutValue(trace: Trace, { call, check, expected, stuck, probe }: Violation): Point[] {
  const { events } = trace;
  const run = events.filter(({ part }) => part === "run");
  const faults = run.filter(({ fault }) => fault).map((event): Point => [faultText(trace, event), event]);
  if (check === "durable") {
    const ack = run.find((it) => it.kind === "end" && it.call?.index === call?.index);
    const write = call ? `${call.actor} acknowledges ${requestText(call.request)}` : "a write is acknowledged";
    const uncommitted = expected === undefined ? "with its transaction still open" : "before any commit holds it";
    return [[`${write} ${uncommitted}`, ack], ...faults, ["no work is left that would commit it"]];
  }
  const last = events.findLast(
    (it) =>
      it.kind === "command" &&
      (probe ? it.part === "probe" && it.request : it.part === "run" && it.call?.index === call?.index),
  );
  if (!last || (!stuck && check !== "completes" && !probe))
    return [...faults, ["this is the state in which the check fails", run.at(-1)]];
  const outcome = stuck
    ? `gets no further than its ${verb(last)}, and nothing is left to free it`
    : `throws after its ${verb(last)}`;
  return [...faults, [`${who(last)} ${outcome}`, last]];
}
