import { loadPostgres, PostgresDatabase } from "#lab/sim/postgres/database";
import { EPOCH_MS } from "#lab/sim/store";

await loadPostgres();

/** A reply in short: the rows, a command tag, or an error's code. */
export function gist(reply) {
  if (reply.sqlError) return reply.sqlError.code;
  return reply.result.rows ?? reply.postgres.tag;
}

/** A database with a port that notes everything. Each step starts from a restored snapshot, as in a search. */
export class Rig {
  nowMs = EPOCH_MS;
  tasks = [];
  events = [];

  constructor(schema, options = {}) {
    const note =
      (kind) =>
      (...args) =>
        void this.events.push([kind, ...args]);
    const port = {
      ...Object.fromEntries(["reply", "block", "push", "commit", "binlog", "touch"].map((kind) => [kind, note(kind)])),
      schedule: (task) => this.tasks.push(task),
      cancel: (task) => (this.tasks = this.tasks.filter((other) => other !== task)),
      nowMs: () => (note("clock")(), this.nowMs),
    };
    const scripts = typeof schema === "string" ? [{ name: "the schema", sql: schema }] : schema;
    this.database = new PostgresDatabase(port, { schema: scripts, keys: 1, replicas: 0, ...options });
  }

  step(act) {
    this.events = [];
    this.database.restore(this.database.snapshot());
    act(this.database);
    return this;
  }

  of(kind) {
    return this.events.filter(([it]) => it === kind).map((event) => event.slice(1));
  }

  /** The gist of the reply that the last step gave a connection, or "waits". */
  answer(connection) {
    const reply = this.of("reply").find(([to]) => to === `${connection}/0`)?.[1];
    return reply ? gist(reply) : "waits";
  }

  /** A connection whose name starts with "r" goes to the replica. */
  send(connection, sql, postgres) {
    const command = { store: "database", server: connection.startsWith("r") ? "replica" : "primary", sql, postgres };
    return this.step((database) => database.execute(`${connection}/0`, command, 0)).answer(connection);
  }

  run(task = this.tasks[0]) {
    this.tasks = this.tasks.filter((other) => other !== task);
    return this.step((database) => database.run(task));
  }
}
