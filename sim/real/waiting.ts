import { setTimeout as sleep } from "node:timers/promises";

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
