/** What the moves of a run have touched in the stores. */
import type { Touch } from "../memo/store-graph.ts";
import { splitName } from "../redis/databases.ts";
import { glob } from "../redis/glob.ts";
import type { Strategy } from "../strategy.ts";
import { CACHE } from "../world/layout.ts";
import type { MoveRecord } from "../world/step.ts";

type WithDataKeys = Pick<Strategy, "dataKeys">;

export function touchesIn(log: MoveRecord[], store: number): Touch[] {
  return log.flatMap(({ stores }) => stores.flatMap(({ place, step }) => (place === store ? step.touches : [])));
}

export function keysIn(log: MoveRecord[], access: Touch["access"]): string[] {
  return touchesIn(log, CACHE).flatMap((it) => (it.access === access ? [splitName(it.key)[0]] : []));
}

/** The patterns as bytes, which is how Redis has its keys. */
export function dataPatternsOf({ dataKeys }: WithDataKeys): string[] | undefined {
  return dataKeys?.map((pattern) => Buffer.from(pattern).toString("latin1"));
}

export function isDataKey(strategy: WithDataKeys, key: string): boolean {
  return dataPatternsOf(strategy)?.some((pattern) => glob(pattern)(key)) ?? false;
}
