import type { MeasureResult, MeasureRow } from "../../../sim/load/result.ts";
import { percent } from "../../wording/figures.ts";
import { assumptionsOf, failureWarning, rangeOf, rowName } from "../../wording/measurement.ts";
import { durationOf, type Metric, METRICS, NO_SAMPLES, tablesOf, tierHits, tierText } from "../../wording/metrics.ts";
import { count, distinct, duration, grouped } from "../../wording/phrases.ts";
import { byStrategy } from "../../wording/summary.ts";
import { sweepScale } from "../../wording/sweep.ts";
import { type Bar, Bars } from "../charts/bars.tsx";
import { Chart, valueAxis } from "../charts/frame.tsx";
import { type Line, Lines } from "../charts/lines.tsx";
import { Bullets, Header, Section, Table } from "../parts.tsx";
import { OverTime } from "./over-time.tsx";

interface Charted {
  title: string;
  unit: string;
  metric: Metric;
  interval?: [low: Metric, high: Metric];
}

const RETURNED = "share of the reads that returned";

const CHARTS: Charted[] = [
  { title: "Stale reads", unit: RETURNED, metric: METRICS.staleShare, interval: [METRICS.staleLow, METRICS.staleHigh] },
  { title: "Longest that a value stayed stale", unit: "virtual time", metric: METRICS.longestStale },
  { title: "Hit ratio", unit: RETURNED, metric: METRICS.hits },
  { title: "Database load", unit: "queries a second", metric: METRICS.databaseLoad },
  { title: "Read latency, p99", unit: "virtual time", metric: METRICS.readP99 },
  { title: "Write latency, p99", unit: "virtual time", metric: METRICS.writeP99 },
];
const FAILURES: Charted = { title: "Failed requests", unit: "share of all requests", metric: METRICS.failedShare };

function MetricChart({ chart, result, names }: { chart: Charted; result: MeasureResult; names: string[] }) {
  const { rows } = result;
  const { title, unit, metric, interval } = chart;
  if (rows.every((row) => metric.of(row) === undefined)) {
    return (
      <Chart title={title}>
        <p>There were no samples.</p>
      </Chart>
    );
  }
  const scale = sweepScale(result);
  if (scale) {
    const xs = rows.flatMap((row) => scale.of(row) ?? []);
    const pointsOf = (row: MeasureRow): Line["points"] => {
      const [x, y] = [scale.of(row), metric.of(row)];
      // A strategy that lacks the parameter is a level line.
      return y === undefined ? [] : (x === undefined ? [Math.min(...xs), Math.max(...xs)] : [x]).map((at) => [at, y]);
    };
    const lines = byStrategy(rows).map(([name, own], style) => {
      const points = own.flatMap(pointsOf).toSorted((a, b) => a[0] - b[0]);
      return { name: points.length > 0 ? name : `${name} (no samples)`, style, points };
    });
    return (
      <Lines title={title} x={valueAxis(scale.title, xs, scale.show)} yUnit={unit} show={metric.show} lines={lines} />
    );
  }
  const bars = rows.map((row, at): Bar => {
    const to = metric.of(row);
    const [low, high] = interval?.map((end) => end.of(row)) ?? [];
    const text = to === undefined ? "no samples" : metric.show(to);
    return { label: names[at], text, to, interval: low === undefined || high === undefined ? undefined : [low, high] };
  });
  return <Bars title={title} unit={interval ? `${unit}, with a 95% interval` : unit} show={metric.show} bars={bars} />;
}

function Cluster({ row: { tiers = [], nodes = [] }, name }: { row: MeasureRow; name: string }) {
  if (tiers.length + nodes.length === 0) return null;
  const hits = tiers.map((tier) => ({ label: tier.name, text: tierText(tier), to: tierHits(tier) }));
  const perNode = (field: "keys" | "commands") =>
    nodes.map((node) => ({ label: node.name, text: grouped(node[field]), to: node[field] }));
  return (
    <Section title={`The cluster under ${name}`}>
      <div class="charts">
        {hits.length > 0 && (
          <Bars title="Hit ratio by tier" unit="share of the lookups that reached it" show={percent} bars={hits} />
        )}
        {nodes.length > 0 && <Bars title="Keys by node" unit="keys held at the end" bars={perNode("keys")} />}
        {nodes.length > 0 && <Bars title="Commands by node" unit="commands served" bars={perNode("commands")} />}
      </div>
    </Section>
  );
}

function staleness(rows: readonly MeasureRow[]): string {
  const shares = rows.flatMap((row) => METRICS.staleShare.of(row) ?? []);
  if (shares.length === 0) return "No read returned, so there is no figure for stale reads.";
  return `${rangeOf(shares)} of reads were stale, in a simulation whose assumptions are listed below.`;
}

export function MeasurePage({ result }: { result: MeasureResult }) {
  const { rows, sweep } = result;
  const names = rows.map((row) => rowName(row, sweep));
  const strategies = byStrategy(rows);
  const subject = strategies.length === 1 ? rows[0].strategy : count(strategies.length, "strategy", "strategies");
  const lengths = distinct(rows.map(durationOf)).toSorted((a, b) => a - b);
  const length = distinct([lengths[0], lengths[lengths.length - 1]])
    .map(duration)
    .join(" to ");
  const warning = failureWarning(result);
  const tables = tablesOf(rows);
  return (
    <>
      <Header title={`${subject} under ${length} of load`}>
        {warning && <p class="lede inconclusive">{warning}</p>}
        <p class="lede">{staleness(rows)}</p>
      </Header>
      {rows.length > 1 && (
        <Section title={sweep === undefined ? "Side by side" : `As ${sweep} changes`}>
          <div class="charts">
            {[...(warning ? [FAILURES] : []), ...CHARTS].map((chart) => (
              <MetricChart chart={chart} result={result} names={names} />
            ))}
          </div>
        </Section>
      )}
      <div class="pair figures">
        {tables.map(({ title, titles, lines }) => (
          <Section title={title}>
            <Table titles={["Strategy", ...titles]} lines={lines.map((line, at) => [names[at], ...line])} />
            {lines.flat().includes(NO_SAMPLES) && <small>A dash means that there were no samples.</small>}
          </Section>
        ))}
      </div>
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
