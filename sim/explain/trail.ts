import type { CacheEntry } from "../store.ts";
import type { TraceEvent, Trace } from "./trace.ts";

/** One copy that a value passed through: the event that put it there, and the hit that took it on. */
export interface Link {
  entry: CacheEntry;
  arrival?: TraceEvent;
  hit: TraceEvent;
}

/** A command, and the hops in which a topology goes on working at it. */
export function partsOf(event: TraceEvent, events: TraceEvent[]): TraceEvent[] {
  const command = event.kind === "background" ? (event.effect ?? event) : event;
  return events.filter((it) => it === command || (it.effect === command && it.kind === "background"));
}

/** The part in which a command first met a key. With one Redis, that is when it would have taken effect. */
export function firstTouch(event: TraceEvent, key: string, events: TraceEvent[]): TraceEvent {
  return partsOf(event, events).find(({ touches }) => touches.some((it) => it.key === key)) ?? event;
}

/** Follows what a command found back from the copy that served it, down the tiers, to the copy that a command wrote. */
export function trailOf(trace: Trace, command: TraceEvent, isWanted: (entry: CacheEntry) => boolean): Link[] {
  const { events } = trace;
  for (const hit of partsOf(command, events).toReversed()) {
    for (const { key, copy } of hit.touches.filter(({ access }) => access === "hit").toReversed()) {
      const heldIn = (state: Int32Array): CacheEntry | undefined =>
        trace.entries(state).find((it) => it.key === key && it.copy === copy && isWanted(it));
      const entry = heldIn(hit.record.before);
      if (!entry) continue;
      const arrival = events
        .slice(0, hit.index)
        .findLast(({ kind, record }) => kind !== "end" && !heldIn(record.before) && heldIn(record.after));
      const passedUp = arrival && !arrival.touches.some(({ access }) => access === "store");
      const below = passedUp ? trailOf(trace, arrival, (it) => it.key === key && isWanted(it)) : [];
      return [{ entry, arrival, hit }, ...below];
    }
  }
  return [];
}
