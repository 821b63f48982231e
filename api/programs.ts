import { unknownName } from "../sim/names.ts";
import { adoptProgram, loadProgram, programOf } from "../sim/process/load.ts";
import type { Program } from "../sim/process/types.ts";
import type { Strategy } from "../sim/strategy.ts";
import { BUILT_IN, builtIn } from "../strategies/catalogue.ts";
import { pathOf } from "./paths.ts";

/** A strategy itself, a built-in name, or the path or URL of a file that exports one by default. */
export type StrategySource = Strategy | string | URL;

export async function resolveProgram(source: StrategySource): Promise<Program> {
  if (typeof source !== "string" && !(source instanceof URL)) return adoptProgram(source);
  const path = pathOf(source);
  if (path !== undefined) return loadProgram(path);
  const name = String(source);
  if (!BUILT_IN.includes(name)) throw unknownName("strategy", name, BUILT_IN);
  return programOf(await builtIn(name), name);
}
