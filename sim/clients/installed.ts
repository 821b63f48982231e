import { createRequire } from "node:module";
import { join } from "node:path";
import { cached } from "../intern.ts";

const loaded = new Map<string, unknown>();

/** A driver as the user installed it, or else the lab's copy. Several libraries test a client with `instanceof`. */
export function installed<Module>(name: string, directory: string): Module {
  return cached(loaded, `${name} ${directory}`, () => {
    const require = createRequire(join(directory, "strategy.js"));
    return require(require.resolve(name, { paths: [directory, import.meta.dirname] }));
  }) as Module;
}
