import type { Bytes, Command, Push, Reply } from "./messages.ts";
import type { RowChange } from "./strategy.ts";

/** `process/number`, such as `reader-1/0`. */
export type Connection = string;

export function processOf(connection: Connection): string {
  return connection.slice(0, connection.lastIndexOf("/"));
}

/** When a task runs. */
export type Delay =
  /**
   * After exactly this long, and possibly after the system counts as settled. With `wakes`, it is no expiry but the
   * timeout of that connection's blocked command. With `upkeep`, it is a library's own round, and comes on time once
   * nothing else can happen.
   */
  | { expiresInMs: number; wakes?: Connection; upkeep?: true }
  /** Within the bound of that name, and always before the system has settled. */
  | { within: "lag" | "queue" | "cache" }
  /** At any time before the system has settled. */
  | { within: "failover" }
  /** A hop inside the round trip of a command that is waiting for its reply. It has no bound of its own. */
  | { within: "round-trip" };

/** All that a store can do to the world, or learn from it. */
export interface Port {
  /** Answers the connection's current command, during `execute` or in any later call. */
  reply(connection: Connection, reply: Reply): void;
  /** The connection's current command waits for a lock or for data, so its latency bound starts again when it is answered. */
  block(connection: Connection): void;
  push(connection: Connection, push: Push): void;
  /** The server has been replaced, and every connection to it has dropped. The store has already forgotten them. */
  reset(): void;
  /** Asks for `run(task)`, replacing a pending task of that name. Tasks in one lane run in the order scheduled. */
  schedule(task: string, delay: Delay, lane?: string): void;
  cancel(task: string): void;
  /** A commit is now visible on a server: 0 is the primary, where `connection` made it, and replicas count from 1. */
  commit(server: number, changes: RowChange[], connection?: Connection): void;
  /** Subscribers to a server's binlog may now get these changes. On the primary, this can come before `commit`. */
  binlog(server: number, changes: RowChange[]): void;
  /** From the broker: something now follows the primary's binlog. */
  follow(): void;
  /**
   * A cache command read a key, or tried to store or delete it. A delete counts even if the key is absent. A database
   * names each table that a statement reads, as a `hit`, or tries to change, as a `store`.
   */
  touch(key: string, access: "hit" | "miss" | "store" | "delete", copy?: CacheEntry["copy"]): void;
  /** Unix time. Reading it costs the search its `safe` verdict, so do it only when the answer depends on it. */
  nowMs(): number;
  /** The time left until a pending `expiresInMs` task. It is a clock reading too. */
  remainingMs(task: string): number;
}

/** A fault that could strike now. It is run like a task, and uses one from the named budget. */
export interface Fault {
  budget: string;
  task: string;
}

/**
 * A deterministic server. It has no clock and no randomness, and throws a LabError for what it does not model.
 * A connection has at most one command executing: the next is held back until that one is answered.
 */
export interface Store<C extends Command = Command> {
  /** How many servers this command could reach. The scheduler passes its pick to `execute`, counting from 0. */
  routes(command: C): number;
  execute(connection: Connection, command: C, route: number): void;
  run(task: string): void;
  /** Forgets a connection, and any command of its that is still waiting. */
  disconnect(connection: Connection): void;
  /** Forgets what it keeps for a process that has ended, apart from its connections. */
  forget?(process: string): void;
  /** Whether a later command on the connection could tell that this one was made. By default, if the snapshot names it. */
  keepsSession?(connection: Connection, command: C): boolean;
  faults(): Fault[];
  /** A task or fault in words, before it runs: "replica 1 applies the next commit". */
  describe(task: string): string;
  /**
   * The whole state as JSON text. States that behave alike should give the same text, so it holds no counter,
   * time or idle connection that nothing can observe. Values and connection names stand in it as plain text:
   * the symmetry check swaps them there, and restores the result.
   */
  snapshot(): string;
  restore(snapshot: string): void;
}

export interface CacheEntry {
  key: string;
  /** Readable text, whatever the key's type. */
  value: string;
  /** Where it is held, if there is more than one place: "node 2 (second copy)", "proxy 1". */
  place?: string;
  /** The same, by a name that does not change with its role: "node 2". */
  copy?: string;
  /** For a copy that only some requests reach: the route that passes it, or the process that it is in. */
  route?: number;
  process?: string;
  /** The pending task that expires it. */
  expiry?: string;
}

/** How a server stands to a key: whether it owns it, and whether a given route would take the key there. */
export interface Standing {
  up: boolean;
  owner: boolean;
  routed: boolean;
}

export interface CacheStore extends Store<Extract<Command, { store: "cache" }>> {
  entries(): CacheEntry[];
  /**
   * The snapshot `base`, but with the keys that match a glob pattern as they are in `donor`, and without what
   * connections have left. It may leave the store in any state.
   */
  withKeys(base: string, donor: string, patterns: Bytes[]): string;
  /** Only where keys are spread over servers. */
  standing?(key: string, copy: string, route: number): Standing;
}

export interface DatabaseStore extends Store<Extract<Command, { store: "database" }>> {
  /** The committed value of a row as the `truth` query gives it, or null. Server 0 is the primary. */
  truth(server: number, id: number): string | null;
  /**
   * A snapshot in which every server holds this server's committed rows, with no session, lock or backlog. Equal rows
   * give equal text, even where a counter such as AUTO_INCREMENT differs.
   */
  committed(server: number): string;
  /** A snapshot that `committed` gave, changed so that its next UUID or random number is the one that this would draw. */
  passDraws(committed: string): string;
  /**
   * The same for the primary, but with its counters. States that follow from it hold only the rows that differ from
   * it, so start from it after `setup`.
   */
  baseline?(): string;
  /** Whether the connection has changed rows that it has neither committed nor rolled back. */
  hasUncommitted(connection: Connection): boolean;
  /** From now on, a commit on the primary reaches the binlog first, and a `round-trip` task makes it visible. */
  follow?(): void;
}

/** Virtual time starts at 2030-01-01T00:00:00Z. */
export const EPOCH_MS = 1_893_456_000_000;
