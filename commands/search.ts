/** What `run` and `compare` share. */
import { setFlagsFromString } from "node:v8";
import { planJob, type Job } from "../api/job.ts";
import { repeatable } from "../api/repeat.ts";
import { assemble } from "../api/results.ts";
import { nameOf } from "../api/scope.ts";
import { parseCount } from "../api/values.ts";
import type { Worker } from "../api/work.ts";
import { LabError } from "../sim/errors.ts";
import type { Program } from "../sim/process/types.ts";
import { describeProgress } from "./activity.ts";
import { optionsOf } from "./args.ts";
import { conclude } from "./conclude.ts";
import type { Args } from "./flags.ts";
import { guardUserCode, loadStrategy } from "./strategies.ts";
import { identify, notRun, parseShard, shardResult, shareOf } from "./shards.ts";
import { MAX_JOBS, spread } from "./threads.ts";

export function search(command: Job["command"], names: readonly string[], args: Args): Promise<number> {
  // These have V8 optimise the engine sooner, which saves a short search a tenth and costs a long one under 5%.
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=150 --no-lazy-feedback-allocation");
  const jobs = args.jobs === undefined ? undefined : parseCount("--jobs", args.jobs, 1, MAX_JOBS);
  const shard = args.shard === undefined ? undefined : parseShard(args.shard as string);
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new LabError(`--strategy ${repeated} is given twice.`);

  return conclude(args, async ({ signal, show }) => {
    const programs: Program[] = [];
    for (const name of names) programs.push(await loadStrategy(name));
    for (const scenario of (args.scenario ?? []) as string[]) guardUserCode(scenario);
    const planned = await planJob(command, programs, optionsOf(args));
    // In the whole catalogue, a strategy that cannot run a scenario just leaves an empty cell.
    const whole = args.strategy === undefined ? { ...planned, chosen: false } : planned;
    const identified = shard && { ...shard, job: identify(whole, programs) };
    const job = shard ? shareOf(whole, shard) : whole;
    const onProgress: Worker["onProgress"] = (task, progress) => {
      const place = `${job.tasks.indexOf(task) + 1}/${job.tasks.length}`;
      show(
        `${place} ${job.strategies[task.strategyIndex].name} in ${nameOf(task.target)}: ${describeProgress(progress)}`,
      );
    };
    const onPostgres = programs.some(({ strategy }) => (strategy.database ?? args.database) === "postgres");
    const parts = await spread(
      job,
      { program: (strategyIndex) => programs[strategyIndex], signal, onProgress },
      jobs,
      onPostgres,
    );
    const complete = !signal.aborted;
    const result = identified ? shardResult(whole, identified, parts, complete) : assemble(command, parts, complete);
    const described = programs.flatMap(({ name, strategy: { description } }) =>
      description ? [[name, description]] : [],
    );
    return {
      ...repeatable(result, optionsOf(args)),
      ...(command === "compare" && { descriptions: Object.fromEntries(described) }),
      ...((shard || !complete) && { notRun: notRun(whole, complete ? job : undefined, result.results) }),
    };
  });
}
