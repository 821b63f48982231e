/** What many rows add up to. */
import { cached } from "../../sim/intern.ts";
import type { Fix, Race, Result, Row, RowName, TuneResult } from "../../sim/result.ts";
import type { Check } from "../../sim/settings.ts";
import { count, distinct, list, MEANINGS } from "./phrases.ts";
import { pairs } from "./scope.ts";

export interface Example {
  row: Row;
  race: Race;
}

export function groupBy<T>(items: readonly T[], name: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) cached(groups, name(item), () => []).push(item);
  return [...groups];
}

export const rowKey = ({ strategy, scenario }: RowName): string => JSON.stringify([strategy, scenario]);

export const byStrategy = <T extends { strategy: string }>(rows: readonly T[]): [string, T[]][] =>
  groupBy(rows, ({ strategy }) => strategy);

export const causes = ({ races }: Row): string[] => distinct(races.map(({ cause }) => cause));

export const faultsUsed = ({ steps }: Race): number => steps.filter(({ fault }) => fault).length;

/** For each cause of each strategy, the race with the fewest faults and then the fewest steps. */
export function examples(rows: readonly Row[]): Example[] {
  const all = rows.flatMap((row) => row.races.map((race) => ({ row, race })));
  // Races without a known cause have nothing in common unless they break the same check.
  const groups = groupBy(all, ({ row, race }) =>
    JSON.stringify([row.strategy, race.cause, race.cause === "other" && race.check]),
  );
  return groups.map(([, found]) => {
    const [best] = found.toSorted(
      ({ race: a }, { race: b }) => faultsUsed(a) - faultsUsed(b) || a.steps.length - b.steps.length,
    );
    return best;
  });
}

const HARMS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    converges: "can leave a stale value in the cache",
    "committed-reads": "can return a value that was not committed",
    completes: "can hang or throw",
    "fresh-reads": "can return an old value after a write is acknowledged",
    "monotonic-reads": "can return an old value after a newer one",
    durable: "can lose an acknowledged write",
  } satisfies Record<Check, string>),
);

/** Whether a row is missing, or a search ran out of its budget, even one that had found a race by then. */
export const isUnfinished = ({ interrupted, results: rows }: Result): boolean =>
  interrupted || rows.some(({ checks }) => Object.values(checks).includes("inconclusive"));

export function headline({ verdict, results: rows }: Result): string {
  if (rows.length === 0) return "nothing was searched";

  const strategies = byStrategy(rows);
  const racing = rows.filter((row) => row.verdict === "race");
  if (strategies.length > 1) {
    return `${byStrategy(racing).length} of ${strategies.length} strategies have a race`;
  }
  const [{ strategy, races }] = rows;
  if (verdict !== "race") return `${strategy}: ${MEANINGS[verdict]}`;
  if (rows.length > 1) return `${strategy} has a race in ${racing.length} of ${count(rows.length, "scenario")}`;
  const [first, ...others] = distinct(races.map(({ check }) => check));
  const more = others.length > 0 ? `, and breaks ${list(others)}` : "";
  return `${strategy} ${HARMS.get(first) ?? `can break the invariant ${first}`}${more}`;
}

const LEADERS = 3;

/** The strategies of a comparison that are safe in the most scenarios, with any that tie. */
export function leaders(rows: readonly Row[]): string {
  const scores = byStrategy(rows)
    .map(([name, own]) => ({ name, safe: own.filter(({ verdict }) => verdict === "safe").length, of: own.length }))
    .filter(({ safe }) => safe > 0)
    .toSorted((a, b) => b.safe - a.safe);
  if (scores.length === 0) return "No strategy was proved safe in any scenario.";
  const least = scores.slice(0, LEADERS).at(-1)!.safe;
  const best = scores.filter(({ safe }) => safe >= least).map(({ name, safe, of }) => `${name} (${safe} of ${of})`);
  return `Safe in the most scenarios: ${list(best)}.`;
}

/** A parameter at 0 is off, and not worth naming. */
export function describeFix({ strategy, params }: Fix): string {
  const set = Object.entries(params).filter(([, value]) => value !== 0);
  return set.length > 0 ? `${strategy} (${pairs(set)})` : strategy;
}

export const NO_FIX = "No built-in strategy was proved safe in this scenario.";

export function tuneHeadline({ strategy, param, value, unsafeFrom }: TuneResult): string {
  if (unsafeFrom !== undefined) return `${strategy}: a larger ${param} is not always safer`;
  return value === null ? `${strategy}: no safe ${param} was found` : `${strategy} needs ${param}=${value} or more`;
}

const SURVIVAL = {
  safe: "Survives",
  "no-race-found": "Unproven",
  inconclusive: "Unfinished",
};

/** Which conditions one strategy survives. */
export function survival(rows: readonly Row[]): [label: string, scenarios: string][] {
  return Object.entries(SURVIVAL).flatMap(([verdict, label]): [string, string][] => {
    const names = distinct(rows.filter((row) => row.verdict === verdict).map(({ scenario }) => scenario));
    if (names.length > 0) return [[label, names.join(", ")]];
    return verdict === "safe" && rows.some((row) => row.verdict === "race") ? [[label, "none of these"]] : [];
  });
}

/** Why the rows are not the whole of what was asked for. */
export function gaps({ interrupted, shard }: Result): string[] {
  return [
    ...(interrupted ? ["The run was interrupted or lacks a shard: it says nothing of the scenarios left out."] : []),
    ...(shard ? [`This is one of ${count(shard.count, "shard")}. Merge them with sim report for the whole.`] : []),
  ];
}
