import { closestMatch } from "leven";
import { refuse } from "../errors.ts";
import type { Bytes } from "../messages.ts";
import { readable } from "./answer.ts";
import type { Commands, CommandSpec } from "./command.ts";
import { connection } from "./commands/connection.ts";
import { expiry } from "./commands/expiry.ts";
import { hashes } from "./commands/hashes.ts";
import { keys } from "./commands/keys.ts";
import { lists } from "./commands/lists.ts";
import { pubsub } from "./commands/pubsub.ts";
import { scans } from "./commands/scans.ts";
import { scripts } from "./commands/scripts.ts";
import { sets } from "./commands/sets.ts";
import { sortedSets } from "./commands/sorted-sets.ts";
import { streamReads } from "./commands/stream-reads.ts";
import { streams } from "./commands/streams.ts";
import { strings } from "./commands/strings.ts";
import { transactions } from "./commands/transactions.ts";

/** Every modelled command. A subcommand is named as Redis names it: `script|load`. */
export const FAMILIES: Record<string, Commands> = {
  Strings: strings,
  Keys: keys,
  Expiry: expiry,
  Hashes: hashes,
  Sets: sets,
  Lists: lists,
  "Sorted sets": sortedSets,
  Streams: { ...streams, ...streamReads },
  Scanning: scans,
  Transactions: transactions,
  "Pub/sub": pubsub,
  Scripts: scripts,
  Connection: connection,
};

const COMMANDS = new Map(Object.values(FAMILIES).flatMap((family) => Object.entries(family)));
const CONTAINERS = new Set([...COMMANDS.keys()].filter((name) => name.includes("|")).map((name) => name.split("|")[0]));

/** The commands that can put a value into a key. */
const STORING = new Set(
  `set setnx setex psetex getset mset msetnx append incr decr incrby decrby incrbyfloat hset hmset hsetnx hincrby
  hincrbyfloat sadd sunionstore sinterstore sdiffstore lpush rpush lpushx rpushx lset linsert zadd zincrby xadd eval
  evalsha`.split(/\s+/),
);

export const written = (name: Bytes): string => readable(name).replace("|", " ").toUpperCase();

function unknown(name: Bytes): never {
  const nearest = closestMatch(name, [...COMMANDS.keys()], { maxDistance: 2 });
  refuse(`The Redis command ${written(name)}`, nearest && `the nearest modelled name is ${written(nearest)}.`);
}

/** Splits a call into its command and arguments, and refuses a command that is not modelled. */
export function findCommand(call: Bytes[]): { name: string; spec: CommandSpec; args: Bytes[] } {
  const first = call[0].toLowerCase();
  const nested = call.length > 1 && CONTAINERS.has(first);
  const name = nested ? `${first}|${call[1].toLowerCase()}` : first;
  const spec = COMMANDS.get(name) ?? unknown(name);
  return { name, spec, args: call.slice(nested ? 2 : 1) };
}

/** The keys that a call names, and whether it may write. KEYS, SCAN and FLUSHDB name none, yet reach them all. */
export function accessOf(call: Bytes[]): { keys: Bytes[]; writes: boolean } {
  const { spec, args } = findCommand(call);
  return { keys: spec.keys(args), writes: spec.writes };
}

/** Whether a call is of a kind that stores an entry, however wrong its arguments. A script may, so it counts. */
export function wouldStore([name]: Bytes[]): boolean {
  return STORING.has(name.toLowerCase());
}
