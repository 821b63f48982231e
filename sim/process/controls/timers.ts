import type { Sandbox } from "../sandbox.ts";
import { VirtualTimer, type TimerKind } from "../timer.ts";
import { dispatch, replace, type Callable, type Patch } from "./patch.ts";

type Options = { signal?: AbortSignal } | undefined;

function abortError(signal: AbortSignal | undefined): Error {
  const error = new Error("The operation was aborted", { cause: signal?.reason });
  return Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}

function sleep(sandbox: Sandbox, kind: TimerKind, delay: unknown, value: unknown, options: Options): Promise<unknown> {
  const signal = options?.signal;
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const abort = () => {
      timer.close();
      reject(abortError(signal));
    };
    const timer = new VirtualTimer(sandbox, kind, delay, () => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    signal?.addEventListener("abort", abort, { once: true });
  });
}

async function* ticks(sandbox: Sandbox, delay: unknown, value: unknown, options: Options): AsyncGenerator {
  const signal = options?.signal;
  let due = 0;
  let wake = () => {};
  const abort = () => wake();
  const timer = new VirtualTimer(sandbox, "interval", delay, () => {
    due++;
    wake();
  });
  signal?.addEventListener("abort", abort);
  try {
    while (!signal?.aborted) {
      if (due === 0) await new Promise<void>((resolve) => (wake = resolve));
      for (; due > 0; due--) yield value;
    }
    throw abortError(signal);
  } finally {
    timer.close();
    signal?.removeEventListener("abort", abort);
  }
}

function callbackTimers(owner: object): Patch[] {
  const setters = { setTimeout: "timeout", setInterval: "interval", setImmediate: "immediate" } as const;
  return [
    ...Object.entries(setters).map(([name, kind]) =>
      dispatch(owner, name, (sandbox, [callback, ...args]: [Callable, ...unknown[]], real) => {
        // The real function throws Node's own error for this.
        if (typeof callback !== "function") return real();
        const delay = kind === "immediate" ? 0 : args.shift();
        const timer: VirtualTimer = new VirtualTimer(sandbox, kind, delay, () => callback.apply(timer, args), callback);
        return timer;
      }),
    ),
    ...["clearTimeout", "clearInterval", "clearImmediate"].map((name) =>
      replace(owner, name, (real) => (handle) => {
        const timer = VirtualTimer.of(handle);
        if (timer) timer.close();
        else real()(handle);
      }),
    ),
  ];
}

export function timerPatches(): Patch[] {
  const promises = process.getBuiltinModule("node:timers/promises");
  type Timed = [unknown, unknown, Options];
  return [
    ...callbackTimers(globalThis),
    ...callbackTimers(process.getBuiltinModule("node:timers")),
    dispatch(promises, "setTimeout", (sandbox, args: Timed) => sleep(sandbox, "timeout", args[0], args[1], args[2])),
    dispatch(promises, "setInterval", (sandbox, args: Timed) => ticks(sandbox, args[0], args[1], args[2])),
    dispatch(promises, "setImmediate", (sandbox, [value, options]: [unknown, Options]) =>
      sleep(sandbox, "immediate", 0, value, options),
    ),
    dispatch(promises.scheduler, "wait", (sandbox, [delay, options]: [unknown, Options]) =>
      sleep(sandbox, "timeout", delay, undefined, options),
    ),
    dispatch(promises.scheduler, "yield", (sandbox) => sleep(sandbox, "immediate", 0, undefined, undefined)),
    dispatch(AbortSignal, "timeout", (sandbox, [delay]) => {
      const controller = new AbortController();
      new VirtualTimer(sandbox, "timeout", delay, () =>
        controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError")),
      );
      return controller.signal;
    }),
  ];
}
