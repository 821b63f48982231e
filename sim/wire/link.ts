import type { CacheCommand, DatabaseCommand, Push, Reply } from "../messages.ts";

export type Server = "cache" | "primary" | "replica";

/** The server's end of one connection, as a protocol sees it. */
export interface Link {
  readonly server: Server;
  /** Counts a process's connections from 1, for the ids that a handshake gives out. */
  readonly id: number;
  /** Reaches the driver in this turn. The protocol keeps its answers in the order of the requests. */
  write(bytes: Buffer): void;
  /** An operation of the search. Replies come in the order sent. */
  send(command: CacheCommand, onReply: (reply: Reply) => void): void;
  /** The same for a database, which the link knows the address of. */
  query(statement: Omit<DatabaseCommand, "store" | "server" | "held">, onReply: (reply: Reply) => void): void;
  listen(onPush: (push: Push) => void): void;
  /** Says that the driver's next message has been decoded, where a driver writes several at once. */
  decoded(): void;
  /** Runs `work` once the driver has written all that it will in this tick. */
  defer(work: () => void): void;
  /** Starts afresh: the store forgets the connection's transaction and settings. */
  renew(): void;
  /** The server closes the connection, after what it has written. */
  end(): void;
  /** Ends the check with an error, even if the driver catches the one that this returns. */
  refuse(what: string, hint: string): Error;
}

/** Starts a session. The result is given the bytes that the driver writes, which may be split anywhere. */
export type Protocol = (link: Link) => (bytes: Buffer) => void;
