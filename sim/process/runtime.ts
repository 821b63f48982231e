import { syncBuiltinESMExports } from "node:module";
import { endAudit } from "./captured.ts";
import { clockPatches } from "./controls/clock.ts";
import { escapePatches } from "./controls/escapes.ts";
import type { Patch } from "./controls/patch.ts";
import { randomPatches } from "./controls/random.ts";
import { surroundingPatches } from "./controls/surroundings.ts";
import { timerPatches } from "./controls/timers.ts";
import { watchResources } from "./resources.ts";

let patches: Patch[] | undefined;
let lastInLine: Promise<unknown> = Promise.resolve();

async function patched<T>(work: () => Promise<T>): Promise<T> {
  patches ??= [timerPatches, clockPatches, randomPatches, escapePatches, surroundingPatches].flatMap((make) => make());
  const restores = patches.map((patch) => patch.install());
  syncBuiltinESMExports();
  try {
    return await work();
  } finally {
    watchResources("off");
    endAudit();
    for (const restore of restores.toReversed()) restore();
    syncBuiltinESMExports();
  }
}

/**
 * Runs `work` with timers, clocks, randomness and I/O replaced by versions that serve the simulated process that is
 * running, and behave as usual for all other code. Callers take turns, so a call inside `work` would wait for ever.
 */
export function withRuntime<T>(work: () => Promise<T>): Promise<T> {
  const result = lastInLine.then(() => patched(work));
  lastInLine = result.catch(() => {});
  return result;
}
