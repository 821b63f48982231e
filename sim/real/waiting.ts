import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "../errors.ts";

/** How long a server gets for what should take it a millisecond. */
export const PATIENCE_MS = 10_000;

/** Polls until `isDone`, and says whether that came in time. */
export async function eventually(isDone: () => boolean | Promise<boolean>): Promise<boolean> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  while (!(await isDone())) {
    if (performance.now() > deadlineMs) return false;
    await sleep(1);
  }
  return true;
}

/** If any server fails to start, the others are stopped, and one error tells of every program that is missing. */
export async function allStarted<T extends { stop(): Promise<void> }[]>(starting: {
  [At in keyof T]: Promise<T[At]>;
}): Promise<T> {
  const outcomes = await Promise.allSettled(starting as Promise<T[number]>[]);
  const started: T[number][] = outcomes.flatMap((it) => (it.status === "fulfilled" ? [it.value] : []));
  const messages = outcomes.flatMap((it) => (it.status === "rejected" ? (it.reason as Error).message : []));
  if (messages.length === 0) return started as T;
  await Promise.allSettled(started.map((server) => server.stop()));
  throw new LabError([...new Set(messages)].join("\n"));
}
