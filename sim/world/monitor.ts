import type { Ending, History } from "../memo/history.ts";
import type { Commit, StoreState } from "../memo/store-graph.ts";
import type { Command, Reply } from "../messages.ts";
import type { Call } from "../slots.ts";
import type { Connection } from "../store.ts";
import type { Violation } from "../violation.ts";

/** Something that a monitor cares about, in its own terms. Equal ones are one object. */
export type Observation = object;

export interface Exchange {
  connection: Connection;
  command: Command | undefined;
  reply: Reply;
  by: Call | undefined;
}

/**
 * Watches a run for the checks on requests, with its own state in the world's. The world knows nothing of what an
 * operation means or what it should answer. Each `on` method gives undefined for what makes no difference.
 */
export interface Monitor {
  /** The id of its state in a run that starts from these stores. */
  initial(database: StoreState, cache: StoreState): number;
  onStart(call: Call): Observation | undefined;
  /** An error that no request owns has no `call`. */
  onEnd(call: Call | undefined, ending: Ending, reaction: History): Observation | undefined;
  /** A commit on the primary, by a command that `by` sent. */
  onCommit(commit: Commit, cache: StoreState, by: Call | undefined): Observation | undefined;
  /** The database has answered a statement, and is now in this state. */
  onAnswer?(exchange: Exchange, database: StoreState): Observation | undefined;
  /** Where requests take turns: a read is about to start at that time of day. */
  onTurn?(database: StoreState, cache: StoreState, nowMs: number): Observation | undefined;
  onCacheChange?(database: StoreState, cache: StoreState): Observation | undefined;
  after(id: number, observation: Observation, afterFault: boolean): { id: number; violations: Violation[] };
  /** Whether an observation changes none of its states and breaks nothing, in any run that reaches this database. */
  ignores(observation: Observation, database: StoreState): boolean;
}

/** For a world that only runs code. */
export const NO_MONITOR: Monitor = {
  initial: () => 0,
  onStart: () => undefined,
  onEnd: () => undefined,
  onCommit: () => undefined,
  after: (id) => ({ id, violations: [] }),
  ignores: () => true,
};
