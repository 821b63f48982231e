/** Turns a scenario as users write it into one that the engine runs, or says what is wrong with it. */
import { ALL_FAULTS, LIMITS, OPS, type Op, RESTARTS, type ScenarioSpec } from "../scenarios/spec.ts";
import { LabError } from "../sim/errors.ts";
import type { Request } from "../sim/messages.ts";
import { oneOf } from "../sim/names.ts";
import { type Draft, numberValues, type Faults, type Scenario } from "../sim/scenario.ts";
import { fieldsOf, invalid, parseCount } from "./values.ts";

type Parsed = { op: Op; id: number; value?: unknown };
type Named = Extract<Draft, { name: string }>;

const FIELDS = ["name", "description", "clients", "keys", "processes", "workers", "replicas", "faults", "reads"];
/** What the default table's column holds. */
const MAX_VALUE_LENGTH = 64;

/** A bare name is taken for a read until the strategy is known. */
function parseNamed(spec: unknown): Named | undefined {
  if (typeof spec === "string") return OPS.some((op) => op === spec) ? undefined : { op: "read", name: spec };
  if (typeof spec !== "object" || spec === null || !["name", "read", "write"].some((field) => field in spec))
    return undefined;
  const {
    op = "read",
    read,
    write,
    name = read ?? write,
  } = fieldsOf("request", spec, ["op", "name", "read", "write", "n"]);
  if (typeof name !== "string") throw invalid("An operation's name", "text", name);
  return { op: write === undefined ? oneOf("op", op, ["read", "write"]) : "write", name };
}

function parseRequest(spec: unknown): Parsed {
  const {
    op,
    id = 1,
    value,
  } = fieldsOf("request", typeof spec === "string" ? { op: spec } : spec, ["op", "id", "value"]);
  return { op: oneOf("op", op, OPS), id: parseCount("An id", id, 1, LIMITS.keys + 1), value };
}

function parseClients(clients: unknown): unknown[][] {
  const isList = (list: unknown): list is unknown[] => Array.isArray(list) && list.length > 0;
  if (!isList(clients) || !clients.every(isList)) {
    throw new LabError('clients must hold a list of requests for each client, such as [["read"], ["write", "read"]].');
  }
  parseCount("The number of clients", clients.length, 1, LIMITS.clients);
  parseCount("The number of requests", clients.flat().length, 1, LIMITS.requests);
  return clients;
}

function withValues(clients: Parsed[][]): Request[][] {
  const numbered = numberValues(clients);
  const given = clients.flat();
  if (given.every(({ value }) => value === undefined)) return numbered;
  numbered.flat().forEach((request, index) => {
    const { value } = given[index];
    if (!("value" in request)) {
      if (value !== undefined) throw new LabError(`A ${request.op} takes no value.`);
    } else if (typeof value !== "string" || value.length > MAX_VALUE_LENGTH) {
      const rule = `a string of up to ${MAX_VALUE_LENGTH} characters`;
      throw invalid("If any write has a value, each", rule, value);
    } else {
      request.value = value;
    }
  });
  return numbered;
}

/** The inserts that no earlier remove by the same client makes room for. */
function newRows(clients: Parsed[][]): number[] {
  return clients.flatMap((requests) =>
    requests.flatMap(({ op, id }, index) => {
      const last = requests.slice(0, index).findLast((other) => other.id === id && /insert|remove/.test(other.op));
      return op === "insert" && last?.op !== "remove" ? [id] : [];
    }),
  );
}

/** A duplicate key would be reported as the strategy's failure, so a row can be inserted only where it is missing. */
function parseKeys(given: unknown, clients: Parsed[][]): number {
  const inserted = newRows(clients);
  const named = Math.max(...clients.flat().map(({ id }) => id));
  const keys = parseCount("keys", given ?? Math.min(named, ...inserted.map((id) => id - 1)), 0, LIMITS.keys);
  const inserters = (row: number): number =>
    clients.filter((requests) => requests.some(({ op, id }) => op === "insert" && id === row)).length;
  const clash =
    inserted.find((id, index) => id <= keys || inserted.indexOf(id) < index) ??
    clients.flat().find(({ id }) => inserters(id) > 1)?.id;
  if (clash !== undefined) throw new LabError(`Row ${clash} is inserted where it may already exist.`);
  return keys;
}

/** A scenario's requests are all named operations, or all calls of `read(id)` and its like. */
function parseWorkload({
  clients: given,
  keys,
  reads,
}: Record<string, unknown>): Pick<Scenario, "clients" | "keys" | "reads"> {
  const specs = parseClients(given);
  const named = specs.map((requests) => requests.map(parseNamed));
  if (named.every((requests) => requests.every((request) => request !== undefined))) {
    if (reads !== undefined && !(Array.isArray(reads) && reads.every((it) => typeof it === "string")))
      throw invalid("reads", "a list of names", reads);
    return { clients: numberValues(named), keys: 1, ...(reads !== undefined && { reads }) };
  }
  const clients = specs.map((requests) => requests.map(parseRequest));
  return { clients: withValues(clients), keys: parseKeys(keys, clients) };
}

/** Adds the default budgets for restarts, and drops budgets of 0. */
export function budgetsOf(given: Faults): Faults {
  const all: Faults = { ...Object.fromEntries(RESTARTS.map(([stop, start]) => [start, given[stop]])), ...given };
  return Object.fromEntries(ALL_FAULTS.flatMap((fault) => (all[fault] > 0 ? [[fault, all[fault]]] : [])));
}

/** For a scenario from a saved result, whose shape is already known to be right. */
export function checkSize({ clients, keys, processes = 1, workers = 1, replicas, faults }: Scenario): void {
  const saved = "In a saved race,";
  parseCount(`${saved} the number of clients`, clients.length, 1, LIMITS.clients);
  parseCount(`${saved} the number of requests`, clients.flat().length, 1, LIMITS.requests);
  parseCount(`${saved} keys`, keys, 0, LIMITS.keys);
  parseCount(`${saved} processes`, processes, 1, LIMITS.clients);
  parseCount(`${saved} workers`, workers, 1, LIMITS.workers);
  parseCount(`${saved} replicas`, replicas, 0, LIMITS.replicas);
  for (const [fault, budget] of Object.entries(faults)) parseCount(`${saved} ${fault}`, budget, 0, LIMITS.faults);
}

export function parseScenario(spec: ScenarioSpec, source: string): Scenario {
  try {
    const {
      name = source,
      description,
      processes,
      workers,
      replicas = 1,
      ...fields
    } = fieldsOf("scenario", spec, FIELDS);
    if (typeof name !== "string" || name === "") throw invalid("name", "text", name);
    if (description !== undefined && typeof description !== "string") throw invalid("description", "text", description);
    const workload = parseWorkload(fields);
    const faults = Object.entries(fieldsOf("faults", fields.faults ?? {}, ALL_FAULTS)).map(
      ([fault, budget]) => [fault, parseCount(`faults.${fault}`, budget ?? 0, 0, LIMITS.faults)] as const,
    );
    return {
      name,
      ...(description !== undefined && { description }),
      ...workload,
      ...(workers !== undefined && { workers: parseCount("workers", workers, 1, LIMITS.workers) }),
      ...(processes !== undefined && { processes: parseCount("processes", processes, 1, LIMITS.clients) }),
      replicas: parseCount("replicas", replicas, 0, LIMITS.replicas),
      faults: budgetsOf(Object.fromEntries(faults)),
    };
  } catch (error) {
    throw error instanceof LabError ? new LabError(`Cannot use ${source}: ${error.message}`) : error;
  }
}
