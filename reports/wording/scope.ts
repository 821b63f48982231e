/** The scenario that a verdict covers, in words. */
import type { Row, Witness } from "../../sim/result.ts";
import { clientNames, inOrder, isNamed, requestText, type Scenario, type Start } from "../../sim/scenario.ts";
import { baseName, IN_TURN } from "./findings.ts";
import { count, distinct, list } from "./phrases.ts";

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

/** What each of the scenarios for named operations covers. */
export const OPERATION_SCENARIOS: ReadonlyMap<string, string> = new Map([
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
  return (row.operations && OPERATION_SCENARIOS.get(baseName(row))) ?? describeScope(row);
}

export const effort = ({ search, states, runs }: Row): string =>
  search === "exhaustive" ? count(states, "state") : count(runs, "run");
