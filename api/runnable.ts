/** Fits a scenario to the operations and rows that a strategy has. */
import { LabError } from "../sim/errors.ts";
import type { OperationNames, Request } from "../sim/messages.ts";
import { oneOf, unknownName } from "../sim/names.ts";
import type { Program } from "../sim/process/types.ts";
import { type Draft, isRead, numberValues, type Scenario } from "../sim/scenario.ts";
import type { Alone } from "../sim/search/alone.ts";
import type { OperationScope } from "../sim/search/operations/rows.ts";
import { OPS } from "../scenarios/spec.ts";
import { missingRow, withFreeIds } from "./own-rows.ts";
import type { OperationTarget } from "./scope.ts";

/** The reads and writes that `--read` and `--write` name, where they were given. */
export type Selection = Partial<OperationNames>;

export function selected(names: OperationNames, { reads, writes }: Selection): OperationNames {
  const narrowed = (kind: string, all: string[], wanted = all): string[] => {
    for (const name of wanted) oneOf(kind, name, all);
    return all.filter((name) => wanted.includes(name));
  };
  return { reads: narrowed("read", names.reads, reads), writes: narrowed("write", names.writes, writes) };
}

export function operationScope(
  { offers: { names } }: Alone,
  target: OperationTarget,
  selection: Selection,
): OperationScope {
  if (names) return { ...target, ...selected(names, selection) };
  throw new LabError(`The scenario ${target.name} needs named operations: create() must return { reads, writes }.`);
}

/** The first request of a scenario that the strategy has no method or operation for. */
export function lackedOperation(
  { offers: { ops, names } }: Alone,
  { clients, reads = [] }: Scenario,
): string | undefined {
  const lacks = (it: Request): boolean =>
    "name" in it
      ? !names?.[isRead(it) ? "reads" : "writes"].includes(it.name)
      : names !== undefined || !ops.includes(it.op);
  const request = [...clients.flat(), ...reads.map((name) => ({ op: "read", name }) as const)].find(lacks);
  return request && ("name" in request ? `${request.op} named ${request.name}` : `${request.op}()`);
}

/** The scenario as the strategy can run it, or else the error that says what the strategy lacks. */
export function runnable(
  alone: Alone,
  program: Program,
  given: Scenario,
  selection: Selection = {},
): Scenario | LabError {
  const { names } = alone.offers;
  const needs = (lack: string): LabError =>
    new LabError(`${program.name} has no ${lack}, which the scenario ${given.name} needs.`);
  if ((given.workers ?? 1) > 1 && !program.strategy.worker) return needs("worker");
  const scenario = names ? withNames(given, names, selected(names, selection)) : given;
  const unknown = scenario.clients.flat().find((request) => "name" in request);
  if (unknown && !names) throw unknownName("op", unknown.name, OPS);
  const operation = lackedOperation(alone, scenario);
  if (operation) return needs(operation);
  const id = missingRow(alone, scenario);
  if (id === undefined) return withFreeIds(alone, scenario);
  if (alone.lacksRow) return needs(`row ${id} in its schema`);
  return new LabError(
    `The scenario ${given.name} changes row ${id}, which does not exist. Raise its keys, or insert that row.`,
  );
}

/** Says which of a scenario's names are writes. A plain read or write stands for the only one that is selected. */
function withNames(scenario: Scenario, all: OperationNames, { reads, writes }: OperationNames): Scenario {
  const named = (request: Request): Draft => {
    if ("name" in request) {
      const name = oneOf("operation", request.name, [...all.reads, ...all.writes]);
      return { op: isRead(request) && all.reads.includes(name) ? "read" : "write", name };
    }
    const [name, another] = isRead(request) ? reads : writes;
    if (name === undefined || another !== undefined || (request.op !== "write" && !isRead(request))) {
      throw new LabError(
        `The scenario ${scenario.name} calls ${request.op}(), but this strategy has named operations. ` +
          "Name one of each with --read and --write, or use the scenarios in-turn, overlap and faults.",
      );
    }
    return { op: isRead(request) ? "read" : "write", name };
  };
  const clients = numberValues(scenario.clients.map((requests) => requests.map(named)));
  return { ...scenario, clients, reads: scenario.reads ?? reads };
}
