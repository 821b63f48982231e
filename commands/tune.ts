import { planJob } from "../api/job.ts";
import type { Options } from "../api/options.ts";
import { repeatable } from "../api/repeat.ts";
import { operationScope, runnable } from "../api/runnable.ts";
import { hasWorkload } from "../api/scope.ts";
import { GENERATED } from "../scenarios/catalogue.ts";
import { searchOptionsOf } from "../api/settings.ts";
import { LabError } from "../sim/errors.ts";
import { withLab } from "../sim/lab.ts";
import { oneOf } from "../sim/names.ts";
import type { Program } from "../sim/process/types.ts";
import { tune } from "../sim/tune/tune.ts";
import { describeProgress } from "./activity.ts";
import { optionsOf, required } from "./args.ts";
import { conclude } from "./conclude.ts";
import type { Args } from "./flags.ts";
import { loadStrategy, STRATEGY_HINT } from "./strategies.ts";

/** With no scenario it is `overlap` for named operations, and otherwise the one that the flags' defaults describe. */
async function scoped(program: Program, options: Options): Promise<Options> {
  if (hasWorkload(options)) return options;
  const [{ target: given }] = (await planJob("run", [program], options)).tasks;
  return { ...options, ...(given !== GENERATED && "row" in given ? { scenario: "overlap" } : { readers: 2 }) };
}

export default function find(args: Args): Promise<number> {
  const name = required(args, "strategy", STRATEGY_HINT);
  const param = required(args, "find", "give the parameter to tune, such as delay");
  return conclude(args, async ({ signal, show }) => {
    const program = await loadStrategy(name);
    const { strategies, tasks, selection } = await planJob("run", [program], await scoped(program, optionsOf(args)));
    const [{ settings }] = strategies;
    const [{ target: given }] = tasks;
    const numeric = Object.keys(settings.params).filter((it) => typeof settings.params[it] === "number");
    oneOf("numeric parameter", param, numeric);
    if (given === GENERATED || tasks.some(({ target }) => target !== given))
      throw new LabError("sim tune searches one fixed scenario.");
    const target = await withLab(program, settings, {}, ({ alone }) =>
      Promise.resolve(
        "row" in given ? operationScope(alone, given, selection) : runnable(alone, program, given, selection),
      ),
    );
    if (target instanceof LabError) throw target;
    const result = await tune(program, settings, target, param, {
      ...searchOptionsOf(optionsOf(args)),
      signal,
      onProgress: (progress) => show(`Tuning ${param}: ${describeProgress(progress)}`),
    });
    return repeatable(result, optionsOf(args));
  });
}
