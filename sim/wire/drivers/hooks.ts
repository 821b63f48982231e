/**
 * Hooks in the drivers that queue commands themselves. The bytes on a socket do not say which request a queued
 * command serves, which line issued it, or when the driver has given up on it. A hook only passes that on.
 */
import { createRequire } from "node:module";
import { type Callable, type Patch, replace } from "../../process/controls/patch.ts";
import { running } from "../../process/sandbox.ts";
import { amendmentHooks } from "./amendments.ts";
import { ioredisHooks } from "./ioredis.ts";
import type { Hook } from "./hook.ts";
import { mysql2Hooks } from "./mysql2.ts";
import { pgHooks } from "./pg.ts";

const require = createRequire(import.meta.url);
const HOOKS: Hook[] = [...ioredisHooks, ...mysql2Hooks, ...pgHooks, ...amendmentHooks];
/** A package may be installed under an alias, such as ioredis6. */
const DRIVER = /[\\/](ioredis|iovalkey|mysql2)[^\\/]*[\\/](built|lib)[\\/]|[\\/](pg(-pool)?|@redis)[\\/]/;

function patchesFor({ filename, exports }: NodeJS.Module): Patch[] {
  if (!DRIVER.test(filename)) return [];
  const path = filename.replaceAll("\\", "/");
  return HOOKS.filter(({ file }) => file.test(path)).flatMap((hook) => {
    const { method, around } = hook;
    const { prototype } = exports.default ?? exports;
    if (!prototype || !Object.hasOwn(prototype, method)) return [];
    const isForRepairs = amendmentHooks.includes(hook);
    const wrap = (real: () => Callable): Callable =>
      function (...args) {
        if (!running || (isForRepairs && !running.amendment)) return real().apply(this, args);
        return around(running, this as never, args as never, (...given) => real().apply(this, given));
      };
    return [replace(prototype, method, wrap)];
  });
}

/** Hooks the drivers that are loaded, and those that are loaded later. */
export function driverHooks(): Patch {
  const made = new WeakMap<NodeJS.Module, Patch[]>();
  const restores: (() => void)[] = [];
  const hook = (module: NodeJS.Module | undefined): void => {
    if (!module?.loaded) return;
    if (!made.has(module)) made.set(module, patchesFor(module));
    for (const patch of made.get(module) ?? []) restores.push(patch.install());
  };
  const load = replace(
    process.getBuiltinModule("node:module").prototype,
    "load",
    (real) =>
      function (...args) {
        real().apply(this, args);
        hook(this as NodeJS.Module);
      },
  );
  return {
    install() {
      restores.push(load.install());
      Object.values(require.cache).forEach(hook);
      return () => {
        for (const restore of restores.splice(0).reverse()) restore();
      };
    },
  };
}
