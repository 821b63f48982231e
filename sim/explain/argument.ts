/** A diagnosis in sentences: the harm and the argument. */
import type { Violation } from "../violation.ts";
import type { Request } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import type { Claim } from "../result.ts";
import type { Diagnosis } from "./cause.ts";
import { isInProcess } from "./copies.ts";
import type { Evidence } from "./evidence.ts";
import { act, verb, who } from "./actors.ts";
import { brief, durationText, rowText, sentence } from "./phrases.ts";
import { requestText, targetOf } from "../scenario.ts";
import type { Steps } from "./steps.ts";
import type { TraceEvent, Trace } from "./trace.ts";

function placeOf({ holder, entry, victim }: Evidence): string {
  if (holder === "memory")
    return `the memory of ${victim.process!.replace(/^(reader|writer|client)-(\d+)/, "$1 $2's process").replace("-", " ")}`;
  return entry
    ? `${brief(readable(entry.key))}${entry.copy ? ` ${isInProcess(entry) ? "in" : "on"} ${entry.copy}` : ""}`
    : "the database";
}

/** How long a stale value lasts once the requests have ended. */
function lifetime(trace: Trace): string {
  const staleMs = trace.lifetime()?.staleMs;
  return staleMs === null || staleMs === undefined
    ? "until something else removes it"
    : `for up to ${durationText(staleMs)}`;
}

export function harmOf(trace: Trace, { evidence }: Diagnosis): string {
  const { check, value, expected, call, error, stuck, probe } = trace.violation!;
  const read = trace.read ? requestText(trace.read) : "a read";
  const row = trace.read && "id" in trace.read ? `row ${trace.read.id}` : read;
  const subject = call
    ? `${call.actor}'s ${requestText(call.request)}`
    : probe === undefined
      ? "background work"
      : `once everything has settled, ${read}`;
  const [got, due] = [rowText(value), rowText(expected)];
  const from = evidence ? ` from ${placeOf(evidence)}` : "";
  if (stuck) return sentence(`${subject} never ends`);
  switch (check) {
    case "completes":
      return sentence(`${subject} throws ${brief(error!)}, though nothing had failed`);
    case "converges":
      if (error !== undefined) return sentence(`${subject} throws ${brief(error)}`);
      return sentence(
        `reads of ${row} get ${got}${from} while the primary has ${due}, and it stays stale ${lifetime(trace)}`,
      );
    case "committed-reads":
      return sentence(`${subject} returns ${got}${from}, a value that no commit had given the row`);
    case "fresh-reads":
      return sentence(`${subject} returns ${got}${from}, though it started after the write of ${due} was acknowledged`);
    case "monotonic-reads":
      return sentence(`${subject} returns ${got}${from}, though an earlier read had already returned the newer ${due}`);
    case "same-shape":
      return sentence(
        `${subject} returns the right values${from}, but not the types that it returns with nothing cached`,
      );
    case "durable":
      if (expected === undefined) return sentence(`${subject} resolves, and leaves changes that it never commits`);
      return sentence(
        `the write of ${due} to ${row} was acknowledged and is never committed: the primary keeps ${got}`,
      );
    default:
      return sentence(`the invariant "${check}" fails once everything has settled${error ? `: ${brief(error)}` : ""}`);
  }
}

export function argumentOf(trace: Trace, diagnosis: Diagnosis, steps: Steps): Claim[] {
  const violation = trace.violation!;
  const { evidence } = diagnosis;
  const claim = (text: string, ...events: (TraceEvent | undefined)[]): Claim => ({
    text: sentence(text),
    steps: [...new Set(events.flatMap((event) => steps.indexOf(event)))].toSorted((a, b) => a - b),
  });
  if (!evidence) return withoutValue(trace, violation).map(([text, ...events]) => claim(text, ...events));
  const { commit, victim, holder } = evidence;
  const claims = [claim(...origin(trace, evidence))];
  for (const { entry, arrival } of evidence.trail.slice(0, -1).toReversed()) {
    if (arrival!.part === "run" && !diagnosis.why?.includes(arrival))
      claims.push(claim(`${act(arrival!)} brings it into ${entry.copy}`, arrival));
  }
  if (commit) {
    const newer = trace.answer(commit.record.after);
    const committer = verb(commit) === "COMMIT" ? who(commit) : act(commit);
    const change = newer === null ? "the row's removal" : rowText(newer);
    const outdating = claim(`${committer} commits ${change}, which outdates ${rowText(violation.value)}`, commit);
    if ((evidence.source ?? evidence.fill ?? commit).index > commit.index) claims.unshift(outdating);
    else claims.push(outdating);
  }
  const miss = diagnosis.why ?? whyMissed(violation, diagnosis, evidence);
  if (miss) claims.push(claim(...miss));
  const standard = standardOf(trace);
  if (standard) claims.push(claim(...standard));
  const where = holder === "database" ? "" : ` from ${placeOf(evidence)}`;
  claims.push(
    violation.check === "converges"
      ? claim(`no later command removes or replaces it, so reads keep getting it${where} ${lifetime(trace)}`, victim)
      : claim(
          `${who(victim)} ${standard ? "starts after that, yet " : ""}gets ${rowText(violation.value)}${where} and returns it`,
          holder === "memory" ? undefined : evidence.fetch,
          victim,
        ),
  );
  return claims;
}

type Point = [text: string, ...events: (TraceEvent | undefined)[]];

/** The earlier request whose end the victim's read has to keep up with. */
function standardOf({ events, violation, read: judged }: Trace): Point | undefined {
  const { check, expected } = violation!;
  const ends = events.filter(
    ({ part, call, ending }) =>
      part === "run" && call && judged && targetOf(call.request) === targetOf(judged) && ending?.kind === "end",
  );
  const read = ends.find(
    ({ call, ending }) => call!.request.op === "read" && ending?.kind === "end" && ending.value === expected,
  );
  const write = ends.find(({ call }) => call!.request.op !== "read" && written(call!.request) === expected);
  if (check === "monotonic-reads" && read) return [`${who(read)} returns the newer ${rowText(expected)}`, read];
  if (check === "fresh-reads" && write)
    return [`${who(write)} acknowledges ${requestText(write.call!.request)}`, write];
  return undefined;
}

function written(request: Request): string | null {
  return "value" in request ? request.value : null;
}

function origin({ violation, world }: Trace, evidence: Evidence): Point {
  const { source, fill, fetch, holder } = evidence;
  const text = rowText(violation!.value);
  const first = holder === "memory" ? fetch : (source ?? fill);
  if (!first) return [`the value ${text} is in ${placeOf(evidence)}`];
  if (first.part === "warming") {
    const warmed = evidence.trail.find(({ arrival }) => arrival?.part === "warming")?.entry ?? evidence.entry;
    return [`an earlier read has left ${text} in ${placeOf({ ...evidence, entry: warmed })}`];
  }
  if (holder === "memory") return [`${act(first)} gives its process ${text}`, first];
  if (!source) return [`${act(first)} puts its own value, ${text}, in the cache`, first];
  const server =
    source.command?.store === "database" && world.scenario.replicas > 0 ? source.command.server : "primary";
  const lagging = evidence.commit && source.index > evidence.commit.index;
  return [lagging ? `${act(source)} still gets ${text}` : `${who(source)} reads ${text} from the ${server}`, source];
}

function whyMissed({ value, expected }: Violation, { cause, pivot }: Diagnosis, evidence: Evidence): Point | undefined {
  const { fill, source, commit, fetch, victim } = evidence;
  const text = rowText(value);
  const caches = fill && `${act(fill)} caches ${text}`;
  const afterwards = caches ? `, and ${caches}${pivot ? ` after ${act(pivot)} has been and gone` : ""}` : "";
  switch (cause) {
    case "stale-fill":
      return [`${act(pivot!)} comes too early to help: ${caches} after it`, pivot, fill];
    case "fill-before-commit":
      return [`${act(pivot!)} came before the commit, and ${caches} after that ${verb(pivot!)}`, pivot, fill];
    case "replica-lag":
      return [`the replica has not applied that commit yet${afterwards}`, source, pivot, fill];
    case "old-snapshot":
      return [`its transaction reads from a snapshot taken before that commit${afterwards}`, source, pivot, fill];
    case "reordered-writes":
      return [
        `${act(pivot!)} and ${act(fill!)} leave ${text} in the cache, though its write was the earlier to commit`,
        pivot,
        fill,
      ];
    case "forgotten-version":
      return [`the newer entry that would have turned ${text} away leaves the cache, and then ${caches}`, pivot, fill];
    case "lost-invalidation":
      if (pivot!.kind === "crash") return [`${who(pivot!)} crashes before it has corrected the cache`, pivot];
      if (pivot!.ran) return [`${act(pivot!)} loses its reply, and no command to correct the cache follows`, pivot];
      return [
        pivot!.command
          ? `${act(pivot!)}, which would have corrected the cache, fails`
          : "the subscriber is cut off and misses the invalidation",
        pivot,
      ];
    case "late-invalidation":
      return [`${act(pivot!)} will correct the cache, but has not happened yet`];
    case "never-invalidated":
      return [`nothing touches ${placeOf(evidence)} after that commit`, commit];
    case "stale-local-copy":
      return [`no invalidation takes it out of that process's memory after it has arrived there`, fetch];
    case "joined-load":
      return [`${who(victim)} starts later, but joins the load that ${who(fetch!)} still has under way`, fetch];
    case "uncommitted-value":
      return [
        `the value ${text} is not committed${source && caches ? `, yet ${caches}, where every read can see it` : ""}`,
        source && fill,
      ];
    case "late-commit":
      return [`the newer ${rowText(expected)} has been given out, but the primary does not have it yet`];
    default:
      return undefined;
  }
}

function withoutValue({ events }: Trace, { call, check, expected, stuck, probe }: Violation): Point[] {
  const run = events.filter(({ part }) => part === "run");
  const faults = run
    .filter(({ fault }) => fault)
    .map((event): Point => [event.kind === "crash" ? `${who(event)} crashes` : "a fault strikes", event]);
  if (check === "durable") {
    const ack = run.find(({ kind, call: other }) => kind === "end" && other?.index === call?.index);
    return [
      [
        `${ack?.actor ?? "a writer"} acknowledges ${expected === undefined ? "its write" : rowText(expected)} before any commit holds it`,
        ack,
      ],
      ...faults,
      ["no work is left that would commit it"],
    ];
  }
  const last = events.findLast(
    (it) =>
      it.kind === "command" &&
      it.part !== "aftermath" &&
      (probe === undefined ? it.call === call : it.actor === "probe"),
  );
  if (!last || (!stuck && check !== "completes" && probe === undefined))
    return [...faults, ["this is the state in which the check fails", run.at(-1)]];
  return [
    ...faults,
    [
      stuck
        ? `${who(last)} gets no further than its ${verb(last)}, and nothing is left to free it`
        : `${who(last)} throws after its ${verb(last)}`,
      last,
    ],
  ];
}
