import type { Redis } from "ioredis";
import type { Pool } from "mysql2/promise";

export type Params = Record<string, number | string | boolean>;

export type DatabaseName = "mysql" | "postgres";

/** One row of one commit. `before` is null for an insert, and `after` for a delete. */
export interface RowChange<Row = Record<string, unknown>> {
  table: string;
  before: Row | null;
  after: Row | null;
}

/** Delivers each message at least once, in any order: again if the handler throws or its process dies. */
export interface Queue {
  send(message: unknown): Promise<void>;
  consume<Message>(handler: (message: Message) => unknown): Promise<void>;
}

/** Delivers committed row changes at least once, one at a time and in commit order. */
export interface Binlog {
  subscribe<Row = Record<string, unknown>>(
    handler: (change: RowChange<Row>) => unknown,
    options?: { from?: "primary" | "replica" },
  ): Promise<void>;
}

export interface Context<P extends Params = Params> {
  redis: Redis;
  primary: Pool;
  replica: Pool;
  /** The mysql2 module, with the defaults of `primary`: named placeholders, dates in UTC and no pool limit. */
  mysql2: Pick<typeof import("mysql2"), "createPool" | "createConnection" | "format" | "escape" | "escapeId">;
  queue: Queue;
  /** Sends a request, in memory, to the HTTP server on which this process called `listen`. A 5xx status rejects. */
  fetch: typeof fetch;
  params: P;
}

export interface WorkerContext<P extends Params = Params> extends Context<P> {
  binlog: Binlog;
}

/** An application's own operations, each under the name by which reports call it. */
export interface Operations {
  /** Each is judged against what it returns in a new process with an empty cache. */
  reads?: Record<string, () => unknown>;
  /** `n` is a positive integer, and different for each write in a schedule. Resolving acknowledges the write. */
  writes?: Record<string, (n: number) => unknown>;
}

/** A finding to tolerate. It must match every field that is given. */
export interface Acceptance {
  read?: string;
  write?: string;
  cause?: string;
  /** For whoever reads the strategy or the report. */
  reason?: string;
}

/** One read and one write of a single value, by id. */
export interface Repository {
  /** Returns the value, or null. */
  read(id: number): unknown;
  /** Resolving acknowledges the write. */
  write(id: number, value: string): unknown;
  insert?(id: number, value: string): unknown;
  remove?(id: number): unknown;
}

export interface Strategy<P extends Params = Params> {
  /** One line for `sim list`. */
  description?: string;
  /** Defaults, which `--param` overrides. */
  params?: P;
  /** What `primary` and `replica` are. The default is MySQL. */
  database?: DatabaseName;
  /** Tables and starting rows, in place of `items`: SQL text, a file, or a folder of migrations run in name order. */
  schema?: string | URL;
  /** Added to `process.env`, in simulated processes only. */
  env?: Record<string, string | number | boolean>;
  /** The server behind each address that is written into the code, as `host:port` or `host`. */
  hosts?: Record<string, "cache" | "primary" | "replica">;
  /** Findings that happen every time, and that are tolerated all the same. */
  accept?: Acceptance[];
  /** A SELECT of the value by id, with `?` for the id. */
  truth?: string;
  /** Runs once, in a process of its own and before any other: for migrations and seed data. */
  setup?(context: Context<NoInfer<P>>): unknown;
  /** Redis keys that hold data and not cache, as glob patterns. The uncached read keeps them. */
  dataKeys?: string[];
  /** Called once in each simulated process. */
  create(context: Context<NoInfer<P>>): Operations | Partial<Repository> | Promise<Operations | Partial<Repository>>;
  /** Runs in a process of its own, which restarts after a crash. */
  worker?(context: WorkerContext<NoInfer<P>>): unknown;
}

/** Only adds types: a plain object works too. */
export function defineStrategy<P extends Params>(strategy: Strategy<P>): Strategy<P> {
  return strategy;
}
