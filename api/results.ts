/** Puts rows together into results, in an order that does not depend on who searched what. */
import { grouped } from "../reports/wording/phrases.ts";
import { groupBy } from "../reports/wording/summary.ts";
import { FORMAT, worstVerdict, type Race, type Result, type Row } from "../sim/result.ts";
import type { Harvest } from "./work.ts";

/** One for each check and cause, the first of each. */
export function distinctRaces(races: readonly Race[]): Race[] {
  return races.filter(
    (race) => races.find(({ check, cause }) => check === race.check && cause === race.cause) === race,
  );
}

const faultCount = ({ steps }: Race): number => steps.filter(({ fault }) => fault).length;

/** The row of a random search that ran in batches. */
function combine(batches: Row[]): Row {
  const [first] = batches;
  if (batches.length === 1) return first;
  const sum = (field: "states" | "runs" | "ms" | "workloads"): number =>
    batches.reduce((total, row) => total + (row[field] ?? 0), 0);
  const races = batches.flatMap((row) => row.races);
  const worstOf = (check: string) => worstVerdict(batches.map(({ checks }) => ({ verdict: checks[check] })));
  // A caveat that counts a batch's runs must count them all.
  const recounted = ({ caveats, runs }: Row): string[] =>
    caveats.map((caveat) => caveat.replace(` ${grouped(runs)} random`, ` ${grouped(sum("runs"))} random`));
  return {
    ...first,
    verdict: worstVerdict(batches),
    states: sum("states"),
    runs: sum("runs"),
    ms: sum("ms"),
    ...(first.workloads !== undefined && { workloads: sum("workloads") }),
    races: distinctRaces(races.toSorted((a, b) => faultCount(a) - faultCount(b))),
    checks: Object.fromEntries(Object.keys(first.checks).map((check) => [check, worstOf(check)])),
    caveats: [...new Set(batches.flatMap(recounted))],
  };
}

/** A result that did not cover all that was asked is never a pass, and only a search can find a strategy safe. */
export function resultOf(command: Result["command"], results: Row[], complete: boolean): Result {
  const searched = command !== "replay" && results.length > 0;
  const best = !complete ? "inconclusive" : searched ? "safe" : "no-race-found";
  const verdict = worstVerdict([...results, { verdict: best }]);
  return { format: FORMAT, command, verdict, results, ...(!complete && { interrupted: true }) };
}

export const inOrder = (harvests: Harvest[]): Harvest["rows"] =>
  harvests.flatMap(({ rows }) => rows).toSorted((a, b) => a.position - b.position);

/** The result of one job. Within a job, rows of the same strategy and scenario are batches of one search. */
export function assemble(command: Result["command"], harvests: Harvest[], complete: boolean): Result {
  const batches = groupBy(inOrder(harvests), ({ row }) => JSON.stringify([row.strategy, row.scenario]));
  const rows = batches.map(([, same]) => combine(same.map(({ row }) => row)));
  const place = (name: string): number => rows.findIndex(({ strategy }) => strategy === name);
  const costs = harvests
    .flatMap((harvest) => Object.entries(harvest.costs))
    .toSorted(([a], [b]) => place(a) - place(b));
  return { ...resultOf(command, rows, complete), ...(command === "compare" && { costs: Object.fromEntries(costs) }) };
}
