import { Database, loadMysql } from "#lab/sim/mysql/database";
import { EPOCH_MS } from "#lab/sim/store";

await loadMysql();

/** A database with a port that records. With `restores`, its state passes through a snapshot before each statement. */
export function openLab({ restores = true, schema, ...options } = {}) {
  const lab = {
    replies: new Map(),
    blocked: [],
    commits: [],
    events: [],
    touches: [],
    tasks: [],
    clockReads: 0,
    nowMs: EPOCH_MS,
  };
  const port = {
    reply: (connection, reply) => lab.replies.set(connection, reply),
    block: (connection) => lab.blocked.push(connection),
    commit: (server, changes, connection) => (lab.commits.push({ server, changes }), (lab.committer = connection)),
    binlog: (server, changes) => lab.events.push({ server, changes }),
    touch: (table, access) => lab.touches.push(`${access} ${table}`),
    schedule: (task, delay, lane) => lab.tasks.push({ task, delay, lane }),
    nowMs: () => (lab.clockReads++, lab.nowMs),
  };
  const scripts = typeof schema === "string" ? [{ name: "the schema", sql: schema }] : schema;
  lab.database = new Database(port, { keys: 2, replicas: 0, schema: scripts, ...options });
  /** The reply, or undefined while the statement waits. */
  lab.send = (connection, sql, server = "primary", route = 0) => {
    if (restores) lab.database.restore(lab.database.snapshot());
    lab.replies.delete(connection);
    lab.database.execute(connection, { store: "database", server, sql }, route);
    return lab.replies.get(connection);
  };
  /** The connection's last reply in short: rows, the number of affected rows, an error code, or "waits". */
  lab.answer = (connection) => {
    const reply = lab.replies.get(connection);
    return reply ? (reply.sqlError?.code ?? reply.result.rows ?? reply.result.affectedRows) : "waits";
  };
  lab.run = (connection, ...rest) => (lab.send(connection, ...rest), lab.answer(connection));
  return lab;
}
