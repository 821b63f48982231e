/**
 * Recognises BullMQ's housekeeping, such as lock renewals and checks for stalled jobs. It all runs, but the search does
 * not try it in every order, which would take millions of states for one job.
 * Its timers are listed in sim/process/housekeeping.ts.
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
 * Whether a wait is for a queue's events, or is that of a worker with nothing scheduled. Whatever happens wakes it, so its
 * timeout only makes it look again. With a delayed job or a retry pending, a worker's timeout is what starts that job.
 */
export function isIdlePoll(keys: Keys, [[key, [name]], ...others]: Wanted[]): boolean {
  if (others.length > 0) return false;
  if (name === "xread") return /^bull:.*:events$/s.test(key) || isEventStream(keys, key);
  return name === "bzpopmin" && key.endsWith(":marker") && keys.entry(key.replace(/marker$/, "delayed")) === undefined;
}

/** The prefixes of the queues among these keys. A queue's keys are no cache entries, so a report can leave them out. */
export function queuePrefixes(entries: { key: Bytes; value: string }[]): Bytes[] {
  return entries.flatMap(({ key, value }) => {
    if (key.endsWith(":stalled-check")) return key.slice(0, -"stalled-check".length);
    return key.endsWith(":meta") && value.includes(MAX_EVENTS) ? key.slice(0, -"meta".length) : [];
  });
}

/** The keys are the first words of the comment that opens each script. */
const SCRIPT_TITLES = {
  "Adds a": "adds a job",
  "Move next job": "takes the next job",
  "Move job from active to a finished": "finishes the job",
  "Moves job from active to delayed": "puts the job off",
  "Move stalled jobs": "checks for stalled jobs",
};

/** What a script does, if it is one of BullMQ's. Its dozen keys and packed arguments would tell a reader nothing. */
export function queueScriptTitle(body: Bytes): string | undefined {
  const opening = /^--\[\[\s*(.+)/.exec(body)?.[1];
  if (!opening || !body.includes("local rcall = redis.call")) return undefined;
  return `BullMQ ${Object.entries(SCRIPT_TITLES).find(([start]) => opening.startsWith(start))?.[1] ?? `(${opening})`}`;
}
