/** Which scenarios the options ask for. */
import { readJson } from "../reports/json.ts";
import { CUSTOM, GENERATED, SCENARIOS } from "../scenarios/catalogue.ts";
import { CLUSTER_SCENARIOS } from "../scenarios/cluster.ts";
import { ALL_FAULTS, LIMITS, type ScenarioSpec } from "../scenarios/spec.ts";
import { LabError } from "../sim/errors.ts";
import { oneOf } from "../sim/names.ts";
import { loadModule } from "../sim/process/load.ts";
import type { Scenario } from "../sim/scenario.ts";
import { OPERATION_ROWS, type OperationScope } from "../sim/search/operations/rows.ts";
import { hasFailover } from "../sim/topology/topology.ts";
import { CLUSTER_FAULTS } from "../sim/topology/options.ts";
import {
  CONDITIONS,
  type Conditions,
  conditionsOf,
  SCOPE_OPTIONS,
  type ScenarioSource,
  type ScopeOptions,
} from "./options.ts";
import { pathOf } from "./paths.ts";
import { budgetsOf, parseScenario } from "./scenario.ts";
import type { TopologyOptions } from "./topology.ts";
import { parseCount } from "./values.ts";

/** What one row searches. */
export type Target = Scenario | typeof GENERATED | OperationTarget;
export type OperationTarget = Omit<OperationScope, "reads" | "writes">;

export const nameOf = (target: Target): string => (target === GENERATED ? target : target.name);
export const namedScenarios = (topology?: TopologyOptions["topology"]): Scenario[] =>
  [...SCENARIOS, ...(topology === "cluster" ? CLUSTER_SCENARIOS : [])].map((spec) => parseScenario(spec, spec.name));
export const hasScope = (options: ScopeOptions): boolean => SCOPE_OPTIONS.some((name) => options[name] !== undefined);

/** Whether the options say which requests are made, and not only under what conditions. */
export const hasWorkload = ({ scenario, readers, writers, keys }: ScopeOptions): boolean =>
  (scenario ?? readers ?? writers ?? keys) !== undefined;

function under(conditions: Conditions, base: Scenario): Scenario {
  const { processes, workers, replicas = base.replicas } = conditions;
  const budgets = ALL_FAULTS.filter((fault) => conditions[fault] !== undefined).map(
    (fault) => [fault, parseCount(`--${fault}`, conditions[fault], 0, LIMITS.faults)] as const,
  );
  const kept = Object.entries(base.faults).filter(([fault]) => !budgets.some(([changed]) => changed === fault));
  return {
    ...base,
    ...(processes !== undefined && { processes: parseCount("--processes", processes, 1, LIMITS.clients) }),
    ...(workers !== undefined && { workers: parseCount("--workers", workers, 1, LIMITS.workers) }),
    replicas: parseCount("--replicas", replicas, 0, LIMITS.replicas),
    faults: { ...Object.fromEntries(kept), ...budgetsOf(Object.fromEntries(budgets)) },
  };
}

function counted(options: ScopeOptions): Scenario {
  const readers = parseCount("--readers", options.readers ?? 2, 0, LIMITS.clients);
  const writers = parseCount("--writers", options.writers ?? 2, 0, LIMITS.clients);
  const keys = parseCount("--keys", options.keys ?? 1, 1, LIMITS.keys);
  parseCount("--readers plus --writers", readers + writers, 1, LIMITS.clients);
  const each = (op: "read" | "write", length: number) =>
    Array.from({ length }, (_, index) => [{ op, id: (index % keys) + 1 }]);
  return under(
    conditionsOf(options),
    parseScenario({ clients: [...each("read", readers), ...each("write", writers)], keys }, CUSTOM),
  );
}

async function load(source: string): Promise<Target> {
  const path = pathOf(source);
  if (path === undefined) {
    const named = namedScenarios("cluster");
    oneOf("scenario", source, [...named.map(({ name }) => name), GENERATED, ...OPERATION_ROWS]);
    const row = OPERATION_ROWS.find((name) => name === source);
    if (row) return { name: row, row, beside: [], conditions: {} };
    return named.find(({ name }) => name === source) ?? GENERATED;
  }
  const spec = await (/\.jsonc?$/i.test(path) ? readJson(path) : loadModule(path));
  return { ...parseScenario(spec as ScenarioSpec, path), name: path };
}

/** A changed scenario is named as in "busy,fail=1", and that name is understood here in turn. */
async function resolveOne(source: ScenarioSource, options: ScopeOptions): Promise<Target> {
  const conditions: Conditions = {};
  let base: Target;
  if (typeof source === "string" || source instanceof URL) {
    const [name, ...changes] = String(source).split(/,(?=[\w-]+=)/);
    for (const [condition, value] of changes.map((change) => change.split("="))) {
      conditions[oneOf("condition", condition, CONDITIONS)] = value;
    }
    base = await load(name);
  } else {
    base = parseScenario(source, CUSTOM);
  }
  for (const condition of CONDITIONS) conditions[condition] ??= conditionsOf(options)[condition];
  const changes = CONDITIONS.filter((name) => conditions[name] !== undefined);
  if (changes.length === 0) return base;
  if (base === GENERATED) throw new LabError(`--${changes[0]} cannot be set for generated workloads.`);
  const name = [base.name, ...changes.map((it) => `${it}=${String(conditions[it])}`)].join(",");
  if ("row" in base) return { ...base, conditions: operationConditions(conditions) };
  const { description: _, ...scenario } = under(conditions, base);
  return { ...scenario, name };
}

/** Keeps only the conditions that were given. A row of named operations chooses the others from what the strategy does. */
function operationConditions(conditions: Conditions): OperationTarget["conditions"] {
  const { processes, workers, replicas, faults } = under(conditions, {
    name: "",
    clients: [],
    keys: 0,
    replicas: 0,
    faults: {},
  });
  const hasFaults = ALL_FAULTS.some((fault) => conditions[fault] !== undefined);
  return { processes, workers, ...(conditions.replicas !== undefined && { replicas }), ...(hasFaults && { faults }) };
}

/** Refuses a fault that the topology lacks. It would never be injected, yet the report would count it as covered. */
function checkTopology(target: Target, { topology = "single" }: TopologyOptions): Target {
  if (typeof target === "string") return target;
  const faults = ("row" in target ? target.conditions.faults : target.faults) ?? {};
  const fault = topology === "cluster" ? undefined : CLUSTER_FAULTS.find((name) => faults[name] > 0);
  if (fault) throw new LabError(`The fault ${fault} needs --topology cluster.`);
  if (faults.failover > 0 && !hasFailover({ kind: topology }))
    throw new LabError(`--failover is not modelled for the ${topology} topology.`);
  return target;
}

/** The scenarios that were named, or else the one that the counts describe. */
export async function resolveScope(options: ScopeOptions & TopologyOptions): Promise<Target[]> {
  if (options.scenario === undefined) return [checkTopology(counted(options), options)];
  const clash = (["readers", "writers", "keys"] as const).find((name) => options[name] !== undefined);
  if (clash) throw new LabError(`--${clash} cannot be used with --scenario, which has requests of its own.`);
  const targets: Target[] = [];
  for (const source of [options.scenario].flat()) {
    const target = checkTopology(await resolveOne(source, options), options);
    const name = nameOf(target);
    if (targets.map(nameOf).includes(name)) throw new LabError(`Two scenarios are named "${name}".`);
    targets.push(target);
  }
  if (targets.length === 0) throw new LabError("The list of scenarios is empty.");
  const beside = OPERATION_ROWS.filter((row) => targets.some((it) => nameOf(it) === row));
  return targets.map((it) => (it !== GENERATED && "row" in it ? { ...it, beside } : it));
}
