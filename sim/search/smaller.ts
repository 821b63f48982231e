import { isDeepStrictEqual } from "node:util";
import type { Request } from "../messages.ts";
import { numberValues, type Scenario } from "../scenario.ts";

/** Most races need only this many clients, so a larger workload tries those first. */
export const FEW_CLIENTS = 3;

/** Scenarios that are part of this one, those that cut most first. */
export function smallerScenarios(scenario: Scenario): Scenario[] {
  const { clients, faults, replicas, keys, processes } = scenario;
  const ownValues = !isDeepStrictEqual(clients, numberValues(clients));
  const withClients = (some: Request[][]): Partial<Scenario> => {
    const kept = some.filter((it) => it.length > 0);
    return { clients: ownValues ? kept : numberValues(kept) };
  };
  const keysFor = (kept: Request[][]): number => Math.min(keys, Math.max(1, ...kept.flat().map(({ id }) => id)));
  const firstRequests = clients.map((requests) => requests.slice(0, 1));
  const firsts = [...subsets(firstRequests), firstRequests].filter(({ length }) => length <= 2);
  const budgets = Object.entries(faults).filter(([, count]) => count > 0);
  const changes: Partial<Scenario>[] = [
    ...firsts.map((kept) => ({ ...withClients(kept), keys: keysFor(kept) })),
    ...subsets(clients).map(withClients),
    ...budgets.map(([name]) => ({ faults: Object.fromEntries(budgets.filter(([other]) => other !== name)) })),
    ...budgets.filter(([, count]) => count > 1).map(([name, count]) => ({ faults: { ...faults, [name]: count - 1 } })),
    ...clients.flatMap((requests, client) =>
      requests.map((_, at) => withClients(clients.with(client, requests.toSpliced(at, 1)))),
    ),
    ...(replicas > 0 ? [{ replicas: 0 }, { replicas: 1 }] : []),
    { keys: keysFor(clients) },
    ...(processes === undefined ? [] : [{ processes: undefined }]),
  ];
  const all = new Map(
    [scenario, ...changes.map((change) => ({ ...scenario, ...change }))].map((it) => [identityOf(it), it]),
  );
  return [...all.values()].slice(1).filter((it) => it.clients.length > 0);
}

/** The same for scenarios that differ only in their names. */
export function identityOf({ clients, keys, processes, replicas, faults }: Scenario): string {
  return JSON.stringify([clients, keys, processes, replicas, Object.entries(faults).filter(([, count]) => count > 0)]);
}

function subsets(clients: Request[][]): Request[][][] {
  const shape = (requests: Request[]): string => JSON.stringify(requests.map(({ op, id }) => [op, id]));
  const found: number[][] = [[]];
  for (const subset of found) {
    if (subset.length >= Math.min(FEW_CLIENTS, clients.length - 1)) break;
    const rest = [...clients.keys()].filter((client) => client > (subset.at(-1) ?? -1));
    const unlike = rest.filter(
      (client) => rest.find((other) => shape(clients[other]) === shape(clients[client])) === client,
    );
    found.push(...unlike.map((client) => [...subset, client]));
  }
  return found.slice(1, 40).map((subset) => subset.map((client) => clients[client]));
}
