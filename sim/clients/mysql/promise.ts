import type { Connection, Pool, Queryable } from "./callback.ts";
import { escape, escapeId, format, toStatement, type Callback, type QueryArguments } from "./statement.ts";

type Query = QueryArguments[0];
type Listener = (...args: unknown[]) => void;

function promised<T>(start: (callback: Callback<T>) => void): Promise<T> {
  return new Promise((resolve, reject) => start((error, result) => (error ? reject(error) : resolve(result as T))));
}

/** The `mysql2/promise` face of a callback pool or connection. */
class PromiseQueryable<Inner extends Queryable> {
  readonly format = format;
  readonly escape = escape;
  readonly escapeId = escapeId;
  protected readonly inner: Inner;

  constructor(inner: Inner) {
    this.inner = inner;
  }

  #run(query: Query, values: unknown, prepared: boolean): Promise<[unknown, unknown]> {
    if (typeof values === "function") throw new Error("Callback function is not available with promise clients.");
    return new Promise((resolve, reject) => {
      const callback: Callback = (error, result, fields) => (error ? reject(error) : resolve([result, fields]));
      this.inner.run(toStatement([query, values, callback], prepared, this.inner.endpoint.defaults));
    });
  }

  query(query: Query, values?: unknown): Promise<[unknown, unknown]> {
    return this.#run(query, values, false);
  }

  execute(query: Query, values?: unknown): Promise<[unknown, unknown]> {
    return this.#run(query, values, true);
  }

  on(event: string, listener: Listener): this {
    this.inner.on(event, listener);
    return this;
  }

  once(event: string, listener: Listener): this {
    this.inner.once(event, listener);
    return this;
  }

  off(event: string, listener: Listener): this {
    this.inner.off(event, listener);
    return this;
  }

  removeListener(event: string, listener: Listener): this {
    return this.off(event, listener);
  }
}

export class PromiseConnection extends PromiseQueryable<Connection> {
  readonly connection = this.inner;
  readonly config = this.inner.config;
  readonly threadId = this.inner.threadId;

  beginTransaction(): Promise<unknown> {
    return promised((done) => this.inner.beginTransaction(done));
  }

  commit(): Promise<unknown> {
    return promised((done) => this.inner.commit(done));
  }

  rollback(): Promise<unknown> {
    return promised((done) => this.inner.rollback(done));
  }

  ping(): Promise<unknown> {
    return promised((done) => this.inner.ping(done));
  }

  async prepare(query: Query): Promise<object> {
    return { execute: (values?: unknown) => this.execute(query, values), close: async () => {} };
  }

  unprepare(): void {}

  release(): void {
    this.inner.release();
  }

  end(): Promise<unknown> {
    return promised((done) => this.inner.end(done));
  }

  destroy(): void {
    this.inner.destroy();
  }
}

export class PromisePool extends PromiseQueryable<Pool> {
  /** The callback pool, which Kysely takes. */
  readonly pool = this.inner;

  async getConnection(): Promise<PromiseConnection> {
    return (await promised<Connection>((done) => this.pool.getConnection(done))).promise();
  }

  releaseConnection(connection: PromiseConnection): void {
    connection.release();
  }

  end(): Promise<unknown> {
    return promised((done) => this.pool.end(done));
  }
}
