import type { Bytes } from "../messages.ts";
import { type Answer, fail } from "./answer.ts";
import { type CommandSpec, type Context, MANY, writes } from "./command.ts";
import { float } from "./floats.ts";

export function checkTimeout(ms: number): number {
  return ms < 0 ? fail("ERR timeout is negative") : ms;
}

/** A timeout in seconds, which Redis rounds up to a millisecond. */
export function timeoutMsOf(seconds: Bytes): number {
  const ms = float(seconds, "ERR timeout is not a float or out of range") * 1000;
  return ms >= 2 ** 63 ? fail("ERR timeout is out of range") : checkTimeout(Math.ceil(Number(ms.toPrecision(15))));
}

/** A command of the form `NAME key... timeout`, which takes from the first of its keys that exists. */
export function blockingPop(
  name: string,
  type: "list" | "zset",
  take: (context: Context, key: Bytes) => Answer[],
): CommandSpec {
  return writes(
    [2, MANY],
    (context, args) => {
      const keys = args.slice(0, -1);
      const timeoutMs = timeoutMsOf(args[keys.length]);
      const found = keys.find((key) => context.keyspace.read(key, type));
      if (found !== undefined) return [found, ...take(context, found)];
      context.wait = { timeoutMs, wanted: keys.map((key) => [key, [name, key, "0"]]) };
      return null;
    },
    { keys: (args) => args.slice(0, -1), waitsFor: type },
  );
}
