import { AsyncResource } from "node:async_hooks";

/** Nothing runs in this itself, so it never holds a store. */
const EMPTY = new AsyncResource("Lab");

const newResource = (): AsyncResource => new AsyncResource("Request");

/** As in a server, `AsyncLocalStorage.enterWith` lasts for one request and what that request starts. */
export function inNewContext<T>(work: () => T): T {
  return EMPTY.runInAsyncScope(newResource).runInAsyncScope(work);
}
