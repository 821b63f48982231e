/** A result as a terminal shows it. */
import type { Result, Row, TuneResult, Verdict } from "../sim/result.ts";
import { header } from "./terminal/grid.ts";
import { printComparison } from "./terminal/matrix.ts";
import { printOperations, printUntested } from "./terminal/operations.ts";
import { printRace } from "./terminal/race.ts";
import { type Cell, COLUMNS, GAP, Screen, TONE_STYLES, widthOf } from "./terminal/screen.ts";
import { ACCEPT_HINT, acceptEntries, acceptSource } from "./wording/accept.ts";
import { REPLAY_HINT, runCommand } from "./wording/command.ts";
import { checkMeaning, coverageGaps } from "./wording/coverage.ts";
import { caveats, type Fact, sharedFacts } from "./wording/facts.ts";
import { examples, isNamed, nameOf, staleFor } from "./wording/findings.ts";
import { describeFixes, FIXES_TITLE } from "./wording/fixes.ts";
import { leadingRace } from "./wording/matrix.ts";
import { operationsOf } from "./wording/operations.ts";
import { groupBy, grouped, MARKS, milliseconds, signed, verdictLabel } from "./wording/phrases.ts";
import { briefScope, effort, USUAL_SCOPE } from "./wording/scope.ts";
import {
  byStrategy,
  causes,
  gaps,
  headline,
  isComparison,
  leaders,
  shownVerdict,
  survival,
  tuneHeadline,
} from "./wording/summary.ts";

const verdictCell = (verdict: Verdict): Cell => ({ text: verdictLabel(verdict), style: TONE_STYLES[verdict] });

function printVerdict(screen: Screen, verdict: Verdict, text: string): void {
  const label: Cell = { text: verdictLabel(verdict).toUpperCase(), style: TONE_STYLES[verdict] };
  screen.table([[label, { text, style: "bold" }]], { indent: 0 });
  screen.blank();
}

function printScope(screen: Screen, rows: readonly Row[]): void {
  const explained = (): Fact[] => Object.keys(rows[0].checks).map((it) => ["Checks", `${it}: ${checkMeaning(it)}`]);
  screen.facts([
    ...sharedFacts(rows).flatMap((fact) => (fact[0] === "Checks" ? explained() : [fact])),
    ...caveats(rows).map((text): Fact => ["Caveat", text]),
  ]);
}

function printRows(screen: Screen, rows: readonly Row[]): void {
  const lines = rows.map((row): Cell[] => [
    verdictCell(row.verdict),
    row.scenario,
    { text: briefScope(row), style: "dim" },
    row.verdict === "race" ? causes(row).join(", ") : { text: effort(row), style: "dim" },
  ]);
  screen.blank();
  screen.table(lines);
  if (!rows.some(({ scope, replayed }) => scope && !replayed)) return;
  screen.paragraph(USUAL_SCOPE, "dim", GAP);
  screen.blank();
  screen.facts(survival(rows));
}

function printExamples(screen: Screen, rows: readonly Row[]): void {
  const all = examples(rows);
  const named = byStrategy(rows).length > 1;
  for (const [at, example] of all.entries()) {
    const title = `${isNamed(example.race) ? "Finding" : "Cause"}${all.length > 1 ? ` ${at + 1} of ${all.length}` : ""}`;
    printRace(screen, example, named ? `${title}, in ${example.row.strategy}` : title, rows.length === 1);
  }
  screen.blank();
  if (all.some(({ row }) => runCommand(row))) screen.paragraph(REPLAY_HINT, "dim", GAP);
}

/** The strategies of a comparison share a scenario's list, so it is printed once. */
function printFixes(screen: Screen, rows: readonly Row[]): void {
  const lists = rows.flatMap((row): Fact[] => {
    const fixes = describeFixes(row);
    return fixes === undefined ? [] : [[row.scenario, fixes]];
  });
  if (lists.length === 0) return;
  screen.heading(FIXES_TITLE);
  screen.facts(groupBy(lists, String).map(([, [list]]) => list));
}

function printTolerated(screen: Screen, rows: readonly Row[]): void {
  const tolerated = examples(rows, "tolerated");
  if (tolerated.length === 0) return;
  const several = byStrategy(rows).length > 1;
  screen.heading("Tolerated");
  screen.table([
    header(["", "cause", "scenario", "stale for"]),
    ...tolerated.map(({ row, race }) => {
      const subject = [(several || !isNamed(race)) && row.strategy, isNamed(race) && nameOf(race)];
      return [subject.filter(Boolean).join(": "), race.cause, row.scenario, staleFor(race) ?? "-"];
    }),
  ]);
}

function printAccept(screen: Screen, result: Result): void {
  const entries = acceptEntries(result);
  if (entries.length === 0) return;
  screen.heading(ACCEPT_HINT);
  screen.source(acceptSource(entries, (line) => GAP + widthOf(line) <= COLUMNS));
}

function printCellCommand(screen: Screen, rows: readonly Row[]): void {
  const racing = rows.find((row) => row.verdict === "race");
  const cell = racing && runCommand(racing, leadingRace(racing));
  if (!cell) return;
  screen.heading(`To see the race behind a ${MARKS.race}, add --html FILE or run that cell, as in:`);
  screen.command(cell);
}

function printResult(screen: Screen, result: Result): void {
  const { command, results: rows, verdict } = result;
  const operations = operationsOf(result);
  printVerdict(screen, shownVerdict(result), headline(result));
  for (const gap of gaps(result)) screen.paragraph(gap, "yellow", GAP);
  if (rows.length === 0) return;
  if (byStrategy(rows).length > 1) screen.paragraph(leaders(result), undefined, GAP);
  if (operations) printOperations(screen, result, operations);
  screen.blank();
  printScope(screen, rows);
  if (isComparison(result)) printComparison(screen, result);
  else if (rows.length > 1) printRows(screen, rows);
  if (command === "compare") printCellCommand(screen, rows);
  else printExamples(screen, rows);
  printFixes(screen, rows);
  printTolerated(screen, rows);
  if (operations) printUntested(screen, operations);
  if (verdict !== "race") {
    screen.heading("Not covered");
    for (const gap of coverageGaps(rows)) screen.paragraph(gap, undefined, GAP);
  }
  printAccept(screen, result);
}

function printTuning(screen: Screen, result: TuneResult): void {
  const { param, terms, tried, results: rows } = result;
  printVerdict(screen, result.verdict, tuneHeadline(result));
  screen.paragraph(result.summary, undefined, GAP);
  screen.blank();
  printScope(screen, rows.slice(-1));
  if (terms.length > 0) {
    screen.heading("The longest unsafe value adds up from");
    const total = terms.reduce((sum, { ms }) => sum + ms, 0);
    screen.table([
      ...terms.map(({ label, ms }): Cell[] => [{ text: signed(ms), right: true }, label]),
      [{ text: `= ${milliseconds(total)}`, style: "bold", right: true }, ""],
    ]);
  }
  screen.heading(`Values of ${param} tried`);
  const ascending = tried.toSorted((a, b) => a.value - b.value);
  screen.table(
    groupBy(ascending, ({ verdict }) => verdict).map(([, same]) => [
      verdictCell(same[0].verdict),
      same.map((it) => grouped(it.value)).join("  "),
    ]),
  );
  const failing = rows.find(({ races }) => races.length > 0);
  if (!failing) return;
  screen.heading(`What goes wrong at ${param}=${failing.settings.params[param]}`);
  printExamples(screen, [failing]);
  printFixes(screen, rows);
}

export function renderText(result: Result | TuneResult, { colour }: { colour: boolean }): string {
  const screen = new Screen(colour);
  if (result.command === "tune") printTuning(screen, result);
  else printResult(screen, result);
  return screen.toString();
}

/** A row's scope and races, without the table and the advice that belong to a whole result. */
export function renderRaces(row: Row): string {
  const screen = new Screen(false);
  printScope(screen, [row]);
  printExamples(screen, [row]);
  printTolerated(screen, [row]);
  return screen.toString();
}
