import type { Result } from "../../sim/result.ts";
import { checkMatrix, COSTS_TITLE, costTable, legend, type Matrix, scenarioMatrix } from "../wording/matrix.ts";
import { distinct } from "../wording/phrases.ts";
import { briefScope, USUAL_SCOPE } from "../wording/scope.ts";
import { byStrategy, causes } from "../wording/summary.ts";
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
      ...cells.slice(from, to).map((it) => (it ? { text: it.mark, style: VERDICT_STYLES[it.tone] } : "")),
    ]);
    screen.table([header(["", ...titles.slice(from, to)]), ...body], {
      widths: [nameWidth, ...widths.slice(from, to)],
    });
    screen.blank();
  }
}

export function printComparison(screen: Screen, result: Result): void {
  const rows = result.results;
  const scenarios = scenarioMatrix(rows);
  const numbers = scenarios.columns.map((_, at) => String(at + 1));
  screen.heading("By scenario");
  printMatrix(screen, scenarios, numbers);
  screen.table(
    scenarios.columns.map((name, at): Cell[] => [
      { text: numbers[at], right: true },
      name,
      { text: briefScope(rows.find(({ scenario }) => scenario === name)!), style: "dim" },
    ]),
  );
  screen.paragraph(USUAL_SCOPE, "dim", GAP);

  const checks = checkMatrix(rows);
  screen.heading("By check, at its worst over the scenarios");
  printMatrix(screen, checks, checks.columns);
  const { looks, note } = legend(scenarios, checks);
  screen.table(looks.map((it) => [{ text: `${it.mark} ${it.verdict}`, style: VERDICT_STYLES[it.tone] }, it.meaning]));
  if (note) screen.paragraph(note, "dim", GAP);

  const racing = byStrategy(rows.filter(({ races }) => races.length > 0));
  if (racing.length > 0) {
    screen.heading("Causes");
    screen.table(racing.map(([strategy, own]) => [strategy, distinct(own.flatMap(causes)).join(", ")]));
  }
  if (result.costs) {
    const [titles, ...lines] = costTable(result);
    screen.heading(COSTS_TITLE);
    screen.table([header(titles), ...lines]);
  }
}
