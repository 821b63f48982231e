/** Replicas apply the primary's commits one at a time and in order, each after a lag. */
import assert from "node:assert/strict";
import type { DatabaseCommand } from "./messages.ts";
import type { Port } from "./store.ts";

/** For each replica, the commits that it has yet to apply, with their tasks. */
export type Backlog<Commit> = [task: string, commit: Commit][][];

const REPLICATE = "replicate/";

const replicaOf = (task: string): number => Number.parseInt(task.slice(REPLICATE.length));

export const isReplication = (task: string): boolean => task.startsWith(REPLICATE);

export const describeReplication = (task: string): string => `replica ${replicaOf(task)} applies the next commit`;

export const routesOf = (backlog: Backlog<unknown>, { server }: DatabaseCommand): number =>
  (server === "replica" && backlog.length) || 1;

/** With no replicas, the primary answers in their place. */
export const serverOf = (backlog: Backlog<unknown>, { server }: DatabaseCommand, route: number): number =>
  server === "replica" && backlog.length > 0 ? route + 1 : 0;

/** Tasks are named by `content` and not by a counter, so that equal backlogs are equal states. */
export function replicate<Commit>(port: Port, backlog: Backlog<Commit>, commit: Commit, content: string): void {
  for (const [at, commits] of backlog.entries()) {
    let task = `${REPLICATE}${at + 1}/${content}`;
    while (commits.some(([pending]) => pending === task)) task += "+";
    commits.push([task, commit]);
    port.schedule(task, { within: "lag" }, `replica/${at + 1}`);
  }
}

export function takeCommit<Commit>(backlog: Backlog<Commit>, task: string): { replica: number; commit: Commit } {
  const replica = replicaOf(task);
  const next = backlog[replica - 1].shift();
  assert.ok(next?.[0] === task, "a replica applies commits in order");
  return { replica, commit: next[1] };
}
