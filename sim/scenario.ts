import type { Request } from "./messages.ts";

/** How many faults of each kind may strike. A topology can add kinds of its own. */
export type Faults = Readonly<Record<string, number>>;

/** A workload and the conditions under which it runs. */
export interface Scenario {
  name: string;
  description?: string;
  /** Each client makes its requests one after another. Every write carries a value of its own. */
  clients: Request[][];
  /** Rows 1 to `keys` exist at the start. */
  keys: number;
  /** Clients are dealt out in turn to this many processes. Without it, each has its own. */
  processes?: number;
  replicas: number;
  faults: Faults;
}

export const STARTS = ["cold", "warm", "warm-everywhere"] as const;
export type Start = (typeof STARTS)[number];

/** What each client is called: "reader 2", "writer 1", or "client 1" for one that both reads and writes. */
export function clientNames({ clients }: Scenario): string[] {
  const counts = new Map<string, number>();
  return clients.map((requests) => {
    const reads = requests.filter(({ op }) => op === "read").length;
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

/** The rows that are warmed and judged: those that exist at the start, and any other that a request names. */
export function rowIds({ keys, clients }: Scenario): number[] {
  const existing = Array.from({ length: keys }, (_, index) => index + 1);
  return [...new Set([...existing, ...clients.flat().map(({ id }) => id)])].toSorted((a, b) => a - b);
}

/** Gives the writes and inserts the values v1, v2 and so on, in the order written. */
export function numberValues(clients: Pick<Request, "op" | "id">[][]): Request[][] {
  let count = 0;
  return clients.map((requests) =>
    requests.map(({ op, id }) => (op === "write" || op === "insert" ? { op, id, value: `v${++count}` } : { op, id })),
  );
}
