/** The saved result of `measure`. Every table and chart of it is rendered from this alone. */
import type { FORMAT } from "../result.ts";
import type { Params } from "../strategy.ts";

/** Durations, to within 1%. All are 0 when `count` is. */
export interface Summary {
  count: number;
  meanMs: number;
  p50Ms: number;
  p99Ms: number;
  maxMs: number;
}

/** The run cut into equal slices of `stepMs`. Each array has one number for each slice. */
export interface Series {
  stepMs: number;
  /** These five are counts. A read belongs to the slice in which it started. */
  reads: number[];
  /** The reads that did not fail. Format 1 lacks it. */
  returned?: number[];
  hits: number[];
  staleReads: number[];
  failedRequests: number[];
  primaryQueriesPerSecond: number[];
  /** All replicas together. */
  replicaQueriesPerSecond: number[];
  /** The most queries that waited at once for a database's concurrency limit. */
  waitingQueries: number[];
}

/** Something that was made to happen at a set time. */
export interface EventRecord {
  atMs: number;
  /** "node 2 is removed", "the application restarts". */
  text: string;
  /** The share of the keys seen so far whose first node changed, from 0 to 1. Only when the ring changed. */
  keysMoved?: number;
}

/** One strategy, at one value of the swept setting. */
export interface MeasureRow {
  /** A built-in name, or the path as the user gave it. */
  strategy: string;
  /** The value of the swept setting, if there is one. */
  swept?: number | string;
  params: Params;
  /** Requests that started. */
  reads: number;
  writes: number;
  /** Requests that threw, died with their process or never ended. */
  failedRequests: number;
  /** Reads that break `fresh-reads`, or named reads that gave no right answer of any state since they began. */
  staleReads: number;
  /** Their share of the reads that returned, with a 95% interval that allows for bursts. From 0 to 1. */
  staleRatio: { value: number; low: number; high: number };
  /**
   * A spell is the stale reads of one value. It lasts from the acknowledgement of the write that outdated the value to
   * the last of them. `unrepaired` counts the rows whose last read was stale.
   */
  staleSpells: Summary & { unrepaired: number };
  /** The share of the reads that returned without waiting for the database, from 0 to 1. */
  hitRatio: number;
  queries: { primary: number; replica: number; timedOut: number };
  cacheCommands: number;
  /** Values stored in the cache, those of them that nothing read, and the computing spent on those. */
  cacheWrites: { total: number; neverRead: number; wastedMs: number };
  readLatency: Summary;
  writeLatency: Summary;
  /** The named operations in the mix, with each read's part of `reads` and `staleReads`. */
  operations?: { reads: { name: string; count: number; stale: number }[]; writes: string[] };
  /** For each tier of a cluster, from the client down: the lookups that reached it, and those it answered. */
  tiers?: { name: string; lookups: number; hits: number }[];
  /** For each node of a cluster: the keys it held at the end, and the commands it served. */
  nodes?: { name: string; keys: number; commands: number }[];
  events: EventRecord[];
  series: Series;
  ms: number;
}

export interface MeasureResult {
  format: typeof FORMAT;
  command: "measure";
  /** These four repeat the first row. */
  reads: number;
  writes: number;
  staleReads: number;
  hitRatio: number;
  durationMs: number;
  /** The name of the swept setting, such as "delay". */
  sweep?: string;
  /** Set if any of its values was given as a duration. Those that are numbers in the rows are then milliseconds. */
  sweepIsDuration?: true;
  /** By strategy, then by swept value. */
  rows: MeasureRow[];
  /** The load and the model behind the figures, a sentence each. */
  assumptions: string[];
}
