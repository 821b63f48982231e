import { EventEmitter } from "node:events";
import type { DatabaseCommand } from "../../messages.ts";
import type { Host } from "../host.ts";
import { PromiseConnection, PromisePool } from "./promise.ts";
import { countChangesOnly, shapeError, shapeResult } from "./results.ts";
import {
  escape,
  escapeId,
  format,
  toStatement,
  type Callback,
  type QueryArguments,
  type QueryOptions,
  type Statement,
} from "./statement.ts";

/** Where a pool or connection leads, and how it was configured. */
export interface Endpoint {
  server: DatabaseCommand["server"];
  defaults?: Partial<QueryOptions>;
  /** False under the flag -FOUND_ROWS, with which a row that stays as it was does not count as affected. */
  foundRows?: boolean;
}

/** What mysql2's callback pool and its connections have in common. */
export abstract class Queryable extends EventEmitter {
  readonly config = { database: "lab", timezone: "Z", connectionConfig: { database: "lab", timezone: "Z" } };
  readonly format = format;
  readonly escape = escape;
  readonly escapeId = escapeId;
  readonly endpoint: Endpoint;
  protected readonly host: Host;

  constructor(host: Host, endpoint: Endpoint) {
    super();
    this.host = host;
    this.endpoint = endpoint;
  }

  abstract run(statement: Statement): void;

  query(...args: QueryArguments): object {
    return this.#start(toStatement(args, false, this.endpoint.defaults));
  }

  execute(...args: QueryArguments): object {
    return this.#start(toStatement(args, true, this.endpoint.defaults));
  }

  #start(statement: Statement): object {
    this.run(statement);
    const stream = () => {
      throw this.host.refuse("Streaming a query's rows is not modelled", "await the whole result.");
    };
    return { sql: statement.sql, stream, on: stream, once: stream, setMaxListeners() {} };
  }
}

export class Connection extends Queryable {
  readonly threadId: number;
  /** What its next statement is, unless the pool has taken it for a single query. */
  held: DatabaseCommand["held"] = "first";
  /** The socket, as far as other libraries' pools look at it to see whether a connection is alive. */
  readonly stream = { destroyed: false };
  readonly #pool: Pool | undefined;
  readonly #number: number;

  constructor(host: Host, endpoint: Endpoint, pool?: Pool) {
    super(host, endpoint);
    this.#pool = pool;
    this.#number = host.connect();
    this.threadId = this.#number + 1;
  }

  get closed(): boolean {
    return this.stream.destroyed;
  }

  connect(callback?: Callback): void {
    if (callback) process.nextTick(callback, null);
  }

  run({ sql, options, callback }: Statement): void {
    if (this.closed) {
      const error = Object.assign(new Error("Can't add new command when connection is in closed state"), {
        fatal: true,
      });
      return process.nextTick(() => callback?.(error));
    }
    const { server, foundRows = true } = this.endpoint;
    const command: DatabaseCommand = { store: "database", server, sql };
    if (server === "replica" && this.held) [command.held, this.held] = [this.held, "later"];
    this.host.send(this.#number, command, (reply) => {
      let shaped: [unknown, unknown];
      try {
        if (!("result" in reply)) throw shapeError(reply, sql);
        shaped = shapeResult(reply.result, sql, options);
        if (!foundRows && !("rows" in reply.result)) countChangesOnly(shaped[0] as typeof reply.result, sql, this.host);
      } catch (error) {
        return callback ? callback(error as Error) : void this.emit("error", error);
      }
      callback?.(null, shaped[0], shaped[1]);
    });
  }

  beginTransaction(callback?: Callback): void {
    this.query("START TRANSACTION", callback);
  }

  commit(callback?: Callback): void {
    this.query("COMMIT", callback);
  }

  rollback(callback?: Callback): void {
    this.query("ROLLBACK", callback);
  }

  ping(callback?: Callback): void {
    this.query("SELECT 1", (error: Error | null) => callback?.(error));
  }

  prepare(query: QueryArguments[0], callback: Callback): void {
    const execute = (values?: unknown, done?: Callback) => this.execute(query, values, done);
    process.nextTick(callback, null, { execute, close() {} });
  }

  unprepare(): void {}

  /** As in mysql2, an open transaction stays open for the connection's next user. */
  release(): void {
    if (!this.closed) this.#pool?.releaseConnection(this);
  }

  end(callback?: Callback): void {
    if (this.#pool) this.release();
    else this.destroy();
    if (callback) process.nextTick(callback, null);
  }

  destroy(): void {
    if (!this.closed) this.host.close(this.#number, "database");
    this.stream.destroyed = true;
  }

  promise(): PromiseConnection {
    return new PromiseConnection(this);
  }
}

/** Has no limit, so concurrent queries are unordered. As in mysql2, the last connection released is the next used. */
export class Pool extends Queryable {
  #connections: Connection[] = [];
  readonly #free: Connection[] = [];
  #ended = false;

  #acquire(held: Connection["held"]): Connection {
    let connection = this.#free.pop();
    while (connection?.closed) connection = this.#free.pop();
    if (!connection) {
      connection = new Connection(this.host, this.endpoint, this);
      this.#connections = [...this.#connections.filter(({ closed }) => !closed), connection];
      this.emit("connection", connection);
    }
    connection.held = held;
    this.emit("acquire", connection);
    return connection;
  }

  getConnection(callback: Callback<Connection>): void {
    if (this.#ended) process.nextTick(callback, new Error("Pool is closed."));
    else process.nextTick(callback, null, this.#acquire("first"));
  }

  releaseConnection(connection: Connection): void {
    if (this.#free.includes(connection)) return;
    this.#free.push(connection);
    this.emit("release", connection);
  }

  run({ sql, options, callback }: Statement): void {
    if (this.#ended) return process.nextTick(() => callback?.(new Error("Pool is closed.")));
    const connection = this.#acquire(undefined);
    const done: Callback = (error, result, fields) => {
      connection.release();
      if (callback) callback(error, result, fields);
      else if (error) throw error;
    };
    connection.run({ sql, options, callback: done });
  }

  end(callback?: Callback): void {
    this.#ended = true;
    for (const connection of this.#connections) connection.destroy();
    if (callback) process.nextTick(callback, null);
  }

  promise(): PromisePool {
    return new PromisePool(this);
  }
}
