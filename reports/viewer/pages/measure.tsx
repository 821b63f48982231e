import type { MeasureResult, MeasureRow } from "../../../sim/load/result.ts";
import { figure, percent, time } from "../../wording/figures.ts";
import { assumptionsOf, rowName } from "../../wording/measurement.ts";
import { count, duration, grouped } from "../../wording/phrases.ts";
import { byStrategy } from "../../wording/summary.ts";
import { Bars } from "../charts/bars.tsx";
import { Lines } from "../charts/lines.tsx";
import { Bullets, Header, Section, Table } from "../parts.tsx";
import { OverTime } from "./over-time.tsx";

interface Metric {
  title: string;
  unit: string;
  suffix: string;
  of: (row: MeasureRow, seconds: number) => number;
  interval?: (row: MeasureRow) => [number, number];
}

const METRICS: Metric[] = [
  {
    title: "Stale reads",
    unit: "% of reads",
    suffix: "%",
    of: ({ staleRatio }) => 100 * staleRatio.value,
    interval: ({ staleRatio }) => [100 * staleRatio.low, 100 * staleRatio.high],
  },
  {
    title: "Longest that a value stayed stale",
    unit: "milliseconds",
    suffix: " ms",
    of: ({ staleSpells }) => staleSpells.maxMs,
  },
  { title: "Hit ratio", unit: "% of reads", suffix: "%", of: ({ hitRatio }) => 100 * hitRatio },
  {
    title: "Database load",
    unit: "queries a second",
    suffix: "/s",
    of: ({ queries }, seconds) => (queries.primary + queries.replica) / seconds,
  },
  { title: "Read latency, p99", unit: "milliseconds", suffix: " ms", of: ({ readLatency }) => readLatency.p99Ms },
  { title: "Write latency, p99", unit: "milliseconds", suffix: " ms", of: ({ writeLatency }) => writeLatency.p99Ms },
];

const COLUMNS: Record<string, (row: MeasureRow) => string> = {
  Requests: ({ reads, writes, failedRequests }) =>
    `${count(reads, "read")}\n${count(writes, "write")}${failedRequests > 0 ? `\n${grouped(failedRequests)} failed` : ""}`,
  "Stale reads": ({ staleReads, staleRatio: { value, low, high } }) =>
    `${grouped(staleReads)} (${percent(value)})\n95%: ${percent(low)} to ${percent(high)}`,
  "Stale values": ({ staleSpells: it }) =>
    it.count === 0
      ? "none"
      : `${grouped(it.count)}, ${grouped(it.unrepaired)} still stale\np50 ${time(it.p50Ms)}\np99 ${time(it.p99Ms)}`,
  Hits: ({ hitRatio }) => percent(hitRatio),
  Queries: ({ queries: { primary, replica, timedOut } }) =>
    `${grouped(primary)} primary\n${grouped(replica)} replica${timedOut > 0 ? `\n${grouped(timedOut)} timed out` : ""}`,
  "Cache writes": ({ cacheWrites: { total, neverRead, wastedMs } }) =>
    `${grouped(total)}\n${grouped(neverRead)} never read${wastedMs > 0 ? `\n${time(wastedMs)} wasted` : ""}`,
  Read: ({ readLatency }) => `p50 ${time(readLatency.p50Ms)}\np99 ${time(readLatency.p99Ms)}`,
  Write: ({ writeLatency }) => `p50 ${time(writeLatency.p50Ms)}\np99 ${time(writeLatency.p99Ms)}`,
};

const SWEPT_UNITS: Record<string, string> = {
  reads: "reads a second",
  writes: "writes a second",
  "evict-rate": "evictions a second",
  "crash-rate": "crashes a second",
  "fail-rate": "share of cache commands that fail",
};

function sweptTitle(sweep: string, rows: readonly MeasureRow[]): string {
  const isParam = rows.some(({ params }) => Object.hasOwn(params, sweep));
  return isParam ? `${sweep} (ms, if it is a duration)` : (SWEPT_UNITS[sweep] ?? sweep);
}

function MetricChart({ metric, result, names }: { metric: Metric; result: MeasureResult; names: string[] }) {
  const { rows, sweep, durationMs } = result;
  const { title, unit, suffix, interval } = metric;
  const value = (row: MeasureRow): number => metric.of(row, durationMs / 1000);
  const xs = rows.flatMap(({ swept }) => swept ?? []);
  if (sweep !== undefined && xs.every((x) => typeof x === "number")) {
    // A strategy that lacks the parameter is a level line.
    const pointsOf = (row: MeasureRow) =>
      (row.swept === undefined ? [Math.min(...xs), Math.max(...xs)] : [row.swept as number]).map(
        (x): [number, number] => [x, value(row)],
      );
    const lines = byStrategy(rows).map(([name, own], style) => ({
      name,
      style,
      points: own.flatMap(pointsOf).toSorted((a, b) => a[0] - b[0]),
    }));
    return <Lines title={title} xUnit={sweptTitle(sweep, rows)} yUnit={unit} lines={lines} />;
  }
  const bars = rows.map((row, at) => ({
    label: names[at],
    text: figure(value(row)) + suffix,
    to: value(row),
    interval: interval?.(row),
  }));
  return <Bars title={title} unit={interval ? `${unit}, with a 95% interval` : unit} bars={bars} />;
}

function Cluster({ row: { tiers = [], nodes = [] }, name }: { row: MeasureRow; name: string }) {
  if (tiers.length + nodes.length === 0) return null;
  const hits = tiers.map(({ name: label, lookups, hits: found }) => {
    const ratio = lookups === 0 ? 0 : found / lookups;
    return { label, text: `${percent(ratio)} of ${grouped(lookups)}`, to: 100 * ratio };
  });
  const perNode = (field: "keys" | "commands") =>
    nodes.map((node) => ({ label: node.name, text: grouped(node[field]), to: node[field] }));
  return (
    <Section title={`The cluster under ${name}`}>
      <div class="charts">
        {hits.length > 0 && <Bars title="Hit ratio by tier" unit="% of the lookups that reached it" bars={hits} />}
        {nodes.length > 0 && <Bars title="Keys by node" unit="keys held at the end" bars={perNode("keys")} />}
        {nodes.length > 0 && <Bars title="Commands by node" unit="commands served" bars={perNode("commands")} />}
      </div>
    </Section>
  );
}

export function MeasurePage({ result }: { result: MeasureResult }) {
  const { rows, sweep, durationMs } = result;
  const names = rows.map((row) => rowName(row, sweep));
  const strategies = byStrategy(rows);
  const subject = strategies.length === 1 ? rows[0].strategy : count(strategies.length, "strategy", "strategies");
  const ratios = rows.map(({ staleRatio }) => staleRatio.value);
  const [least, most] = [Math.min(...ratios), Math.max(...ratios)].map(percent);
  return (
    <>
      <Header title={`${subject} under ${duration(durationMs)} of load`}>
        <p class="lede">
          {least === most ? least : `From ${least} to ${most}`} of reads were stale, in a simulation whose assumptions
          are listed below.
        </p>
      </Header>
      {rows.length > 1 && (
        <Section title={sweep === undefined ? "Side by side" : `As ${sweep} changes`}>
          <div class="charts">
            {METRICS.map((metric) => (
              <MetricChart metric={metric} result={result} names={names} />
            ))}
          </div>
        </Section>
      )}
      <Section title="The figures">
        <Table
          titles={["Strategy", ...Object.keys(COLUMNS)]}
          lines={rows.map((row, at) => [names[at], ...Object.values(COLUMNS).map((cell) => cell(row))])}
        />
      </Section>
      <OverTime rows={rows} names={names} />
      {rows.map((row, at) => (
        <Cluster row={row} name={names[at]} />
      ))}
      <Section title="Assumptions">
        <Bullets items={assumptionsOf(result)} />
      </Section>
    </>
  );
}
