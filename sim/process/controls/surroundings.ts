import { runAs, running } from "../sandbox.ts";
import { dispatch, replace, type Callable, type Patch } from "./patch.ts";

const CONSOLE = ["log", "info", "warn", "error", "debug", "trace", "dir", "table", "group", "groupEnd", "count"];

/** A callback of a simulated process that throws must not end the real one. */
function catching(owner: object, key: string): Patch {
  return replace(owner, key, (real) => (callback, ...args) => {
    const sandbox = running;
    if (!sandbox || typeof callback !== "function") return real()(callback, ...args);
    return real()(() => sandbox.attempt(() => (callback as Callable)(...args)));
  });
}

/** Keeps a simulated process apart from the real one: its errors, its output and its listeners. */
export function surroundingPatches(): Patch[] {
  return [
    catching(process, "nextTick"),
    catching(globalThis, "queueMicrotask"),
    dispatch(process, "emit", (sandbox, [event, reason]) => {
      if (event === "unhandledRejection") sandbox.uncaught(reason);
      return true;
    }),
    ...["on", "once", "addListener", "prependListener"].map((name) => dispatch(process, name, () => process)),
    ...[...CONSOLE, "time", "timeLog", "timeEnd"].map((name) => dispatch(console, name, () => undefined)),
    ...[process.stdout, process.stderr].map((stream) =>
      dispatch(stream, "write", (_, args) => {
        const callback = args.at(-1);
        if (typeof callback === "function") process.nextTick(callback);
        return true;
      }),
    ),
    // A module is evaluated only once, so that must not be part of any process's history.
    dispatch(process.getBuiltinModule("node:module").prototype, "require", (_, __, real) => runAs(undefined, real)),
  ];
}
