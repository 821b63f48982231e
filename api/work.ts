/** The loop that every thread runs: it takes a job's tasks until none is free. */
import { GENERATED } from "../scenarios/catalogue.ts";
import { LabError } from "../sim/errors.ts";
import { withLab, type Lab } from "../sim/lab.ts";
import type { Program } from "../sim/process/types.ts";
import type { Result, Row } from "../sim/result.ts";
import type { Scenario } from "../sim/scenario.ts";
import type { SearchOptions } from "../sim/search/options.ts";
import type { Invariant } from "../sim/settings.ts";
import type { Job, Task } from "./job.ts";

/** For each task, the thread that has taken it, or FREE. Threads share it. */
export type Claims = Int32Array<SharedArrayBuffer>;
export const FREE = 0;

export const claimsFor = (job: Job): Claims => new Int32Array(new SharedArrayBuffer(4 * job.tasks.length));

export interface Worker {
  /** Above FREE, and its own. */
  id: number;
  claims: Claims;
  program(entrant: number): Program | Promise<Program>;
  invariants?: Record<string, Invariant>;
  signal?: AbortSignal;
  /** Called as a task starts, and several times a second during it. */
  onProgress?(task: Task, progress: { states: number; runs: number }): void;
}

export interface Harvest {
  rows: { position: number; row: Row }[];
  costs: NonNullable<Result["costs"]>;
}

export function lackedMethod(lab: Lab, { clients }: Scenario): string | undefined {
  return clients.flat().find(({ op }) => !lab.ops.includes(op))?.op;
}

async function perform(
  lab: Lab,
  job: Job,
  { entrant, subject }: Task,
  search: SearchOptions,
): Promise<Row | undefined> {
  if (subject === GENERATED) {
    const { EVERY_FAULT, workloads } = await import("../scenarios/arbitraries.ts");
    return lab.searchGenerated(workloads({ ops: lab.ops, maxFaults: EVERY_FAULT }), search);
  }
  const lacked = lackedMethod(lab, subject);
  if (!lacked) return lab.search(subject, search);
  if (!job.chosen) return undefined;
  throw new LabError(`${job.entrants[entrant].name} has no ${lacked}(), which the scenario ${subject.name} calls.`);
}

export async function work(job: Job, worker: Worker): Promise<Harvest> {
  const { id, claims, signal } = worker;
  const harvest: Harvest = { rows: [], costs: {} };
  const free = (task: number): boolean => !signal?.aborted && Atomics.load(claims, task) === FREE;
  const queues = job.entrants.map((_, entrant) =>
    [...job.tasks.keys()].filter((task) => job.tasks[task].entrant === entrant),
  );
  const untouched = (tasks: number[]): boolean => tasks.every(free);

  for (;;) {
    // What a lab has learned of a strategy speeds up its other rows, so threads share a strategy only at the end.
    const open = queues.filter((tasks) => tasks.some(free));
    const tasks = open.find(untouched) ?? open.at(-1);
    if (!tasks) return harvest;
    const claim = (): number | undefined =>
      tasks.find((task) => free(task) && Atomics.compareExchange(claims, task, FREE, id) === FREE);
    const first = claim();
    if (first === undefined) continue;
    const { entrant } = job.tasks[first];
    const { name, settings } = job.entrants[entrant];
    await withLab(await worker.program(entrant), settings, worker.invariants ?? {}, async (lab) => {
      for (let index: number | undefined = first; index !== undefined; index = claim()) {
        const task = job.tasks[index];
        const onProgress: SearchOptions["onProgress"] = (progress) => worker.onProgress?.(task, progress);
        onProgress({ states: 0, runs: 0 });
        if (task.costs) harvest.costs[name] = await lab.cost();
        const row = await perform(lab, job, task, { ...task.search, signal, onProgress });
        if (row) harvest.rows.push({ position: task.position, row });
      }
    });
  }
}
