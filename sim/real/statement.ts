/** A statement on a real database server, from the step that begins it to the step at which the model answers it. */
import type { Effect } from "../memo/store-graph.ts";
import type { Reply } from "../messages.ts";

export interface RunningStatement {
  reply?: Reply;
  /** A failure of the connection. An error from the server is a reply. */
  error?: unknown;
  /**
   * The model shows a commit to the log's subscribers before that commit is visible. A real commit cannot be stopped
   * half way, so it is put off until the model makes it visible. A statement that would commit stays `unsent`, and one
   * under autocommit is `wrapped` in a transaction.
   */
  deferred?: "unsent" | "wrapped";
}

/** Stores the statement's outcome when it comes. */
export function track(statement: RunningStatement, outcome: Promise<Reply>): Promise<unknown> {
  return outcome.then(
    (reply) => (statement.reply = reply),
    (error: unknown) => (statement.error = error),
  );
}

export const isDone = ({ reply, error }: RunningStatement): boolean => Boolean(reply ?? error);

const KEY_PREFIX = "database ";

/** The tasks of the database that these effects schedule, or cancel. */
export function databaseTasks(effects: Effect[], kind: "schedule" | "cancel"): string[] {
  const keys = effects.flatMap((effect) => (effect.kind === kind ? effect.key : []));
  return keys.filter((key) => key.startsWith(KEY_PREFIX)).map((key) => key.slice(KEY_PREFIX.length));
}
