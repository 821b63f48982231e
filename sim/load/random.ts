import seedrandom from "seedrandom";
import type { Latency } from "./load.ts";

/** Gives numbers from 0 up to, but not including, 1. */
export type Random = () => number;

/** The standard normal distribution's 99th percentile. */
const Z_99 = 2.326_347_874;

/** Each purpose has a stream of its own, so that every strategy meets the same arrivals. */
export const randomStream = (seed: number, purpose: string): Random => seedrandom.alea(`${purpose} ${seed}`);

export const pick = (random: Random, count: number): number => (count === 1 ? 0 : Math.floor(random() * count));

/** The time until the next event of a Poisson process. */
export const gapMs = (random: Random, perSecond: number): number => (-Math.log(1 - random()) * 1000) / perSecond;

export function sampler(random: Random, latency: Latency): () => number {
  if ("minMs" in latency) return () => latency.minMs + random() * (latency.maxMs - latency.minMs);
  const sigma = Math.log(latency.p99Ms / latency.p50Ms) / Z_99;
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  return () => latency.p50Ms * Math.exp(sigma * normal());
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
