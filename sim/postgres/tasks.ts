/** The steps that PostgreSQL takes on its own, each for one connection. The scheduler decides when. */
import type { Connection } from "../store.ts";

const TASKS = {
  commit: "the commit, which subscribers can already see, becomes visible",
  wake: "a statement that waited for a lock goes on",
  deadlock: "PostgreSQL finds a deadlock, and cancels a statement",
  timeout: "a statement that waits for a lock times out",
};
type TaskKind = keyof typeof TASKS;

export const taskOf = (kind: TaskKind, connection: Connection): string => `${kind}/${connection}`;
export const partsOf = (task: string) => task.split(/\/(.*)/s) as [TaskKind, Connection];

export const describeTask = (task: string): string => TASKS[partsOf(task)[0]];

/** Whether a real server would decide for itself if and when this task runs. */
export const isServersChoice = (task: string): boolean => ["wake", "deadlock"].includes(partsOf(task)[0]);
