/** Follows a wrong value back through a trace, knowing nothing of the strategy or of how it lays out its keys. */
import type { Violation } from "../violation.ts";
import type { Touch } from "../memo/store-graph.ts";
import type { CacheEntry } from "../store.ts";
import type { TraceEvent, Trace } from "./trace.ts";
import { firstTouch, type Link, partsOf, trailOf } from "./trail.ts";

export interface Evidence {
  /** The end of the read or probe that returned the value. */
  victim: TraceEvent;
  /** Where that read got it. With `memory`, its process had it from an earlier request. */
  holder: "cache" | "memory" | "database";
  /** The victim's own command that returned it, or with `memory`, the last command that gave it to the process. */
  fetch?: TraceEvent;
  entry?: CacheEntry;
  /** The copies that it came through, the last first. */
  trail: Link[];
  /** The command that cached it, and the query that it came from. Either may be part of the warming. */
  fill?: TraceEvent;
  source?: TraceEvent;
  /** Whether the primary ever held it, and the commit that replaced it there. */
  wasCommitted: boolean;
  commit?: TraceEvent;
  /** What writes and workers did to the entry's key, the fill aside. */
  invalidations: TraceEvent[];
}

/** Whether the value stands in the text as a word of its own. A missing row can be written in any way. */
export function mentions(text: string, value: string | null): boolean {
  if (value === null) return true;
  const isWordy = (char: string | undefined): boolean => /[a-z\d]/i.test(char ?? "");
  for (let at = text.indexOf(value); at >= 0 && value !== ""; at = text.indexOf(value, at + 1)) {
    if (!isWordy(text[at - 1]) && !isWordy(text[at + value.length])) return true;
  }
  return value === "";
}

export function isRead(event: TraceEvent): boolean {
  return event.call ? event.call.request.op === "read" : event.part === "warming" || event.actor === "probe";
}

export function gather(trace: Trace, { read, value = null, call, probe }: Violation): Evidence | undefined {
  const { events } = trace;
  const victim = events.findLast(
    (it) =>
      it.kind === "end" &&
      (probe === undefined ? it.call?.index === call?.index && it.part === "run" : it.actor === "probe"),
  );
  if (!victim || read === undefined) return undefined;
  const before = (event: TraceEvent, test: (other: TraceEvent) => boolean): TraceEvent | undefined =>
    events.slice(0, event.index).findLast(test);
  const gave = (event: TraceEvent): boolean => event.kind === "command" && returned(event, value, events);

  const own = before(victim, (it) => it.process === victim.process && it.owner === victim.owner && gave(it));
  const fetch = own ?? before(victim, (it) => it.process === victim.process && gave(it));
  const holder = !own ? "memory" : own.command!.store === "cache" ? "cache" : "database";
  let source = fetch;
  let fill: TraceEvent | undefined;
  let trail: Link[] = [];
  // Each round goes from a cache hit to the fill behind it, and on to where the filler got the value.
  while (source?.command?.store === "cache") {
    const links = trailOf(trace, source, (it) => mentions(it.value, value));
    const root = links.at(-1);
    const { key, copy } = root?.entry ?? {};
    const stores = (it: Touch): boolean => it.key === key && it.copy === copy && it.access === "store";
    const stored = root && before(root.hit, (it) => it.touches.some(stores));
    if (trail.length === 0) trail = links;
    fill ??= stored && firstTouch(stored, key!, events);
    const filler: TraceEvent | undefined = stored?.effect ?? stored;
    source = filler && before(filler.sent ?? filler, (it) => it.process === filler.process && gave(it));
    if (filler?.call && "value" in filler.call.request && filler.call.request.value === value) source = undefined;
  }

  const entry = entryOf(trace, trail, victim);
  const past = events.filter(({ part, index }) => part === "run" && index <= victim.index);
  const holds = (state: Int32Array): boolean => trace.answer(state) === value;
  const commit = past.findLast(
    ({ record, kind }) => (kind === "command" || kind === "background") && holds(record.before) && !holds(record.after),
  );
  const isFiller = (event: TraceEvent): boolean =>
    event.process === fill?.process &&
    event.owner === fill?.owner &&
    event.index <= fill!.index &&
    event.call !== undefined;
  const invalidations = events.filter(
    (it) =>
      (it.part === "run" || it.part === "aftermath") &&
      it !== fill &&
      !isRead(it) &&
      it.process !== undefined &&
      !(isFiller(it) && !source) &&
      it.touches.some(({ key }) => key === entry?.key) &&
      it === firstTouch(it, entry!.key, events),
  );
  const wasCommitted = commit !== undefined || holds(victim.record.after);
  return { victim, holder, fetch, entry, trail, fill, source, wasCommitted, commit, invalidations };
}

function touchedBy(command: TraceEvent, events: TraceEvent[]): TraceEvent["touches"] {
  return partsOf(command, events).flatMap(({ touches }) => touches);
}

/** A read names the copy that served it. A probe names the one that the others will go on being filled from. */
function entryOf(trace: Trace, trail: Link[], victim: TraceEvent): CacheEntry | undefined {
  if (victim.part !== "probe") return trail[0]?.entry;
  const older = trail.filter(({ arrival }) => arrival?.part !== "probe").map(({ entry }) => entry);
  const source = trace
    .entries(trace.played.state)
    .find((it) => older.some(({ key, copy, value }) => it.key === key && it.copy === copy && it.value === value));
  return source ?? trail.at(-1)?.entry;
}

function returned(command: TraceEvent, value: string | null, events: TraceEvent[]): boolean {
  const { reply } = command;
  if (!reply || command.fault) return false;
  if ("result" in reply) {
    if (!("rows" in reply.result)) return false;
    const cells = reply.result.rows.flat();
    return value === null
      ? cells.length === 0 || cells.includes(null)
      : cells.some((cell) => cell !== null && mentions(cell, value));
  }
  if (!("values" in reply)) return false;
  const texts = (reply.values as unknown[]).flat(4).filter((it) => typeof it === "string");
  const hit = touchedBy(command, events).some(({ access }) => access === "hit");
  return hit && texts.some((text) => text !== "OK" && mentions(Buffer.from(text, "latin1").toString(), value));
}
