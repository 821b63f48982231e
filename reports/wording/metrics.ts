/** Each figure of a measurement, worked out here alone for every table and chart. */
import type { MeasureRow, Series, Summary } from "../../sim/load/result.ts";
import { figure, percent, time } from "./figures.ts";
import { grouped } from "./phrases.ts";

export interface Metric {
  /** Undefined where there were no samples. */
  of: (row: MeasureRow) => number | undefined;
  show: (value: number) => string;
}

const ratio = (part: number, whole: number): number | undefined => (whole === 0 ? undefined : part / whole);

/** A sweep can give each row a length of its own. */
export const durationOf = ({ series }: MeasureRow): number => Math.round(series.stepMs * series.reads.length);

const counted = (of: Metric["of"]): Metric => ({ of, show: grouped });
const share = (of: Metric["of"]): Metric => ({ of, show: percent });
const rate = (total: (row: MeasureRow) => number): Metric => ({
  of: (row) => ratio(1000 * total(row), durationOf(row)),
  show: figure,
});
const timed = (name: "staleSpells" | "readLatency" | "writeLatency", field: keyof Summary): Metric => ({
  of: (row) => (row[name].count === 0 ? undefined : row[name][field]),
  show: time,
});
const ofReturned = (of: (row: MeasureRow) => number): Metric =>
  share((row) => (row.readLatency.count === 0 ? undefined : of(row)));

export const METRICS = {
  reads: counted(({ reads }) => reads),
  writes: counted(({ writes }) => writes),
  staleReads: counted(({ staleReads }) => staleReads),
  staleShare: ofReturned(({ staleRatio }) => staleRatio.value),
  staleLow: ofReturned(({ staleRatio }) => staleRatio.low),
  staleHigh: ofReturned(({ staleRatio }) => staleRatio.high),
  longestStale: timed("staleSpells", "maxMs"),
  hits: ofReturned(({ hitRatio }) => hitRatio),
  primaryLoad: rate(({ queries }) => queries.primary),
  replicaLoad: rate(({ queries }) => queries.replica),
  databaseLoad: rate(({ queries }) => queries.primary + queries.replica),
  readP99: timed("readLatency", "p99Ms"),
  writeP99: timed("writeLatency", "p99Ms"),
  failedShare: share(({ failedRequests, reads, writes }) => ratio(failedRequests, reads + writes)),
};

/** What stands in a table for a figure that has no samples. */
export const NO_SAMPLES = "-";

function textOf({ of, show }: Metric, row: MeasureRow): string {
  const value = of(row);
  return value === undefined ? NO_SAMPLES : show(value);
}

type Tier = NonNullable<MeasureRow["tiers"]>[number];

export const tierHits = ({ hits, lookups }: Tier): number | undefined => ratio(hits, lookups);

export function tierText(tier: Tier): string {
  const hits = tierHits(tier);
  return hits === undefined ? "no lookups" : `${percent(hits)} of ${grouped(tier.lookups)} lookups hit`;
}

/** The share of each slice's returned reads that hit. Format 1 tells how many returned only where nothing failed. */
export const hitsOverTime = ({ hits, reads, returned, failedRequests }: Series): (number | undefined)[] =>
  hits.map((count, at) => ratio(count, returned?.[at] ?? (failedRequests[at] === 0 ? reads[at] : 0)));

interface Table {
  title: string;
  columns: Record<string, Metric | ((row: MeasureRow) => string)>;
}

const READS_PER_TABLE = 5;

/** The stale share of each named read, in as many tables as it takes. */
function byRead(rows: readonly MeasureRow[]): Table[] {
  const names = [...new Set(rows.flatMap(({ operations }) => operations?.reads.map(({ name }) => name) ?? []))];
  const shareOf = (name: string): Metric =>
    share(({ operations }) => {
      const read = operations?.reads.find((it) => it.name === name);
      return read && ratio(read.stale, read.count);
    });
  return Array.from({ length: Math.ceil(names.length / READS_PER_TABLE) }, (_, at) => {
    const own = names.slice(at * READS_PER_TABLE, (at + 1) * READS_PER_TABLE);
    const title = `The stale share of each read${at > 0 ? `, from ${own[0]}` : ""}`;
    return { title, columns: Object.fromEntries(own.map((name) => [name, shareOf(name)])) };
  });
}

/** The tables of these rows, without those that would hold only zeros. Each has a line of titles and one for each row. */
export function tablesOf(rows: readonly MeasureRow[]): { title: string; titles: string[]; lines: string[][] }[] {
  const tables: (Table | false)[] = [
    {
      title: rows.some(({ operations }) => operations)
        ? "Stale reads: their answer was not right at any time while they ran"
        : "Stale reads: they began after a write was acknowledged, and missed it",
      columns: {
        reads: METRICS.reads,
        stale: METRICS.staleReads,
        share: METRICS.staleShare,
        "95% interval": (row) =>
          METRICS.staleShare.of(row) === undefined
            ? NO_SAMPLES
            : `${textOf(METRICS.staleLow, row)} to ${textOf(METRICS.staleHigh, row)}`,
      },
    },
    rows.some(({ staleReads }) => staleReads > 0) && {
      title: "How long a value was served after a write had replaced it",
      columns: {
        "stale values": counted(({ staleSpells }) => staleSpells.count),
        p50: timed("staleSpells", "p50Ms"),
        p99: timed("staleSpells", "p99Ms"),
        longest: METRICS.longestStale,
        "still stale": counted(({ staleSpells }) => staleSpells.unrepaired),
      },
    },
    {
      title: "Load",
      columns: {
        hits: METRICS.hits,
        "primary/s": METRICS.primaryLoad,
        "replicas/s": METRICS.replicaLoad,
        "cache writes": counted(({ cacheWrites }) => cacheWrites.total),
        "never read": share(({ cacheWrites }) => ratio(cacheWrites.neverRead, cacheWrites.total)),
        ...(rows.some(({ cacheWrites }) => cacheWrites.wastedMs > 0) && {
          wasted: ({ cacheWrites }: MeasureRow) => time(cacheWrites.wastedMs),
        }),
      },
    },
    {
      title: "Latency",
      columns: {
        "read p50": timed("readLatency", "p50Ms"),
        "read p99": METRICS.readP99,
        writes: METRICS.writes,
        "write p50": timed("writeLatency", "p50Ms"),
        "write p99": METRICS.writeP99,
      },
    },
    rows.some(({ failedRequests, series }) => failedRequests > 0 || series.waitingQueries.some(Boolean)) && {
      title: "Failures and queueing",
      columns: {
        "failed requests": counted(({ failedRequests }) => failedRequests),
        "queries timed out": counted(({ queries }) => queries.timedOut),
        "most queries waiting": counted(({ series }) => Math.max(0, ...series.waitingQueries)),
      },
    },
  ];
  return tables
    .toSpliced(1, 0, ...byRead(rows))
    .filter((table) => table !== false)
    .map(({ title, columns }) => ({
      title,
      titles: Object.keys(columns),
      lines: rows.map((row) =>
        Object.values(columns).map((it) => (typeof it === "function" ? it(row) : textOf(it, row))),
      ),
    }));
}
