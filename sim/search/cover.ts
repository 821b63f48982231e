/** One exhaustive search of one scenario, plain or reduced, within limits. */
import { LabError } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { History } from "../memo/history.ts";
import { type Failure, Model, type System } from "../model/model.ts";
import { play } from "../model/schedule.ts";
import { synchronously } from "../process/turn.ts";
import { Inertia } from "../reduce/inert.ts";
import { type Experiments, Merger } from "../reduce/merging.ts";
import { assumeSymmetry, type Swap, verifySymmetry } from "../reduce/symmetry.ts";
import type { Scenario } from "../scenario.ts";
import { isTolerated } from "../violation.ts";
import type { CodePoint } from "../world/dependencies.ts";
import { DATABASE } from "../world/layout.ts";
import { storeMovesOf } from "../world/store-moves.ts";
import { Exhaustive, type ExhaustiveOptions } from "./exhaustive.ts";
import type { Meter, Stop, Work } from "./meter.ts";
import { Sampler } from "./random.ts";

export interface Reductions {
  fuse: boolean;
  merge: boolean;
  symmetry: boolean;
  inert: boolean;
  inclusion: boolean;
  /** Leave out the replicas, unless something turns out to read one. */
  dropReplicas: boolean;
}

export interface Limits {
  states: number;
  processStates: number;
  /** The part of the time budget that may be spent here. */
  timeShare: number;
  /** What the other checks are worth once one is broken. Without it, a broken check changes no limit. */
  afterRace?: { states: number; processStates: number };
  /** Once the schedules with that many stalls have been covered, this lower limit applies. */
  beyond?: { stalls: number; processStates: number };
  /** How many checks can be broken, if it is known that not all can. */
  breakable?: number;
}

export interface Exploration {
  model: Model;
  failures: Failure[];
  states: number;
  /** Why not every state was reached. `races` means that every check is broken. */
  stop?: Stop | "states" | "races";
  /** Every schedule without a fault and with up to this many stalls was searched. */
  stalls: number;
  cut?: CodePoint;
  holdsLoop?: boolean;
}

type Ending = Exploration["stop"] | "refuted";

function* nothingToVerify(): Work<boolean> {
  yield;
  return true;
}

export async function coverPlainly(
  model: Model,
  limits: Limits,
  meter: Meter,
  options?: ExhaustiveOptions,
): Promise<Exploration> {
  const search = await synchronously(() => new Exhaustive(model, options));
  const ended = await meter.run(run(search, limits, meter, nothingToVerify), limits.timeShare);
  const stop = "stop" in ended ? ended.stop : ended.value;
  const failures = await synchronously(() => search.failures());
  return {
    model,
    failures,
    states: search.states,
    stop: stop === "refuted" ? "states" : stop,
    stalls: search.stalls,
    cut: search.cut,
    holdsLoop: search.holdsLoop,
  };
}

/** Starts again with a reduction narrowed or dropped whenever its check fails. */
export async function coverReduced(
  system: System,
  scenario: Scenario,
  reductions: Reductions,
  limits: Limits,
  meter: Meter,
  options?: ExhaustiveOptions,
): Promise<Exploration> {
  const experiments: Experiments = new Map();
  const mattering = new Set<History>();
  let { merge, symmetry, dropReplicas } = reductions;
  let samples: number = LIMITS.reductions.samplesBeforeSearch;
  for (;;) {
    const merger = merge ? new Merger(system.memo.learner, experiments, scenario) : undefined;
    const inert = reductions.inert ? new Inertia(mattering) : undefined;
    const searched = dropReplicas ? { ...scenario, replicas: 0 } : scenario;
    const model = new Model(system, searched, { fuse: reductions.fuse, standIns: merger, inert });
    const { world } = model;
    let search: Exhaustive | undefined;
    const verify = function* (): Work<boolean> {
      const verdicts = [
        inert ? yield* inert.verify() : true,
        merger ? yield* merger.verify(search?.states ?? 0) : true,
      ];
      if (merger?.isTooCostly) merge = false;
      return verdicts.every(Boolean);
    };
    const isSymmetric = function* (swaps: Swap[]): Work<boolean> {
      if (swaps.length === 0) return true;
      return (
        (yield* verifySymmetry(world, swaps, merger?.classes)) && (yield* model.monitor.oracle.questions.commute(swaps))
      );
    };
    const attempt = function* (): Work<Ending> {
      const starts = model.starts.map((start) => model.start(start));
      for (const state of starts) storeMovesOf(world, state, DATABASE);
      merger?.begin();
      const swaps = symmetry ? assumeSymmetry(world, starts) : [];
      if (merger && !(yield* survivesSampling(model, samples, verify))) return "refuted";
      search = new Exhaustive(model, { ...options, inclusion: reductions.inclusion });
      const ending = yield* run(search, limits, meter, verify);
      if (dropReplicas && world.dependencies.replica && scenario.replicas > 0) dropReplicas = false;
      else if (ending !== undefined || (yield* isSymmetric(swaps))) return ending;
      else symmetry = false;
      return "refuted";
    };
    const ended = await meter.run(attempt(), limits.timeShare);
    const stop = "stop" in ended ? ended.stop : ended.value;
    samples = Math.max(samples, (search?.states ?? 0) / LIMITS.reductions.lostStatesPerSample);
    if (stop === "refuted") continue;
    const found = (await synchronously(() => search?.failures().map((it) => withInertQueries(model, inert, it)))) ?? [];
    let failures = found.map((failure) => ({ ...failure, scenario }));
    if ("stop" in ended) {
      // The merges were not verified, so only what the plain world repeats counts.
      const plain = new Model(system, scenario);
      failures = await synchronously(() => failures.filter((it) => play(plain, it, it.goal).violation));
    }
    // Merges that were not verified prove nothing.
    const stalls = stop === undefined ? Infinity : -1;
    return {
      model,
      failures,
      states: search?.states ?? 0,
      stop,
      stalls,
      cut: search?.cut,
      holdsLoop: search?.holdsLoop,
    };
  }
}

function withInertQueries(model: Model, inert: Inertia | undefined, failure: Failure): Failure {
  if (!inert) return failure;
  const { records, moves } = play(model, failure, failure.goal, true);
  const listed = records.filter(({ move }) => inert.took(move) || moves.includes(move));
  return { ...failure, schedule: listed.map(({ move }) => move.label) };
}

/** Random runs get deep quickly, so they refute most wrong merges before a long search has been built on them. */
function* survivesSampling(model: Model, most: number, verify: () => Work<boolean>): Work<boolean> {
  const sampler = new Sampler(model, "merges", () => {});
  try {
    yield* sampler.sample(() => sampler.runs < most && model.world.processes.all.length < most);
  } catch (error) {
    // If the merges hold, the search will meet it too.
    if (!(error instanceof LabError)) throw error;
  }
  return yield* verify();
}

/** Nothing that a merged world did counts, not even an error, until its merges have been verified. */
function* run(search: Exhaustive, limits: Limits, meter: Meter, verify: () => Work<boolean>): Work<Ending> {
  let most = { states: limits.states, processStates: limits.processStates };
  let verifyAt = 64;
  let stop: Exploration["stop"];
  const isFarEnough = ({ beyond } = limits): boolean =>
    beyond !== undefined && search.processStates >= beyond.processStates && !search.frontier.isWithin(beyond.stalls);
  try {
    while (!search.isComplete && !stop) {
      for (const _ of search.search(Math.min(most.states, verifyAt), most.processStates)) {
        meter.states = search.states;
        yield;
        if (isFarEnough()) break;
      }
      if (search.states >= verifyAt) {
        if (!(yield* verify())) return "refuted";
        verifyAt =
          search.states + Math.min(search.states, LIMITS.reductions.statesPerVerification * search.processStates);
      }
      const broken = [...search.reached.keys()].filter((goal) => !isTolerated(goal)).length;
      if (broken > 0 && limits.afterRace) {
        const states = Math.min(most.states, Math.max(limits.afterRace.states, 2 * search.states));
        most = { states, processStates: Math.min(most.processStates, limits.afterRace.processStates) };
      }
      if (search.isComplete) break;
      if (broken === (limits.breakable ?? search.model.checks.length) && limits.afterRace) stop = "races";
      else if (search.states >= most.states || search.processStates >= most.processStates || isFarEnough())
        stop = "states";
    }
  } catch (error) {
    if (error instanceof LabError && !(yield* verify())) return "refuted";
    throw error;
  }
  const worthVerifying = stop === undefined || search.reached.size > 0;
  return worthVerifying && !(yield* verify()) ? "refuted" : stop;
}
