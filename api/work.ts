/** The loop that every thread runs: it takes a job's tasks until none is free. */
import { GENERATED } from "../scenarios/catalogue.ts";
import { LabError } from "../sim/errors.ts";
import { withLab, type Lab } from "../sim/lab.ts";
import { Divergence } from "../sim/memo/learner.ts";
import type { Program } from "../sim/process/types.ts";
import { Repairer } from "../sim/repair/repairer.ts";
import type { Result, Row } from "../sim/result.ts";
import type { SearchOptions } from "../sim/options.ts";
import type { Invariant } from "../sim/settings.ts";
import type { Job, Task } from "./job.ts";
import { withFreeIds } from "./own-rows.ts";
import { operationScope, runnable, selected } from "./runnable.ts";

/** For each task, the thread that has taken it, or FREE. Threads share it. */
export type Claims = Int32Array<SharedArrayBuffer>;
export const FREE = 0;

export const claimsFor = (job: Job): Claims => new Int32Array(new SharedArrayBuffer(4 * job.tasks.length));

export interface Worker {
  /** Above FREE, and its own. */
  id: number;
  claims: Claims;
  program(strategyIndex: number): Program | Promise<Program>;
  invariants?: Record<string, Invariant>;
  signal?: AbortSignal;
  /** Called as a task starts, and several times a second during it. */
  onProgress?(task: Task, progress: { states: number; runs: number }): void;
}

export interface WorkDone {
  rows: { position: number; row: Row }[];
  costs: NonNullable<Result["costs"]>;
}

async function searchGenerated(lab: Lab, { selection }: Job, search: SearchOptions): Promise<Row> {
  const { EVERY_FAULT, workloads } = await import("../scenarios/arbitraries.ts");
  const { offers, lacksRow } = lab.alone;
  const operations = offers.names ? selected(offers.names, selection) : { ops: offers.ops };
  const generated = workloads({ ...operations, maxFaults: EVERY_FAULT, maxKeys: lacksRow?.(2) ? 1 : 2 });
  return lab.searchGenerated(
    generated.map((scenario) => withFreeIds(lab.alone, scenario)),
    search,
  );
}

/** Gives no row for a scenario that the strategy cannot run, unless the user asked for it. */
async function perform(lab: Lab, program: Program, job: Job, { target, search }: Task): Promise<Row | undefined> {
  if (target === GENERATED) return searchGenerated(lab, job, search);
  if ("row" in target) return lab.search(operationScope(lab.alone, target, job.selection), search);
  const scenario = runnable(lab.alone, program, target, job.selection);
  if (!(scenario instanceof LabError)) return lab.search(scenario, search);
  if (job.chosen) throw scenario;
  return undefined;
}

export async function work(job: Job, worker: Worker): Promise<WorkDone> {
  const { id, claims, signal } = worker;
  const part: WorkDone = { rows: [], costs: {} };
  const free = (task: number): boolean => !signal?.aborted && Atomics.load(claims, task) === FREE;
  const queues = job.strategies.map((_, strategyIndex) =>
    [...job.tasks.keys()].filter((task) => job.tasks[task].strategyIndex === strategyIndex),
  );
  const untouched = (tasks: number[]): boolean => tasks.every(free);

  for (;;) {
    // What a lab has learned of a strategy speeds up its other rows, so threads share a strategy only at the end.
    const open = queues.filter((tasks) => tasks.some(free));
    const tasks = open.find(untouched) ?? open.at(-1);
    if (!tasks) return part;
    const claim = (): number | undefined =>
      tasks.find((task) => free(task) && Atomics.compareExchange(claims, task, FREE, id) === FREE);
    const first = claim();
    if (first === undefined) continue;
    const { strategyIndex } = job.tasks[first];
    await workOn(await worker.program(strategyIndex), [first], claim);
  }

  /** Does the tasks in `taken` and all that it can claim. */
  async function workOn(program: Program, taken: number[], claim: () => number | undefined): Promise<void> {
    const { name, settings } = job.strategies[job.tasks[taken[0]].strategyIndex];
    const done: WorkDone["rows"] = [];
    try {
      await withLab(program, settings, worker.invariants ?? {}, async (lab) => {
        const repairer = job.repairs ? new Repairer(lab) : undefined;
        for (const index of taken) {
          const task = job.tasks[index];
          const onProgress: SearchOptions["onProgress"] = (progress) => worker.onProgress?.(task, progress);
          onProgress({ states: 0, runs: 0 });
          if (task.costs) part.costs[name] = lab.alone.costs;
          const row = await perform(lab, program, job, { ...task, search: { ...task.search, signal, onProgress } });
          const operations = task.target !== GENERATED && "row" in task.target ? task.target : undefined;
          const repaired = row && (await repairer?.repair(row, operations, { signal, onProgress }));
          if (row) done.push({ position: task.position, row: repaired ?? row });
          const next = index === taken.at(-1) ? claim() : undefined;
          if (next !== undefined) taken.push(next);
        }
      });
      part.rows.push(...done);
    } catch (error) {
      // State in a package may show only on a path that the rehearsal at load did not take.
      const isolated = error instanceof Divergence && (await program.afterDivergence?.());
      if (!isolated) throw error;
      await workOn(isolated, taken, claim);
    }
  }
}
