import { pathOf } from "../api/paths.ts";
import { resolveProgram } from "../api/programs.ts";
import type { Program } from "../sim/process/types.ts";
import { guardAgainstEndlessLoops } from "../sim/process/watchdog.ts";

export const STRATEGY_HINT = "give a file, or a name from sim list";

let guarded = false;

/** The guard costs a thread, so it starts only when the user's own code is about to run. */
export function guardUserCode(source: string): void {
  if (guarded || pathOf(source) === undefined) return;
  guarded = true;
  guardAgainstEndlessLoops();
}

export function loadStrategy(source: string): Promise<Program> {
  guardUserCode(source);
  return resolveProgram(source);
}
