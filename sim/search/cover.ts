import { LabError } from "../errors.ts";
import type { History } from "../memo/history.ts";
import { Inertia } from "../reduce/inert.ts";
import { type Experiments, Merger } from "../reduce/merging.ts";
import { assumeSymmetry, verifySymmetry } from "../reduce/symmetry.ts";
import type { Scenario } from "../scenario.ts";
import type { Noted } from "../world/noted.ts";
import { Arena, type Finding, type Subject } from "./arena.ts";
import { Exhaustive } from "./exhaustive.ts";
import type { Meter, Stop } from "./meter.ts";
import { Sampler } from "./random.ts";
import { play } from "./schedule.ts";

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
  /** Each new situation may run real code, which costs far more than a state. */
  situations: number;
  /** How many situations the other checks are worth once one is broken. */
  afterRace?: number;
  /** The part of the time budget that may be spent here. */
  timeShare: number;
}

export interface Coverage {
  findings: Finding[];
  states: number;
  /** Why not every state was reached. `races` means that no more was worth looking for. */
  stop?: Stop | "states" | "races";
  noted: Noted;
}

const SAMPLES_BEFORE_SEARCH = 600;
/** Verifying merges costs in proportion to the situations, so it is repeated after this many states for each. */
const STATES_PER_SITUATION = 100;
/** How far the search goes on for other checks once one is broken. */
const STATES_AFTER_RACE = 100_000;

/** Searches a scenario exhaustively, with the reductions that its size calls for and that its code turns out to allow. */
export async function cover(
  arena: Arena,
  limits: Limits,
  meter: Meter,
  scout?: () => Promise<boolean>,
): Promise<Coverage> {
  const { subject, world } = arena;
  const { scenario, noted } = world;
  const search = new Exhaustive(arena, await arena.allStarts());
  const plainStates = plainLimit(world.slots.length - 1);
  const small = { ...limits, states: Math.min(limits.states, plainStates) };
  const stop = (await run(search, arena, small, meter, () => Promise.resolve(true))) as Coverage["stop"];
  const plain = { findings: await search.findings(), states: search.states, stop, noted: { ...noted } };
  if (plain.stop !== "states" || plain.states < plainStates || limits.states <= plainStates) return plain;
  const racy = plain.findings.length > 0 || (await scout?.());
  // An invariant sees the values, and the symmetry check cannot see into it.
  const symmetry = Object.keys(subject.invariants).length === 0;
  const reduced = await coverWith(
    subject,
    scenario,
    // Each reading of a clock is an edge of its own, so checking a merge would try every one on every history.
    { fuse: true, merge: !world.clocked, inert: true, inclusion: true, symmetry, dropReplicas: !plain.noted.replica },
    racy ? { ...limits, states: Math.min(limits.states, STATES_AFTER_RACE) } : limits,
    meter,
  );
  const missed = plain.findings.filter(({ check }) => reduced.findings.every((other) => other.check !== check));
  return { ...reduced, findings: [...reduced.findings, ...missed] };
}

/**
 * How far to search before turning to the reductions, whose checks cost as much as tens of thousands of states. They
 * work between processes, so one process leaves them nothing to do, and many are sure to need them.
 */
function plainLimit(processes: number): number {
  return processes === 1 ? Infinity : processes <= 5 ? 50_000 : 1000;
}

export async function coverWith(
  subject: Subject,
  scenario: Scenario,
  reductions: Reductions,
  limits: Limits,
  meter: Meter,
): Promise<Coverage> {
  const experiments: Experiments = new Map();
  const mattering = new Set<History>();
  let { merge, symmetry, dropReplicas } = reductions;
  for (;;) {
    const merger = merge ? new Merger(subject.memo.learner, experiments, scenario) : undefined;
    const inert = reductions.inert ? new Inertia(mattering) : undefined;
    const arena = new Arena(subject, dropReplicas ? { ...scenario, replicas: 0 } : scenario, {
      fuse: reductions.fuse,
      standIns: merger,
      inert,
    });
    const { world } = arena;
    const verify = async (): Promise<boolean> => {
      const holds = await arena.complete(() => [inert, merger].map((it) => it?.verify() ?? true).every(Boolean));
      if (merger?.isTooCostly) merge = false;
      return holds;
    };
    const starts = await arena.allStarts();
    merger?.begin();
    const swaps = symmetry ? assumeSymmetry(world, starts) : [];
    if (merger && !(await survivesSampling(arena, verify))) continue;
    const search = new Exhaustive(arena, starts, reductions.inclusion);
    const stop = await run(search, arena, limits, meter, verify);
    if (dropReplicas && world.noted.replica && scenario.replicas > 0) {
      dropReplicas = false;
      continue;
    }
    if (stop === "refuted") continue;
    if (
      stop === undefined &&
      search.broken.size < arena.checks.length &&
      !(await arena.complete(() => verifySymmetry(world, swaps)))
    ) {
      symmetry = false;
      continue;
    }
    const findings = await search.findings();
    return {
      findings: await arena.complete(() =>
        findings.map((it) => ({ ...it, scenario, schedule: withInertQueries(arena, it) })),
      ),
      states: search.states,
      stop,
      noted: world.noted,
    };
  }
}

function withInertQueries(arena: Arena, finding: Finding): string[] {
  if (!arena.world.options.inert) return finding.schedule;
  const { events, moves } = play(arena, finding, finding.check, true);
  return events.filter(({ move }) => move.inert || moves.includes(move)).map(({ move }) => move.label);
}

/** Random runs get deep quickly, so they refute most wrong merges before a long search has been built on them. */
async function survivesSampling(arena: Arena, verify: () => Promise<boolean>): Promise<boolean> {
  try {
    await new Sampler(arena, "merges", () => {}).sample(SAMPLES_BEFORE_SEARCH, SAMPLES_BEFORE_SEARCH);
  } catch (error) {
    // If the merges hold, the search will meet it too.
    if (!(error instanceof LabError)) throw error;
  }
  arena.world.driftMs = 0;
  return verify();
}

/** Nothing that a merged world did counts, not even an error, until its merges have been verified. */
async function run(
  search: Exhaustive,
  arena: Arena,
  limits: Limits,
  meter: Meter,
  verify: () => Promise<boolean>,
): Promise<Coverage["stop"] | "refuted"> {
  const isRefuted = async (): Promise<boolean> => !(await verify());
  let maxStates = limits.states;
  let maxSituations = limits.situations;
  let verifyAt = 0;
  let stop: Coverage["stop"];
  try {
    while (!search.isComplete && !stop) {
      await search.advance(maxStates);
      meter.states = search.states;
      if (search.states >= verifyAt) {
        if (await isRefuted()) return "refuted";
        verifyAt = search.states + Math.min(search.states, STATES_PER_SITUATION * arena.world.processes.all.length);
      }
      const situations = arena.world.processes.all.length;
      if (search.broken.size > 0) {
        maxStates = Math.min(maxStates, Math.max(STATES_AFTER_RACE, 2 * search.states));
        maxSituations = Math.min(maxSituations, limits.afterRace ?? Infinity);
      }
      if (search.isComplete) break;
      if (search.broken.size === arena.checks.length) stop = "races";
      else if (search.states >= maxStates || situations >= maxSituations) stop = "states";
      else stop = await meter.check(limits.timeShare);
    }
  } catch (error) {
    if (error instanceof RangeError && /allocation failed|maximum size/i.test(error.message)) stop = "memory";
    else if (error instanceof LabError && (await isRefuted())) return "refuted";
    else throw error;
  }
  const worthVerifying = stop === undefined || search.broken.size > 0;
  return worthVerifying && (await isRefuted()) ? "refuted" : stop;
}
