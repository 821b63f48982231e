/** What the checks mean, and what a search left out. */
import type { Row } from "../../sim/result.ts";
import { type Check, CHECKS } from "../../sim/settings.ts";
import { TOPOLOGIES } from "./facts.ts";
import { baseName } from "./findings.ts";
import { distinct, list, MEANINGS } from "./phrases.ts";
import { budgets, CLUSTER_FAULTS, FAULTS, OPERATION_SCENARIOS } from "./scope.ts";

const CHECK_MEANINGS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    converges: "Once the system has settled, every read gives the right answer",
    "committed-reads": "A read returns only what the database has held in a commit",
    completes: "Every request ends, and none throws unless a fault was injected",
    "fresh-reads": "A read after an acknowledged write returns that write or a later one",
    "monotonic-reads": "A read after another has returned gives nothing older",
    durable: "An acknowledged write is committed once the system has settled",
    "same-shape": "A value has the same types from the cache as from the database",
  } satisfies Record<Check, string>),
);

export const checkMeaning = (check: string): string =>
  CHECK_MEANINGS.get(check) ?? "Your own invariant holds once the system has settled";

/** Generated workloads are samples, so they count as covering nothing. */
export function coverageGaps(rows: readonly Row[]): string[] {
  const scopes = rows.flatMap(({ scope }) => scope ?? []);
  const tried = scopes.flatMap(budgets).map(([kind]) => kind);
  const clustered = rows.some(({ settings }) => settings.topology.kind === "cluster");
  const kinds = Object.entries({ ...FAULTS, ...(clustered && CLUSTER_FAULTS) });
  const untried = kinds.flatMap(([kind, [name]]) => (tried.includes(kind) ? [] : name));
  const unchecked = CHECKS.filter((check) => rows.every(({ checks }) => !(check in checks)));
  const partial = (["no-race-found", "inconclusive"] as const).map((verdict) => {
    const names = distinct(rows.filter((row) => row.verdict === verdict).map(({ scenario }) => scenario));
    return rows.length > 1 && names.length > 0 && `${list(names)}: ${MEANINGS[verdict]}.`;
  });
  const named = rows.some(({ operations }) => operations);
  const fixed = scopes.length > 0 && !named;
  const unsearched = [...OPERATION_SCENARIOS.keys()].filter((name) => !rows.some((row) => baseName(row) === name));
  const topologies = Object.entries(TOPOLOGIES).flatMap(([kind, text]) =>
    rows.some(({ settings }) => settings.topology.kind === kind) ? [] : text,
  );
  return [
    ...partial,
    unchecked.length > 0 && `Other checks: ${list(unchecked)}.`,
    fixed && untried.length > 0 && `Faults: ${list(untried)}.`,
    fixed && scopes.every(({ replicas }) => replicas === 0) && "Reads from a lagging replica.",
    fixed && scopes.every(({ processes }) => processes === undefined) && "Clients that share a process.",
    rows.every(({ settings }) => Object.keys(settings.bounds).length > 0) && "Anything slower than the timing bounds.",
    named && unsearched.length > 0 && `Other scenarios: ${list(unsearched)}.`,
    topologies.length > 0 && `Other topologies: ${list(topologies)}.`,
    named && "Reads and writes that the strategy does not list, and the listed ones with other arguments.",
    named ? "More requests or faults than were searched." : "More clients, keys or faults than were searched.",
  ].filter((gap) => gap !== false);
}
