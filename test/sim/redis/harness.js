import { loadRedis, RedisServer } from "#lab/sim/redis/server";
import { EPOCH_MS } from "#lab/sim/store";

await loadRedis();

/** A server behind a port that records what it is told. */
export class Model {
  /** When each pending task is due. */
  tasks = new Map();
  touches = [];
  pushes = [];
  clockReadings = 0;
  /** The replies to blocked commands that nobody has taken yet, by connection. */
  replies = new Map();
  resets = 0;
  /** The database that each connection has selected. */
  databases = {};

  constructor({ clock = () => EPOCH_MS, ...options } = {}) {
    const reading = () => (this.clockReadings++, clock());
    this.server = new RedisServer(
      {
        reply: (connection, { values }) => this.replies.set(connection, values),
        block() {},
        reset: () => this.resets++,
        push: (connection, push) => this.pushes.push([connection, push]),
        schedule: (task, { expiresInMs }) => this.tasks.set(task, clock() + expiresInMs),
        cancel: (task) => this.tasks.delete(task),
        touch: (key, access) => this.touches.push(`${access} ${key}`),
        nowMs: reading,
        remainingMs: (task) => this.tasks.get(task) - reading(),
      },
      options,
    );
  }

  /** Gives no values if the command blocks. */
  execute(connection, calls) {
    this.server.execute(connection, { store: "cache", calls, db: this.databases[connection] });
    return this.take(connection);
  }

  take(connection) {
    const values = this.replies.get(connection);
    this.replies.delete(connection);
    return values;
  }

  /** Sends calls, each a line of words or an array, and returns the last reply. */
  send(...calls) {
    return this.sendAs("app/0", ...calls);
  }

  sendAs(connection, ...calls) {
    const split = calls.map((call) => (typeof call === "string" ? call.split(" ") : call));
    return this.execute(connection, split)?.at(-1);
  }

  eval(script) {
    return this.send(["eval", script, "0"]);
  }

  run(task) {
    this.tasks.delete(task);
    this.server.run(task);
  }
}
