/** Scenarios assume that rows 1 to `keys` exist, and no others. A strategy's own schema brings whatever rows it likes. */
import type { Request, RowRequest } from "../sim/messages.ts";
import { rowIds, type Scenario } from "../sim/scenario.ts";
import type { Alone } from "../sim/search/alone.ts";

/** How far to look for an id that is free. */
const MAX_ID = 100_000;

const ofRows = (clients: Request[][]): RowRequest[] => clients.flat().filter((request) => "id" in request);

/** A row that the scenario changes, though it does not exist and nothing inserts it. That would pass whatever the cache did. */
export function missingRow({ lacksRow }: Alone, { clients, keys }: Scenario): number | undefined {
  const requests = ofRows(clients);
  const isInserted = (id: number): boolean => requests.some((it) => it.op === "insert" && it.id === id);
  return requests.find(
    ({ op, id }) => (op === "write" || op === "remove") && !isInserted(id) && (lacksRow?.(id) ?? id > keys),
  )?.id;
}

/** Moves each new row whose id the schema has taken to a free id. Its insert would else fail on a duplicate key. */
export function withFreeIds({ lacksRow }: Alone, scenario: Scenario): Scenario {
  if (!lacksRow) return scenario;
  const moved = new Map<number, number>();
  let free = Math.max(...rowIds(scenario));
  for (const { op, id } of ofRows(scenario.clients)) {
    if (op !== "insert" || id <= scenario.keys || moved.has(id) || lacksRow(id)) continue;
    do free++;
    while (free < MAX_ID && !lacksRow(free));
    moved.set(id, free);
  }
  const clients = scenario.clients.map((requests) =>
    requests.map((it) => ("id" in it ? { ...it, id: moved.get(it.id) ?? it.id } : it)),
  );
  return { ...scenario, clients };
}
