/** For each cause, why the wrong value stayed where a read could get it. */
import { present } from "../assert.ts";
import { requestText } from "../scenario.ts";
import { act, verb, who } from "./actors.ts";
import type { Diagnosis, Point } from "./diagnosis.ts";
import type { Evidence } from "./evidence.ts";
import { faultText } from "./losses.ts";
import { keyText } from "./phrases.ts";
import { textOf } from "./step-text.ts";
import { list } from "./text.ts";
import { haveOneOwner, isOfRead, operationOf, type Trace, type TraceEvent } from "./trace.ts";
import { isChange } from "./trail.ts";
import { contrast, memoryOf, placeText } from "./wording.ts";

const MOST_KEYS = 3;

export function reasonFor(trace: Trace, diagnosis: Diagnosis, evidence: Evidence): Point | undefined {
  const { value = null, expected = null } = present(trace.violation, "a violation to explain");
  const { cause, sharer } = diagnosis;
  const { fill, source, commit, fetch, stage } = evidence;
  const [got, due] = contrast(trace, value, expected);
  const place = stage ? placeText(stage) : memoryOf(evidence.victim);
  const pivot = (): TraceEvent => present(diagnosis.pivot, `an event on which ${cause} turns`);
  const caches = fill ? `${act(fill)} caches ${got}` : `${got} stays in ${place}`;
  const cachedLate = fill && commit && fill.index > commit.index;
  const afterwards = fill ? `, and ${caches}${diagnosis.pivot ? ` after ${act(pivot())} has been and gone` : ""}` : "";
  switch (cause) {
    case "stale-fill":
      return [`${act(pivot())} comes too early to help: ${caches} after it`, pivot(), fill];
    case "fill-before-commit":
      return [`${act(pivot())} came before the commit, and ${caches} after that ${verb(pivot())}`, pivot(), fill];
    case "replica-lag":
      return [`the replica has not applied that commit yet${afterwards}`, source, diagnosis.pivot, fill];
    case "old-snapshot":
      return [
        `its transaction reads from a snapshot taken before that commit${afterwards}`,
        source,
        diagnosis.pivot,
        fill,
      ];
    case "reordered-writes": {
      const both = list([pivot(), present(fill, "a fill")].toSorted((a, b) => a.index - b.index).map(act));
      return [`${both} leave ${got} in the cache, though its write was the earlier to commit`, pivot(), fill];
    }
    case "forgotten-version": {
      const sequel = fill && fill.index > pivot().index ? `nothing stops ${act(fill)}` : `reads go back to ${place}`;
      return [`what the write left in the cache is lost (${textOf(trace, pivot())}), so ${sequel}`, pivot(), fill];
    }
    case "lost-invalidation":
      return lossText(trace, pivot(), evidence, place);
    case "late-invalidation":
      return pivot().kind === "message"
        ? [`a message to ${pivot().process} is still on its way`]
        : [`${act(pivot())} of ${place} is still to come`];
    case "never-invalidated":
      return (
        commit && [
          `${cachedLate ? `${caches}, and ` : ""}${omission(trace, commit, evidence, place)}`,
          commit,
          cachedLate ? fill : undefined,
        ]
      );
    case "stale-local-copy":
      return [`no invalidation takes it out of ${place} after it has arrived there`, fetch];
    case "joined-load":
      return (
        fetch && [
          `${who(pivot())} starts later, but joins the load that ${who(fetch)} still has under way`,
          fetch,
          pivot(),
        ]
      );
    case "key-collision": {
      const [own, other] = [trace.read, (source ?? sharer)?.request].map((it) => (it ? requestText(it) : "a request"));
      const stored = source && fill ? `${act(fill)} stores it in ${place}` : `it is in ${place}`;
      return [`that is the value of ${other}, but ${stored}, where ${own} also looks`, sharer];
    }
    case "changed-shape":
      return [`no commit has changed that, but it comes back from ${place} with ${got} in place of ${due}`, fill];
    case "uncommitted-value":
      return [
        `no commit has made ${got} the right answer${source && fill ? `, yet ${caches}, where every read can see it` : ""}`,
        source && fill,
      ];
    case "late-commit":
      return [`the newer ${due} has been given out, but the primary does not have it yet`];
    default:
      return undefined;
  }
}

/** Names the write that forgot the key, and the keys that it remembered. */
function omission({ events }: Trace, commit: TraceEvent, { invalidations }: Evidence, place: string): string {
  const write = operationOf(commit);
  if (write === undefined || invalidations.some((it) => haveOneOwner(it, commit)))
    return `nothing removes or replaces ${place} after that commit`;
  const changes = events.filter((it) => haveOneOwner(it, commit)).flatMap(({ touches }) => touches.filter(isChange));
  const keys = [...new Set(changes.map(keyText))];
  const others = keys.length > 0 && keys.length <= MOST_KEYS ? `, only ${list(keys)}` : "";
  return `the write ${write} does not invalidate ${place}${others}`;
}

function lossText(trace: Trace, fault: TraceEvent, { fill, entry, invalidations }: Evidence, place: string): Point {
  const text = faultText(trace, fault);
  if (fault.fault === "failover") {
    const undone = invalidations.filter(({ index }) => index > fault.index);
    const lacking = undone.length > 0 ? list(undone.map(act)) : "the last writes";
    return [`Redis fails over to a replica that lacks ${lacking}, and so still has ${place}`, fault, ...undone];
  }
  if (fill && isOfRead(fill) && fault.process === fill.process && !entry?.expiry && (isOfRead(fault) || !fault.request))
    return [`${text}, and ${place} is left with no TTL`, fault];
  return [`${text}, and nothing corrects ${place} before it is read`, fault];
}
