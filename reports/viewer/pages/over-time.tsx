import { useState } from "preact/hooks";
import type { EventRecord, MeasureRow, Series } from "../../../sim/load/result.ts";
import { groupBy } from "../../wording/summary.ts";
import { type Line, Lines } from "../charts/lines.tsx";
import { Section } from "../parts.tsx";

/** More lines than this hide one another, so the rest start unticked. */
const FIRST_SHOWN = 4;

const perSecond = (counts: number[], { stepMs }: Series): number[] => counts.map((it) => (1000 * it) / stepMs);

/** A slice without reads has no ratio, and is left out as NaN. */
const ofReads = (counts: number[], { reads }: Series): number[] => counts.map((it, at) => (100 * it) / reads[at]);

const CHARTS: { title: string; unit: string; of: (series: Series) => number[]; optional?: true }[] = [
  { title: "Load on the primary", unit: "queries a second", of: (it) => it.primaryQueriesPerSecond },
  { title: "Load on the replicas", unit: "queries a second", of: (it) => it.replicaQueriesPerSecond, optional: true },
  { title: "Hit ratio", unit: "% of reads", of: (it) => ofReads(it.hits, it) },
  { title: "Stale reads", unit: "reads a second", of: (it) => perSecond(it.staleReads, it) },
  { title: "Queries waiting", unit: "most at once", of: (it) => it.waitingQueries, optional: true },
  { title: "Failed requests", unit: "requests a second", of: (it) => perSecond(it.failedRequests, it), optional: true },
];

const describe = ({ text, keysMoved }: EventRecord): string =>
  keysMoved === undefined ? text : `${text} (${Math.round(100 * keysMoved)}% of keys move)`;

export function OverTime({ rows, names }: { rows: readonly MeasureRow[]; names: string[] }) {
  const [ticked, setTicked] = useState(rows.map((_, at) => at < FIRST_SHOWN));
  const records = rows.flatMap((row, at) => (ticked[at] ? row.events : []));
  const events = groupBy(records, ({ atMs }) => String(atMs)).map(([atMs, same]) => ({
    x: Number(atMs) / 1000,
    text: [...new Set(same.map(describe))].join("; "),
  }));
  const lines = (of: (series: Series) => number[]): Line[] =>
    rows.flatMap(({ series }, style) => {
      const points = of(series).map((y, slice): [number, number] => [((slice + 0.5) * series.stepMs) / 1000, y]);
      return ticked[style] ? { name: names[style], style, points: points.filter(([, y]) => Number.isFinite(y)) } : [];
    });
  const charts = CHARTS.filter(({ of, optional }) => !optional || rows.some(({ series }) => of(series).some(Boolean)));
  return (
    <Section title="Over time">
      {rows.length > 1 && (
        <div class="choices">
          {names.map((name, at) => (
            <label>
              <input type="checkbox" checked={ticked[at]} onChange={() => setTicked(ticked.with(at, !ticked[at]))} />
              {name}
            </label>
          ))}
        </div>
      )}
      <div class="charts wide">
        {charts.map(({ title, unit, of }) => (
          <Lines title={title} xUnit="seconds of virtual time" yUnit={unit} lines={lines(of)} events={events} />
        ))}
      </div>
    </Section>
  );
}
