/** What many rows add up to. */
import { type Race, type Result, type Row, type TuneResult, type Verdict, VERDICTS } from "../../sim/result.ts";
import { count, distinct, list, MEANINGS } from "./phrases.ts";

export interface Example {
  row: Row;
  race: Race;
  /** The other scenarios in which the strategy fails for this cause. */
  alsoIn: string[];
}

export function groupBy<T>(items: readonly T[], name: (item: T) => string): [string, T[]][] {
  return distinct(items.map(name)).map((group) => [group, items.filter((item) => name(item) === group)]);
}

export const byStrategy = <T extends { strategy: string }>(rows: readonly T[]): [string, T[]][] =>
  groupBy(rows, ({ strategy }) => strategy);

export const causes = ({ races }: Row): string[] => distinct(races.map(({ cause }) => cause));

const faultsUsed = ({ steps }: Race): number => steps.filter(({ fault }) => fault).length;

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
    return { ...best, alsoIn: distinct(found.map(({ row }) => row.scenario)).filter((it) => it !== best.row.scenario) };
  });
}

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
  const broken = distinct(races.map(({ check }) => check));
  return `${strategy} fails the ${broken.length === 1 ? "check" : "checks"} ${list(broken)}`;
}

export const tuneHeadline = ({ strategy, param, value }: TuneResult): string =>
  value === null ? `${strategy}: no safe ${param} was found` : `${strategy} needs ${param}=${value} or more`;

const SURVIVAL: Record<Verdict, string> = {
  safe: "Survives",
  "no-race-found": "Unproven",
  inconclusive: "Unfinished",
  race: "Fails",
};

/** Which conditions one strategy survives. */
export function survival(rows: readonly Row[]): [label: string, scenarios: string][] {
  return VERDICTS.flatMap((verdict): [string, string][] => {
    const names = distinct(rows.filter((row) => row.verdict === verdict).map(({ scenario }) => scenario));
    if (names.length > 0) return [[SURVIVAL[verdict], names.join(", ")]];
    return verdict === "safe" && rows.some((row) => row.verdict === "race") ? [[SURVIVAL.safe, "none of these"]] : [];
  });
}

/** Why the rows are not the whole of what was asked for. */
export function gaps({ interrupted, shard }: Result): string[] {
  return [
    ...(interrupted ? ["The run was interrupted: it says nothing of the scenarios that it did not reach."] : []),
    ...(shard ? [`This is one of ${count(shard.count, "shard")}. Merge them with sim report for the whole.`] : []),
  ];
}
