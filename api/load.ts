/** Reads the flags of `measure`. */
import { DATABASES } from "../sim/database.ts";
import { LabError } from "../sim/errors.ts";
import { DEFAULT_LOAD, EVENTS, type Latency, type Load, type TimedEvent } from "../sim/load/load.ts";
import { flagOf, oneOf } from "../sim/names.ts";
import { LIMITS } from "../scenarios/spec.ts";
import { parseSeed } from "./settings.ts";
import { TOPOLOGY_OPTIONS, topologyOf } from "./topology.ts";
import { invalid, parseCount, parseDuration, parseRange, toNumber } from "./values.ts";

type Parser<T> = (flag: string, value: unknown) => T;

const MAX_RATE = 1_000_000;
const MAX_KEYS = 1_000_000;
const MAX_PROCESSES = 1000;
const MAX_ARRIVALS = 1e9;

const count =
  (min: number, max: number): Parser<number> =>
  (flag, value) =>
    parseCount(flag, value, min, max);

const amount =
  (max: number): Parser<number> =>
  (flag, value) => {
    const number = toNumber(value);
    if (number >= 0 && number <= max) return number;
    throw invalid(flag, `a number from 0 to ${max.toLocaleString("en")}`, value);
  };

const rate: Parser<number> = (flag, value) => amount(MAX_RATE)(flag, String(value).replace(/\/s$/, ""));

const share: Parser<number> = (flag, value) => {
  const text = String(value).trim();
  const number = text.endsWith("%") ? toNumber(text.slice(0, -1)) / 100 : toNumber(text);
  if (number >= 0 && number <= 1) return number;
  throw invalid(flag, "a share from 0 to 1, or from 0% to 100%", value);
};

const latency: Parser<Latency> = (flag, value) => {
  const text = String(value);
  if (!text.includes("/")) return parseRange(flag, value, parseDuration);
  const expected = invalid(flag, "p50/p99 such as 2ms/20ms, with the p50 above 0 and not above the p99", value);
  if (!/^[^/]+\/[^/]+$/.test(text)) throw expected;
  try {
    const { minMs, maxMs } = parseRange(flag, text.replace("/", ".."), parseDuration);
    if (minMs > 0) return { p50Ms: minMs, p99Ms: maxMs };
  } catch {
    // The error would describe a range, so the one below replaces it.
  }
  throw expected;
};

/** A bare number is milliseconds elsewhere, but `--duration 60` would not mean that, so the unit is required. */
const runLength: Parser<number> = (flag, value) => {
  const durationMs = parseDuration(flag, value);
  if (durationMs > 0 && Number.isNaN(toNumber(value))) return durationMs;
  throw invalid(flag, "a time above 0 with its unit, such as 60s or 10m", value);
};

const PARSERS = {
  reads: rate,
  writes: rate,
  keys: count(1, MAX_KEYS),
  zipf: amount(10),
  duration: runLength,
  processes: count(1, MAX_PROCESSES),
  replicas: count(0, LIMITS.replicas),
  cacheLatency: latency,
  dbLatency: latency,
  queueLatency: latency,
  lag: latency,
  computeCost: parseDuration,
  failRate: share,
  outageRate: rate,
  evictRate: rate,
  crashRate: rate,
  dbConcurrency: count(1, MAX_RATE),
  dbTimeout: parseDuration,
  seed: (_: string, value: unknown) => parseSeed(value),
};

/** The options that can be swept. */
export const LOAD_OPTIONS = [...Object.keys(PARSERS), ...Object.keys(TOPOLOGY_OPTIONS)];

function parseEvent(text: string, { durationMs, topology }: Load): TimedEvent {
  const [, time, name, node] = /^([^:]*[a-z])\s*:\s*([^=]+?)\s*(?:=(.*))?$/i.exec(text.trim()) ?? [];
  if (time === undefined) throw invalid("--event", "TIME:EVENT, such as 20s:restart or 30s:node-down=2", text);
  const event = { atMs: parseDuration("The time of an --event", time), kind: oneOf("event", name, EVENTS) };
  if (event.atMs >= durationMs) throw new LabError(`--event ${text} comes after the run has ended. Raise --duration.`);
  if (event.kind !== "restart" && topology.kind !== "cluster")
    throw new LabError(`--event ${text} needs --topology cluster.`);
  if (node === undefined) return event;
  if (!event.kind.startsWith("node")) throw new LabError(`The event ${event.kind} takes no node.`);
  return { ...event, node: parseCount("The node of an --event", node, 1, 1000) };
}

export function loadOf(options: Record<string, unknown>): Load {
  function given<Name extends keyof typeof PARSERS>(name: Name): ReturnType<(typeof PARSERS)[Name]> | undefined {
    return options[name] === undefined ? undefined : (PARSERS[name](flagOf(name), options[name]) as never);
  }
  const base = DEFAULT_LOAD;
  const load: Load = {
    readsPerSecond: given("reads") ?? base.readsPerSecond,
    writesPerSecond: given("writes") ?? base.writesPerSecond,
    keys: given("keys") ?? base.keys,
    zipf: given("zipf") ?? base.zipf,
    durationMs: given("duration") ?? base.durationMs,
    processes: given("processes") ?? base.processes,
    replicas: given("replicas") ?? base.replicas,
    latency: {
      cache: given("cacheLatency") ?? base.latency.cache,
      database: given("dbLatency") ?? base.latency.database,
      queue: given("queueLatency") ?? base.latency.queue,
      lag: given("lag") ?? base.latency.lag,
    },
    computeCostMs: given("computeCost") ?? base.computeCostMs,
    failRate: given("failRate") ?? base.failRate,
    outagesPerSecond: given("outageRate") ?? base.outagesPerSecond,
    evictionsPerSecond: given("evictRate") ?? base.evictionsPerSecond,
    crashesPerSecond: given("crashRate") ?? base.crashesPerSecond,
    dbConcurrency: given("dbConcurrency"),
    dbTimeoutMs: given("dbTimeout") ?? base.dbTimeoutMs,
    topology: topologyOf(options),
    database: options.database === undefined ? undefined : oneOf("database", options.database as string, DATABASES),
    events: [],
    seed: given("seed") ?? base.seed,
  };
  if (options.dbTimeout !== undefined && load.dbConcurrency === undefined) {
    throw new LabError("--db-timeout limits the wait for --db-concurrency, so it needs that flag.");
  }
  const perSecond = load.readsPerSecond + load.writesPerSecond;
  if (perSecond === 0) throw new LabError("--reads and --writes are both 0, so there is nothing to measure.");
  if (
    ((perSecond + load.outagesPerSecond + load.evictionsPerSecond + load.crashesPerSecond) * load.durationMs) / 1000 >
    MAX_ARRIVALS
  ) {
    throw new LabError("That is over a billion requests and faults. Lower the rates or --duration.");
  }
  return { ...load, events: ((options.event ?? []) as string[]).map((text) => parseEvent(text, load)) };
}
