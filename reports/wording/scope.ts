/** What a verdict covers, in words. */
import type { Row, Witness } from "../../sim/result.ts";
import { clientNames, type Scenario, type Start } from "../../sim/scenario.ts";
import type { Bounds, Range } from "../../sim/settings.ts";
import { BOUNDS, topologyOptions } from "./options.ts";
import { count, distinct, duration, list } from "./phrases.ts";

export type Fact = [label: string, text: string];

export const FAULTS: Record<string, [string, string?]> = {
  fail: ["failed cache command"],
  evict: ["eviction"],
  crash: ["crash", "crashes"],
};

export const roles = (scenario: Scenario): string[] => clientNames(scenario).map((name) => name.split(" ")[0]);

export const budgets = ({ faults }: Scenario): [string, number][] =>
  Object.entries(faults).filter(([, budget]) => budget > 0);

export function describeScenario(scenario: Scenario): string {
  const { clients, keys, processes, replicas } = scenario;
  const all = roles(scenario);
  const requests = clients.flat().length;
  const who = list(distinct(all).map((role) => count(all.filter((other) => other === role).length, role)));
  const faults = budgets(scenario).map(([kind, budget]) => count(budget, ...(FAULTS[kind] ?? [`${kind} fault`])));
  return [
    `${who || "no clients"}${requests > clients.length ? ` making ${requests} requests` : ""}`,
    processes === undefined && clients.length > 1 ? "a process each" : count(processes ?? 1, "process", "processes"),
    count(keys, "key"),
    replicas === 0 ? "no replica" : count(replicas, "replica"),
    faults.length === 0 ? "no faults" : `up to ${list(faults)}`,
  ].join(", ");
}

const STARTS: Record<Start, string> = {
  cold: "an empty cache",
  warm: "a warm cache",
  "warm-everywhere": "a cache warmed in every process",
};

/** Where a race starts, and its own scenario if that is smaller than the row's. */
export function describeWitness(row: Row, { scenario, start }: Witness): string {
  const own = describeScenario(scenario);
  return `Starts from ${STARTS[start]}${own === describeScope(row) ? "" : `, and needs only ${own}`}.`;
}

const describeRange = ({ minMs, maxMs }: Range): string =>
  minMs === 0 ? `up to ${duration(maxMs)}` : `${duration(minMs)} to ${duration(maxMs)}`;

function describeBounds(bounds: Bounds): string {
  const parts = BOUNDS.flatMap(({ key, label }) => (bounds[key] ? `${label} ${describeRange(bounds[key])}` : []));
  if (bounds.pauseMs) parts.push(`one pause of up to ${duration(bounds.pauseMs)} in each request`);
  return parts.length === 0 ? "unbounded: any step may take any time" : parts.join(", ");
}

export const describeScope = ({ scope, workloads = 0 }: Row): string =>
  scope ? describeScenario(scope) : count(workloads, "generated workload");

export const effort = ({ search, states, runs }: Row): string =>
  search === "exhaustive" ? count(states, "state") : count(runs, "run");

const pairs = (entries: [string, unknown][]): string => entries.map((entry) => entry.join("=")).join(", ");

export function facts(row: Row): Fact[] {
  const { bounds, params, settleMs, topology } = row.settings;
  const all: Fact[] = [
    ["Scenario", row.scope?.description ? `${row.scenario}: ${row.scope.description}` : row.scenario],
    ["Scope", describeScope(row)],
    ["Cache", pairs(topologyOptions(topology))],
    ["Timing", `${describeBounds(bounds)}; ${duration(settleMs)} to settle`],
    ["Params", pairs(Object.entries(params))],
    ["Checks", Object.keys(row.checks).join(", ")],
    ["Search", `${row.search}, ${effort(row)}`],
    ["Servers", row.servers ? `real ${row.servers}, on which every step matched the model` : ""],
  ];
  return all.filter(([, text]) => text !== "");
}

/** The facts that hold for every one of these rows. */
export function sharedFacts(rows: readonly Row[]): Fact[] {
  const [first = [], ...others] = rows.map(facts);
  return first.filter(([label, text]) => others.every((all) => all.some((it) => it[0] === label && it[1] === text)));
}

/** Each caveat once, with the rows that it applies to unless that is all of them. */
export function caveats(rows: readonly Row[]): string[] {
  const oneStrategy = distinct(rows.map(({ strategy }) => strategy)).length === 1;
  return distinct(rows.flatMap((row) => row.caveats)).map((caveat) => {
    const having = rows.filter((row) => row.caveats.includes(caveat));
    const names = distinct(having.map((row) => (oneStrategy ? row.scenario : row.strategy)));
    return having.length === rows.length ? caveat : `${caveat} (${names.join(", ")})`;
  });
}
