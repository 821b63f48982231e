import { LOAD_OPTIONS, loadOf } from "../api/load.ts";
import { resolveParams } from "../api/params.ts";
import { selected } from "../api/runnable.ts";
import { namesOf } from "../api/settings.ts";
import { invalid, toMs, toNumber } from "../api/values.ts";
import { present } from "../sim/assert.ts";
import { LabError } from "../sim/errors.ts";
import { measure, type Trial } from "../sim/load/measure.ts";
import type { OperationNames } from "../sim/messages.ts";
import { flagOf, oneOf, optionOf } from "../sim/names.ts";
import type { Program } from "../sim/process/types.ts";
import { withActivity } from "./activity.ts";
import { paramsOf, required } from "./args.ts";
import type { Args } from "./flags.ts";
import { checkOutputs, publishMeasurement } from "./output.ts";
import { loadStrategy, STRATEGY_HINT } from "./strategies.ts";

const MAX_SWEPT_VALUES = 100;

interface Sweep {
  name: string;
  values: string[];
}

function parseSweep(text: string): Sweep {
  const [, name, list] = /^\s*(?:--)?([^=]+?)\s*=(.*)$/s.exec(text) ?? [];
  const values = list?.split(",").map((value) => value.trim()) ?? [""];
  if (values.includes("") || values.length > MAX_SWEPT_VALUES) {
    throw invalid("--sweep", `NAME=A,B,C with up to ${MAX_SWEPT_VALUES} values, such as delay=0,100ms,1s`, text);
  }
  return { name, values };
}

function select({ name }: Program, offered: OperationNames | undefined, args: Args): OperationNames | undefined {
  const [reads, writes] = [args.read, args.write].map((given) => namesOf(given as string[] | undefined));
  if (offered) return selected(offered, { reads, writes });
  if (reads ?? writes) throw new LabError(`--read and --write need named operations, and ${name} has none.`);
  return undefined;
}

/** A parameter wins over a flag of the same name. A strategy that lacks the swept parameter gets one row. */
function planTrials(programs: Program[], args: Args, sweep: Sweep | undefined): Trial[] {
  const strategies = programs.map(({ strategy }) => strategy);
  const given = paramsOf(args);
  const params = resolveParams(strategies, given);
  const plain = (program: Program, at: number): Trial => ({
    program,
    params: params[at],
    load: loadOf(args),
    select: (offered) => select(program, offered, args),
  });
  if (!sweep) return programs.map(plain);
  const { name, values } = sweep;
  const paramNames = params.flatMap(Object.keys);
  oneOf("parameter or flag to sweep", name, [
    ...new Set([...paramNames, ...LOAD_OPTIONS.map((it) => flagOf(it).slice(2))]),
  ]);
  const isParam = paramNames.includes(name);
  if (isParam ? Object.hasOwn(given, name) : args[optionOf(name)] !== undefined) {
    throw new LabError(`${name} is both set and swept. Leave out one of the two.`);
  }
  return programs.flatMap((program, at) => {
    if (isParam && !Object.hasOwn(params[at], name)) return [plain(program, at)];
    return values.map((value): Trial => {
      if (!isParam) {
        const swept = Number.isNaN(toNumber(value)) ? value : toNumber(value);
        return { ...plain(program, at), load: loadOf({ ...args, [optionOf(name)]: value }), swept };
      }
      const [changed] = resolveParams([program.strategy], { ...params[at], [name]: value });
      const swept = changed[name];
      return { ...plain(program, at), params: changed, swept: typeof swept === "number" ? swept : String(swept) };
    });
  });
}

export default async function measureCommand(args: Args): Promise<number> {
  checkOutputs(args);
  const programs: Program[] = [];
  for (const source of new Set([required(args, "strategy", STRATEGY_HINT)].flat())) {
    programs.push(await loadStrategy(source));
  }
  const sweep = args.sweep === undefined ? undefined : parseSweep(args.sweep as string);
  const trials = planTrials(programs, args, sweep);
  const { value: result, stoppedCode } = await withActivity(({ signal, show }) =>
    measure(trials, sweep?.name, (share) => {
      signal.throwIfAborted();
      show(`Measuring: ${Math.floor(share * 100)}%`);
    }).catch((error: unknown) => {
      // An interrupted run prints nothing, since its figures could be mistaken for those of a whole one.
      if (!signal.aborted) throw error;
    }),
  );
  if (!result) return present(stoppedCode, "a signal behind each stopped measurement");
  const timed = sweep?.values.some((value) => Number.isNaN(toNumber(value)) && !Number.isNaN(toMs(value)));
  await publishMeasurement(args, timed ? { ...result, sweepIsDuration: true } : result);
  return 0;
}
