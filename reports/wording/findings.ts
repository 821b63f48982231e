/** The races of many rows, each told once, and how a finding of named operations is put in words. */
import type { Race, Repair, Row } from "../../sim/result.ts";
import { count, duration, groupBy, list } from "./phrases.ts";

export interface Example {
  row: Row;
  race: Race;
}

/** What a finding of named operations needs, from the least to the most. */
const CONDITIONS = ["always", "overlap", "fault"] as const;
export type Condition = (typeof CONDITIONS)[number];

export const IN_TURN = "in-turn";

export const faultsUsed = ({ steps }: Race): number => steps.filter(({ fault }) => fault).length;

/** A scenario's name may end in changes, as in "overlap,replicas=0". */
export const baseName = ({ scenario }: Pick<Row, "scenario">): string => scenario.split(",")[0];

export function conditionOf({ row, race }: Example): Condition {
  if (faultsUsed(race) > 0) return "fault";
  return baseName(row) === IN_TURN ? "always" : "overlap";
}

export const isNamed = ({ read, writes }: Race): boolean => read !== undefined || writes !== undefined;

const rank = (example: Example): number => (isNamed(example.race) ? CONDITIONS.indexOf(conditionOf(example)) : 0);

/**
 * For each cause of each strategy, and for each read and list of writes, the race that needs the least and then has
 * the fewest steps. Those that happen every time come first.
 */
export function examples(rows: readonly Row[], field: "races" | "tolerated" = "races"): Example[] {
  const all = rows.flatMap((row) => (row[field] ?? []).map((race) => ({ row, race })));
  // Races without a known cause have nothing in common unless they break the same check.
  const groups = groupBy(all, ({ row, race: { cause, check, read, writes } }) =>
    JSON.stringify([row.strategy, cause, cause === "other" && check, read, writes]),
  );
  const simpler = (a: Example, b: Example): number =>
    rank(a) - rank(b) || faultsUsed(a.race) - faultsUsed(b.race) || a.race.steps.length - b.race.steps.length;
  return groups.map(([, found]) => found.toSorted(simpler)[0]).toSorted((a, b) => rank(a) - rank(b));
}

export const isTolerated = ({ row, race }: Example): boolean => row.tolerated?.includes(race) ?? false;

/** "orders after retitle", or the cause where operations have no names. */
export function nameOf(race: Race): string {
  const { read, writes = [], cause } = race;
  if (!isNamed(race)) return cause;
  if (read === undefined) return list(writes) || cause;
  return writes.length === 0 ? `${read} with no write` : `${read} after ${list(writes)}`;
}

/** "orders is wrong after retitle". */
export function titleOf(race: Race): string {
  const { read, writes = [], check } = race;
  if (read !== undefined) return `${read} is wrong ${writes.length === 0 ? "with no write" : `after ${list(writes)}`}`;
  return `${list(writes) || "The application"} can break ${check}`;
}

const WHEN: Record<Condition, string> = {
  always: "It happens every time, with one request after another.",
  overlap: "It needs requests that overlap.",
  fault: "It needs a fault.",
};

/** Nothing for a scenario of the user's own, where an overlap may or may not be needed. */
export const whenOf = (example: Example): string | undefined =>
  isNamed(example.race) && (!example.row.scope || conditionOf(example) === "fault")
    ? WHEN[conditionOf(example)]
    : undefined;

/** "7 findings: 5 happen every time and 2 need an overlap". */
export function tally(findings: readonly Example[]): string {
  const verbs: Record<Condition, [string, string]> = {
    always: ["happens every time", "happen every time"],
    overlap: ["needs an overlap", "need an overlap"],
    fault: ["needs a fault", "need a fault"],
  };
  const parts = CONDITIONS.flatMap((condition) => {
    const { length } = findings.filter((it) => conditionOf(it) === condition);
    return length > 0 ? { length, verb: verbs[condition][length === 1 ? 0 : 1] } : [];
  });
  const all = count(findings.length, "finding");
  if (parts.length === 1) return `${all}, which ${parts[0].verb}`;
  return `${all}: ${list(parts.map(({ length, verb }) => `${length} ${verb}`))}`;
}

export function staleFor({ staleMs }: Race): string | undefined {
  if (staleMs === undefined) return undefined;
  return staleMs === null ? "no time limit" : `up to ${duration(staleMs)}`;
}

export const fieldOf = ({ field }: NonNullable<Race["difference"]>): string => field || "the whole answer";

export const REPAIRS_NOTE =
  "Each verdict is from searching this finding's read, writes and scenario again, with that repair applied.";
export const NO_REPAIR = "The lab found no change that removes it.";

/** Where to make a repair, unless its text says so. */
export function placeOf({ text, site }: Repair): string | undefined {
  const place = site && `${site.file}:${site.line}`;
  return place && !text.includes(place) ? place : undefined;
}
