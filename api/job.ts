/** A job is all the work of one `run` or `compare`, as plain data that threads and shards agree on. */
import { GENERATED } from "../scenarios/catalogue.ts";
import { LabError } from "../sim/errors.ts";
import { offeredBy } from "../sim/lab.ts";
import { OPERATION_ROWS } from "../sim/search/operations/rows.ts";
import type { Program } from "../sim/process/types.ts";
import type { SearchOptions } from "../sim/options.ts";
import { CHECKS, type Settings } from "../sim/settings.ts";
import type { Options } from "./options.ts";
import { resolveParams } from "./params.ts";
import type { Selection } from "./runnable.ts";
import { hasScope, hasWorkload, namedScenarios, resolveScope, type Target } from "./scope.ts";
import { acceptanceOf, namesOf, rulesOf, searchOptionsOf } from "./settings.ts";

export interface Task {
  /** An index into the job's `strategies`. */
  strategyIndex: number;
  target: Target;
  search: SearchOptions;
  /** Its place among the tasks of all shards. */
  position: number;
  /** Whoever takes this task also counts the strategy's round trips. */
  costs: boolean;
}

export interface Job {
  command: "run" | "compare";
  strategies: { name: string; settings: Settings }[];
  tasks: Task[];
  /** The user chose the scenarios, so one that a strategy cannot run is an error. Otherwise it is left out. */
  chosen: boolean;
  selection: Selection;
  repairs: boolean;
}

const MIN_BATCH_RUNS = 250_000;
const MAX_BATCHES = 64;
/** Far apart, so that the batches of neighbouring seeds differ. */
const SEED_STRIDE = 1_000_003;

/** Cuts a long random search into batches. The cut depends on `--runs` alone, never on threads or shards. */
function batches(search: SearchOptions): SearchOptions[] {
  const count = Math.min(Math.floor(search.runs / MIN_BATCH_RUNS), MAX_BATCHES);
  const limited = search.budget.ms !== undefined || search.budget.states !== undefined;
  if (search.search !== "random" || limited || count < 2) return [search];
  return Array.from({ length: count }, (_, batch) => ({
    ...search,
    runs: Math.floor((search.runs + batch) / count),
    seed: search.seed + batch * SEED_STRIDE,
  }));
}

async function targetsOf(
  command: Job["command"],
  program: Program,
  settings: Settings,
  options: Options,
): Promise<Target[]> {
  if (hasWorkload(options)) return resolveScope(options);
  if ((await offeredBy(program, settings)).names) return resolveScope({ ...options, scenario: OPERATION_ROWS });
  if (options.reads ?? options.writes)
    throw new LabError(`--read and --write need named operations, and ${program.name} has none.`);
  if (hasScope(options)) return resolveScope(options);
  // Generated workloads are only ever sampled.
  const generate = command === "run" && options.search !== "exhaustive";
  const named = namedScenarios(options.topology).filter(
    ({ workers }) => !workers || program.strategy.worker !== undefined,
  );
  return generate ? [...named, GENERATED] : named;
}

export async function planJob(command: Job["command"], programs: Program[], options: Options): Promise<Job> {
  const rules = rulesOf(command === "compare" ? { ...options, checks: options.checks ?? CHECKS } : options);
  if (rules.checks.length + Object.keys(options.invariants ?? {}).length === 0) {
    throw new LabError("There is nothing to check: give a check or an invariant.");
  }
  const search = { ...searchOptionsOf(options), everyCheck: command === "compare" };
  const params = resolveParams(
    programs.map(({ strategy }) => strategy),
    options.params,
  );
  const strategies = programs.map(({ name, strategy }, strategyIndex) => {
    return { name, settings: { params: params[strategyIndex], ...rules, ...acceptanceOf(strategy, options) } };
  });
  const tasks: Omit<Task, "position">[] = [];
  for (const [strategyIndex, program] of programs.entries()) {
    const targets = await targetsOf(command, program, strategies[strategyIndex].settings, options);
    if (search.search === "exhaustive" && targets.includes(GENERATED)) {
      throw new LabError("Generated workloads are only sampled, so --search cannot be exhaustive.");
    }
    const own = targets.flatMap((target) => batches(search).map((batch) => ({ strategyIndex, target, search: batch })));
    tasks.push(...own.map((task, index) => ({ ...task, costs: command === "compare" && index === 0 })));
  }
  return {
    command,
    strategies,
    tasks: tasks.map((task, position) => ({ ...task, position })),
    chosen: hasScope(options),
    selection: { reads: namesOf(options.reads), writes: namesOf(options.writes) },
    repairs: command === "run" && options.repairs !== false,
  };
}
