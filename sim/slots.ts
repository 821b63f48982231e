/** The processes of a scenario, and the requests that each makes. */
import type { Request } from "./messages.ts";
import { clientNames, placement, type Scenario } from "./scenario.ts";

/** One request of the scenario. */
export interface Call {
  /** Unique in the scenario. */
  index: number;
  /** Unique in its process, and the same in every scenario that gives the process the same work. */
  number: number;
  client: number;
  actor: string;
  request: Request;
}

/** A place for one process in the world. */
export interface Slot {
  index: number;
  name: string;
  /** The visitor's slot is empty but for `setup`, or a warming or probing read by a new process. */
  role: "app" | "worker" | "visitor";
  /** The calls of each of its clients, in order. */
  clients: Call[][];
}

const CALLS_PER_CLIENT = 1000;

export const WORKER_NAMES = ["worker", "worker-B", "worker-C", "worker-D"];

export function slotsOf(scenario: Scenario, hasWorker: boolean): Slot[] {
  const actors = clientNames(scenario);
  let index = 0;
  const slots: Omit<Slot, "index">[] = placement(scenario).map(({ name, clients }) => ({
    name,
    role: "app",
    clients: clients.map((client, local) =>
      scenario.clients[client].map((request, position) => {
        return { index: index++, number: local * CALLS_PER_CLIENT + position, client, actor: actors[client], request };
      }),
    ),
  }));
  for (const name of WORKER_NAMES.slice(0, hasWorker ? (scenario.workers ?? 1) : 0)) {
    slots.push({ name, role: "worker", clients: [] });
  }
  slots.push({ name: "visitor", role: "visitor", clients: [] });
  return slots.map((slot, at) => ({ index: at, ...slot }));
}

export function callOf(slot: Slot, number: number): Call | undefined {
  return slot.clients[Math.floor(number / CALLS_PER_CLIENT)]?.[number % CALLS_PER_CLIENT];
}

/** A restarted worker is a new process, whose connections the stores must tell from those of the dead one. */
export function incarnation(slot: Pick<Slot, "name">, restarts: number): string {
  return restarts === 0 ? slot.name : `${slot.name}-${restarts + 1}`;
}

/** Which of the workers a process is, in any incarnation. */
export function workerIndexOf(process: string): number {
  return Math.max(
    0,
    WORKER_NAMES.findLastIndex((name) => process.startsWith(name)),
  );
}
