import { cached } from "../../intern.ts";
import { running, type Sandbox } from "../sandbox.ts";
import { currentStack } from "../sites.ts";
import type { Patch } from "./patch.ts";

const added = new WeakMap<Sandbox, Map<string | symbol, unknown>>();

/** A library that is imported late is still evaluated once, for every process. */
const inLibraryImport = (): boolean => /node:internal\/modules\/(cjs\/loader|esm\/module_job)/.test(currentStack());

/**
 * Gives each process the globals that it adds, such as `globalThis.redis ??= new Redis()` or TypeORM's metadata. A
 * name that the global object lacks is looked up in its prototype, so a proxy there sees just those.
 */
export function globalPatches(): Patch[] {
  const prototype = Object.getPrototypeOf(globalThis) as object;
  const own = () => running && added.get(running);
  const proxy = new Proxy(prototype, {
    has: (_, name) => own()?.has(name) === true || name in prototype,
    get: (_, name, receiver) => (own()?.has(name) ? own()?.get(name) : Reflect.get(prototype, name, receiver)),
    set(_, name, value, receiver) {
      if (!running || (!own()?.has(name) && inLibraryImport())) {
        return Reflect.defineProperty(receiver, name, { value, writable: true, enumerable: true, configurable: true });
      }
      cached(added, running, () => new Map()).set(name, value);
      return true;
    },
  });
  function install() {
    Object.setPrototypeOf(globalThis, proxy);
    return () => Object.setPrototypeOf(globalThis, prototype);
  }
  return [{ install }];
}
