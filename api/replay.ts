/** Runs saved races again. */
import { readSaved } from "../reports/saved.ts";
import { LabError } from "../sim/errors.ts";
import { type Lab, withLab } from "../sim/lab.ts";
import type { Program } from "../sim/process/types.ts";
import type { Race, Result, Row, Step, TuneResult, Verdict, Witness } from "../sim/result.ts";
import { CHECKS, type Settings } from "../sim/settings.ts";
import type { Options } from "./options.ts";
import { resolveParams } from "./params.ts";
import { distinctRaces } from "./results.ts";
import { checkSize } from "./scenario.ts";
import { DEFAULT_RULES, rulesOf } from "./settings.ts";
import { lackedMethod } from "./work.ts";

/** The part of a row that repeats its races. */
export type Pinned = Pick<Row, "scenario" | "scope" | "settings" | "races">;

export function racingRows({ results }: Result | TuneResult): Row[] {
  for (const { witness } of results.flatMap(({ races }) => races)) checkSize(witness.scenario);
  return results.filter(({ races }) => races.length > 0);
}

export async function readRacingRows(path: string): Promise<Row[]> {
  const saved = await readSaved(path);
  if (saved.command === "measure") {
    throw new LabError(`${path} is a result of sim measure, which holds no schedules.`);
  }
  return racingRows(saved);
}

/** A race does not carry its settings, so the options have to supply any that are not the defaults. */
export function pin(race: Race): Pinned {
  const { scenario } = race.witness;
  checkSize(scenario);
  const settings = { params: {}, ...DEFAULT_RULES, checks: CHECKS.filter((check) => check === race.check) };
  return { scenario: scenario.name, scope: scenario, settings, races: [race] };
}

/** The saved settings, under the options. The code may have changed, and with it the parameters that it has. */
export function settingsFor({ strategy }: Program, { settings, races }: Pinned, options: Options): Settings {
  const kept = Object.entries(settings.params).filter(([name]) => name in (strategy.params ?? {}));
  const [params] = resolveParams([strategy], { ...Object.fromEntries(kept), ...options.params });
  const rules = rulesOf(options, settings);
  const judged: string[] = [...rules.checks, ...Object.keys(options.invariants ?? {})];
  const unjudged = races.find(({ check }) => !judged.includes(check));
  if (unjudged) {
    const hint = "Replay it through the API, with that among the checks or invariants";
    throw new LabError(`A saved race breaks "${unjudged.check}", which is not being checked. ${hint}.`);
  }
  return { params, ...rules };
}

/** Runs one schedule, and gives the races that it has. */
export type Replayer = (lab: Lab, witness: Witness) => Promise<Race[]>;

const inModel: Replayer = (lab, witness) => lab.replay(witness);

export async function replayRow(program: Program, pinned: Pinned, options: Options, replay = inModel): Promise<Row> {
  const startMs = performance.now();
  const { invariants = {} } = options;
  const settings = settingsFor(program, pinned, options);
  const found: Race[] = [];
  let departed: Step | undefined;
  await withLab(program, settings, invariants, async (lab) => {
    for (const race of pinned.races) {
      const { witness } = race;
      const lacked = lackedMethod(lab, witness.scenario);
      if (lacked) throw new LabError(`${program.name} has no ${lacked}(), which a saved race calls.`);
      const again = await replay(lab, witness);
      found.push(...again);
      if (again.length === 0) departed ??= await lab.departure(race);
    }
  });
  const races = distinctRaces(found);
  const verdictOf = (broken: boolean): Verdict => (broken ? "race" : "no-race-found");
  const checks = [...settings.checks, ...Object.keys(invariants)];
  return {
    strategy: program.name,
    scenario: pinned.scenario,
    verdict: verdictOf(races.length > 0),
    states: 0,
    runs: pinned.races.length,
    ms: Math.round(performance.now() - startMs),
    races,
    search: "random",
    scope: pinned.scope ?? pinned.races[0].witness.scenario,
    settings,
    checks: Object.fromEntries(checks.map((name) => [name, verdictOf(races.some(({ check }) => check === name))])),
    caveats: [
      ...(departed ? [`The code now leaves a saved schedule at ${departed.actor}'s "${departed.command}".`] : []),
      "Only the saved schedules were run. Search again to cover the others.",
    ],
  };
}
