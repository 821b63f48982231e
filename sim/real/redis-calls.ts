/** Redis calls through ioredis, in the model's form: bytes in, a RESP2 value out. */
import { Command, Redis, ReplyError } from "ioredis";
import type { Bytes, RedisValue } from "../messages.ts";
import { toRedisValue } from "../redis/answer.ts";
import type { RealRedis } from "./redis-server.ts";

/** ioredis reshapes the replies and arguments of these, which it knows by their lower-case names. */
const RESHAPED = /^(hgetall|hm?set|mset(nx)?)$/;

export async function connectRedis({ options }: RealRedis): Promise<Redis> {
  const client = new Redis({ ...options, lazyConnect: true, retryStrategy: null, stringNumbers: true });
  // Each command that a lost connection fails reports that itself.
  await client.on("error", () => {}).connect();
  return client;
}

function decode(reply: unknown): RedisValue {
  if (reply instanceof Error) return { error: Buffer.from(reply.message).toString("latin1") };
  if (Array.isArray(reply)) return reply.map(decode);
  if (Buffer.isBuffer(reply)) return reply.toString("latin1");
  return reply === null ? null : toRedisValue(BigInt(reply as string));
}

export async function call(client: Redis, ...[name, ...args]: Bytes[]): Promise<RedisValue> {
  const bytes = args.map((arg) => Buffer.from(arg, "latin1"));
  try {
    return decode(await client.sendCommand(new Command(RESHAPED.test(name) ? name.toUpperCase() : name, bytes)));
  } catch (error) {
    if (error instanceof ReplyError) return decode(error);
    throw error;
  }
}

/** One write carries them all, so the server runs them back to back. */
export function callTogether(client: Redis, calls: Bytes[][]): Promise<RedisValue[]> {
  client.stream.cork();
  const values = Promise.all(calls.map((words) => call(client, ...words)));
  client.stream.uncork();
  return values;
}
