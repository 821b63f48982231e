import { describeTopology } from "../topology/wording.ts";
import type { Latency, Load } from "./load.ts";
import type { MeasureRow } from "./result.ts";

function describeLatency(latency: Latency): string {
  if ("p50Ms" in latency) return `log-normal with p50 ${latency.p50Ms} ms and p99 ${latency.p99Ms} ms`;
  const { minMs, maxMs } = latency;
  return minMs === maxMs ? `exactly ${maxMs} ms` : `uniform from ${minMs} to ${maxMs} ms`;
}

function describeFaults({ failRate, outagesPerSecond, evictionsPerSecond, crashesPerSecond }: Load): string {
  const faults = [
    failRate > 0 &&
      `a share of ${failRate} of cache commands get an error or lose their connection, half of them after taking effect`,
    outagesPerSecond > 0 && `${outagesPerSecond} cache connections a second are cut off until their driver gives up`,
    evictionsPerSecond > 0 && `${evictionsPerSecond} random keys a second are evicted`,
    crashesPerSecond > 0 && `${crashesPerSecond} processes a second die and are replaced at once`,
  ].filter(Boolean);
  return `Random faults: ${faults.join("; ") || "none"}.`;
}

const listed = (names: string[]): string => names.join(", ") || "none";

/** What a reader has to know to judge the figures, a sentence each. */
export function assumptionsOf(load: Load, { operations }: MeasureRow): string[] {
  const { latency, replicas, topology, dbConcurrency, computeCostMs } = load;
  const popularity = load.zipf === 0 ? "equally popular" : `with Zipf popularity of exponent ${load.zipf}`;
  return [
    `${load.readsPerSecond} reads and ${load.writesPerSecond} writes a second arrive as Poisson processes for ${load.durationMs / 1000} s, whether or not earlier ones have ended (seed ${load.seed}).`,
    operations
      ? `Reads: ${listed(operations.reads.map(({ name }) => name))}. Writes: ${listed(operations.writes)}. Each list is ${load.zipf === 0 ? "drawn from evenly" : `in order of Zipf popularity, of exponent ${load.zipf}`}. The cache starts as setup leaves it.`
      : `Rows: ${load.keys}, ${popularity}, for reads and writes alike. The cache starts empty.`,
    `Processes: ${load.processes}, taking requests in turn. Code takes no time.`,
    `The cache is ${describeTopology(topology)}.`,
    topology.kind !== "local" && `A round trip to the cache is ${describeLatency(latency.cache)}.`,
    topology.kind === "cluster" &&
      "A hit in a client's tier takes no time. Each command picks a proxy at random, and the manager's notices take as long as a delivery from the queue.",
    `A round trip to the database is ${describeLatency(latency.database)}, for reads and writes alike.`,
    `A round trip to the queue, and each delivery from it or the binlog, is ${describeLatency(latency.queue)}.`,
    replicas === 0
      ? "There is no replica."
      : `Replicas: ${replicas}, applying commits in order and in batches, so that a commit's lag is ${describeLatency(latency.lag)}.`,
    "A command takes effect at a uniform instant of its round trip, and waits for those before it on its connection.",
    dbConcurrency === undefined
      ? "No server slows down under load."
      : `Queries that each database server runs at once: ${dbConcurrency}. The others wait, and fail after ${load.dbTimeoutMs} ms.`,
    describeFaults(load),
    computeCostMs > 0 &&
      `Each value that is cached costs ${computeCostMs} ms of work, which is counted but delays nothing.`,
  ].filter((sentence) => sentence !== false);
}
