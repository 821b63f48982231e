/** The search of one scenario, as a list of passes. Each runs only if it applies and the verdict is still open. */
import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../limits.ts";
import { isInterval } from "../memo/op.ts";
import { type System, USUAL } from "../model/model.ts";
import { separated } from "../reduce/independence.ts";
import type { Variation } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import { isBounded } from "../time/deadlines.ts";
import { coverPlainly, coverReduced, type Exploration, type Limits } from "./cover.ts";
import type { ExhaustiveOptions } from "./exhaustive.ts";
import type { Gap } from "./coverage.ts";
import type { Meter, Work } from "./meter.ts";
import { type Plan, Survey } from "./survey.ts";
import { EXTREME_DRAWS } from "./variations.ts";

interface Pass {
  applies(survey: Survey): boolean;
  run(survey: Survey): Promise<unknown>;
}

const has =
  (gap: Gap) =>
  (survey: Survey): boolean =>
    survey.coverage.gaps.has(gap);
/** Without bounds any step may take any time, so other readings of a queue's clock give no new order of events. */
const needsOtherReadings = ({ coverage, system }: Survey): boolean =>
  coverage.gaps.has("clock") && (coverage.points.ownClock !== undefined || isBounded(system.memo.settings.bounds));
const isUnproved = (survey: Survey): boolean => has("loop")(survey) || has("clock")(survey) || has("random")(survey);
const isSmall = ({ scenario }: Survey): boolean => scenario.clients.flat().length <= LIMITS.variations.requests;
const wasCovered = ({ main }: Survey): boolean => main !== undefined && main.stop === undefined;
/** Sampling adds little to a costly pair that has been searched past the stalls that it had to be. */
const needsSampling = ({ main, plan, coverage, scenario }: Survey): boolean => {
  const stalls = Object.keys(scenario.faults).length === 0 ? plan.exhaustive?.beyond?.stalls : undefined;
  return !main || (main.stop !== undefined && plan.fallBack && (stalls === undefined || coverage.stalls <= stalls));
};

/** The scenario as it stands. */
const PASSES: Pass[] = [
  { applies: ({ plan }) => plan.exhaustive !== undefined, run: searchExhaustively },
  {
    applies: (it) => needsSampling(it) && it.main !== undefined && it.coverage.stalls < 0 && !it.plan.byStalls,
    run: searchFewStalls,
  },
  { applies: needsSampling, run: sampleSchedules },
  {
    applies: (it) => needsSampling(it) && it.main !== undefined,
    run: (it) => searchParts(it, LIMITS.minimising.fewClients),
  },
];

/** What the order of events does not decide. A large scenario has that searched in its pairs of clients. */
const FOLLOW_UPS: Pass[] = [
  { applies: (it) => isUnproved(it) && !isSmall(it), run: (it) => searchParts(it, 2) },
  { applies: (it) => it.holdsLoop && it.main !== undefined, run: (it) => it.followUp(USUAL, { skips: true }) },
  { applies: (it) => has("loop")(it) && isSmall(it), run: (it) => followUpEach(it, tickingOf(it)) },
  { applies: (it) => has("loop")(it) && isSmall(it), run: skipThroughIntervals },
  {
    applies: (it) => it.holdsLoop && wasCovered(it),
    run: searchMoreLaps,
  },
  {
    applies: (it) => has("random")(it) && isSmall(it),
    run: (it) => searchEach(it, it.plan.variations?.ofDraw(it.scenario)),
  },
  { applies: (it) => has("random")(it) && isSmall(it) && it.plan.entropies !== 1, run: searchExtremeDraws },
  {
    applies: (it) => needsOtherReadings(it) && isSmall(it),
    run: (it) => searchEach(it, it.plan.variations?.ofAge(it.scenario)),
  },
  { applies: (it) => needsOtherReadings(it) && it.system.clocked && isSmall(it), run: searchSkews },
  {
    applies: (it) => needsOtherReadings(it) && wasCovered(it),
    run: (it) => it.sample(USUAL, it.plan.runs, it.plan.runs / 4),
  },
  {
    applies: (it) => has("random")(it) && it.system.memo.settings.maxStaleMs !== undefined,
    run: (it) => it.counterexamples.tryExtremeDraws(),
  },
  { applies: has("random"), run: sampleEntropies },
  { applies: (it) => has("loop")(it) && (isSmall(it) || it.holdsLoop || !it.main), run: sampleLongLoops },
];

export async function surveyOf(system: System, scenario: Scenario, plan: Plan, meter: Meter): Promise<Survey> {
  const apart = separated(system, scenario);
  if (!apart || !plan.exhaustive) return runPasses(new Survey(system, scenario, plan, meter));
  const covering = await runPasses(new Survey(system, apart, { ...plan, racyPart: undefined }, meter));
  const { coverage, counterexamples } = covering;
  if (!coverage.points.session && counterexamples.byKind.size === 0) return covering;
  // A counterexample has to be one of the scenario as it was given, but a proof of the other checks carries over.
  const breakable = !coverage.points.session && coverage.gaps.size === 0 ? counterexamples.broken.size : 0;
  const exhaustive = { ...plan.exhaustive, breakable: breakable || undefined };
  const kinds = coverage.points.session ? undefined : [...counterexamples.byKind.keys()];
  const survey = await runPasses(new Survey(system, scenario, { ...plan, exhaustive, kinds }, meter));
  if (survey.main && breakable > 0 && isDeepStrictEqual(survey.counterexamples.broken, counterexamples.broken)) {
    survey.main.stop = undefined;
    survey.coverage.gaps.delete("races");
  }
  return survey;
}

async function runPasses(survey: Survey): Promise<Survey> {
  const { scenario, plan } = survey;
  const { gaps } = survey.coverage;
  if (!plan.exhaustive) gaps.add("sampled");
  for (const pass of plan.followUps === false ? PASSES : [...PASSES, ...FOLLOW_UPS]) {
    if (survey.stop || !pass.applies(survey)) continue;
    if (survey.isDecided) gaps.add("races");
    // A search that was to be a proof, and is none, is not made up for.
    else if (!survey.main?.stop || plan.fallBack) await pass.run(survey);
  }
  const found = [...survey.counterexamples.byKind.values()];
  if (found.some(({ tolerated, toleratedMs }) => tolerated && toleratedMs === 0) && !scenario.turns)
    gaps.add("accepted");
  if (mayHaveOtherCauses(survey)) {
    const { runsForCauses, processStatesForCauses } = LIMITS.sampling;
    await survey.sample(
      USUAL,
      Math.min(plan.runs, runsForCauses),
      Math.min(plan.processStates, processStatesForCauses),
    );
  }
  return survey;
}

/** Different causes can end in one state, of which an exhaustive search sees one path. */
function mayHaveOtherCauses({ main, stop, scenario, plan, counterexamples }: Survey): boolean {
  const { byKind } = counterexamples;
  if (byKind.size === 0 || !main || stop || scenario.turns || counterexamples.scenario !== scenario) return false;
  return !plan.kinds?.every((kind) => byKind.has(kind));
}

/** Plainly at first. A scenario that proves large has its pairs searched for a race, and then gets the reductions. */
async function searchExhaustively(survey: Survey): Promise<void> {
  const { system, scenario, meter, plan, coverage, searchOptions } = survey;
  if (!plan.exhaustive) return;
  const model = survey.counterexamples.model(USUAL);
  const plainStates = plainLimit(model.world.slots.length - 1);
  const small: Limits = { ...plan.exhaustive, states: Math.min(plan.exhaustive.states, plainStates) };
  let main: Exploration = await coverPlainly(model, small, meter, searchOptions);
  await survey.absorb(main);
  const { stalls } = main;
  if (main.stop === "states" && main.states >= plainStates && plan.exhaustive.states > plainStates) {
    if (plan.fallBack && !survey.isRacy) await searchParts(survey, 2);
    const reductions = {
      fuse: true,
      // Each reading of a clock is an edge of its own, so checking a merge would try every one on every history.
      merge: !system.clocked,
      inert: true,
      inclusion: true,
      // An invariant sees the values, and the symmetry check cannot see into it.
      symmetry: Object.keys(system.invariants).length === 0,
      dropReplicas: !coverage.points.replica,
    };
    const states = Math.min(plan.exhaustive.states, survey.isRacy ? LIMITS.afterRace.states : Infinity);
    if (survey.counterexamples.scenario === scenario) {
      main = await coverReduced(system, scenario, reductions, { ...plan.exhaustive, states }, meter, searchOptions);
      await survey.absorb(main);
    }
  }
  survey.main = { states: main.states, stop: main.stop };
  coverage.states = main.states;
  coverage.stalls = Math.max(stalls, main.stalls);
  if (main.stop) coverage.gaps.add(survey.isDecided && main.stop === "states" ? "races" : main.stop);
}

/** A scenario that is too large for a proof still has all its simplest schedules searched. */
async function searchFewStalls(survey: Survey): Promise<void> {
  const model = survey.counterexamples.model(USUAL);
  const processStates = model.world.processes.all.length + LIMITS.fewStalls.processStates;
  const limits = { ...LIMITS.fewStalls, processStates, afterRace: LIMITS.afterRace };
  const exploration = await coverPlainly(model, limits, survey.meter, { ...survey.searchOptions, byStalls: true });
  await survey.absorb(exploration);
  survey.coverage.stalls = exploration.stalls;
}

/**
 * How far to search before turning to the reductions. They work between processes, so one process leaves them nothing
 * to do, and many are sure to need them.
 */
function plainLimit(processes: number): number {
  const { plainStates, manyProcesses, fewPlainStates } = LIMITS.reductions;
  return processes === 1 ? Infinity : processes <= manyProcesses ? plainStates : fewPlainStates;
}

/**
 * A race among a few clients is the scenario's. In the whole, the states with no fault alone can outlast a search, and in
 * a random run later requests repair most harm.
 */
async function searchParts(survey: Survey, clients: number): Promise<void> {
  const part = survey.isRacy ? undefined : await survey.plan.racyPart?.(clients);
  if (!part) return;
  survey.counterexamples = part.counterexamples;
  survey.coverage.gaps.add("races");
}

async function sampleSchedules(survey: Survey): Promise<void> {
  const { plan, coverage } = survey;
  const { processStatesPerRound } = LIMITS.sampling;
  for (let left = plan.processStates; ; left -= processStatesPerRound) {
    await survey.sample(USUAL, plan.runs - coverage.runs, Math.min(left, processStatesPerRound));
    if (left <= processStatesPerRound || coverage.runs === plan.runs || survey.stop) return;
    if (survey.counterexamples.broken.size === survey.counterexamples.model(USUAL).checks.length) return;
    survey.forget();
  }
}

/** A loop that ends by itself is covered in full once the bound is past its last lap. */
async function searchMoreLaps(survey: Survey): Promise<void> {
  for (
    let loopBound = 2 * LIMITS.loops.laps;
    loopBound <= LIMITS.loops.doubledLaps && !survey.isDecided;
    loopBound *= 2
  ) {
    const exploration = await survey.followUp({ ...USUAL, loopBound });
    if (!exploration || exploration.stop) return;
    if (!exploration.cut) return survey.coverage.closeLoops();
  }
}

async function searchEach(survey: Survey, finding: Work<Variation[]> | undefined): Promise<void> {
  const ended = finding && (await survey.meter.run(finding));
  if (ended && "stop" in ended) return survey.halt(ended.stop);
  await followUpEach(survey, ended?.value ?? []);
}

/** Each app process that has an interval. */
function tickingOf({ counterexamples }: Survey): Variation[] {
  const { all } = counterexamples.model(USUAL).world.processes;
  const ticking = all.filter(({ slot, timers }) => slot.role === "app" && timers.some(isInterval));
  return [...new Set(ticking.map(({ slot }) => slot.name))].map((name) => ({ ...USUAL, ticking: name }));
}

/** With no tick searched in every order, so that only the skip has to be placed among the requests. */
function skipThroughIntervals(survey: Survey): Promise<void> {
  const loopBound = LIMITS.loops.laps - LIMITS.loops.intervalLaps;
  return followUpEach(
    survey,
    tickingOf(survey).map((it) => ({ ...it, loopBound })),
    { skips: true },
  );
}

/** A request that is alone may never come to a rare branch, such as one for when another holds the lock. */
function searchExtremeDraws(survey: Survey): Promise<void> {
  return followUpEach(
    survey,
    EXTREME_DRAWS.map((draw) => ({ ...USUAL, draw })),
  );
}

function searchSkews(survey: Survey): Promise<void> {
  return followUpEach(survey, survey.plan.variations?.ofSkew(survey.scenario) ?? []);
}

async function followUpEach(survey: Survey, variations: Variation[], options?: ExhaustiveOptions): Promise<void> {
  for (const variation of variations) if (!survey.isDecided && !survey.stop) await survey.followUp(variation, options);
}

async function sampleEntropies(survey: Survey): Promise<void> {
  const { entropies = LIMITS.sampling.entropies } = survey.plan;
  const runs = Math.ceil(survey.plan.runs / entropies);
  for (let entropy = 1; entropy < entropies && !survey.isDecided && !survey.stop; entropy++) {
    await survey.sample({ entropy }, runs, runs / 4);
  }
}

function sampleLongLoops(survey: Survey): Promise<void> {
  const { runs } = survey.plan;
  return survey.sample(
    { ...USUAL, loopBound: LIMITS.loops.sampledLaps },
    Math.ceil(runs / 4),
    Math.min(runs / 2, LIMITS.followUp.processStates),
  );
}
