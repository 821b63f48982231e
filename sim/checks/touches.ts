/** What the moves of a run have touched in the stores. */
import type { Touch } from "../memo/store-graph.ts";
import { splitName } from "../redis/databases.ts";
import { CACHE } from "../world/layout.ts";
import type { MoveRecord } from "../world/step.ts";

export function touchesIn(log: MoveRecord[], store: number): Touch[] {
  return log.flatMap(({ stores }) => stores.flatMap(({ place, step }) => (place === store ? step.touches : [])));
}

export function keysIn(log: MoveRecord[], access: Touch["access"]): string[] {
  return touchesIn(log, CACHE).flatMap((it) => (it.access === access ? [splitName(it.key)[0]] : []));
}
