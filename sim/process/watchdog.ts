import { runAs } from "./sandbox.ts";
import { currentStack, located, siteOfStack } from "./sites.ts";

export interface WatchdogData {
  heartbeat: Int32Array;
  limitMs: number;
  /** JavaScript for the main thread, which ends the process. */
  alarm: string;
}

/** Counts up as user code is entered and again as it is left, so it is odd while that code runs. */
const heartbeat = new Int32Array(new SharedArrayBuffer(4));
const ALARM = "cache-race-lab.endless-loop";
/** A loop of promises spends much of its time between the user's functions, so it may take a few tries to see one. */
const SAMPLES = 50;

/** Whether the real process is the lab's own command, in which only the lab imports users' code. */
export let ownsProcess = false;

export function pulse(): void {
  heartbeat[0]++;
}

/**
 * Ends the process with exit code 2 once user code has used `limitMs` of CPU time without waiting for anything.
 * Only another thread can notice that. It interrupts this one, whose stack then shows the loop.
 */
export function guardAgainstEndlessLoops(limitMs = 5000): void {
  ownsProcess = true;
  const { closeSync, writeSync } = process.getBuiltinModule("node:fs");
  let samples = 0;
  const alarm = () => {
    const site = siteOfStack(currentStack());
    if (!site && ++samples < SAMPLES) return;
    const message = `Your code ran for ${limitMs / 1000} s without waiting for a reply or a timer: is it an endless loop?`;
    runAs(undefined, () => {
      writeSync(2, `${located(message, site)}\n`);
      // Node would add a line about the debugger that interrupted it.
      process.on("exit", () => closeSync(2));
      process.exit(2);
    });
  };
  Object.defineProperty(globalThis, Symbol.for(ALARM), { value: alarm });
  const workerData: WatchdogData = { heartbeat, limitMs, alarm: `globalThis[Symbol.for("${ALARM}")]()` };
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  new Worker(new URL(import.meta.resolve("#lab/sim/process/watchdog-thread")), { workerData, execArgv: [] }).unref();
}
