// Answers a process's commands at once: cache commands from the lab's Redis, and every SELECT with the starting row.
import { loadRedis, RedisServer } from "#lab/sim/redis/server";

await loadRedis();

const ROW = { id: "1", value: "v0" };

function answerSql(sql) {
  const selected = /^select (.*) from/i.exec(sql)?.[1].match(/\w+/g);
  if (!selected) return { result: { affectedRows: 1, changedRows: 1, insertId: 0 } };
  const columns = selected.map((name) => ({ name, table: "items", type: name === "id" ? "LONG" : "VAR_STRING" }));
  return { result: { columns, rows: [selected.map((name) => ROW[name])] } };
}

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
    if (command.store === "database") return answerSql(command.sql);
    cache.execute(`p/${connection}`, command);
    return reply;
  };
}
