import type { Redis, RedisOptions } from "ioredis";
import { keepingNothing } from "../process/memory/clients.ts";
import type { Sandbox } from "../process/sandbox.ts";
import { connectionOf } from "../wire/connection.ts";
import { installed } from "./installed.ts";

/** The same under ioredis 5 and 6, with no handshake: every replay of a process connects again. */
const OPTIONS = {
  host: "cache",
  protocol: 2,
  disableClientInfo: true,
  enableReadyCheck: false,
  retryStrategy: keepingNothing((attempt: number) => Math.min(attempt * 50, 2000)),
} as RedisOptions;

/** An ioredis client that is connected before its process gets another input. */
export function createRedis(sandbox: Sandbox, directory: string): Redis {
  const { default: Client } = installed<{ default: typeof Redis }>("ioredis", directory);
  const client = new Client(OPTIONS);
  sandbox.defer(() => connectionOf(client.stream)?.open());
  const connect = client.connect.bind(client);
  // The client that this one takes the place of may be a lazy one, which its owner connects.
  client.connect = keepingNothing(async (callback) => {
    if (!["connecting", "connect", "ready"].includes(client.status)) return connect(callback);
    if (client.status !== "ready") await new Promise((resolve) => client.once("ready", resolve));
    callback?.(null);
  });
  return client;
}
