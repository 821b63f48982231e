/** The result of `measure` as a terminal shows it. */
import type { MeasureResult, MeasureRow, Summary } from "../sim/load/result.ts";
import { type Cell, GAP, Screen } from "./terminal/screen.ts";
import { figure, percent, time } from "./wording/figures.ts";
import { assumptionsOf, rowName } from "./wording/measurement.ts";
import { grouped } from "./wording/phrases.ts";

type Column = [title: string, text: (row: MeasureRow) => string];

const BARS = " ▁▂▃▄▅▆▇█";

const part = (count: number, whole: number): string => (whole === 0 ? "-" : percent(count / whole));
const of = (summary: Summary, field: keyof Summary): string => (summary.count === 0 ? "-" : time(summary[field]));
const perSecond = (count: number, { series }: MeasureRow): string =>
  figure((count * 1000) / (series.stepMs * series.reads.length));

const STALENESS: Column[] = [
  ["reads", ({ reads }) => grouped(reads)],
  ["stale", ({ staleReads }) => grouped(staleReads)],
  ["share", ({ staleRatio }) => percent(staleRatio.value)],
  ["95% interval", ({ staleRatio }) => `${percent(staleRatio.low)} to ${percent(staleRatio.high)}`],
];

const SPELLS: Column[] = [
  ["stale values", ({ staleSpells }) => grouped(staleSpells.count)],
  ["p50", ({ staleSpells }) => of(staleSpells, "p50Ms")],
  ["p99", ({ staleSpells }) => of(staleSpells, "p99Ms")],
  ["longest", ({ staleSpells }) => of(staleSpells, "maxMs")],
  ["still stale", ({ staleSpells }) => grouped(staleSpells.unrepaired)],
];

const WORK: Column[] = [
  ["hits", ({ hitRatio }) => percent(hitRatio)],
  ["primary/s", (row) => perSecond(row.queries.primary, row)],
  ["replicas/s", (row) => perSecond(row.queries.replica, row)],
  ["cache writes", ({ cacheWrites }) => grouped(cacheWrites.total)],
  ["never read", ({ cacheWrites }) => part(cacheWrites.neverRead, cacheWrites.total)],
];
const WASTE: Column = ["wasted", ({ cacheWrites }) => time(cacheWrites.wastedMs)];

const LATENCY: Column[] = [
  ["read p50", ({ readLatency }) => of(readLatency, "p50Ms")],
  ["read p99", ({ readLatency }) => of(readLatency, "p99Ms")],
  ["writes", ({ writes }) => grouped(writes)],
  ["write p50", ({ writeLatency }) => of(writeLatency, "p50Ms")],
  ["write p99", ({ writeLatency }) => of(writeLatency, "p99Ms")],
];

const FAILURES: Column[] = [
  ["failed requests", ({ failedRequests }) => grouped(failedRequests)],
  ["queries timed out", ({ queries }) => grouped(queries.timedOut)],
  ["most queries waiting", ({ series }) => grouped(Math.max(...series.waitingQueries))],
];

const databaseLoad = ({ series }: MeasureRow): number[] =>
  series.primaryQueriesPerSecond.map((primary, slice) => primary + series.replicaQueriesPerSecond[slice]);

/** What happened over time and inside a cluster. Every row's bars are drawn to the same `peak`. */
function details(row: MeasureRow, peak: number): [string, string][] {
  const { tiers = [], nodes = [], events } = row;
  const load = databaseLoad(row);
  const sliceOf = (atMs: number): number => Math.floor(atMs / row.series.stepMs);
  const bars = load.map((queries) => BARS[Math.ceil((queries / (peak || 1)) * (BARS.length - 1))]).join("");
  return [
    ["Database", `|${bars.replaceAll(" ", "_")}| peak ${figure(Math.max(...load))}/s`],
    ...events.map(({ atMs, text, keysMoved }, at): [string, string] => {
      const moved = keysMoved === undefined ? "" : `: ${percent(keysMoved)} of the keys move`;
      const after = load.slice(sliceOf(atMs), sliceOf(events[at + 1]?.atMs ?? Infinity));
      const spike = after.length === 0 ? "" : `; then up to ${figure(Math.max(...after))} queries/s`;
      return [`At ${time(atMs)}`, text + moved + spike];
    }),
    ...tiers.map(({ name, lookups, hits }): [string, string] => [
      "Tiers",
      `${name}: ${part(hits, lookups)} of ${grouped(lookups)} lookups hit`,
    ]),
    ...nodes.map(({ name, keys, commands }): [string, string] => [
      "Balance",
      `${name}: ${grouped(keys)} keys, ${grouped(commands)} commands`,
    ]),
  ];
}

export function renderMeasurement(result: MeasureResult, { colour }: { colour: boolean }): string {
  const { rows, sweep } = result;
  const screen = new Screen(colour);
  const label = (row: MeasureRow): string => rowName(row, sweep);
  function table(title: string, columns: Column[]): void {
    screen.heading(title);
    screen.table([
      ["", ...columns.map(([text]): Cell => ({ text, style: "dim", right: true }))],
      ...rows.map((row) => [label(row), ...columns.map(([, text]): Cell => ({ text: text(row), right: true }))]),
    ]);
  }
  table("Stale reads: they began after a write was acknowledged, and missed it", STALENESS);
  if (rows.some(({ staleReads }) => staleReads > 0))
    table("How long a value was served after a write had replaced it", SPELLS);
  table("Load", rows.some(({ cacheWrites }) => cacheWrites.wastedMs > 0) ? [...WORK, WASTE] : WORK);
  table("Latency", LATENCY);
  if (rows.some((row) => row.failedRequests > 0 || row.series.waitingQueries.some(Boolean)))
    table("Failures and queueing", FAILURES);
  const peak = Math.max(...rows.flatMap(databaseLoad));
  for (const row of rows.filter(({ events, tiers }) => events.length > 0 || tiers)) {
    screen.heading(label(row));
    screen.facts(details(row, peak));
  }
  screen.heading("Assumptions");
  for (const text of assumptionsOf(result)) screen.paragraph(text, "dim", GAP);
  return screen.toString();
}
