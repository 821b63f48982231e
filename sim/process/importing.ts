import { AsyncLocalStorage } from "node:async_hooks";
import { LabError } from "../errors.ts";
import { runAs, running, type Sandbox } from "./sandbox.ts";

/** A shared package has done what it could do only as a part of one process. */
export class NeedsCopy extends LabError {}

const scope = new AsyncLocalStorage<Sandbox>();

/**
 * The process that answers for the code running now. A library's top level runs once and outside any process, yet it
 * must no more print or dial than a strategy may.
 */
export function accountable(): Sandbox | undefined {
  return running ?? scope.getStore();
}

/** Runs a `require` outside the process: a module is evaluated only once, so that is no part of any history. */
export function requiring<T>(sandbox: Sandbox, work: () => T): T {
  try {
    return scope.run(sandbox, () => runAs(undefined, work));
  } finally {
    // While it is enabled, every promise in the real process pays for it.
    scope.disable();
  }
}

export async function importing<T>(sandbox: Sandbox, work: () => Promise<T>): Promise<T> {
  try {
    const result = await scope.run(sandbox, work);
    // Clients dial on the tick after they are made.
    await new Promise((resolve) => process.nextTick(resolve));
    return result;
  } finally {
    scope.disable();
  }
}
