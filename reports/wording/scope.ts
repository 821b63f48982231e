/** What a verdict covers, in words. */
import type { Row, Witness } from "../../sim/result.ts";
import { clientNames, inOrder, isNamed, requestText, type Scenario, type Start } from "../../sim/scenario.ts";
import type { Bounds, Range, Settings } from "../../sim/settings.ts";
import { baseName, IN_TURN } from "./findings.ts";
import { BOUNDS, topologyOptions } from "./options.ts";
import { count, distinct, duration, list } from "./phrases.ts";

export type Fact = [label: string, text: string];

export const FAULTS: Record<string, [string, string?]> = {
  fail: ["cache failure"],
  evict: ["eviction"],
  crash: ["crash", "crashes"],
  "db-fail": ["dropped database connection"],
  failover: ["Redis failover"],
};

export const CLUSTER_FAULTS: typeof FAULTS = {
  "node-down": ["node going down", "nodes going down"],
  "node-return": ["node returning", "nodes returning"],
  "node-add": ["added node"],
  "node-remove": ["removed node"],
  "lost-copy": ["lost second copy", "lost second copies"],
  "manager-stop": ["manager stop"],
  "manager-start": ["manager restart"],
};

const NAMES = new Map(Object.entries({ ...FAULTS, ...CLUSTER_FAULTS }));
const namesOf = (fault: string): [string, string?] => NAMES.get(fault) ?? [`${fault} fault`];

export const faultName = (fault: string): string => namesOf(fault)[0];

export const roles = (scenario: Scenario): string[] => clientNames(scenario).map((name) => name.split(" ")[0]);

export const budgets = ({ faults }: Scenario): [string, number][] =>
  Object.entries(faults).filter(([, budget]) => budget > 0);

function partsOf(scenario: Scenario): { who: string; faults: string[] } {
  const { clients } = scenario;
  const all = roles(scenario);
  const requests = clients.flat().length;
  const names = clients.map((own) => own.map(requestText).join(", then "));
  const turns =
    scenario.turns &&
    inOrder(scenario)
      .map(({ request }) => requestText(request))
      .join(", then ");
  const who = list(distinct(all).map((role) => count(all.filter((other) => other === role).length, role)));
  return {
    who: isNamed(scenario)
      ? (turns ?? names.join(" beside "))
      : `${who || "no clients"}${requests > clients.length ? `, ${requests} requests` : ""}`,
    faults: budgets(scenario).map(([kind, budget]) => count(budget, ...namesOf(kind))),
  };
}

function describeScenario(scenario: Scenario): string {
  const { clients, keys, processes, workers = 1, replicas } = scenario;
  const { who, faults } = partsOf(scenario);
  return [
    who,
    processes === undefined && clients.length > 1 ? "a process each" : count(processes ?? 1, "process", "processes"),
    workers > 1 && count(workers, "worker"),
    !isNamed(scenario) && count(keys, "key"),
    replicas === 0 ? "no replica" : count(replicas, "replica"),
    faults.length === 0 ? "no faults" : `up to ${list(faults)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** What `briefly` leaves out. */
export const USUAL_SCOPE =
  "Unless stated, a named scenario has a process for each client, 1 key, no replica and no faults.";

function briefly(scenario: Scenario): string {
  const { clients, keys, processes = clients.length, workers = 1, replicas } = scenario;
  const { who, faults } = partsOf(scenario);
  const shared =
    (scenario.turns ? processes > 1 : processes < clients.length) && count(processes, "process", "processes");
  return [
    who,
    shared,
    workers > 1 && count(workers, "worker"),
    keys > 1 && count(keys, "key"),
    replicas > 0 && count(replicas, "replica"),
    ...faults,
  ]
    .filter(Boolean)
    .join(", ");
}

const STARTS: Record<Start, string> = {
  cold: "an empty cache",
  warm: "a warm cache",
  "warm-everywhere": "a cache warmed in every process",
};

/** Where a race starts, and its own scenario if that is smaller than the row's. */
export function describeWitness(row: Row, { scenario, start }: Witness): string {
  if (isNamed(scenario)) return `It starts from ${STARTS[start]}, and runs ${briefly(scenario)}.`;
  const smaller = describeScenario(scenario) !== describeScope(row);
  return `It starts from ${STARTS[start]}${smaller ? `, and needs only ${briefly(scenario)}` : ""}.`;
}

const describeRange = ({ minMs, maxMs }: Range): string =>
  minMs === 0 ? `up to ${duration(maxMs)}` : `${duration(minMs)} to ${duration(maxMs)}`;

function describeBounds(bounds: Bounds): string {
  const parts = BOUNDS.flatMap(({ key, label }) => (bounds[key] ? `${label} ${describeRange(bounds[key])}` : []));
  const partial = parts.length < BOUNDS.length;
  if (bounds.pauseMs) parts.push(`one pause of up to ${duration(bounds.pauseMs)} in each request`);
  if (parts.length === 0) return "unbounded: any step may take any time";
  return `${parts.join(", ")}${partial ? ", the rest unbounded" : ""}`;
}

/** What each row of named operations does with them. */
export const SWEEPS: ReadonlyMap<string, string> = new Map([
  [IN_TURN, "one request at a time, with up to two writes"],
  ["overlap", "two requests at once that touch the same data"],
  ["faults", "two requests at once, with one fault at a time"],
]);

export function describeScope({ scope, operations, replayed, workloads = 0 }: Row): string {
  if (replayed) {
    const { schedules, searched } = replayed;
    const saved = count(schedules, "saved schedule");
    return searched.length === 0
      ? saved
      : `${saved}, and a search of ${searched.map(describeScenario).join("; and of ")}`;
  }
  if (operations) return `${count(operations.reads.length, "read")} and ${count(operations.writes.length, "write")}`;
  return scope ? describeScenario(scope) : count(workloads, "generated workload");
}

export function briefScope(row: Row): string {
  if (row.scope && !row.replayed) return briefly(row.scope);
  return (row.operations && SWEEPS.get(baseName(row))) ?? describeScope(row);
}

export const effort = ({ search, states, runs }: Row): string =>
  search === "exhaustive" ? count(states, "state") : count(runs, "run");

export const pairs = (entries: [string, unknown][]): string => entries.map((entry) => entry.join("=")).join(", ");

export const TOPOLOGIES: Record<Settings["topology"]["kind"], string> = {
  single: "one Redis",
  local: "a cache in each process",
  cluster: "a cluster",
};

function describeTopology(topology: Settings["topology"]): string {
  const changed = pairs(topologyOptions(topology).filter(([name]) => name !== "topology"));
  const nodes = topology.kind === "cluster" ? ` of ${count(topology.nodes, "node")}` : "";
  return `${TOPOLOGIES[topology.kind]}${nodes}${changed && ` (${changed})`}`;
}

function describeGate({ maxStaleMs, accept = [] }: Settings): string {
  const parts = [
    maxStaleMs !== undefined && `a value may be stale for up to ${duration(maxStaleMs)} after an overlap or a fault`,
    accept.length > 0 && count(accept.length, "accept entry", "accept entries"),
  ];
  return parts.filter(Boolean).join("; ");
}

export function facts(row: Row): Fact[] {
  const { bounds, params, settleMs, topology } = row.settings;
  const named = row.scenario === "custom" ? "" : row.scenario;
  const description = row.operations ? SWEEPS.get(baseName(row)) : row.scope?.description;
  const all: Fact[] = [
    ["Scenario", description ? `${(row.operations && row.repeat?.scenario) ?? row.scenario}: ${description}` : named],
    ["Scope", describeScope(row)],
    ["Cache", describeTopology(topology)],
    ["Timing", `${describeBounds(bounds)}; ${duration(settleMs)} to settle`],
    ["Gate", describeGate(row.settings)],
    ["Params", pairs(Object.entries(params))],
    ["Checks", Object.keys(row.checks).join(", ")],
    ["Search", row.replayed?.searched.length === 0 ? "" : `${row.search}, ${effort(row)}`],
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
