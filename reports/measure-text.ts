/** The result of `measure` as a terminal shows it. */
import type { MeasureResult, MeasureRow } from "../sim/load/result.ts";
import { type Cell, GAP, Screen } from "./terminal/screen.ts";
import { figure, percent, time } from "./wording/figures.ts";
import { assumptionsOf, failureWarning, rowName } from "./wording/measurement.ts";
import { tablesOf, tierText } from "./wording/metrics.ts";
import { grouped } from "./wording/phrases.ts";

const BARS = " ▁▂▃▄▅▆▇█";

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
    ...tiers.map((tier): [string, string] => ["Tiers", `${tier.name}: ${tierText(tier)}`]),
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
  const warning = failureWarning(result);
  if (warning) screen.paragraph(warning, "yellow");
  for (const { title, titles, lines } of tablesOf(rows)) {
    screen.heading(title);
    screen.table([
      ["", ...titles.map((text): Cell => ({ text, style: "dim", right: true }))],
      ...lines.map((line, at) => [label(rows[at]), ...line.map((text): Cell => ({ text, right: true }))]),
    ]);
  }
  const peak = Math.max(...rows.flatMap(databaseLoad));
  for (const row of rows.filter(({ events, tiers }) => events.length > 0 || tiers)) {
    screen.heading(label(row));
    screen.facts(details(row, peak));
  }
  screen.heading("Assumptions");
  for (const text of assumptionsOf(result)) screen.paragraph(text, "dim", GAP);
  return screen.toString();
}
