/** What a worker thread runs. It loads the strategies for itself, and takes tasks as the main thread does. */
import type { Job } from "../api/job.ts";
import { resolveProgram } from "../api/programs.ts";
import { work, type Claims, type WorkDone } from "../api/work.ts";

export interface Assignment {
  job: Job;
  id: number;
  claims: Claims;
  /** The main thread sets the first cell to ask for a stop. Each other thread counts signs of life at its id. */
  signals: Int32Array<SharedArrayBuffer>;
}

export default function assist({ job, id, claims, signals }: Assignment): Promise<WorkDone> {
  const controller = new AbortController();
  function onProgress(): void {
    Atomics.add(signals, id, 1);
    if (Atomics.load(signals, 0)) controller.abort();
  }
  const program = (strategyIndex: number) => resolveProgram(job.strategies[strategyIndex].name);
  return work(job, { id, claims, program, signal: controller.signal, onProgress });
}
