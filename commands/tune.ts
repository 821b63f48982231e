import { planJob } from "../api/job.ts";
import { repeatable } from "../api/repeat.ts";
import { runnable } from "../api/runnable.ts";
import { GENERATED } from "../scenarios/catalogue.ts";
import { LabError } from "../sim/errors.ts";
import { withLab } from "../sim/lab.ts";
import { oneOf } from "../sim/names.ts";
import { tune } from "../sim/tune/tune.ts";
import { describeProgress } from "./activity.ts";
import { optionsOf, required } from "./args.ts";
import { conclude } from "./conclude.ts";
import type { Args } from "./flags.ts";
import { loadStrategy, STRATEGY_HINT } from "./strategies.ts";

export default function find(args: Args): Promise<number> {
  const name = required(args, "strategy", STRATEGY_HINT);
  const param = required(args, "find", "give the parameter to tune, such as delay");
  return conclude(args, async ({ signal, show }) => {
    const program = await loadStrategy(name);
    // With no scope flag this is the scenario that the flags' defaults describe, and not every named one.
    const scope = args.scenario === undefined ? { readers: 2 } : {};
    const { entrants, tasks, selection } = await planJob("run", [program], { ...scope, ...optionsOf(args) });
    const [{ settings }] = entrants;
    const [{ subject, search }] = tasks;
    const numeric = Object.keys(settings.params).filter((it) => typeof settings.params[it] === "number");
    oneOf("numeric parameter", param, numeric);
    if (subject === GENERATED || "row" in subject || tasks.length > 1)
      throw new LabError("sim tune searches one fixed scenario.");
    const scenario = await withLab(program, settings, {}, (lab) =>
      Promise.resolve(runnable(lab.alone, program, subject, selection)),
    );
    if (scenario instanceof LabError) throw scenario;
    const result = await tune(program, settings, scenario, param, {
      ...search,
      signal,
      onProgress: (progress) => show(`Tuning ${param}: ${describeProgress(progress)}`),
    });
    return repeatable(result, optionsOf(args));
  });
}
