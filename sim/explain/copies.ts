/** The causes that only a topology with several copies has: a write that would have done its job on one Redis. */
import type { CacheEntry, Standing } from "../store.ts";
import { proxyName } from "../topology/tiers.ts";
import { CACHE } from "../world/layout.ts";
import type { Diagnosis } from "./cause.ts";
import { type Evidence, isRead, mentions } from "./evidence.ts";
import { act } from "./actors.ts";
import type { TraceEvent, Trace } from "./trace.ts";
import { firstTouch, type Link, partsOf } from "./trail.ts";

export type CopyCause =
  | "stale-local-copy"
  | "missed-while-down"
  | "moved-key"
  | "stale-ring"
  | "lost-copy"
  | "reordered-copies";

/** Undefined if the value would have gone stale on one Redis in the same way. */
export function missedCopy(trace: Trace, evidence: Evidence, run: TraceEvent[]): Diagnosis | undefined {
  const { events } = trace;
  const { trail, fill } = evidence;
  const root = trail.at(-1);
  if (!fill || root?.entry.copy === undefined) return undefined;
  const { key, copy } = root.entry;
  const startOf = (event: TraceEvent): number => firstTouch(event, key, events).index;
  const writes = run.filter((it) => startOf(it) !== fill.index && wouldReplace(trace, it, key));

  for (const write of writes.filter((it) => startOf(it) > fill.index).toReversed()) {
    const readAfter = (index: number): Link | undefined => trail.findLast(({ hit }) => hit.index > index);
    const link = readAfter(partsOf(write, events).at(-1)!.index) ?? readAfter(startOf(write));
    if (link) return link === root ? missedServer(trace, write, root, root.hit) : missedTier(write, link, trail);
  }

  // A write that is still to come is only late if it will reach the copy that was read.
  const pending = events.findLast((it) => it.part === "aftermath" && wouldReplace(trace, it, key));
  const [{ entry: served }] = trail;
  if (pending && !isNode(served.copy!)) {
    const left = trace.entries(partsOf(pending, events).at(-1)!.record.after);
    if (left.some((it) => it.key === key && it.copy === served.copy && it.value === served.value))
      return blame("stale-local-copy", `${act(pending)} is still to come, and will not reach ${served.copy}`, pending);
  }

  // The write came before the fill. It would have stopped it by revoking a lease, or by leaving a newer version.
  const write = writes.findLast((it) => startOf(it) < fill.index);
  const { arrival } = root;
  if (!write || !arrival) return undefined;
  const held = trace.entries(arrival.record.before).some((it) => it.key === key && it.copy === copy);
  const lease = held ? events.slice(0, arrival.index).findLast((it) => touches(it, root, "store")) : undefined;
  if (lease && startOf(lease) < startOf(write)) return missedServer(trace, write, { ...root, arrival: lease }, arrival);
  const parts = partsOf(write, events);
  if (parts.some((it) => it.index < arrival.index && touches(it, root))) return undefined;
  const leftVersion = parts.some((it) => it.touches.some(({ access }) => access === "store"));
  const isLocal = !standingOf(trace, write, root);
  return leftVersion || isLocal ? missedServer(trace, write, root, arrival) : undefined;
}

/** "node 2 via proxy 1", for a command in a cluster. */
export function routeText({ world }: Trace, event: TraceEvent): string | undefined {
  if (world.memo.settings.topology.kind !== "cluster" || event.command?.store !== "cache") return undefined;
  const [copy, proxy] = [event.touches[0]?.copy, proxyName(routeOf(event))];
  if (copy === undefined) return `via ${proxy}`;
  return isNode(copy) ? `${copy} via ${proxy}` : copy;
}

/** A process's own cache, or its client tier. */
export const isInProcess = (entry: CacheEntry | undefined): boolean => entry?.copy?.includes("'s ") ?? false;

const isNode = (copy: string): boolean => copy.startsWith("node");

export function routeOf(event: TraceEvent): number {
  const { move } = (event.effect ?? event).record;
  return move.kind === "execute" ? move.input.route : 0;
}

function touches(event: TraceEvent, { entry }: Link, access?: string): boolean {
  return event.touches.some(
    (it) => it.key === entry.key && it.copy === entry.copy && it.access === (access ?? it.access),
  );
}

/** A write's or a worker's command that changed the key somewhere, or found no server to change it on. */
function wouldReplace({ events, violation }: Trace, event: TraceEvent, key: string): boolean {
  const { kind, command, reply } = event;
  if (kind !== "command" || command?.store !== "cache" || !event.ran || isRead(event)) return false;
  const words = command.calls.flat();
  const { value } = violation!;
  if (typeof value === "string" && words.some((word) => mentions(word, value))) return false;
  const accesses = partsOf(event, events).flatMap((part) => part.touches.filter((it) => it.key === key));
  if (accesses.length === 0) return words.includes(key) && JSON.stringify(reply ?? "").includes('"error"');
  return accesses.some(({ access }) => access === "store" || access === "delete");
}

function standingOf({ world }: Trace, event: TraceEvent, { entry }: Link): Standing | undefined {
  const { cache } = world.stores;
  const state = cache.states[event.record.after[CACHE]];
  return cache.inspect(state, (store) => store.standing?.(entry.key, entry.copy!, routeOf(event)));
}

function blame(cause: CopyCause, text: string, pivot: TraceEvent, ...others: (TraceEvent | undefined)[]): Diagnosis {
  return { cause, pivot, why: [text, pivot, ...others] };
}

function missedTier(write: TraceEvent, link: Link, trail: Link[]): Diagnosis {
  const { copy } = link.entry;
  const passed = copy === proxyName(routeOf(write)) || copy!.startsWith(`${write.process}'s `);
  if (!passed || link.arrival!.index < write.index) {
    const text = `${act(write)} empties only the tiers that it passes, and ${copy} is not among them`;
    return blame("stale-local-copy", text, write);
  }
  const { hit, entry } = trail[trail.indexOf(link) + 1];
  const text = `${act(hit)} has its answer from ${entry.copy} before ${act(write)} gets there, and fills ${copy} afterwards`;
  return blame("stale-local-copy", text, write, hit, link.arrival);
}

/** `use` is the command that profits from the miss: a hit on the old value, or the fill that the server accepts. */
function missedServer(trace: Trace, write: TraceEvent, link: Link, use: TraceEvent): Diagnosis | undefined {
  const { events } = trace;
  const { key, copy } = link.entry;
  const parts = partsOf(write, events);
  const sequel = use === link.hit ? "" : `, so nothing there stops ${act(use)}`;
  const because = (cause: CopyCause, text: string, ...others: (TraceEvent | undefined)[]): Diagnosis =>
    blame(cause, text + sequel, write, ...others, sequel ? use : undefined);

  const reached = parts.find((it) => touches(it, link));
  if (reached && reached.index > use.index)
    return because("reordered-copies", `${act(write)} has reached one copy, but not yet ${copy}`);
  if (reached) {
    if (!link.arrival || reached.index > link.arrival.index) return undefined;
    const text = `${act(write)} overtakes ${act(link.arrival)} on the way to ${copy}`;
    return because("reordered-copies", text, reached, link.arrival);
  }

  const first = standingOf(trace, firstTouch(write, key, events), link);
  if (!first) return because("stale-local-copy", `${act(write)} stays in its own process, and never reaches ${copy}`);
  const missed = `${act(write)} misses ${copy}`;
  const oldRing = (event: TraceEvent): string => `${proxyName(routeOf(event))} still has an old ring`;
  if (!first.up || (first.routed && !standingOf(trace, parts.at(-1)!, link)!.up))
    return because("missed-while-down", `${missed}, which is down`);
  if (first.routed) {
    const lost = events.find(({ fault, index }) => fault === "lost-copy" && index > write.index);
    return lost && because("lost-copy", `${act(write)} is lost on its way to the copy on ${copy}`, lost);
  }
  if (first.owner) return because("stale-ring", `${missed}, an owner of the key, because ${oldRing(write)}`);
  if (standingOf(trace, use, link)!.owner)
    return because("moved-key", `${missed}, which does not own the key at that moment, but does later`);
  const text = `${missed}, which does not own the key, yet ${act(use)} goes there because ${oldRing(use)}`;
  return blame("stale-ring", text, write, use);
}
