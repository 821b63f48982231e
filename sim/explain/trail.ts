/** Follows an entry through the cache: from a hit, down the tiers of a topology, to the commands that stored it. */
import type { Touch } from "../memo/store-graph.ts";
import type { CacheEntry } from "../store.ts";
import type { State } from "../world/layout.ts";
import type { TraceEvent, Trace } from "./trace.ts";

/** One copy that a value passed through: the event that put it there, and the hit that took it on. */
export interface Link {
  entry: CacheEntry;
  arrival?: TraceEvent;
  hit: TraceEvent;
}

type Address = Pick<CacheEntry, "key" | "copy">;

/** The commands that leave nothing of a key's old value. */
const REPLACING = new Set(["set", "setex", "psetex", "setnx", "mset", "msetnx", "getset"]);

export const isChange = ({ access }: Touch): boolean => access === "store" || access === "delete";

/** Whether only some requests reach this copy: those through one proxy, or those in one process. */
export const isLocal = ({ route, process }: CacheEntry): boolean => route !== undefined || process !== undefined;

/** The copy that a command wrote, from which the others on a trail were filled. */
export const rootOf = (trail: Link[]): Link => trail[trail.length - 1];

export function touches(event: TraceEvent, { key, copy }: Address, access?: Touch["access"]): boolean {
  return event.touches.some((it) => it.key === key && it.copy === copy && it.access === (access ?? it.access));
}

export function entryAt(trace: Trace, state: State, { key, copy }: Address): CacheEntry | undefined {
  return trace.entries(state).find((it) => it.key === key && it.copy === copy);
}

/** A command, and the hops in which a topology goes on working at it. */
export function partsOf(event: TraceEvent, events: TraceEvent[]): TraceEvent[] {
  const command = event.kind === "background" ? (event.effect ?? event) : event;
  return events.filter((it) => it === command || (it.effect === command && it.kind === "background"));
}

/** The part in which a command first met a key. With one Redis, that is when it would have taken effect. */
export function firstTouch(event: TraceEvent, key: string, events: TraceEvent[]): TraceEvent {
  return partsOf(event, events).find((part) => part.touches.some((it) => it.key === key)) ?? event;
}

/** For each key that a command found, the copies from the one that served it to the one that a command wrote. */
export function trailsOf(trace: Trace, command: TraceEvent): Link[][] {
  const trails = new Map<string, Link[]>();
  for (const hit of partsOf(command, trace.events)) {
    for (const touch of hit.touches) {
      const entry = touch.access === "hit" ? entryAt(trace, hit.record.before, touch) : undefined;
      // What a further copy answers to a repeat of the command goes nowhere.
      if (entry && hit === firstTouch(command, entry.key, trace.events))
        trails.set(entry.key, trailFrom(trace, hit, entry));
    }
  }
  return [...trails.values()];
}

function trailFrom(trace: Trace, hit: TraceEvent, entry: CacheEntry): Link[] {
  const isHeld = (state: State): boolean => entryAt(trace, state, entry)?.value === entry.value;
  const arrival = trace.events
    .slice(0, hit.index)
    .findLast(({ kind, record }) => kind !== "end" && !isHeld(record.before) && isHeld(record.after));
  const isPassedUp = arrival && !arrival.touches.some(({ access }) => access === "store");
  const earlier = isPassedUp ? partsOf(arrival, trace.events).filter(({ index }) => index <= arrival.index) : [];
  for (const part of earlier.toReversed()) {
    const touch = part.touches.findLast(({ key, access }) => key === entry.key && access === "hit");
    const below = touch && entryAt(trace, part.record.before, touch);
    if (below) return [{ entry, arrival, hit }, ...trailFrom(trace, part, below)];
  }
  return [{ entry, arrival, hit }];
}

/** The events that stored what a hit found, the last first. A hash or a list can be the work of several. */
export function storesBehind(trace: Trace, { entry, hit }: Link): TraceEvent[] {
  const valueIn = (state: State): string | undefined => entryAt(trace, state, entry)?.value;
  const stores = trace.events
    .slice(0, hit.index)
    .filter((it) => touches(it, entry, "store") && valueIn(it.record.before) !== valueIn(it.record.after));
  // A failover can undo the latest.
  const last = stores.findLastIndex(({ record }) => valueIn(record.after) === entry.value);
  const kept = last < 0 ? stores : stores.slice(0, last + 1);
  const first = kept.findLastIndex((store) => {
    const { command } = store.effect ?? store;
    const replaces = command?.store === "cache" && command.calls.every(([name]) => REPLACING.has(name));
    return replaces || valueIn(store.record.before) === undefined || touches(store, entry, "delete");
  });
  return kept.slice(Math.max(0, first)).toReversed();
}
