import seedrandom from "seedrandom";
import type { Range } from "../settings.ts";
import type { Latency } from "./load.ts";

/** Gives numbers from 0 up to, but not including, 1. */
export type Random = () => number;

/** The standard normal distribution's 99th percentile. */
const Z_99 = 2.326_347_874;

/** After this many batches without a commit, the last one no longer matters. */
const MAX_EMPTY_BATCHES = 64;

/** Each purpose has a stream of its own, so that every strategy meets the same arrivals. */
export const randomStream = (seed: number, purpose: string): Random => seedrandom.alea(`${purpose} ${seed}`);

export const pick = (random: Random, count: number): number => (count === 1 ? 0 : Math.floor(random() * count));

/** The time until the next event of a Poisson process. */
export const gapMs = (random: Random, perSecond: number): number => (-Math.log(1 - random()) * 1000) / perSecond;

const sigmaOf = (p50Ms: number, p99Ms: number): number => Math.log(p99Ms / p50Ms) / Z_99;

export function sampler(random: Random, latency: Latency): () => number {
  if ("minMs" in latency) return () => latency.minMs + random() * (latency.maxMs - latency.minMs);
  const sigma = sigmaOf(latency.p50Ms, latency.p99Ms);
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  return () => latency.p50Ms * Math.exp(sigma * normal());
}

/** The latencies at which the density is above a uniformly drawn height. The mode is always among them. */
function slice(random: Random, latency: Latency): Range {
  if ("minMs" in latency) return latency;
  const sigma = sigmaOf(latency.p50Ms, latency.p99Ms);
  const modeMs = latency.p50Ms * Math.exp(-(sigma ** 2));
  const factor = Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - random())));
  return { minMs: modeMs / factor, maxMs: modeMs * factor };
}

/**
 * The lag of one replica's commits. Independent draws would queue behind each other, and at a high rate of writes
 * every commit would lag as the slowest do. So the replica applies them in batches. While one gathers, the lag falls
 * through a slice of its density (as in Neal's slice sampling, 2003), which keeps both the order and the distribution.
 */
export function lagSampler(random: Random, latency: Latency): (nowMs: number) => number {
  const independent = sampler(random, latency);
  let closesMs = -Infinity;
  let appliedMs = 0;
  return (nowMs) => {
    for (let batches = 0; closesMs <= nowMs; batches++) {
      const { minMs, maxMs } = slice(random, latency);
      const isAfresh = batches === MAX_EMPTY_BATCHES;
      appliedMs = isAfresh ? nowMs + independent() : closesMs + maxMs;
      closesMs = appliedMs - minMs;
      if (isAfresh) break;
    }
    return appliedMs - nowMs;
  };
}

/** Draws ids from 1 to `keys`, id k with a weight of k to the power of minus `zipf`. */
export function popularity(random: Random, keys: number, zipf: number): () => number {
  if (zipf === 0) return () => 1 + pick(random, keys);
  let total = 0;
  const cumulative = Float64Array.from({ length: keys }, (_, index) => (total += (index + 1) ** -zipf));
  return () => {
    const target = random() * total;
    let low = 0;
    for (let high = keys - 1; low < high;) {
      const middle = (low + high) >> 1;
      if (cumulative[middle] > target) high = middle;
      else low = middle + 1;
    }
    return low + 1;
  };
}
