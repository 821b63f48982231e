/** Spreads a job over threads. The main thread starts on it at once, and the others join in as they come up. */
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Tinypool } from "tinypool";
import type { Job } from "../api/job.ts";
import { claimsFor, FREE, work, type WorkDone, type Worker } from "../api/work.ts";
import type { Assignment } from "./thread.ts";

export const MAX_JOBS = 64;
/** Each thread may hold a large search in memory. */
const MAX_DEFAULT_JOBS = 4;
/** Each thread has a PGlite of its own, of about 250 MB. */
const MAX_POSTGRES_JOBS = 2;
/** A thread takes about half a second to load and warm the engine, which a shorter job would not win back. */
const SOLO_MS = 3000;
/** Starting a PGlite takes it a second or two more. */
const POSTGRES_SOLO_MS = 6000;
/** A job of this many rows is sure to be long. */
const MANY_TASKS = 100;
/** A search reports several times a second, so this much silence means that the user's code is stuck. */
const SILENCE_MS = 10_000;
const MAIN = 1;

async function startPool(threads: number): Promise<Tinypool> {
  const { Tinypool } = await import("tinypool");
  const filename = import.meta.resolve("#lab/commands/thread");
  return new Tinypool({ filename, minThreads: threads, maxThreads: threads });
}

/** What a thread found, or nothing if it failed or fell silent. */
async function collect(
  running: Promise<WorkDone | undefined>,
  { id, signals }: Assignment,
): Promise<WorkDone | undefined> {
  for (let seen = -1; seen !== Atomics.load(signals, id);) {
    seen = Atomics.load(signals, id);
    const outcome = await Promise.race([running, sleep(SILENCE_MS, "waiting" as const, { ref: false })]);
    if (outcome !== "waiting") return outcome;
  }
  return undefined;
}

/** Without `jobs`, other threads start only once the job has proved long. */
export async function spread(
  job: Job,
  main: Omit<Worker, "id" | "claims">,
  jobs?: number,
  onPostgres = false,
): Promise<WorkDone[]> {
  const claims = claimsFor(job);
  const threads = Math.min(
    jobs ?? Math.min(availableParallelism(), onPostgres ? MAX_POSTGRES_JOBS : MAX_DEFAULT_JOBS),
    job.tasks.length,
  );
  const signals = new Int32Array(new SharedArrayBuffer(4 * (threads + 1)));
  const helpers: { assignment: Assignment; running: Promise<WorkDone | undefined> }[] = [];
  const soloMs = onPostgres ? POSTGRES_SOLO_MS : SOLO_MS;
  const startMs = performance.now() + (jobs === undefined && job.tasks.length < MANY_TASKS ? soloMs : 0);
  let pool: Promise<Tinypool> | undefined;

  const stop = (): void => void Atomics.store(signals, 0, 1);
  function startThreads(): void {
    if (pool || threads < 2 || performance.now() < startMs || !claims.includes(FREE)) return;
    pool = startPool(threads - 1);
    for (let id = MAIN + 1; id <= threads; id++) {
      const assignment = { job, id, claims, signals };
      helpers.push({ assignment, running: pool.then((started) => started.run(assignment)).catch(() => undefined) });
    }
  }
  const onProgress: Worker["onProgress"] = (task, progress) => {
    startThreads();
    main.onProgress?.(task, progress);
  };

  const parts: WorkDone[] = [];
  const lost: number[] = [];
  main.signal?.addEventListener("abort", stop);
  try {
    startThreads();
    await pool;
    parts.push(await work(job, { ...main, id: MAIN, claims, onProgress }));
    for (const { assignment, running } of helpers.filter(({ assignment }) => claims.includes(assignment.id))) {
      const part = await collect(running, assignment);
      if (part) parts.push(part);
      else lost.push(assignment.id);
    }
  } finally {
    stop();
    await (await pool)?.destroy();
  }
  // The main thread redoes what another could not finish. It then meets the same error, or the same endless loop,
  // and reports it as it would have alone.
  for (const [task, id] of claims.entries()) if (lost.includes(id)) claims[task] = FREE;
  return [...parts, await work(job, { ...main, id: MAIN, claims })];
}
