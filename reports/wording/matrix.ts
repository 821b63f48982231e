/** Strategies against scenarios or checks. */
import { type Result, type Row, type Verdict, VERDICTS, worstVerdict } from "../../sim/result.ts";
import { DEFAULT_CHECKS } from "../../sim/settings.ts";
import { distinct, list, MARKS, MEANINGS, roundTrips } from "./phrases.ts";
import { byStrategy } from "./summary.ts";

/** How a cell looks. `tone` is the verdict whose colour it takes. */
export interface Look {
  mark: string;
  tone: Verdict;
  verdict: Verdict;
  meaning: string;
}

/** A cell holds the first of its worst rows, and is absent if none ran. */
export interface Matrix {
  columns: string[];
  lines: { strategy: string; cells: ((Look & { row: Row }) | undefined)[] }[];
}

const lookOf = (verdict: Verdict): Look => ({
  mark: MARKS[verdict],
  tone: verdict,
  verdict,
  meaning: MEANINGS[verdict],
});

/** Hardly any cache passes the stricter checks under faults, which would hide the strategies that do recover. */
const STRICT_ONLY: Look = {
  mark: "△",
  tone: "inconclusive",
  verdict: "race",
  meaning: `only in a stricter check: ${list(DEFAULT_CHECKS)} are safe`,
};

function matrix(rows: readonly Row[], columns: string[], at: (row: Row, column: string) => Look | undefined): Matrix {
  function cell(own: Row[], column: string): (Look & { row: Row }) | undefined {
    const found = own.flatMap((row) => {
      const look = at(row, column);
      return look ? { ...look, row } : [];
    });
    const worst = worstVerdict(found);
    return found.find(({ verdict }) => verdict === worst);
  }
  const lines = byStrategy(rows).map(([strategy, own]) => ({ strategy, cells: columns.map((it) => cell(own, it)) }));
  return { columns, lines };
}

export const scenarioMatrix = (rows: readonly Row[]): Matrix =>
  matrix(rows, distinct(rows.map(({ scenario }) => scenario)), ({ scenario, verdict, checks }, column) => {
    if (scenario !== column) return undefined;
    const usuallySafe = DEFAULT_CHECKS.every((check) => checks[check] === "safe");
    return verdict === "race" && usuallySafe ? STRICT_ONLY : lookOf(verdict);
  });

export const checkMatrix = (rows: readonly Row[]): Matrix =>
  matrix(rows, distinct(rows.flatMap(({ checks }) => Object.keys(checks))), ({ checks }, check) =>
    Object.hasOwn(checks, check) ? lookOf(checks[check]) : undefined,
  );

/** The marks that these matrices use, and a note if they have empty cells. */
export function legend(...matrices: Matrix[]): { looks: Look[]; note?: string } {
  const cells = matrices.flatMap(({ lines }) => lines.flatMap((line) => line.cells));
  return {
    looks: [...VERDICTS.map(lookOf), STRICT_ONLY].filter(({ mark }) => cells.some((cell) => cell?.mark === mark)),
    note: cells.includes(undefined)
      ? "An empty cell was not run, as when a strategy has no insert or remove."
      : undefined,
  };
}

export const COSTS_TITLE = "Round trips of one request";

/** A line of titles, and then a line for each strategy in the order of the matrix. */
export function costTable({ results, costs = {} }: Result): string[][] {
  const costed = distinct(results.map(({ strategy }) => strategy)).filter((strategy) => Object.hasOwn(costs, strategy));
  const lines = costed.map((name) => [name, ...[costs[name].hit, costs[name].miss, costs[name].write].map(roundTrips)]);
  return [["strategy", "read, hit", "read, miss", "write"], ...lines];
}
