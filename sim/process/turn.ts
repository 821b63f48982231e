import { watchResources } from "./resources.ts";
import { emptyReaction, runAs, type Sandbox } from "./sandbox.ts";
import type { Reaction } from "./types.ts";
import { pulse } from "./watchdog.ts";

const nextTick = process.nextTick.bind(process);
/** Empties the tick and microtask queues and reports unhandled rejections. It has no effect inside a microtask. */
const drain = (process as unknown as { _tickCallback: () => void })._tickCallback;

/** Far more than any handshake needs. */
const MAX_DEFERRED = 10_000;

let canDrain = false;

/** Calls `work` from outside any microtask, where it can take turns and have each one's outcome at once. */
export function synchronously<T>(work: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    nextTick(() => {
      // Nothing else can add to the queues in a synchronous stretch, so no foreign code runs as part of a process.
      drain();
      canDrain = true;
      try {
        resolve(work());
      } catch (error) {
        reject(error);
      } finally {
        canDrain = false;
      }
    });
  });
}

/** Runs `step` as the process, with all the ticks and microtasks that follow from it. Needs `synchronously`. */
export function takeTurn(sandbox: Sandbox, step: () => void): Reaction {
  if (!canDrain) throw new Error("A process was run outside `synchronously`, so its turn would be cut short.");
  watchResources(sandbox.options.watch);
  pulse();
  runAs(sandbox, () => {
    const { deferred } = sandbox;
    let steps = 0;
    for (let next: (() => void) | undefined = step; next; next = deferred.shift()) {
      sandbox.attempt(next);
      drain();
      if (++steps === MAX_DEFERRED) {
        sandbox.refuse("The strategy keeps connecting, or pinging, and does nothing else", "is it an endless loop?");
        deferred.length = 0;
      }
    }
  });
  pulse();
  const { reaction, failure } = sandbox;
  sandbox.reaction = emptyReaction(sandbox.options.watch);
  if (failure && !sandbox.disposed) throw failure;
  return reaction;
}

/** Enough for a library to give up retrying, and few enough that a loop which never does costs little. */
const UNWIND_ROUNDS = 24;
/** Each round takes this long on the process's clock, so that a loop with a deadline reaches it. */
const ROUND_MS = 3_600_000;

/** Fails every command and ends every sleep, round after round, so that `finally` blocks run. */
export function unwind(sandbox: Sandbox): void {
  sandbox.disposed = true;
  const { replies, timers } = sandbox;
  for (let round = 0; round < UNWIND_ROUNDS; round++) {
    const sleeps = [...timers.values()].filter((timer) => !timer.repeats || sandbox.openRequests > 0);
    const waiting = [...replies.values()];
    if (sleeps.length + waiting.length === 0) break;
    replies.clear();
    sandbox.nowMs += ROUND_MS;
    // Nobody sees these errors, and their stacks would cost more than the whole replay.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    takeTurn(sandbox, () => {
      for (const { onReply } of waiting) sandbox.attempt(() => onReply({ failure: "Connection is closed." }));
      for (const timer of sleeps) sandbox.attempt(() => timer.fire());
    });
    Error.stackTraceLimit = stackTraceLimit;
  }
  for (const cleanup of sandbox.cleanups.splice(0)) cleanup();
}
