/** Runs saved races again. */
import { readSaved } from "../reports/saved.ts";
import { distinct } from "../reports/wording/phrases.ts";
import { LabError } from "../sim/errors.ts";
import { type Lab, withLab } from "../sim/lab.ts";
import type { Program } from "../sim/process/types.ts";
import type { Race, Result, Row, TuneResult, Verdict, Witness } from "../sim/result.ts";
import type { Scenario } from "../sim/scenario.ts";
import { accepts } from "../sim/search/gate.ts";
import { CHECKS, type Settings } from "../sim/settings.ts";
import type { Options } from "./options.ts";
import { resolveParams } from "./params.ts";
import { portable } from "./paths.ts";
import { combine, distinctRaces } from "./results.ts";
import { checkSize } from "./scenario.ts";
import { acceptanceOf, DEFAULT_RULES, rulesOf, searchOptionsOf } from "./settings.ts";
import { lackedOperation } from "./runnable.ts";

/** The part of a row that repeats its races. */
export type Pinned = Pick<Row, "scenario" | "scope" | "settings" | "races" | "repeat">;

export function racingRows({ results }: Result | TuneResult): Row[] {
  for (const { witness } of results.flatMap(({ races }) => races)) checkSize(witness.scenario);
  return results.filter(({ races }) => races.length > 0);
}

export async function readReplayable(path: string): Promise<Result | TuneResult> {
  const saved = await readSaved(path);
  if (saved.command === "measure") {
    throw new LabError(`${path} is a result of sim measure, which holds no schedules.`);
  }
  return saved;
}

/** A race does not carry its settings, so the options have to supply any that are not the defaults. */
export function pin(race: Race): Pinned {
  const { scenario } = race.witness;
  checkSize(scenario);
  const settings = { params: {}, ...DEFAULT_RULES, checks: CHECKS.filter((check) => check === race.check) };
  return { scenario: scenario.name, scope: scenario, settings, races: [race] };
}

/** The saved settings, under the options. The code may have changed, and with it the parameters that it has. */
function settingsFor({ strategy }: Program, { settings, races, repeat }: Pinned, options: Options): Settings {
  const kept = Object.entries(settings.params).filter(([name]) => name in (strategy.params ?? {}));
  const [params] = resolveParams([strategy], { ...Object.fromEntries(kept), ...options.params });
  const rules = rulesOf(options, settings);
  const judged: string[] = [...rules.checks, ...Object.keys(options.invariants ?? {})];
  const unjudged = races.find(({ check }) => !judged.includes(check));
  if (unjudged) {
    const hint = "Replay it through the API, with that among the checks or invariants";
    throw new LabError(`A saved race breaks "${unjudged.check}", which is not being checked. ${hint}.`);
  }
  return { params, ...rules, ...acceptanceOf(strategy, { accept: options.accept ?? repeat?.accept }) };
}

/** Runs one schedule, and gives the races that it has. */
export type Replayer = (lab: Lab, witness: Witness) => Promise<Race[]>;

const inModel: Replayer = (lab, witness) => lab.replay(witness);

/** The row of the saved schedules that still give a race. */
function reproduced(strategy: string, { scenario }: Pinned, settings: Settings, checks: string[], races: Race[]): Row {
  const verdictOf = (name: string): Verdict => (races.some(({ check }) => check === name) ? "race" : "no-race-found");
  return {
    strategy,
    scenario,
    verdict: "race",
    states: 0,
    runs: 0,
    ms: 0,
    races: distinctRaces(races),
    search: "random",
    settings,
    checks: Object.fromEntries(checks.map((name) => [name, verdictOf(name)])),
    caveats: [],
  };
}

async function departureOf(lab: Lab, race: Race): Promise<string> {
  const step = await lab.departure(race);
  const what = step
    ? `The code now leaves a saved schedule at ${step.actor}'s "${step.command}"`
    : "A saved schedule no longer gives a race that fails";
  return `${what}, so that schedule's scenario was searched.`;
}

/**
 * Runs a row's saved schedules. Any edit to the code can shift a schedule so that it misses a race which is still
 * there, so a schedule that passes proves nothing, and its scenario is searched instead.
 */
export async function replayRow(program: Program, pinned: Pinned, options: Options, replay = inModel): Promise<Row> {
  const startMs = performance.now();
  const { invariants = {}, signal } = options;
  const settings = settingsFor(program, pinned, options);
  const { runs = pinned.repeat?.runs, seed = pinned.repeat?.seed } = options;
  const search = { ...searchOptionsOf({ ...options, runs, seed }), signal, everyCheck: true };
  const found: Race[] = [];
  const departures: string[] = [];
  const searched = new Map<string, Scenario>();
  const searches: Row[] = [];
  await withLab(program, settings, invariants, async (lab) => {
    for (const race of pinned.races) {
      const { scenario } = race.witness;
      const lacked = lackedOperation(lab.alone, scenario);
      if (lacked) throw new LabError(`${program.name} has no ${lacked}, which a saved race calls.`);
      // Whether an accepted race also meets `maxStale` is for the search to say.
      const again = (await replay(lab, race.witness)).filter(
        (it) => !settings.accept?.some((entry) => accepts(entry, it)),
      );
      found.push(...again);
      if (again.some(({ check }) => check === race.check)) continue;
      departures.push(await departureOf(lab, race));
      searched.set(JSON.stringify(scenario), scenario);
    }
    for (const scenario of searched.values()) {
      const row = await lab.search(scenario, search);
      // What a search finds has been run in the model alone.
      for (const { witness } of replay === inModel ? [] : row.races) found.push(...(await replay(lab, witness)));
      searches.push(row);
    }
  });
  const checks = [...settings.checks, ...Object.keys(invariants)];
  const row = combine([
    ...(found.length > 0 ? [reproduced(program.name, pinned, settings, checks, found)] : []),
    ...searches,
  ]);
  return {
    ...row,
    scenario: pinned.scenario,
    runs: searches.length > 0 ? row.runs : pinned.races.length,
    ms: Math.round(performance.now() - startMs),
    search: searches.length > 0 && searches.every((it) => it.search === "exhaustive") ? "exhaustive" : "random",
    scope: searched.size === 1 && found.length === 0 ? [...searched.values()][0] : pinned.scope,
    caveats: distinct([
      ...departures,
      ...row.caveats,
      `Only the saved schedules were run${searches.length > 0 ? ", or their own scenarios searched" : ""}. Search again to cover the rest.`,
    ]),
    ...(pinned.repeat && { repeat: { ...pinned.repeat, strategy: portable(program.name) } }),
    replayed: { schedules: pinned.races.length, searched: [...searched.values()] },
  };
}
