/** Puts rows together into results, in an order that does not depend on who searched what. */
import { faultsUsed } from "../reports/wording/findings.ts";
import { united } from "../reports/wording/operations.ts";
import { distinct, groupBy, grouped } from "../reports/wording/phrases.ts";
import { rowKey } from "../reports/wording/summary.ts";
import { FORMAT, type Race, type Result, type Row, worstVerdict } from "../sim/result.ts";
import type { WorkDone } from "./work.ts";

/** One for each check, cause, read and list of writes: the first of each. */
export function distinctRaces(races: readonly Race[]): Race[] {
  const kinds = groupBy(races, ({ check, cause, read, writes }) => JSON.stringify([check, cause, read, writes]));
  return kinds.map(([, [first]]) => first);
}

/** The row of a search that ran in batches. */
export function combine(batches: Row[]): Row {
  const [first] = batches;
  if (batches.length === 1) return first;
  const sum = (field: "states" | "runs" | "ms" | "workloads"): number =>
    batches.reduce((total, row) => total + (row[field] ?? 0), 0);
  const simplest = (field: "races" | "tolerated"): Race[] =>
    distinctRaces(batches.flatMap((row) => row[field] ?? []).toSorted((a, b) => faultsUsed(a) - faultsUsed(b)));
  const operations = batches.flatMap((row) => row.operations ?? []);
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
    races: simplest("races"),
    ...(batches.some(({ tolerated }) => tolerated) && { tolerated: simplest("tolerated") }),
    ...(operations.length > 0 && { operations: united(operations) }),
    checks: Object.fromEntries(Object.keys(first.checks).map((check) => [check, worstOf(check)])),
    caveats: distinct(batches.flatMap(recounted)),
  };
}

/** An incomplete result is at best `inconclusive`, and one with no rows is at best `no-race-found`. */
export function resultOf(command: Result["command"], results: Row[], complete: boolean): Result {
  const best = !complete ? "inconclusive" : results.length > 0 ? "safe" : "no-race-found";
  const verdict = worstVerdict([...results, { verdict: best }]);
  return { format: FORMAT, command, verdict, results, ...(!complete && { interrupted: true }) };
}

export const inOrder = (parts: WorkDone[]): WorkDone["rows"] =>
  parts.flatMap(({ rows }) => rows).toSorted((a, b) => a.position - b.position);

/** The result of one job. Within a job, rows of the same strategy and scenario are batches of one search. */
export function assemble(command: Result["command"], parts: WorkDone[], complete: boolean): Result {
  const batches = groupBy(inOrder(parts), ({ row }) => rowKey(row));
  const rows = batches.map(([, same]) => combine(same.map(({ row }) => row)));
  const place = (name: string): number => rows.findIndex(({ strategy }) => strategy === name);
  const costs = parts.flatMap((part) => Object.entries(part.costs)).toSorted(([a], [b]) => place(a) - place(b));
  return { ...resultOf(command, rows, complete), ...(command === "compare" && { costs: Object.fromEntries(costs) }) };
}
