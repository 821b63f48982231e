/**
 * What BullMQ does only to look after itself. It all runs, but the search does not try it in every order, which would
 * take millions of states for one job. Its timers are listed in sim/process/housekeeping.ts.
 */
import type { Bytes, Command } from "../messages.ts";
import type { Entry } from "./entry.ts";
import type { Wanted } from "./waiters.ts";

/** A field that only a queue's `meta` hash has. */
const MAX_EVENTS = "opts.maxLenEvents";

interface Keys {
  entry(key: Bytes): Entry | undefined;
}

/** A new queue announces its version, and a worker checks for stalled jobs. Nothing waits for either. */
export function isBookkeeping(command: Command): boolean {
  if (command.store !== "cache" || command.calls.length > 1) return false;
  const [[name, key, ...args]] = command.calls;
  if (name === "hset" || name === "hmset") return key?.endsWith(":meta") && args[0] === MAX_EVENTS;
  return (name === "eval" || name === "evalsha") && args.some((arg) => arg.endsWith(":stalled-check"));
}

/** A job's lock, which its worker renews for as long as it lives, or the mark that spaces out the stalled checks. */
export function isOwnLease(keys: Keys, key: Bytes): boolean {
  if (!key.endsWith(":lock")) return key.endsWith(":stalled-check");
  const job = keys.entry(key.slice(0, -":lock".length));
  return job?.type === "hash" && job.value.has("opts") && job.value.has("timestamp");
}

/** The ids in a queue's stream of events serve only as a cursor, so they need not follow the clock. */
export function isEventStream(keys: Keys, key: Bytes): boolean {
  const meta = key.endsWith(":events") ? keys.entry(key.replace(/events$/, "meta")) : undefined;
  return meta?.type === "hash" && meta.value.has(MAX_EVENTS);
}

/**
 * Whether a wait is that of a worker with nothing scheduled. Every new job wakes it through the queue's marker, so its
 * timeout only makes it look again. With a delayed job or a retry pending, the timeout is what starts that job.
 */
export function isIdlePoll(keys: Keys, [[key, [name]], ...others]: Wanted[]): boolean {
  if (name !== "bzpopmin" || others.length > 0 || !key.endsWith(":marker")) return false;
  return keys.entry(key.replace(/marker$/, "delayed")) === undefined;
}
