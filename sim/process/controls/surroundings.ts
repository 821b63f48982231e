import type { AsyncLocalStorage } from "node:async_hooks";
import { running } from "../sandbox.ts";
import { dispatch, dispatchClass, intercept, replace, type Callable, type Patch } from "./patch.ts";

const CONSOLE = ["log", "info", "warn", "error", "debug", "trace", "dir", "table", "group", "groupEnd", "count"];

/** A callback of a simulated process that throws must not end the real one. */
function catching(owner: object, key: string): Patch {
  return replace(owner, key, (real) => (callback, ...args) => {
    const sandbox = running;
    if (!sandbox || typeof callback !== "function") return real()(callback, ...args);
    return real()(() => sandbox.attempt(() => (callback as Callable)(...args)));
  });
}

/** Metrics libraries watch the event loop and the garbage collector, which belong to the real process. */
function metricsPatches(): Patch[] {
  const hooks = process.getBuiltinModule("node:perf_hooks");
  const idle = { enable: () => true, disable: () => true };
  return [
    dispatch(hooks, "monitorEventLoopDelay", () => Object.assign(hooks.createHistogram(), idle)),
    dispatch(hooks.PerformanceObserver.prototype, "observe", () => undefined),
  ];
}

/** Keeps a simulated process apart from the real one: its errors, its output and its listeners. */
export function surroundingPatches(): Patch[] {
  return [
    ...metricsPatches(),
    catching(process, "nextTick"),
    catching(globalThis, "queueMicrotask"),
    dispatch(process, "emit", (sandbox, [event, reason]) => {
      if (event === "unhandledRejection") sandbox.uncaught(reason);
      return true;
    }),
    ...["on", "once", "addListener", "prependListener"].map((name) => dispatch(process, name, () => process)),
    ...[...CONSOLE, "time", "timeLog", "timeEnd"].map((name) => intercept(console, name, () => undefined)),
    ...[process.stdout, process.stderr].map((stream) =>
      intercept(stream, "write", (_, args) => {
        const callback = args.at(-1);
        if (typeof callback === "function") process.nextTick(callback);
        return true;
      }),
    ),
    // Node visits every storage that was ever used for each new promise, and replays would make thousands.
    dispatchClass<AsyncLocalStorage<unknown>>(
      process.getBuiltinModule("node:async_hooks"),
      "AsyncLocalStorage",
      (sandbox, args, construct) => {
        const storage = construct(args);
        sandbox.cleanups.push(() => storage.disable());
        return storage;
      },
    ),
  ];
}
