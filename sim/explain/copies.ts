/** The causes that only a topology with several copies has: a write that would have done its job on one Redis. */
import type { CacheEntry, Standing } from "../store.ts";
import { isGet } from "../topology/protocol.ts";
import { proxyName } from "../topology/tiers.ts";
import { CACHE } from "../world/layout.ts";
import type { Diagnosis } from "./cause.ts";
import { type Evidence, isRead, mentions } from "./evidence.ts";
import { act, durationText } from "./phrases.ts";
import type { Beat, Story } from "./story.ts";
import { firstTouch, type Link, partsOf } from "./trail.ts";

export type CopyCause =
  | "stale-local-copy"
  | "missed-while-down"
  | "moved-key"
  | "stale-ring"
  | "lost-copy"
  | "reordered-copies";

/** Undefined if the value would have gone stale on one Redis in the same way. */
export function missedCopy(story: Story, evidence: Evidence, run: Beat[]): Diagnosis | undefined {
  const { beats } = story;
  const { trail, fill } = evidence;
  const root = trail.at(-1);
  if (!fill || root?.entry.copy === undefined) return undefined;
  const { key, copy } = root.entry;
  const startOf = (beat: Beat): number => firstTouch(beat, key, beats).index;
  const writes = run.filter((it) => startOf(it) !== fill.index && wouldReplace(story, it, key));

  for (const write of writes.filter((it) => startOf(it) > fill.index).toReversed()) {
    const readAfter = (index: number): Link | undefined => trail.findLast(({ hit }) => hit.index > index);
    const link = readAfter(partsOf(write, beats).at(-1)!.index) ?? readAfter(startOf(write));
    if (link) return link === root ? missedServer(story, write, root, root.hit) : missedTier(write, link, trail);
  }

  // A write that is still to come is only late if it will reach the copy that was read.
  const pending = beats.findLast((it) => it.part === "aftermath" && wouldReplace(story, it, key));
  const [{ entry: served }] = trail;
  if (pending && !isNode(served.copy!)) {
    const left = story.entries(partsOf(pending, beats).at(-1)!.event.after);
    if (left.some((it) => it.key === key && it.copy === served.copy && it.value === served.value))
      return blame("stale-local-copy", `${act(pending)} is still to come, and will not reach ${served.copy}`, pending);
  }

  // The write came before the fill. It would have stopped it by revoking a lease, or by leaving a newer version.
  const write = writes.findLast((it) => startOf(it) < fill.index);
  const { arrival } = root;
  if (!write || !arrival) return undefined;
  const held = story.entries(arrival.event.before).some((it) => it.key === key && it.copy === copy);
  const lease = held ? beats.slice(0, arrival.index).findLast((it) => touches(it, root, "store")) : undefined;
  if (lease && startOf(lease) < startOf(write)) return missedServer(story, write, { ...root, arrival: lease }, arrival);
  const parts = partsOf(write, beats);
  if (parts.some((it) => it.index < arrival.index && touches(it, root))) return undefined;
  const leftVersion = parts.some((it) => it.touches.some(({ access }) => access === "store"));
  const isLocal = !standingOf(story, write, root);
  return leftVersion || isLocal ? missedServer(story, write, root, arrival) : undefined;
}

/** "node 2 via proxy 1", for a command in a cluster. */
export function routeText({ world }: Story, beat: Beat): string | undefined {
  if (world.memo.settings.topology.kind !== "cluster" || beat.command?.store !== "cache") return undefined;
  const [copy, proxy] = [beat.touches[0]?.copy, proxyName(routeOf(beat))];
  if (copy === undefined) return `via ${proxy}`;
  return isNode(copy) ? `${copy} via ${proxy}` : copy;
}

/** A process's own cache, or its client tier. */
export const isInProcess = (entry: CacheEntry | undefined): boolean => entry?.copy?.includes("'s ") ?? false;

/** A tier that takes an entry just before it expires keeps it for the tier's whole TTL. */
export function lingering(world: Story["world"], { entry, fetch }: Evidence): string {
  const { topology } = world.memo.settings;
  if (topology.kind !== "cluster" || isInProcess(entry) || fetch?.command?.store !== "cache") return "";
  const proxyMs = topology.proxySize > 0 && isNode(entry!.copy!) ? topology.proxyTtl : 0;
  const ms = proxyMs + (topology.clientSize > 0 ? topology.clientTtl : 0);
  return ms > 0 && isGet(fetch.command) ? `, and up to ${durationText(ms)} more in the tiers above` : "";
}

const isNode = (copy: string): boolean => copy.startsWith("node");

function routeOf(beat: Beat): number {
  const { input } = (beat.effect ?? beat).event.move;
  return input?.kind === "execute" ? input.route : 0;
}

function touches(beat: Beat, { entry }: Link, access?: string): boolean {
  return beat.touches.some(
    (it) => it.key === entry.key && it.copy === entry.copy && it.access === (access ?? it.access),
  );
}

/** A write's or a worker's command that changed the key somewhere, or found no server to change it on. */
function wouldReplace({ beats, violation }: Story, beat: Beat, key: string): boolean {
  const { kind, command, reply } = beat;
  if (kind !== "command" || command?.store !== "cache" || !beat.ran || isRead(beat)) return false;
  const words = command.calls.flat();
  const { value } = violation!;
  if (typeof value === "string" && words.some((word) => mentions(word, value))) return false;
  const accesses = partsOf(beat, beats).flatMap((part) => part.touches.filter((it) => it.key === key));
  if (accesses.length === 0) return words.includes(key) && JSON.stringify(reply ?? "").includes('"error"');
  return accesses.some(({ access }) => access === "store" || access === "delete");
}

function standingOf({ world }: Story, beat: Beat, { entry }: Link): Standing | undefined {
  const { cache } = world.stores;
  const state = cache.states[beat.event.after[CACHE]];
  return cache.inspect(state, (store) => store.standing?.(entry.key, entry.copy!, routeOf(beat)));
}

function blame(cause: CopyCause, text: string, pivot: Beat, ...others: (Beat | undefined)[]): Diagnosis {
  return { cause, pivot, why: [text, pivot, ...others] };
}

function missedTier(write: Beat, link: Link, trail: Link[]): Diagnosis {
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
function missedServer(story: Story, write: Beat, link: Link, use: Beat): Diagnosis | undefined {
  const { beats } = story;
  const { key, copy } = link.entry;
  const parts = partsOf(write, beats);
  const sequel = use === link.hit ? "" : `, so nothing there stops ${act(use)}`;
  const because = (cause: CopyCause, text: string, ...others: (Beat | undefined)[]): Diagnosis =>
    blame(cause, text + sequel, write, ...others, sequel ? use : undefined);

  const reached = parts.find((it) => touches(it, link));
  if (reached && reached.index > use.index)
    return because("reordered-copies", `${act(write)} has reached one copy, but not yet ${copy}`);
  if (reached) {
    if (!link.arrival || reached.index > link.arrival.index) return undefined;
    const text = `${act(write)} overtakes ${act(link.arrival)} on the way to ${copy}`;
    return because("reordered-copies", text, reached, link.arrival);
  }

  const first = standingOf(story, firstTouch(write, key, beats), link);
  if (!first) return because("stale-local-copy", `${act(write)} stays in its own process, and never reaches ${copy}`);
  const missed = `${act(write)} misses ${copy}`;
  const oldRing = (beat: Beat): string => `${proxyName(routeOf(beat))} still has an old ring`;
  if (!first.up || (first.routed && !standingOf(story, parts.at(-1)!, link)!.up))
    return because("missed-while-down", `${missed}, which is down`);
  if (first.routed) {
    const lost = beats.find(({ fault, index }) => fault === "lost-copy" && index > write.index);
    return lost && because("lost-copy", `${act(write)} is lost on its way to the copy on ${copy}`, lost);
  }
  if (first.owner) return because("stale-ring", `${missed}, an owner of the key, because ${oldRing(write)}`);
  if (standingOf(story, use, link)!.owner)
    return because("moved-key", `${missed}, which does not own the key at that moment, but does later`);
  const text = `${missed}, which does not own the key, yet ${act(use)} goes there because ${oldRing(use)}`;
  return blame("stale-ring", text, write, use);
}
