import { totalmem } from "node:os";
import { setImmediate } from "node:timers/promises";
import { getHeapStatistics } from "node:v8";
import type { SearchOptions } from "./options.ts";

const BREATH_MS = 100;
/** Growing a table needs room beyond what is in use. */
const MEMORY_SHARE = 0.7;

export type Stop = "time" | "memory" | "interrupt";

/** Watches the wall clock and memory for one row, reports progress, and lets the event loop turn. */
export class Meter {
  states = 0;
  runs = 0;
  readonly startedMs = performance.now();
  private breathedMs = this.startedMs;

  constructor(private readonly options: Pick<SearchOptions, "budget" | "signal" | "onProgress">) {}

  /** Why the search must stop, if it must. `share` is the part of the time budget that the caller may use. */
  async check(share = 1): Promise<Stop | undefined> {
    const { budget, signal, onProgress } = this.options;
    const nowMs = performance.now();
    if (nowMs - this.breathedMs > BREATH_MS) {
      onProgress?.({ states: this.states, runs: this.runs });
      await setImmediate();
      this.breathedMs = performance.now();
      if (isMemoryShort()) return "memory";
    }
    if (signal?.aborted) return "interrupt";
    return nowMs - this.startedMs > (budget.ms ?? Infinity) * share ? "time" : undefined;
  }
}

function isMemoryShort(): boolean {
  const heap = getHeapStatistics();
  const limit = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  // The limit includes the young generation, which cannot hold what a search keeps.
  const oldSpace = heap.heap_size_limit - 48 * 2 ** 20;
  return heap.used_heap_size > MEMORY_SHARE * oldSpace || process.memoryUsage.rss() > MEMORY_SHARE * limit;
}
