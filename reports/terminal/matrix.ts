import type { Result } from "../../sim/result.ts";
import { legend } from "../wording/grid.ts";
import { checkGrid, COMPARISON_LOOKS, COSTS_TITLE, costTable, scenarioGrid } from "../wording/matrix.ts";
import { distinct } from "../wording/phrases.ts";
import { briefScope, USUAL_SCOPE } from "../wording/scope.ts";
import { byStrategy, causes } from "../wording/summary.ts";
import { header, numbered, printGrid, printLegend } from "./grid.ts";
import { type Cell, GAP, type Screen } from "./screen.ts";

export function printComparison(screen: Screen, result: Result): void {
  const rows = result.results;
  const scenarios = scenarioGrid(result);
  screen.heading("By scenario");
  printGrid(screen, numbered(scenarios));
  screen.table(
    scenarios.columns.map((name, at): Cell[] => {
      const row = rows.find(({ scenario }) => scenario === name);
      return [{ text: String(at + 1), right: true }, name, { text: row ? briefScope(row) : "not run", style: "dim" }];
    }),
  );
  if (rows.some(({ scope }) => scope)) screen.paragraph(USUAL_SCOPE, "dim", GAP);

  const checks = checkGrid(result);
  screen.heading("By check, at its worst over the scenarios");
  printGrid(screen, checks);
  printLegend(screen, legend(COMPARISON_LOOKS, scenarios, checks));

  const racing = byStrategy(rows.filter(({ races }) => races.length > 0));
  if (racing.length > 0) {
    screen.heading("Causes");
    screen.table(racing.map(([strategy, own]) => [strategy, distinct(own.flatMap(causes)).join(", ")]));
  }
  const [titles, ...lines] = costTable(result);
  if (lines.length > 0) {
    screen.heading(COSTS_TITLE);
    screen.table([header(titles), ...lines]);
  }
}
