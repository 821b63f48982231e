import { useState } from "preact/hooks";
import type { EventRecord, MeasureRow, Series } from "../../../sim/load/result.ts";
import { percent, time } from "../../wording/figures.ts";
import { durationOf, hitsOverTime } from "../../wording/metrics.ts";
import { distinct, groupBy, list } from "../../wording/phrases.ts";
import { axis } from "../charts/frame.tsx";
import { type Line, Lines } from "../charts/lines.tsx";
import { Section } from "../parts.tsx";

/** More lines than this hide one another, so the rest start unticked. */
const FIRST_SHOWN = 4;

const perSecond = (counts: number[], { stepMs }: Series): number[] => counts.map((it) => (1000 * it) / stepMs);

interface Charted {
  title: string;
  unit: string;
  /** Undefined for a slice without samples. */
  of: (series: Series) => (number | undefined)[];
  show?: (value: number) => string;
  optional?: true;
}

const CHARTS: Charted[] = [
  { title: "Load on the primary", unit: "queries a second", of: (it) => it.primaryQueriesPerSecond },
  { title: "Load on the replicas", unit: "queries a second", of: (it) => it.replicaQueriesPerSecond, optional: true },
  { title: "Hit ratio", unit: "share of the reads that returned", of: hitsOverTime, show: percent },
  { title: "Stale reads", unit: "reads a second", of: (it) => perSecond(it.staleReads, it) },
  { title: "Queries waiting", unit: "most at once", of: (it) => it.waitingQueries, optional: true },
  { title: "Failed requests", unit: "requests a second", of: (it) => perSecond(it.failedRequests, it), optional: true },
];

/** An event, and the row in which it happened. */
type RowEvent = EventRecord & { name: string };

/** Events closer than this part of the run share a mark, since two would cover each other on a phone. */
const MARK_WIDTH = 0.09;

function describe({ atMs, text, keysMoved }: EventRecord): string {
  return `${time(atMs)}: ${text}${keysMoved === undefined ? "" : ` (${percent(keysMoved)} of the keys move)`}`;
}

/** A line for each event, with its rows unless there is only one row. */
const describeAll = (group: RowEvent[], named: boolean): string[] =>
  groupBy(group, describe).map(([text, same]) =>
    named ? `${text}, in ${list(distinct(same.map(({ name }) => name)))}` : text,
  );

function groupEvents(records: RowEvent[], durationMs: number): RowEvent[][] {
  const groups: RowEvent[][] = [];
  for (const record of records.toSorted((a, b) => a.atMs - b.atMs)) {
    const last = groups.at(-1);
    if (last && record.atMs - last[0].atMs < MARK_WIDTH * durationMs) last.push(record);
    else groups.push([record]);
  }
  return groups;
}

export function OverTime({ rows, names }: { rows: readonly MeasureRow[]; names: string[] }) {
  const [ticked, setTicked] = useState(rows.map((_, at) => at < FIRST_SHOWN));
  const records = rows.flatMap((row, at) => (ticked[at] ? row.events.map((it) => ({ ...it, name: names[at] })) : []));
  const longestMs = Math.max(...rows.map(durationOf));
  const x = axis("seconds of virtual time", [longestMs / 1000]);
  const groups = groupEvents(records, longestMs);
  const events = groups.map((group) => distinct(group.map(({ atMs }) => atMs / 1000)));
  const lines = (of: Charted["of"]): Line[] =>
    rows.flatMap(({ series }, style) => {
      const points = of(series).flatMap((y, slice): Line["points"] =>
        y === undefined ? [] : [[((slice + 0.5) * series.stepMs) / 1000, y]],
      );
      return ticked[style] ? { name: names[style], style, points } : [];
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
              <p>{describeAll(group, rows.length > 1).join("\n")}</p>
            </li>
          ))}
        </ol>
      )}
      <div class="charts wide">
        {charts.map(({ title, unit, of, show }) => (
          <Lines title={title} x={x} yUnit={unit} show={show} lines={lines(of)} events={events} />
        ))}
      </div>
    </Section>
  );
}
