import type { Request } from "./messages.ts";

/** How many faults of each kind may strike. A topology can add kinds of its own. */
export type Faults = Readonly<Record<string, number>>;

/** A workload and the conditions under which it runs. */
export interface Scenario {
  name: string;
  description?: string;
  /** Each client makes its requests one after another. */
  clients: Request[][];
  /** Rows 1 to `keys` of the default table exist at the start. */
  keys: number;
  /** Clients are dealt out in turn to this many processes. Without it, each has its own. */
  processes?: number;
  /** How many processes run the strategy's `worker`, if it has one. One by default. */
  workers?: number;
  replicas: number;
  faults: Faults;
  /** Named reads that are warmed and judged, beside those that the clients make. */
  reads?: string[];
  /** Named reads that may keep a judged read's entry alive. Probes are also made with each of them beside it. */
  renewers?: string[];
  /** Set where one request runs at a time: the client that makes each. Background work finishes between them. */
  turns?: number[];
}

export const STARTS = ["cold", "warm", "warm-everywhere"] as const;
export type Start = (typeof STARTS)[number];

/** Requests that take turns do their own warming. */
export const startsOf = ({ turns }: Scenario): readonly Start[] => (turns ? ["cold"] : STARTS);

export const isRead = ({ op }: Request): boolean => op === "read";

/** What a request is about: a row's id, or an operation's name. */
export const targetOf = (request: Request): number | string => ("name" in request ? request.name : request.id);

/** What each client is called: "reader 2", "writer 1", or "client 1" for one that both reads and writes. */
export function clientNames({ clients }: Scenario): string[] {
  const counts = new Map<string, number>();
  return clients.map((requests) => {
    const reads = requests.filter(isRead).length;
    const role = reads === requests.length ? "reader" : reads === 0 ? "writer" : "client";
    counts.set(role, (counts.get(role) ?? 0) + 1);
    return `${role} ${counts.get(role)}`;
  });
}

/** The app processes, each with the indexes of its clients. */
export function placement(scenario: Scenario): { name: string; clients: number[] }[] {
  const { processes, clients } = scenario;
  if (processes === undefined) {
    return clientNames(scenario).map((name, client) => ({ name: name.replace(" ", "-"), clients: [client] }));
  }
  return Array.from({ length: Math.min(processes, clients.length) }, (_, process) => ({
    name: `process-${process + 1}`,
    clients: [...clients.keys()].filter((client) => client % processes === process),
  }));
}

export const isNamed = ({ clients, reads }: Scenario): boolean =>
  reads !== undefined || clients.some((requests) => requests.some((request) => "name" in request));

/** The rows that exist at the start, and any other that a request names. */
export function rowIds({ keys, clients }: Scenario): number[] {
  const existing = Array.from({ length: keys }, (_, index) => index + 1);
  const named = clients.flat().flatMap((request) => ("id" in request ? [request.id] : []));
  return [...new Set([...existing, ...named])].toSorted((a, b) => a - b);
}

/** The reads that are warmed and judged. */
export function judgedReads(scenario: Scenario): Request[] {
  if (!isNamed(scenario)) return rowIds(scenario).map((id) => ({ op: "read", id }));
  const made = scenario.clients.flat().flatMap((it) => ("name" in it && isRead(it) ? [it.name] : []));
  return [...new Set([...(scenario.reads ?? []), ...made])].map((name) => ({ op: "read", name }));
}

/** The requests in the order of their turns, or else as written, each with its client. */
export function inOrder({ clients, turns }: Scenario): { client: number; request: Request }[] {
  const made = clients.map(() => 0);
  const order = turns ?? clients.flatMap((requests, client) => requests.map(() => client));
  return order.map((client) => ({ client, request: clients[client][made[client]++] }));
}

/** A request that may still lack the value that it writes. */
export type Draft = { op: Request["op"]; id: number } | { op: "read" | "write"; name: string };

/** Gives the writes the values v1, v2 and so on, or for named ones the numbers, in the order written. */
export function numberValues(clients: Draft[][]): Request[][] {
  let count = 0;
  const numbered = (draft: Draft): Request => {
    if ("name" in draft)
      return draft.op === "read" ? { op: "read", name: draft.name } : { op: "write", name: draft.name, n: ++count };
    const { op, id } = draft;
    return op === "write" || op === "insert" ? { op, id, value: `v${++count}` } : { op, id };
  };
  return clients.map((requests) => requests.map(numbered));
}

/** The scenario in which these requests take turns. Each of its clients is a process. */
export function takingTurns(base: Scenario, sequence: { client: number; request: Request }[]): Scenario {
  const clients = [...new Set(sequence.map(({ client }) => client))];
  return {
    ...base,
    clients: clients.map((client) => sequence.filter((it) => it.client === client).map(({ request }) => request)),
    processes: clients.length,
    faults: {},
    turns: sequence.map(({ client }) => clients.indexOf(client)),
  };
}

/** The same for scenarios that differ only in their names. */
export function identityOf({
  clients,
  keys,
  processes,
  workers = 1,
  replicas,
  faults,
  reads,
  renewers,
  turns,
}: Scenario): string {
  const budgets = Object.entries(faults).filter(([, count]) => count > 0);
  return JSON.stringify([clients, keys, processes, workers, replicas, budgets, reads, renewers, turns]);
}

/** A request as a sentence names it: `write(1, v1)`, or an operation's name. */
export function requestText(request: Request): string {
  if ("name" in request) return request.name;
  return `${request.op}(${request.id}${"value" in request ? `, ${request.value}` : ""})`;
}
