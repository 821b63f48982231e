import type { Bytes, Input, Output, Request } from "../messages.ts";
import type { Params, Strategy } from "../strategy.ts";

/** One file of a schema, or its text. `sql` has no byte-order mark, no CRLF and nothing that undoes a migration. */
export interface SchemaScript {
  /** For messages: the file's path, or "the schema". */
  name: string;
  sql: string;
}

/** A strategy ready to run. */
export interface Program {
  /** A built-in name, or the path as the user gave it. */
  name: string;
  /** For its plain fields, and whether it has a `setup` or a `worker`. */
  strategy: Strategy;
  /** The strategy's `schema`, in the order to run it. */
  schema?: SchemaScript[];
  /** The strategy for one more process, with module-level state of its own where it came from a file. */
  instantiate(): Strategy | Promise<Strategy>;
  /** The paths of the user's own files, where it came from one. */
  sources?: string[];
  /** The folder from which the user's own ioredis is resolved. */
  directory: string;
  /** Whether some of its code may have been imported before the lab took control of the globals. */
  preloaded?: boolean;
  /** Called once a process has failed to repeat itself. Gives the program with less shared, if that can be done. */
  afterDivergence?(): Promise<Program | undefined>;
  /** Set while a repair is being tried. It is called once for each process. */
  amend?(): Amendment;
}

/** One of a process's Redis clients, whatever its driver. */
export interface CacheClient {
  /** Whether it is open, has that database selected, and can name that key. */
  reaches(key: Bytes, db: number): boolean;
  /** These send a command as the application would, with the driver's own queue and retries. */
  delete(keys: Bytes[]): Promise<unknown>;
  expire(key: Bytes, ms: number): Promise<unknown>;
}

/** Gives a Redis driver a call in place of the application's, and returns the driver's promise of its reply. */
export type Issue = (call: Bytes[]) => Promise<unknown>;

/** Makes one process behave as if its code had been edited. It acts above the drivers, which still handle failures. */
export interface Amendment {
  /** Whether connections to a replica lead to the primary. */
  readonly avoidsReplicas: boolean;
  /** Runs around each request. */
  serve(request: Request, run: () => Promise<unknown>): Promise<unknown>;
  /** Called for each Redis client that connects. The first is the one that `create` is given. */
  adopt(client: CacheClient): void;
  /** Called where the code makes a Redis command. The result is called once, when the driver takes that command. */
  intercept(): (call: Bytes[], issue: Issue) => void;
}

/** Makes `Math.random` give values next to this one, outside probing, to reach a rare branch. */
export interface Draw {
  value: number;
  /** Every second draw of a request is next to 1 minus the value instead. */
  alternates?: true;
}

export interface ProcessOptions {
  /** Seeds the process's crypto tokens, so that they repeat on a replay and differ between processes. */
  name: string;
  /** A `setup` process calls the strategy's `setup`, and is ready once that has resolved. */
  role: "app" | "worker" | "setup";
  /** Several clients share it, so a request may start while another is under way. */
  shared?: boolean;
  /** It tells of each connection that it makes to the cache, since a failover drops even one that is never used. */
  announces?: boolean;
  /** The connections that start-up does not await are events, so its first request may come before them. */
  connectsLate?: boolean;
  /** How far its time of day is ahead of the servers'. */
  skewMs?: number;
  draw?: Draw;
  params: Params;
  /** With `name`, seeds `Math.random` and `crypto.randomInt`. */
  entropy: number;
  /**
   * How closely to watch the code. `fast` skips whatever costs time on every promise or command; `guarded` catches
   * all work that escapes the lab; `traced` also reports `sites`.
   */
  watch: "fast" | "guarded" | "traced";
}

/** Warming and probing reads are numbered from here, beyond any request of a scenario. */
export const FIRST_STAGED_REQUEST = 1_000_000;

/** A place in the user's code. */
export interface Site {
  file: string;
  line: number;
  /** The text of that line. */
  code: string;
}

/** What a process did between receiving one input and falling idle. */
export interface Reaction {
  outputs: Output[];
  /** The user's line behind each output, by index. Only under `watch: "traced"`. */
  sites?: (Site | undefined)[];
  readClock: boolean;
  /** Some reading was the application's own, and not that of a job queue. */
  readOwnClock?: true;
  /** The lines of the first clock reading and of the first random draw. Only under `watch: "traced"`. */
  clockSite?: Site;
  randomSite?: Site;
  /** It drew from `Math.random` or `crypto.randomInt`. */
  readRandom: boolean;
  /** It drew a UUID or random bytes from crypto. */
  drewToken: boolean;
}

/** One simulated process running real code. Only one `deliver` or `dispose` may be under way at a time. */
export interface AppProcess {
  /** `nowMs` is the virtual time since the start. Rejects with a LabError when work escapes or is refused. */
  deliver(input: Input, nowMs: number): Promise<Reaction>;
  /** Unwinds unfinished work, so that it leaves nothing behind in a library's module-level state. */
  dispose(): Promise<void>;
  /** `deliver` and `dispose` for a caller that is already inside `synchronously`. */
  react(input: Input, nowMs: number): Reaction;
  end(): void;
  /** Once it has booted: whether an app's requests, or a worker's function, are proved to reach no memory that can change. */
  isStateless(): boolean;
}
