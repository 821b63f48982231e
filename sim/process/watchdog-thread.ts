import { workerData } from "node:worker_threads";
import type { WatchdogData } from "./watchdog.ts";

const { heartbeat, limitMs, alarm } = workerData as WatchdogData;

/** CPU time, so that a busy machine, a suspended job or a breakpoint raises no alarm. */
function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function raiseAlarm(): void {
  const session = new (process.getBuiltinModule("node:inspector").Session)();
  session.connectToMainThread();
  session.post("Runtime.evaluate", { expression: alarm });
  // The main thread would wait for an open session before it exits.
  session.disconnect();
}

let beat = 0;
let sinceMs = 0;

function inspect(): void {
  const latest = Atomics.load(heartbeat, 0);
  if (latest !== beat || latest % 2 === 0) [beat, sinceMs] = [latest, cpuMs()];
  const stuck = cpuMs() - sinceMs > limitMs;
  if (stuck) raiseAlarm();
  setTimeout(inspect, stuck ? 5 : limitMs / 20);
}

inspect();
