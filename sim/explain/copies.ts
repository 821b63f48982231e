/** The causes of a race that needs several copies of an entry: on one Redis, the same write would have removed it. */
import { present } from "../assert.ts";
import { isErrorReply } from "../messages.ts";
import type { CacheEntry, Standing } from "../store.ts";
import { proxyName } from "../topology/tiers.ts";
import { CACHE } from "../world/layout.ts";
import { act } from "./actors.ts";
import type { Diagnosis } from "./diagnosis.ts";
import type { Evidence } from "./evidence.ts";
import { isOfRead, routeOf, type Trace, type TraceEvent } from "./trace.ts";
import { entryAt, firstTouch, isChange, isLocal, type Link, partsOf, touches } from "./trail.ts";

type CopyCause =
  | "stale-local-copy"
  | "missed-while-down"
  | "moved-key"
  | "stale-ring"
  | "lost-copy"
  | "reordered-copies";

/** Undefined if the value would have gone stale on one Redis in the same way. */
export function missedCopy(trace: Trace, { trail, fill }: Evidence, run: TraceEvent[]): Diagnosis | undefined {
  const { events } = trace;
  const root = trail.at(-1);
  if (!fill || root?.entry.copy === undefined) return undefined;
  const { key } = root.entry;
  const startOf = (event: TraceEvent): number => firstTouch(event, key, events).index;
  const writes = run.filter((it) => startOf(it) !== fill.index && wouldReplace(trace, it, root.entry));

  for (const write of writes.filter((it) => startOf(it) > fill.index).toReversed()) {
    const readAfter = (index: number): Link | undefined => trail.findLast(({ hit }) => hit.index > index);
    const link = readAfter(lastPart(trace, write).index) ?? readAfter(startOf(write));
    if (link) return link === root ? missedServer(trace, write, root, root.hit) : missedTier(write, link, trail);
  }

  // A write that is still to come is only late if it will reach the copy that was read.
  const pending = events.findLast((it) => it.part === "aftermath" && wouldReplace(trace, it, root.entry));
  const [{ entry: served }] = trail;
  if (pending && isLocal(served)) {
    if (entryAt(trace, lastPart(trace, pending).record.after, served)?.value === served.value)
      return blame("stale-local-copy", `${act(pending)} is still to come, and will not reach ${served.copy}`, pending);
  }

  // The write came before the fill. It would have stopped it by revoking a lease, or by leaving a newer version.
  const write = writes.findLast((it) => startOf(it) < fill.index);
  const { arrival } = root;
  if (!write || !arrival) return undefined;
  const held = entryAt(trace, arrival.record.before, root.entry);
  const lease = held && events.slice(0, arrival.index).findLast((it) => touches(it, root.entry, "store"));
  if (lease && startOf(lease) < startOf(write)) return missedServer(trace, write, { ...root, arrival: lease }, arrival);
  const parts = partsOf(write, events);
  if (parts.some((it) => it.index < arrival.index && touches(it, root.entry))) return undefined;
  const leftVersion = parts.some((it) => it.touches.some(({ access }) => access === "store"));
  return leftVersion || isLocal(root.entry) ? missedServer(trace, write, root, arrival) : undefined;
}

const lastPart = ({ events }: Trace, command: TraceEvent): TraceEvent => partsOf(command, events).at(-1) ?? command;

/** A write's or a worker's command that gave the key another value somewhere, or found no server to do so on. */
function wouldReplace(trace: Trace, event: TraceEvent, { key, value }: CacheEntry): boolean {
  const { kind, command, reply } = event;
  if (kind !== "command" || command?.store !== "cache" || !event.ran || isOfRead(event)) return false;
  const accesses = partsOf(event, trace.events).flatMap((part) =>
    part.touches.filter((it) => it.key === key).map((touch) => ({ touch, state: part.record.after })),
  );
  if (accesses.length > 0)
    return accesses.some(({ touch, state }) => isChange(touch) && entryAt(trace, state, touch)?.value !== value);
  const replies = reply && "values" in reply ? reply.values.flat() : [];
  return command.calls.flat().includes(key) && replies.some(isErrorReply);
}

function standingOf({ world }: Trace, event: TraceEvent, { entry: { key, copy } }: Link): Standing {
  const standing = world.stores.cache.inspect(world.store(event.record.after, CACHE), (store) =>
    store.standing?.(key, present(copy, "a name for each copy"), routeOf(event)),
  );
  return present(standing, "a standing for each server's copy");
}

function blame(cause: CopyCause, text: string, pivot: TraceEvent, ...others: (TraceEvent | undefined)[]): Diagnosis {
  return { cause, pivot, why: [text, pivot, ...others] };
}

function missedTier(write: TraceEvent, link: Link, trail: Link[]): Diagnosis {
  const { entry: tier, arrival } = link;
  const passed = tier.route === routeOf(write) || tier.process === write.process;
  if (!passed || !arrival || arrival.index < write.index) {
    const text = `${act(write)} empties only the tiers that it passes, and ${tier.copy} is not among them`;
    return blame("stale-local-copy", text, write);
  }
  const { hit, entry } = trail[trail.indexOf(link) + 1];
  const text = `${act(hit)} has its answer from ${entry.copy} before ${act(write)} gets there, and fills ${tier.copy} afterwards`;
  return blame("stale-local-copy", text, write, hit, arrival);
}

/** Why a write missed a server. `use` is the later command there: a hit on the old value, or a fill that is accepted. */
function missedServer(trace: Trace, write: TraceEvent, link: Link, use: TraceEvent): Diagnosis | undefined {
  const { events } = trace;
  const { key, copy } = link.entry;
  const sequel = use === link.hit ? "" : `, so nothing there stops ${act(use)}`;
  const because = (cause: CopyCause, text: string, ...others: (TraceEvent | undefined)[]): Diagnosis =>
    blame(cause, text + sequel, write, ...others, sequel ? use : undefined);

  const reached = partsOf(write, events).find((it) => touches(it, link.entry));
  if (reached && reached.index > use.index)
    return because("reordered-copies", `${act(write)} has reached one copy, but not yet ${copy}`);
  if (reached) {
    if (!link.arrival || reached.index > link.arrival.index) return undefined;
    const text = `${act(write)} overtakes ${act(link.arrival)} on the way to ${copy}`;
    return because("reordered-copies", text, reached, link.arrival);
  }

  if (isLocal(link.entry))
    return because("stale-local-copy", `${act(write)} stays in its own process, and never reaches ${copy}`);
  const first = standingOf(trace, firstTouch(write, key, events), link);
  const missed = `${act(write)} misses ${copy}`;
  const oldRing = (event: TraceEvent): string => `${proxyName(routeOf(event))} still has an old ring`;
  if (!first.up || (first.routed && !standingOf(trace, lastPart(trace, write), link).up))
    return because("missed-while-down", `${missed}, which is down`);
  if (first.routed) {
    const lost = events.find(({ fault, index }) => fault === "lost-copy" && index > write.index);
    return lost && because("lost-copy", `${act(write)} is lost on its way to the copy on ${copy}`, lost);
  }
  if (first.owner) return because("stale-ring", `${missed}, an owner of the key, because ${oldRing(write)}`);
  if (standingOf(trace, use, link).owner)
    return because("moved-key", `${missed}, which does not own the key at that moment, but does later`);
  const text = `${missed}, which does not own the key, yet ${act(use)} goes there because ${oldRing(use)}`;
  return blame("stale-ring", text, write, use);
}
