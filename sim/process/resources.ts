import { AsyncResource, createHook } from "node:async_hooks";
import { refuseEscape } from "./controls/escapes.ts";
import { runAs, running, type Sandbox } from "./sandbox.ts";
import { rememberOrigin } from "./sites.ts";
import { VirtualTimer } from "./timer.ts";
import type { ProcessOptions } from "./types.ts";

const { clearTimeout, clearImmediate } = process.getBuiltinModule("node:timers");

/** `structuredClone` and synchronous zlib make a port and a ZLIB, and HTTP's parsers the last two. Their asynchronous
 * uses are stopped elsewhere. */
const HARMLESS = new Set(["PROMISE", "TickObject", "MESSAGEPORT", "ZLIB", "HTTPINCOMINGMESSAGE", "HTTPCLIENTREQUEST"]);

interface RealTimer {
  _onTimeout: (...args: unknown[]) => void;
  _onImmediate: (...args: unknown[]) => void;
  _timerArgs?: unknown[];
  _argv?: unknown[];
  _idleTimeout: number;
  _repeat: number | null;
}

/** Code that has used a real timer once will again, so from then on even `fast` processes are watched. */
let adopted = false;
let enabled = false;

/** Turns a real timer, from a function captured before the lab was loaded, into a virtual one with the same handle. */
function adopt(sandbox: Sandbox, real: RealTimer, immediate: boolean): void {
  adopted = true;
  const callback = immediate ? real._onImmediate : real._onTimeout;
  const args = real._timerArgs ?? real._argv ?? [];
  const kind = immediate ? "immediate" : real._repeat ? "interval" : "timeout";
  const timer = new VirtualTimer(sandbox, kind, real._idleTimeout, () => callback.apply(real, args), callback);
  Object.assign(real, { refresh: () => (timer.refresh(), real) });
  // Node is still constructing the timer, so it can be taken off the real clock only afterwards.
  queueMicrotask(() => {
    if (!(immediate ? real._onImmediate : real._onTimeout)) timer.close();
    runAs(undefined, () => (immediate ? clearImmediate(real as never) : clearTimeout(real as never)));
    // Reading this field is the first thing that the real clear function does, and the value makes it stop there.
    Object.defineProperty(real, immediate ? "_destroyed" : "_onTimeout", {
      enumerable: false,
      get() {
        if (running) timer.close();
        return immediate;
      },
    });
  });
}

const hook = createHook({
  init(_id, type, _trigger, resource: object) {
    if (!running) return;
    if (running.options.watch === "traced" && !running.disposed) rememberOrigin(resource);
    if (type === "PROMISE" && running.options.shared) running.claim(resource);
    if (HARMLESS.has(type) || resource instanceof AsyncResource) return;
    const sandbox = running;
    const refuse = () => refuseEscape(sandbox, `started real asynchronous work (${type})`);
    if (type === "Timeout" || type === "Immediate") adopt(sandbox, resource as RealTimer, type === "Immediate");
    // A crypto job is made for the Sync functions too, but only one that runs on the thread pool gets a callback.
    else if (type.endsWith("REQUEST")) queueMicrotask(() => "ondone" in resource && refuse());
    else refuse();
  },
});

/** The net under the replaced functions: it sees work that was started through a reference captured earlier. */
export function watchResources(watch: ProcessOptions["watch"] | "off"): void {
  const wanted = watch !== "off" && (watch !== "fast" || adopted);
  if (wanted === enabled) return;
  enabled = wanted;
  if (wanted) hook.enable();
  else hook.disable();
}
