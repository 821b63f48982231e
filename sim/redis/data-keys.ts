import type { Bytes } from "../messages.ts";
import type { Strategy } from "../strategy.ts";
import { splitName } from "./databases.ts";
import { glob } from "./glob.ts";

/** Tells by its full name whether a key is one of the strategy's `dataKeys`, in any database. */
export function isDataKey({ dataKeys = [] }: Pick<Strategy, "dataKeys">): (name: Bytes) => boolean {
  const tests = dataKeys.map((pattern) => glob(Buffer.from(pattern).toString("latin1")));
  return (name) => tests.some((matches) => matches(splitName(name)[0]));
}
