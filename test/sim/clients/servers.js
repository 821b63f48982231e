// Answers a process's cache commands at once, from the lab's Redis.
import { loadRedis, RedisServer } from "#lab/sim/redis/server";

await loadRedis();

/** An `answer` for `runRead`, with an empty cache. */
export function servers() {
  let reply;
  const ignore = () => {};
  const cache = new RedisServer({
    reply: (_, given) => (reply = given),
    nowMs: () => Date.UTC(2030, 0),
    remainingMs: () => 1000,
    ...Object.fromEntries(["push", "schedule", "cancel", "touch"].map((name) => [name, ignore])),
  });
  return (command, connection) => {
    cache.execute(`p/${connection}`, command);
    return reply;
  };
}
