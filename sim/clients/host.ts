import type { Command, Push, Reply, StoreName } from "../messages.ts";

/** All that a client needs from the process it lives in. */
export interface Host {
  /** A new connection's number. */
  connect(): number;
  send(connection: number, command: Command, onReply: (reply: Reply) => void): void;
  listen(connection: number, onPush: (push: Push) => void): void;
  close(connection: number, store: StoreName): void;
  /** Ends the check with an error, even if the strategy catches the one that this returns. */
  refuse(what: string, hint: string): Error;
}
