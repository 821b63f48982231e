/** The headline and the other statements about a result as a whole. */
import type { Result, Row, RowName, TuneResult, Verdict } from "../../sim/result.ts";
import type { Check } from "../../sim/settings.ts";
import { examples, isNamed, tally } from "./findings.ts";
import { count, distinct, groupBy, list, MEANINGS } from "./phrases.ts";

export const rowKey = ({ strategy, scenario }: RowName): string => JSON.stringify([strategy, scenario]);

export const byStrategy = <T extends { strategy: string }>(rows: readonly T[]): [string, T[]][] =>
  groupBy(rows, ({ strategy }) => strategy);

export const causes = ({ races }: Row): string[] => distinct(races.map(({ cause }) => cause));

const HARMS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    converges: "can leave a stale value in the cache",
    "committed-reads": "can return a value that was not committed",
    completes: "can hang or throw",
    "fresh-reads": "can return an old value after a write is acknowledged",
    "monotonic-reads": "can return an old value after a newer one",
    durable: "can lose an acknowledged write",
    "same-shape": "can return a value of another type from the cache",
  } satisfies Record<Check, string>),
);

/**
 * Whether a row is missing, or a search ran out of its budget, even one that had found a race by then. A row of named
 * operations skips a pair's other checks once the pair has a finding, and that does not count as unfinished.
 */
export const isUnfinished = ({ interrupted, results: rows }: Result): boolean =>
  interrupted ||
  rows.some(({ verdict, checks, operations }) =>
    (operations ? [verdict] : Object.values(checks)).includes("inconclusive"),
  );

/** Whether rows are missing: the run was interrupted, or this is not all of its shards. */
export const isPartial = ({ interrupted, shard }: Result): boolean => interrupted || (shard?.count ?? 1) > 1;

export const isComparison = ({ command, results: rows }: Result): boolean =>
  command === "compare" || byStrategy(rows).length > 1;

/** A comparison expects races, so what matters first is whether it is whole. */
export const shownVerdict = (result: Result): Verdict =>
  result.command === "compare" && (isPartial(result) || isUnfinished(result)) ? "inconclusive" : result.verdict;

export function headline(result: Result): string {
  const { verdict, results: rows, notRun = [] } = result;
  if (rows.length === 0) {
    const unfinished = result.command === "replay" && verdict === "inconclusive" && !result.interrupted;
    return unfinished ? "the saved search did not finish, and found no race to replay" : "nothing was searched";
  }
  const racing = rows.filter((row) => row.verdict === "race");
  const strategies = byStrategy([...rows, ...notRun]);
  if (strategies.length > 1) {
    const soFar = isPartial(result) || isUnfinished(result) ? " in what was searched" : "";
    const { length } = byStrategy(racing);
    return `${length} of ${strategies.length} strategies ${length === 1 ? "has" : "have"} a race${soFar}`;
  }
  const [{ strategy, races }] = rows;
  const tolerated = examples(rows, "tolerated").length;
  if (verdict !== "race") {
    const besides = tolerated > 0 ? `; ${count(tolerated, "race is", "races are")} tolerated` : "";
    return `${strategy}: ${MEANINGS[verdict]}${besides}`;
  }
  if (racing.every((row) => !row.scope && row.races.every(isNamed))) return `${strategy} has ${tally(examples(rows))}`;
  if (rows.length > 1) return `${strategy} has a race in ${racing.length} of ${count(rows.length, "scenario")}`;
  const [first, ...others] = distinct(races.map(({ check }) => check));
  const more = others.length > 0 ? `, and breaks ${list(others)}` : "";
  return `${strategy} ${HARMS.get(first) ?? `can break the invariant ${first}`}${more}`;
}

const LEADERS = 3;

/** The strategies of a comparison that are safe in the most scenarios, with any that tie. */
export function leaders(result: Result): string {
  const rows = result.results;
  if (isPartial(result) || rows.some(({ verdict }) => verdict === "inconclusive"))
    return "The strategies are not ranked, because the comparison is incomplete.";
  const scores = byStrategy(rows)
    .map(([name, own]) => ({ name, safe: own.filter(({ verdict }) => verdict === "safe").length, of: own.length }))
    .filter(({ safe }) => safe > 0)
    .toSorted((a, b) => b.safe - a.safe);
  if (scores.length === 0) return "No strategy was proved safe in any scenario.";
  const least = scores[Math.min(LEADERS, scores.length) - 1].safe;
  const best = scores.filter(({ safe }) => safe >= least).map(({ name, safe, of }) => `${name} (${safe} of ${of})`);
  return `Safe in the most scenarios: ${list(best)}.`;
}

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
export function gaps({ interrupted, missingShards = [], shard, notRun = [] }: Result): string[] {
  const left =
    notRun.length > 0
      ? `the ${count(notRun.length, "row")} that ${notRun.length === 1 ? "was" : "were"} not run`
      : "what was not run";
  const lack = `${missingShards.length === 1 ? "Shard" : "Shards"} ${list(missingShards)} ${missingShards.length === 1 ? "is" : "are"} missing`;
  return [
    interrupted &&
      `${missingShards.length > 0 ? lack : "The run was interrupted"}, so the result is inconclusive about ${left}.`,
    shard && `This is shard ${shard.index}/${shard.count}. Merge all of them with sim report to get the whole result.`,
  ].filter((gap) => typeof gap === "string");
}
