/**
 * Everything that passes between app processes and stores. Messages are plain JSON with keys in a fixed order, so
 * that their text identifies them.
 */
import type { RowChange } from "./strategy.ts";

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json | undefined };

/** Bytes as a string with one character per byte (latin1), as Redis keys, values and arguments are kept. */
export type Bytes = string;

/** Calls run back to back. There is one, or a whole MULTI..EXEC; each starts with its name in lower case. */
export interface CacheCommand {
  store: "cache";
  calls: Bytes[][];
  /** On a RESP3 connection that has subscribed, where Redis still allows every command. */
  resp3?: true;
  /** The database that the connection has selected, unless that is 0. */
  db?: number;
}

/** The names of the calls that start or end a subscription. */
export const SUBSCRIPTION = /^(p|s)?(un)?subscribe$/;

/** What a PostgreSQL client sends besides the text of a query. */
export interface PostgresRequest {
  /** A step of the extended protocol. Without one, the text is a simple query, of any number of statements. */
  step?: "describe" | "execute" | "sync";
  /** The OIDs of the parameters' types, where the client gave any. */
  types?: number[];
  values?: (string | null | { binary: Bytes })[];
  /** The format codes of the result's columns, if any is binary. */
  formats?: number[];
  /** No Sync follows yet, so an implicit transaction stays open. */
  unsynced?: true;
  /** The settings with which the connection was opened. */
  settings?: Record<string, string>;
}

/** One MySQL statement, with its parameters already written in, or one PostgreSQL query. */
export interface DatabaseCommand {
  store: "database";
  server: "primary" | "replica";
  sql: string;
  /** The name of the database that the connection asked for. Only queries about the schema depend on it. */
  database?: string;
  /** On a replica connection that the code holds: its first statement picks the replica, and later ones stay there. */
  held?: "first" | "later";
  postgres?: PostgresRequest;
}

export type BrokerCommand = { store: "broker" } & (
  | { action: "send"; message: Json }
  | { action: "consume" }
  /** `subscription` counts a process's subscriptions from 0, so that a restarted worker resumes each of them. */
  | { action: "follow"; from: "primary" | "replica"; subscription: number }
  /** Ends a delivery: its handler resolved, or threw. */
  | { action: "ack" | "retry"; delivery: string }
);

export type Command = CacheCommand | DatabaseCommand | BrokerCommand;
export type StoreName = Command["store"];

/** A RESP2 value. The wire tells a status from a string by the command. `integer` is one that a number cannot hold. */
export type RedisValue = null | number | Bytes | { error: string } | { integer: string } | RedisValue[];

export const isErrorReply = (value: RedisValue | undefined): value is { error: string } =>
  typeof value === "object" && value !== null && "error" in value;

export interface Column {
  name: string;
  table: string;
  /** mysql2's name for the type, such as `LONG`, `VAR_STRING`, `NEWDECIMAL`, `DATETIME` or `JSON`. */
  type: string;
  /** Whether the cells are `Bytes`, which mysql2 gives as Buffers. */
  binary?: true;
  /** PostgreSQL's description of the column. */
  field?: [table: number, attribute: number, type: number, size: number, modifier: number];
}

/** Cells are text, as in MySQL's text protocol: the client casts them by column type. */
export type SqlResult =
  | { columns: Column[]; rows: (string | null)[][] }
  /** `keptRows` are those that an upsert found, counted as affected, and left as they were. */
  | { affectedRows: number; changedRows: number; insertId: number; keptRows?: number };

/** The fields of a PostgreSQL error or notice, by their one-letter codes. */
export type Notice = Record<string, string>;

/** What PostgreSQL answers besides the result of a query's last statement. */
export interface PostgresDetail {
  /** The connection is idle, in a transaction block, or in one that has failed. */
  status: "I" | "T" | "E";
  /** Such as `UPDATE 1`. An empty query has none. */
  tag?: string;
  earlier?: { result: SqlResult; tag?: string }[];
  /** For `describe`: the OIDs of the parameters' types. */
  types?: number[];
  notices?: Notice[];
  /** What the query drew at random: a number, or else only a token such as a UUID. */
  random?: "number" | "token";
  error?: Notice;
}

export type Reply =
  /** One value for each call of a cache command. */
  | { values: RedisValue[] }
  | { result: SqlResult; postgres?: PostgresDetail }
  | { sqlError: { code: string; errno: number; sqlState: string; message: string }; postgres?: PostgresDetail }
  | { accepted: true }
  /** The server answered with an error, such as LOADING, and the command took no effect. */
  | { failure: string };

/** What a store sends unasked. */
export type Push =
  | { kind: "message"; channel: Bytes; message: Bytes; pattern?: Bytes }
  /**
   * The connection has dropped, and no command on it will be answered. In an `outage` the server stays out of reach
   * until the driver has given up on those commands.
   */
  | { kind: "disconnected"; outage?: true }
  /** A queue message or a row change, to be answered with `ack` or `retry`. */
  | { kind: "delivery"; delivery: string; body: Json | RowChange };

/** A call of `read(id)` or one of its like. */
export type RowRequest = { op: "read" | "remove"; id: number } | { op: "write" | "insert"; id: number; value: string };

/** A call of one of a strategy's named `reads` or `writes`. No two writes of a schedule have the same `n`. */
export type NamedRequest = { op: "read"; name: string } | { op: "write"; name: string; n: number };

export type Request = RowRequest | NamedRequest;

/** The names of a strategy's `reads` and `writes`, in the order written. */
export interface OperationNames {
  reads: string[];
  writes: string[];
}

/** What a connection brings to its process. */
export type Incoming = { kind: "reply"; op: number; reply: Reply } | { kind: "push"; connection: number; push: Push };

/** A process is a function of these. `op` and `connection` are numbers that the process chose in its outputs. */
export type Input =
  | { kind: "boot" }
  | { kind: "request"; request: number; call: Request }
  | { kind: "timer"; op: number }
  | Incoming
  /** Several replies and pushes of one connection, which the driver gets in one read of its socket. */
  | { kind: "chunk"; parts: Incoming[] };

/** Commands and timers share one `op` counter. Connections to all stores share one `connection` counter. */
export type Output =
  /** `create` has resolved, to a repository with these methods. A worker is ready once `worker` has resolved. */
  | { kind: "ready"; ops: Request["op"][]; names?: OperationNames }
  /** `request` is the one that it serves, where that is known and the input that led to it was another's. */
  | { kind: "send"; op: number; connection: number; command: Command; request?: number }
  /** It has connected to the cache. Only a process that `announces` says so. */
  | { kind: "open"; connection: number }
  /** The process has closed a connection. This takes effect after the commands sent on it. */
  | { kind: "close"; connection: number; store: StoreName }
  /** From now on a store may push to this process. */
  | { kind: "listen" }
  /**
   * One firing, after whole milliseconds. An interval, which `repeats`, sets the next as it fires. `connecting` marks an immediate that
   * stands for a connection being made, and `upkeep` a library's own round, such as the renewal of a lock. An `outage`
   * ends as its timer fires, and a Redis driver `reconnects` as its own does.
   */
  | ({ kind: "timer"; op: number } & Timer)
  | { kind: "clear"; op: number }
  /**
   * A request has resolved. `value` is null for a write. For `read(id)` it is a string as it is, and else JSON text;
   * for a named read it is always JSON text. `shape` gives the types in a named read's answer that JSON would lose,
   * by JSON pointer: `{ "/ends_at": "Date" }`.
   */
  | { kind: "end"; request: number; value: string | null; shape?: Record<string, string> }
  | { kind: "threw"; request: number; error: string }
  /** An exception or rejection that nothing handled, or one from `create` or `worker`. */
  | { kind: "uncaught"; error: string };

export interface Timer extends Partial<
  Record<"immediate" | "connecting" | "upkeep" | "repeats" | "reconnects" | "outage", true>
> {
  delayMs: number;
}
