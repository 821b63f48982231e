import { totalmem } from "node:os";
import { setImmediate } from "node:timers/promises";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { LIMITS } from "../limits.ts";
import type { SearchOptions } from "../options.ts";
import { synchronously } from "../process/turn.ts";

export type Stop = "time" | "memory" | "interrupt";

/** Work that can be put down at each `yield`. It may run real code, so only a meter runs it. */
export type Work<T = void> = Generator<void, T>;

/** Watches the wall clock and memory for one row, reports progress, and lets the event loop turn. */
export class Meter {
  states = 0;
  runs = 0;
  readonly startedMs = performance.now();
  private breathedMs = this.startedMs;

  constructor(private readonly options: Pick<SearchOptions, "budget" | "signal" | "onProgress">) {}

  /** For work that serves a race already found, and so has no budget but Ctrl-C. */
  unbudgeted(): Meter {
    return new Meter({ budget: {}, signal: this.options.signal });
  }

  get isInterrupted(): boolean {
    return this.options.signal?.aborted ?? false;
  }

  /** Runs work in slices, until it ends or has to stop. `share` is the part of the time budget that it may use. */
  async run<T>(work: Work<T>, share = 1): Promise<{ value: T } | { stop: Stop }> {
    for (;;) {
      const untilMs = this.breathedMs + LIMITS.meter.sliceMs;
      let step: IteratorResult<void, T>;
      try {
        step = await synchronously(() => {
          let next = work.next();
          while (!next.done && performance.now() < untilMs) next = work.next();
          return next;
        });
      } catch (error) {
        if (error instanceof RangeError && /allocation failed|maximum size/i.test(error.message))
          return { stop: "memory" };
        throw error;
      }
      if (step.done) return { value: step.value };
      const stop = await this.check(share);
      if (stop) return { stop };
    }
  }

  /** Why the search must stop, if it must. */
  async check(share = 1): Promise<Stop | undefined> {
    const { budget, onProgress } = this.options;
    const nowMs = performance.now();
    if (nowMs - this.breathedMs >= LIMITS.meter.sliceMs) {
      onProgress?.({ states: this.states, runs: this.runs });
      await setImmediate();
      const short = isMemoryShort() && (collectGarbage(), isMemoryShort(AFTER_COLLECTION));
      this.breathedMs = performance.now();
      if (short) return "memory";
    }
    if (this.isInterrupted) return "interrupt";
    return nowMs - this.startedMs > (budget.ms ?? Infinity) * share ? "time" : undefined;
  }
}

/** A collection that frees less than this would have to be repeated at once. */
const AFTER_COLLECTION = 0.85;

function isMemoryShort(margin = 1): boolean {
  const share = margin * LIMITS.meter.memoryShare;
  const heap = getHeapStatistics();
  const limit = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  // The limit includes the young generation, which cannot hold what a search keeps.
  const oldSpace = heap.heap_size_limit - 48 * 2 ** 20;
  return heap.used_heap_size > share * oldSpace || process.memoryUsage.rss() > share * limit;
}

/** What an earlier search has let go of counts as used until it is collected. */
function collectGarbage(): void {
  setFlagsFromString("--expose-gc");
  (runInNewContext("gc") as () => void)();
}
