import { useState } from "preact/hooks";
import type { EventRecord, MeasureRow, Series } from "../../../sim/load/result.ts";
import { time } from "../../wording/figures.ts";
import { distinct } from "../../wording/phrases.ts";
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

/** Events closer than this part of the run share a mark, since two would cover each other on a phone. */
const MARK_WIDTH = 0.09;

function describe({ atMs, text, keysMoved }: EventRecord): string {
  return `${time(atMs)}: ${text}${keysMoved === undefined ? "" : ` (${Math.round(100 * keysMoved)}% of keys move)`}`;
}

function groupEvents(records: EventRecord[], durationMs: number): EventRecord[][] {
  const groups: EventRecord[][] = [];
  for (const record of records.toSorted((a, b) => a.atMs - b.atMs)) {
    const last = groups.at(-1);
    if (last && record.atMs - last[0].atMs < MARK_WIDTH * durationMs) last.push(record);
    else groups.push([record]);
  }
  return groups;
}

export function OverTime({ rows, names }: { rows: readonly MeasureRow[]; names: string[] }) {
  const [ticked, setTicked] = useState(rows.map((_, at) => at < FIRST_SHOWN));
  const records = rows.flatMap((row, at) => (ticked[at] ? row.events : []));
  const groups = groupEvents(records, rows[0].series.stepMs * rows[0].series.reads.length);
  const events = groups.map((group) => distinct(group.map(({ atMs }) => atMs / 1000)));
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
      {groups.length > 0 && (
        <ol class="argument events">
          {groups.map((group, at) => (
            <li>
              <span class="note">{at + 1}</span>
              <p>{distinct(group.map(describe)).join("\n")}</p>
            </li>
          ))}
        </ol>
      )}
      <div class="charts wide">
        {charts.map(({ title, unit, of }) => (
          <Lines title={title} xUnit="seconds of virtual time" yUnit={unit} lines={lines(of)} events={events} />
        ))}
      </div>
    </Section>
  );
}
