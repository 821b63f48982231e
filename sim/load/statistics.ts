import { createHistogram } from "node:perf_hooks";
import type { MeasureRow, Summary } from "./result.ts";

/** Student's t for a 95% interval from 20 batches. */
const T_95 = 2.093;
const BATCHES = 20;

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** Six significant digits are more than any figure here is good for. */
export const rounded = (value: number): number => Number(value.toPrecision(6));

export const ratio = (part: number, whole: number): number => (whole === 0 ? 0 : rounded(part / whole));

/** Collects durations in constant memory. */
export class Durations {
  /** In microseconds, plus one: it cannot hold a zero. */
  readonly #histogram = createHistogram();
  #totalMs = 0;

  add(durationMs: number): void {
    this.#totalMs += durationMs;
    this.#histogram.record(1 + Math.round(durationMs * 1000));
  }

  summary(): Summary {
    const { count } = this.#histogram;
    const at = (percent: number): number => (count === 0 ? 0 : (this.#histogram.percentile(percent) - 1) / 1000);
    return { count, meanMs: ratio(this.#totalMs, count), p50Ms: at(50), p99Ms: at(99), maxMs: at(100) };
  }
}

export interface StaleCounts {
  /** By slice of time: the reads that returned, and the stale ones. */
  returned: number[];
  stale: number[];
  /** The sum of the squares of the number of stale reads in each spell. */
  squaredSpells: number;
  writes: number;
}

/**
 * Stale reads come in bursts, so they carry less evidence than as many independent trials. The variance is the larger
 * of two estimates: by batch means, which sees bursts that share a cause, and as a compound Poisson sum of spells,
 * which sees spells that outlast a batch. It gives the number of trials for Wilson's score interval.
 */
export function staleRatio({ returned, stale, squaredSpells, writes }: StaleCounts): MeasureRow["staleRatio"] {
  const reads = sum(returned);
  if (reads === 0 || (writes === 0 && sum(stale) === 0)) return { value: 0, low: 0, high: reads === 0 ? 1 : 0 };
  const share = sum(stale) / reads;
  const residuals = Array.from({ length: BATCHES }, () => 0);
  returned.forEach((count, slice) => {
    residuals[Math.floor((slice * BATCHES) / returned.length)] += stale[slice] - share * count;
  });
  const byBatch = (sum(residuals.map((residual) => residual ** 2)) * BATCHES) / (BATCHES - 1);
  const variance = Math.max(byBatch, squaredSpells * (1 - share)) / reads ** 2;
  // A spell that was never seen could have lasted until the row's next write, so each write is at most one trial.
  const fewest = Math.min(reads, Math.max(1, writes));
  const spread = T_95 ** 2 / (variance > 0 ? Math.min(reads, (share * (1 - share)) / variance) : fewest);
  const centre = (share + spread / 2) / (1 + spread);
  const half = Math.sqrt(spread * share * (1 - share) + spread ** 2 / 4) / (1 + spread);
  const high = Math.min(1, Math.max(centre + half, T_95 ** 2 / (fewest + T_95 ** 2)));
  return { value: rounded(share), low: share === 0 ? 0 : rounded(centre - half), high: rounded(high) };
}
