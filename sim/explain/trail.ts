import type { CacheEntry } from "../store.ts";
import type { Beat, Story } from "./story.ts";

/** One copy that a value passed through: the beat that put it there, and the hit that took it on. */
export interface Link {
  entry: CacheEntry;
  arrival?: Beat;
  hit: Beat;
}

/** A command, and the hops in which a topology goes on working at it. */
export function partsOf(beat: Beat, beats: Beat[]): Beat[] {
  const command = beat.kind === "background" ? (beat.effect ?? beat) : beat;
  return beats.filter((it) => it === command || (it.effect === command && it.kind === "background"));
}

/** The part in which a command first met a key. With one Redis, that is when it would have taken effect. */
export function firstTouch(beat: Beat, key: string, beats: Beat[]): Beat {
  return partsOf(beat, beats).find(({ touches }) => touches.some((it) => it.key === key)) ?? beat;
}

/** Follows what a command found back from the copy that served it, down the tiers, to the copy that a command wrote. */
export function trailOf(story: Story, command: Beat, isWanted: (entry: CacheEntry) => boolean): Link[] {
  const { beats } = story;
  for (const hit of partsOf(command, beats).toReversed()) {
    for (const { key, copy } of hit.touches.filter(({ access }) => access === "hit").toReversed()) {
      const heldIn = (state: Int32Array): CacheEntry | undefined =>
        story.entries(state).find((it) => it.key === key && it.copy === copy && isWanted(it));
      const entry = heldIn(hit.event.before);
      if (!entry) continue;
      const arrival = beats
        .slice(0, hit.index)
        .findLast(({ kind, event }) => kind !== "end" && !heldIn(event.before) && heldIn(event.after));
      const passedUp = arrival && !arrival.touches.some(({ access }) => access === "store");
      const below = passedUp ? trailOf(story, arrival, (it) => it.key === key && isWanted(it)) : [];
      return [{ entry, arrival, hit }, ...below];
    }
  }
  return [];
}
