/** A diagnosis in sentences: the harm and the argument. */
import type { Violation } from "../checks/ledger.ts";
import type { Request } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import type { Claim } from "../result.ts";
import { TIMELINE } from "../world/layout.ts";
import type { Diagnosis } from "./cause.ts";
import { isInProcess, lingering } from "./copies.ts";
import type { Evidence } from "./evidence.ts";
import { act, brief, durationText, requestText, rowText, sentence, verb, who } from "./phrases.ts";
import type { Steps } from "./steps.ts";
import type { Beat, Story } from "./story.ts";

function placeOf({ holder, entry, victim }: Evidence): string {
  if (holder === "memory")
    return `the memory of ${victim.process!.replace(/^(reader|writer|client)-(\d+)/, "$1 $2's process").replace("-", " ")}`;
  return entry
    ? `${brief(readable(entry.key))}${entry.copy ? ` ${isInProcess(entry) ? "in" : "on"} ${entry.copy}` : ""}`
    : "the database";
}

/** How long a stale value lasts once the system has settled. */
function lifetime({ world, played }: Story, evidence: Evidence | undefined): string {
  const timeline = world.timelines.all[played.state[TIMELINE]];
  const expiry = evidence?.holder === "cache" && evidence.entry?.expiry;
  const timers = world.slots
    .flatMap(({ index }) => world.menu.ofProcess(world.situation(played.state, index)))
    .filter(({ kind, loop }) => kind === "timer" && !loop);
  const timerMs = Math.min(...timers.map(({ deadline }) => timeline.dueMs(deadline!)));
  const expiryMs = expiry ? timeline.dueMs(world.stores.cache.deadlineKey(expiry)) : Infinity;
  if (timerMs < expiryMs) return `for at least ${durationText(timerMs)}, when a pending timer is due`;
  if (expiry) return `for up to ${durationText(expiryMs)}, until it expires${lingering(world, evidence)}`;
  return evidence?.holder === "memory" || isInProcess(evidence?.entry)
    ? "for as long as that process keeps it"
    : "until the next write";
}

export function harmOf(story: Story, { evidence }: Diagnosis): string {
  const { check, id, value, expected, call, error, stuck, probed } = story.violation!;
  const subject = call
    ? `${call.actor}'s ${requestText(call.request)}`
    : probed === undefined
      ? "background work"
      : `once everything has settled, read(${id})`;
  const [got, due] = [rowText(value), rowText(expected)];
  const from = evidence ? ` from ${placeOf(evidence)}` : "";
  if (stuck) return sentence(`${subject} never ends`);
  switch (check) {
    case "completes":
      return sentence(`${subject} throws ${brief(error!)}, though nothing had failed`);
    case "converges":
      if (error !== undefined) return sentence(`${subject} throws ${brief(error)}`);
      return sentence(
        `reads of row ${id} get ${got}${from} while the primary has ${due}, and it stays stale ${lifetime(story, evidence)}`,
      );
    case "committed-reads":
      return sentence(`${subject} returns ${got}${from}, a value that no commit had given the row`);
    case "fresh-reads":
      return sentence(`${subject} returns ${got}${from}, though it started after the write of ${due} was acknowledged`);
    case "monotonic-reads":
      return sentence(`${subject} returns ${got}${from}, though an earlier read had already returned the newer ${due}`);
    case "durable":
      return sentence(
        `the write of ${due} to row ${id} was acknowledged and is never committed: the primary keeps ${got}`,
      );
    default:
      return sentence(`the invariant "${check}" fails once everything has settled${error ? `: ${brief(error)}` : ""}`);
  }
}

export function argumentOf(story: Story, diagnosis: Diagnosis, steps: Steps): Claim[] {
  const violation = story.violation!;
  const { evidence } = diagnosis;
  const claim = (text: string, ...beats: (Beat | undefined)[]): Claim => ({
    text: sentence(text),
    steps: [...new Set(beats.flatMap((beat) => steps.indexOf(beat)))].toSorted((a, b) => a - b),
  });
  if (!evidence) return withoutValue(story, violation).map(([text, ...beats]) => claim(text, ...beats));
  const { commit, victim, holder } = evidence;
  const claims = [claim(...origin(story, evidence))];
  for (const { entry, arrival } of evidence.trail.slice(0, -1).toReversed()) {
    if (arrival!.part === "run" && !diagnosis.why?.includes(arrival))
      claims.push(claim(`${act(arrival!)} brings it into ${entry.copy}`, arrival));
  }
  if (commit) {
    const newer = story.truth(commit.event.after, 0, violation.id!);
    const committer = verb(commit) === "COMMIT" ? who(commit) : act(commit);
    const change = newer === null ? "the row's removal" : rowText(newer);
    const outdating = claim(`${committer} commits ${change}, which outdates ${rowText(violation.value)}`, commit);
    if ((evidence.source ?? evidence.fill ?? commit).index > commit.index) claims.unshift(outdating);
    else claims.push(outdating);
  }
  const miss = diagnosis.why ?? whyMissed(violation, diagnosis, evidence);
  if (miss) claims.push(claim(...miss));
  const standard = standardOf(story);
  if (standard) claims.push(claim(...standard));
  const where = holder === "database" ? "" : ` from ${placeOf(evidence)}`;
  claims.push(
    violation.check === "converges"
      ? claim(
          `no later command removes or replaces it, so reads keep getting it${where} ${lifetime(story, evidence)}`,
          victim,
        )
      : claim(
          `${who(victim)} ${standard ? "starts after that, yet " : ""}gets ${rowText(violation.value)}${where} and returns it`,
          holder === "memory" ? undefined : evidence.fetch,
          victim,
        ),
  );
  return claims;
}

type Point = [text: string, ...beats: (Beat | undefined)[]];

/** The earlier request whose end the victim's read has to keep up with. */
function standardOf({ beats, violation }: Story): Point | undefined {
  const { check, id, expected } = violation!;
  const ends = beats.filter(
    ({ part, call, ending }) => part === "run" && call?.request.id === id && ending?.kind === "end",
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

function origin({ violation, world }: Story, evidence: Evidence): Point {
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

function withoutValue({ beats }: Story, { call, check, expected, stuck, probed }: Violation): Point[] {
  const run = beats.filter(({ part }) => part === "run");
  const faults = run
    .filter(({ fault }) => fault)
    .map((beat): Point => [beat.kind === "crash" ? `${who(beat)} crashes` : "a fault strikes", beat]);
  if (check === "durable") {
    const ack = run.find(({ kind, call }) => kind === "end" && call && written(call.request) === expected);
    return [
      [`${ack?.actor ?? "a writer"} acknowledges ${rowText(expected)} before any commit holds it`, ack],
      ...faults,
      ["no work is left that would commit it"],
    ];
  }
  const last = beats.findLast(
    (it) =>
      it.kind === "command" &&
      it.part !== "aftermath" &&
      (probed === undefined ? it.call === call : it.actor === "probe"),
  );
  if (!last || (!stuck && check !== "completes" && probed === undefined))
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
