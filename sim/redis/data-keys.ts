import type { Bytes } from "../messages.ts";
import type { Strategy } from "../strategy.ts";
import { splitName } from "./databases.ts";
import { glob } from "./glob.ts";

type WithDataKeys = Pick<Strategy, "dataKeys">;

/** The patterns as bytes, which is how Redis has its keys. */
export function dataPatternsOf({ dataKeys }: WithDataKeys): Bytes[] | undefined {
  return dataKeys?.map((pattern) => Buffer.from(pattern).toString("latin1"));
}

/** Tells by its full name whether a key, in any database, matches one of the patterns. */
export function matchesAny(patterns: Bytes[]): (name: Bytes) => boolean {
  const tests = patterns.map(glob);
  return (name) => tests.some((matches) => matches(splitName(name)[0]));
}

export const isDataKey = (strategy: WithDataKeys): ((name: Bytes) => boolean) =>
  matchesAny(dataPatternsOf(strategy) ?? []);
