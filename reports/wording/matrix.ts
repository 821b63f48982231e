/** Strategies against scenarios or checks. */
import { type Race, type Result, type Row, worstVerdict } from "../../sim/result.ts";
import { DEFAULT_CHECKS } from "../../sim/settings.ts";
import { type Grid, type GridCell, type Look, type Selection, VERDICT_LOOKS } from "./grid.ts";
import { distinct, roundTrips } from "./phrases.ts";
import { isPartial } from "./summary.ts";

/** Hardly any cache passes the stricter checks under faults, which would hide the strategies that do recover. */
const STRICT_ONLY: Look = {
  mark: "△",
  tone: "inconclusive",
  name: "race",
  meaning: "only in a stricter check: the default ones are safe",
};
const NOT_RUN: Look = {
  mark: "…",
  tone: "inconclusive",
  name: "not run",
  meaning: "the result lacks a row that this cell needs",
};
const NOT_APPLICABLE: Look = {
  mark: "·",
  tone: "blank",
  name: "left out",
  meaning: "not asked for, or the strategy lacks the insert or remove that it needs",
};

export const COMPARISON_LOOKS = [...Object.values(VERDICT_LOOKS), STRICT_ONLY, NOT_RUN, NOT_APPLICABLE];

const isDefault = (check: string): boolean => DEFAULT_CHECKS.some((it) => it === check);

const namesOf = ({ results: rows, notRun = [] }: Result, field: "strategy" | "scenario"): string[] =>
  distinct([...rows, ...notRun].map((row) => row[field]));

/** A result of format 1 does not say which rows it lacks, so it may lack any. */
const lacks = (result: Result, strategy: string, scenario?: string): boolean =>
  isPartial(result) &&
  (result.notRun?.some((it) => it.strategy === strategy && it.scenario === (scenario ?? it.scenario)) ?? true);

function gridOf(
  result: Result,
  columns: string[],
  at: (own: Row[], strategy: string, column: string) => [Look, Selection?],
): Grid {
  const lines = namesOf(result, "strategy").map((name) => {
    const own = result.results.filter(({ strategy }) => strategy === name);
    const cells = columns.map((column): GridCell => {
      const [look, opens] = at(own, name, column);
      const which = opens?.race ? ` (${opens.race.cause} breaks ${opens.race.check} in ${opens.row.scenario})` : "";
      return { look, opens, label: `${name}, ${column}: ${look.name}${which}` };
    });
    return { name, cells };
  });
  return { columns, lines };
}

/** The race that decides a row's mark. */
export const leadingRace = ({ races }: Row): Race | undefined =>
  races.find(({ check }) => isDefault(check)) ?? races[0];

export const scenarioGrid = (result: Result): Grid =>
  gridOf(result, namesOf(result, "scenario"), (own, strategy, scenario) => {
    const rows = own.filter((row) => row.scenario === scenario);
    const row = rows.find(({ verdict }) => verdict === worstVerdict(rows));
    if (!row) return [lacks(result, strategy, scenario) ? NOT_RUN : NOT_APPLICABLE];
    const usual = Object.keys(row.checks).filter(isDefault);
    const strictOnly =
      row.verdict === "race" && usual.length > 0 && usual.every((check) => row.checks[check] === "safe");
    return [strictOnly ? STRICT_ONLY : VERDICT_LOOKS[row.verdict], { row, race: leadingRace(row) }];
  });

export const checksOf = (rows: readonly Row[]): string[] => distinct(rows.flatMap(({ checks }) => Object.keys(checks)));

/** The first of the rows in which a check has its worst verdict. */
export function worstIn(rows: readonly Row[], check: string): Row | undefined {
  const verdicts = rows.flatMap(({ checks }) => (Object.hasOwn(checks, check) ? { verdict: checks[check] } : []));
  return rows.find(({ checks }) => checks[check] === worstVerdict(verdicts));
}

export const checkGrid = (result: Result): Grid =>
  gridOf(result, checksOf(result.results), (own, strategy, check) => {
    const row = worstIn(own, check);
    // A check that has passed so far may fail in a row that is missing.
    if (row?.checks[check] !== "race" && lacks(result, strategy)) return [NOT_RUN];
    if (!row) return [NOT_APPLICABLE];
    return [VERDICT_LOOKS[row.checks[check]], { row, check, race: row.races.find((race) => race.check === check) }];
  });

export const COSTS_TITLE = "Round trips of one request";

/** A line of titles, and then a line for each strategy in the order of the matrix. */
export function costTable(result: Result): string[][] {
  const { costs = {} } = result;
  const costed = namesOf(result, "strategy").filter((strategy) => Object.hasOwn(costs, strategy));
  const lines = costed.map((name) => [name, ...[costs[name].hit, costs[name].miss, costs[name].write].map(roundTrips)]);
  return [["strategy", "read, hit", "read, miss", "write"], ...lines];
}
