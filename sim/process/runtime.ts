import { syncBuiltinESMExports } from "node:module";
import { wirePatches } from "../wire/dial.ts";
import { endAudit } from "./captured.ts";
import { clockPatches } from "./controls/clock.ts";
import { envPatches } from "./controls/env.ts";
import { escapePatches } from "./controls/escapes.ts";
import { filePatches } from "./controls/files.ts";
import { globalPatches } from "./controls/globals.ts";
import type { Patch } from "./controls/patch.ts";
import { modulePatches } from "./controls/modules.ts";
import { randomPatches } from "./controls/random.ts";
import { stackPatches } from "./controls/stacks.ts";
import { surroundingPatches } from "./controls/surroundings.ts";
import { threadPoolPatches } from "./controls/thread-pool.ts";
import { timerPatches } from "./controls/timers.ts";
import { listenPatches } from "./http/listen.ts";
import { watchResources } from "./resources.ts";

const CONTROLS = [
  timerPatches,
  clockPatches,
  randomPatches,
  envPatches,
  globalPatches,
  filePatches,
  modulePatches,
  threadPoolPatches,
  escapePatches,
  listenPatches,
  surroundingPatches,
  stackPatches,
  wirePatches,
];

let patches: Patch[] | undefined;
let lastInLine: Promise<unknown> = Promise.resolve();

async function patched<T>(work: () => Promise<T>): Promise<T> {
  patches ??= CONTROLS.flatMap((make) => make());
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
