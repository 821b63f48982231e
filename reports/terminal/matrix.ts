import { type Result, VERDICTS } from "../../sim/result.ts";
import { distinct, MARKS, MEANINGS, roundTrips, verdictLabel } from "../wording/phrases.ts";
import { describeScope } from "../wording/scope.ts";
import { byStrategy, causes, checkMatrix, type Matrix, scenarioMatrix } from "../wording/summary.ts";
import { type Cell, COLUMNS, GAP, type Screen, VERDICT_STYLES, widthOf } from "./screen.ts";

const WIDEST_NAME = 30;

const header = (titles: string[]): Cell[] => titles.map((text) => ({ text, style: "dim" }));

/** Columns that do not fit go on in a further table. */
function printMatrix(screen: Screen, { lines }: Matrix, titles: string[]): void {
  const nameWidth = Math.min(WIDEST_NAME, Math.max(...lines.map(({ strategy }) => widthOf(strategy))));
  const widths = titles.map((title) => Math.min(WIDEST_NAME, widthOf(title)));
  for (let from = 0, to = 0; from < titles.length; from = to) {
    for (let used = GAP + nameWidth; to < titles.length && used + GAP + widths[to] <= COLUMNS; to++) {
      used += GAP + widths[to];
    }
    const body = lines.map(({ strategy, cells }): Cell[] => [
      strategy,
      ...cells.slice(from, to).map((it) => (it ? { text: MARKS[it.verdict], style: VERDICT_STYLES[it.verdict] } : "")),
    ]);
    screen.table([header(["", ...titles.slice(from, to)]), ...body], {
      widths: [nameWidth, ...widths.slice(from, to)],
    });
    screen.blank();
  }
}

export function printComparison(screen: Screen, { results: rows, costs }: Result): void {
  const scenarios = scenarioMatrix(rows);
  const numbers = scenarios.columns.map((_, at) => String(at + 1));
  screen.heading("By scenario");
  printMatrix(screen, scenarios, numbers);
  screen.table(
    scenarios.columns.map((name, at): Cell[] => [
      { text: numbers[at], right: true },
      name,
      { text: describeScope(rows.find(({ scenario }) => scenario === name)!), style: "dim" },
    ]),
  );

  const checks = checkMatrix(rows);
  screen.heading("By check, at its worst over the scenarios");
  printMatrix(screen, checks, checks.columns);
  const shown = VERDICTS.filter((it) => rows.some((row) => [row.verdict, ...Object.values(row.checks)].includes(it)));
  screen.table(shown.map((it) => [{ text: verdictLabel(it), style: VERDICT_STYLES[it] }, MEANINGS[it]]));

  const racing = byStrategy(rows.filter(({ races }) => races.length > 0));
  if (racing.length > 0) {
    screen.heading("Causes");
    screen.table(racing.map(([strategy, own]) => [strategy, distinct(own.flatMap(causes)).join(", ")]));
  }
  if (costs) {
    screen.heading("Round trips of one request");
    screen.table([
      header(["", "read, hit", "read, miss", "write"]),
      ...Object.entries(costs).map(([strategy, { hit, miss, write }]) => [
        strategy,
        ...[hit, miss, write].map(roundTrips),
      ]),
    ]);
  }
}
