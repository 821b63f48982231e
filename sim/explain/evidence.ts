/** Follows a wrong value back through a story, knowing nothing of the strategy or of how it lays out its keys. */
import type { Violation } from "../checks/ledger.ts";
import type { Touch } from "../memo/store-graph.ts";
import type { CacheEntry } from "../store.ts";
import type { Beat, Story } from "./story.ts";
import { firstTouch, type Link, partsOf, trailOf } from "./trail.ts";

export interface Evidence {
  /** The end of the read or probe that returned the value. */
  victim: Beat;
  /** Where that read got it. With `memory`, its process had it from an earlier request. */
  holder: "cache" | "memory" | "database";
  /** The victim's own command that returned it, or with `memory`, the last command that gave it to the process. */
  fetch?: Beat;
  entry?: CacheEntry;
  /** The copies that it came through, the last first. */
  trail: Link[];
  /** The command that cached it, and the query that it came from. Either may be part of the warming. */
  fill?: Beat;
  source?: Beat;
  /** Whether the primary ever held it, and the commit that replaced it there. */
  wasCommitted: boolean;
  commit?: Beat;
  /** What writes and workers did to the entry's key, the fill aside. */
  invalidations: Beat[];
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

export function isRead(beat: Beat): boolean {
  return beat.call ? beat.call.request.op === "read" : beat.part === "warming" || beat.actor === "probe";
}

export function gather(story: Story, { id, value = null, call, probed }: Violation): Evidence | undefined {
  const { beats } = story;
  const victim = beats.findLast(
    (it) =>
      it.kind === "end" &&
      (probed === undefined ? it.call?.index === call?.index && it.part === "run" : it.actor === "probe"),
  );
  if (!victim || id === undefined) return undefined;
  const before = (beat: Beat, test: (other: Beat) => boolean): Beat | undefined =>
    beats.slice(0, beat.index).findLast(test);
  const gave = (beat: Beat): boolean => beat.kind === "command" && returned(beat, value, beats);

  const own = before(victim, (it) => it.process === victim.process && it.owner === victim.owner && gave(it));
  const fetch = own ?? before(victim, (it) => it.process === victim.process && gave(it));
  const holder = !own ? "memory" : own.command!.store === "cache" ? "cache" : "database";
  let source = fetch;
  let fill: Beat | undefined;
  let trail: Link[] = [];
  // Each round goes from a cache hit to the fill behind it, and on to where the filler got the value.
  while (source?.command?.store === "cache") {
    const links = trailOf(story, source, (it) => mentions(it.value, value));
    const root = links.at(-1);
    const { key, copy } = root?.entry ?? {};
    const stores = (it: Touch): boolean => it.key === key && it.copy === copy && it.access === "store";
    const stored = root && before(root.hit, (it) => it.touches.some(stores));
    if (trail.length === 0) trail = links;
    fill ??= stored && firstTouch(stored, key!, beats);
    const filler: Beat | undefined = stored?.effect ?? stored;
    source = filler && before(filler.sent ?? filler, (it) => it.process === filler.process && gave(it));
    if (filler?.call && "value" in filler.call.request && filler.call.request.value === value) source = undefined;
  }

  const entry = entryOf(story, trail, victim);
  const past = beats.filter(({ part, index }) => part === "run" && index <= victim.index);
  const holds = (state: Int32Array): boolean => story.truth(state, 0, id) === value;
  const commit = past.findLast(
    ({ event, kind }) => (kind === "command" || kind === "background") && holds(event.before) && !holds(event.after),
  );
  const isFiller = (beat: Beat): boolean =>
    beat.process === fill?.process &&
    beat.owner === fill?.owner &&
    beat.index <= fill!.index &&
    beat.call !== undefined;
  const invalidations = beats.filter(
    (it) =>
      (it.part === "run" || it.part === "aftermath") &&
      it !== fill &&
      !isRead(it) &&
      it.process !== undefined &&
      !(isFiller(it) && !source) &&
      it.touches.some(({ key }) => key === entry?.key) &&
      it === firstTouch(it, entry!.key, beats),
  );
  const wasCommitted = commit !== undefined || holds(victim.event.after);
  return { victim, holder, fetch, entry, trail, fill, source, wasCommitted, commit, invalidations };
}

function touchedBy(command: Beat, beats: Beat[]): Beat["touches"] {
  return partsOf(command, beats).flatMap(({ touches }) => touches);
}

/** A read names the copy that served it. A probe names the one that the others will go on being filled from. */
function entryOf(story: Story, trail: Link[], victim: Beat): CacheEntry | undefined {
  if (victim.part !== "probe") return trail[0]?.entry;
  const older = trail.filter(({ arrival }) => arrival?.part !== "probe").map(({ entry }) => entry);
  const source = story
    .entries(story.played.state)
    .find((it) => older.some(({ key, copy, value }) => it.key === key && it.copy === copy && it.value === value));
  return source ?? trail.at(-1)?.entry;
}

function returned(command: Beat, value: string | null, beats: Beat[]): boolean {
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
  const hit = touchedBy(command, beats).some(({ access }) => access === "hit");
  return hit && texts.some((text) => text !== "OK" && mentions(Buffer.from(text, "latin1").toString(), value));
}
