// Answers a process's commands from the lab's stores, at once and in order.
import { Database, loadMysql } from "#lab/sim/mysql/database";
import { loadRedis, RedisServer } from "#lab/sim/redis/server";

await Promise.all([loadRedis(), loadMysql()]);

/** A fresh cache and database, as an `answer` for `runRead`. */
export function servers(schema) {
  let reply;
  const ignore = () => {};
  const port = {
    reply: (_, given) => (reply = given),
    nowMs: () => Date.UTC(2030, 0),
    remainingMs: () => 1000,
    ...Object.fromEntries(["block", "push", "schedule", "cancel", "commit", "touch"].map((name) => [name, ignore])),
  };
  const stores = { cache: new RedisServer(port), database: new Database(port, { keys: 1, replicas: 0, ...schema }) };
  return (command, connection) => {
    stores[command.store].execute(`p/${connection}`, command, 0);
    return reply;
  };
}
