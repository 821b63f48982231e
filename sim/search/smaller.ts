import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../limits.ts";
import type { Request } from "../messages.ts";
import { identityOf, inOrder, numberValues, type Scenario, takingTurns, targetOf } from "../scenario.ts";

/** A client of the whole scenario, with the requests that it keeps. */
interface Kept {
  client: number;
  requests: Request[];
}

/** Scenarios that are part of this one, those that cut most first. Clients share a process in them as they do in it. */
export function smallerScenarios(scenario: Scenario): Scenario[] {
  const smaller = scenario.turns ? fewerTurns(scenario) : fewerClients(scenario);
  const all = new Map([scenario, ...smaller].map((it) => [identityOf(it), it]));
  return [...all.values()].slice(1).filter((it) => it.clients.length > 0);
}

function fewerTurns(scenario: Scenario): Scenario[] {
  const sequence = inOrder(scenario);
  const alone = sequence.map(({ request }) => ({ client: 0, request }));
  return [...sequence.map((_, at) => sequence.toSpliced(at, 1)), alone].map((it) => takingTurns(scenario, it));
}

function fewerClients(scenario: Scenario): Scenario[] {
  const { faults, replicas, keys, workers } = scenario;
  const everyone = scenario.clients.map((requests, client) => ({ client, requests }));
  const keysFor = ({ clients }: Scenario): number =>
    Math.min(keys, Math.max(1, ...clients.flat().map((request) => ("id" in request ? request.id : keys))));
  const firstRequests = everyone.map(({ client, requests }) => ({ client, requests: requests.slice(0, 1) }));
  const firsts = [...subsets(scenario, firstRequests), firstRequests].filter(({ length }) => length <= 2);
  const budgets = Object.entries(faults).filter(([, count]) => count > 0);
  const changes: Partial<Scenario>[] = [
    ...budgets.map(([name]) => ({ faults: Object.fromEntries(budgets.filter(([other]) => other !== name)) })),
    ...budgets.filter(([, count]) => count > 1).map(([name, count]) => ({ faults: { ...faults, [name]: count - 1 } })),
  ];
  const lastChanges: Partial<Scenario>[] = [
    ...(replicas > 0 ? [{ replicas: 0 }, { replicas: 1 }] : []),
    ...(workers === undefined ? [] : [{ workers: undefined }]),
    { keys: keysFor(scenario) },
  ];
  const withoutOneRequest = everyone.flatMap(({ client, requests }) =>
    requests.map((_, at) => everyone.with(client, { client, requests: requests.toSpliced(at, 1) })),
  );
  return [
    ...firsts.flatMap((kept) => keeping(scenario, kept)).map((it) => ({ ...it, keys: keysFor(it) })),
    ...subsets(scenario, everyone).flatMap((kept) => keeping(scenario, kept)),
    ...changes.map((change) => ({ ...scenario, ...change })),
    ...withoutOneRequest.flatMap((kept) => keeping(scenario, kept)),
    ...lastChanges.map((change) => ({ ...scenario, ...change })),
  ];
}

const processOf = ({ processes }: Scenario, client: number): number =>
  processes === undefined ? client : client % processes;

/** The scenario of those clients, unless dealing them out in turn cannot keep them in the processes that they had. */
function keeping(scenario: Scenario, some: Kept[]): Scenario[] {
  const kept = some.filter(({ requests }) => requests.length > 0);
  const groups = [...new Set(kept.map(({ client }) => processOf(scenario, client)))]
    .map((process) => kept.filter(({ client }) => processOf(scenario, client) === process))
    .toSorted((a, b) => b.length - a.length);
  if (groups.some(({ length }) => length < groups[0].length - 1)) return [];
  const dealt =
    scenario.processes === undefined
      ? kept
      : (groups[0] ?? []).flatMap((_, round) => groups.flatMap((group) => group[round] ?? []));
  const clients = dealt.map(({ requests }) => requests);
  const ownValues = !isDeepStrictEqual(scenario.clients, numberValues(scenario.clients));
  const { processes: _, ...rest } = scenario;
  const sharing = groups.length < clients.length && { processes: groups.length };
  return [{ ...rest, clients: ownValues ? clients : numberValues(clients), ...sharing }];
}

/** Of clients that do the same in the same company, one stands for all. */
function subsets(scenario: Scenario, all: Kept[]): Kept[][] {
  const ownValues = !isDeepStrictEqual(scenario.clients, numberValues(scenario.clients));
  const shape = ({ client, requests }: Kept): string =>
    JSON.stringify([
      scenario.processes && processOf(scenario, client),
      ownValues ? requests : requests.map((it) => [it.op, targetOf(it)]),
    ]);
  const found: number[][] = [[]];
  for (const subset of found) {
    if (subset.length >= Math.min(LIMITS.minimising.fewClients, all.length - 1)) break;
    const rest = [...all.keys()].filter((client) => client > (subset.at(-1) ?? -1));
    const unlike = rest.filter((client) => rest.find((other) => shape(all[other]) === shape(all[client])) === client);
    found.push(...unlike.map((client) => [...subset, client]));
  }
  return found.slice(1, LIMITS.minimising.subsets).map((subset) => subset.map((client) => all[client]));
}
