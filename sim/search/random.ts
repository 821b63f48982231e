import seedrandom from "seedrandom";
import { LIMITS } from "../limits.ts";
import { NOBODY } from "../memo/op.ts";
import type { Failure, Model } from "../model/model.ts";
import { entriesOf } from "../model/schedule.ts";
import { goalOf, type Violation } from "../violation.ts";
import type { CodePoint } from "../world/dependencies.ts";
import { enabledMoves } from "../world/enabled.ts";
import type { State } from "../world/layout.ts";
import { type Move, NONE, opOf } from "../world/move.ts";
import { applyMove } from "../world/next.ts";
import { StateTable } from "../world/state-table.ts";
import { NO_VIOLATIONS } from "../world/step.ts";
import type { Work } from "./meter.ts";

/** A state that runs have passed through, with the ways out of it that they have taken. */
interface Node {
  id: number;
  /** The faults come last, from `ordinary` on. */
  choices: Choice[];
  ordinary: number;
  settled: boolean;
  violations: readonly Violation[];
}

/** A move with all that a run asks of it, in one shape. */
interface Choice {
  move: Move;
  actor: number;
  /** For a timer of no request, its lap. Otherwise 0. */
  tick: number;
  /** It is a request's, in a loop that has gone round a few times. */
  retrying: boolean;
  edge: Edge | undefined;
}

interface Edge {
  to: Node;
  violations: readonly Violation[];
}

/** Each run draws one of each: the chance at a step that the running actor stalls, and that a fault strikes. */
const STALL_CHANCES = [0.1, 0.25, 0.5, 1];
const FAULT_CHANCES = [0.03, 0.1, 0.3];
/** For code that reads the clock: how far it may jump ahead at a step, and the chance that it does. */
const DRIFTS_MS = [1, 1, 100, 1000, 10_000, 600_000, LIMITS.probes.horizonMs];
const DRIFT_CHANCE = 0.25;
/** Runs between two looks at the clock, unless one finds a new state. */
const STRETCH = 1000;

/**
 * Random schedules that favour long stalls, after PCT (Burckhardt et al., 2010): the actor with the highest priority
 * runs, and now and then drops below all others. Runs walk a graph of the states seen so far, so a step that has been
 * taken before costs a few array reads.
 */
export class Sampler {
  runs = 0;
  /** The first loop whose bound kept a move from being tried. */
  cut: CodePoint | undefined = undefined;
  private readonly random: () => number;
  private table: StateTable;
  private nodes: Node[] = [];
  private starts: (Node | undefined)[] = [];
  /** How often this run lets a timer of no request repeat while there is other work. */
  private laps = 0;
  private priorities = new Float64Array(64);
  private readonly path: Move[] = [];
  private readonly drifts: number[] = [];

  /** `found` is given each goal that a run reaches, with a function that writes down the schedule. */
  constructor(
    private readonly model: Model,
    seed: string,
    private readonly found: (goal: string, failure: () => Failure) => void,
  ) {
    this.random = seedrandom.alea(seed);
    this.table = new StateTable(model.world.width);
  }

  /** Makes runs for as long as `goesOn` says. */
  *sample(goesOn: () => boolean): Work {
    while (goesOn()) {
      if (this.nodes.length > LIMITS.sampling.nodes)
        [this.table, this.nodes, this.starts] = [new StateTable(this.model.world.width), [], []];
      const known = this.nodes.length;
      let count = 0;
      do this.run();
      while (++count < STRETCH && this.nodes.length === known && goesOn());
      yield;
    }
  }

  private run(): void {
    const { random, path, drifts, model } = this;
    const { world, starts } = model;
    const start = this.runs++ % starts.length;
    // Each doubling is half as common. Left alone, intervals pile up work until one run has spent the whole budget.
    const round = Math.ceil(this.runs / starts.length);
    this.laps = 1 + (round & -round);
    let node = (this.starts[start] ??= this.nodeOf(model.start(starts[start])));
    const stallChance = STALL_CHANCES[(random() * STALL_CHANCES.length) | 0];
    const faultChance = FAULT_CHANCES[(random() * FAULT_CHANCES.length) | 0];
    const drifting = world.dependencies.clock !== undefined;
    this.priorities.fill(0, 0, world.actors.size);
    const mostSteps = world.options.standIns ? LIMITS.reductions.movesPerSample : Infinity;
    for (let steps = 0; steps < mostSteps;) {
      if (node.violations.length > 0) this.report(node.violations, start, steps);
      const faults = node.choices.length - node.ordinary;
      let choice: Choice;
      if (faults > 0 && random() < faultChance) choice = node.choices[node.ordinary + ((random() * faults) | 0)];
      else if (node.ordinary === 0 || (node.settled && random() < 0.5)) return;
      else choice = this.pick(node);
      path[steps] = choice.move;
      const driftMs = drifting && random() < DRIFT_CHANCE ? DRIFTS_MS[(random() * DRIFTS_MS.length) | 0] : 0;
      drifts[steps++] = driftMs;
      const edge = (driftMs === 0 && choice.edge) || this.take(node, choice, driftMs);
      if (edge.violations.length > 0) this.report(edge.violations, start, steps);
      // A loop that has gone round a few times runs on, to show what it does when it gives up.
      if (random() < stallChance && !choice.retrying) this.priorities[choice.actor] = stallChance < 1 ? -steps : 0;
      node = edge.to;
    }
  }

  /** A move of the actor with the highest priority. One that has none yet draws it now. */
  private pick({ choices, ordinary }: Node): Choice {
    if (ordinary === 1) return choices[0];
    const { priorities, random } = this;
    let best = 0;
    let highest = -Infinity;
    let ties = 0;
    for (let index = 0; index < ordinary; index++) {
      const { actor, tick } = choices[index];
      const priority = tick > this.laps ? -Infinity : (priorities[actor] ||= random());
      if (priority > highest) {
        best = index;
        highest = priority;
        ties = 1;
      } else if (priority === highest && random() * ++ties < 1) best = index;
    }
    return choices[best];
  }

  private take(from: Node, choice: Choice, driftMs: number): Edge {
    const { world } = this.model;
    const state = new Int32Array(world.width);
    this.table.read(from.id, state);
    const edge = {
      violations: applyMove(world, state, choice.move, { driftMs }) ?? NO_VIOLATIONS,
      to: this.nodeOf(state),
    };
    if (driftMs === 0) choice.edge = edge;
    return edge;
  }

  private nodeOf(state: State): Node {
    const { judge, world } = this.model;
    const id = this.table.add(state, 0);
    if (this.nodes[id]) return this.nodes[id];
    const enabled = enabledMoves(world, state);
    this.cut ??= enabled.cut;
    const ordinary = enabled.moves.filter(({ budget }) => budget === NONE);
    const choices = [...ordinary, ...enabled.moves.filter(({ budget }) => budget !== NONE)].map(choiceOf);
    const violations = judge.violations(state, enabled);
    if (world.actors.size > this.priorities.length) this.priorities = new Float64Array(2 * world.actors.size);
    return (this.nodes[id] = {
      id,
      choices,
      ordinary: ordinary.length,
      settled: enabled.status === "settled",
      violations,
    });
  }

  private report(violations: readonly Violation[], start: number, steps: number): void {
    const { model, path, drifts } = this;
    const schedule = (): string[] => path.slice(0, steps).flatMap((move, step) => entriesOf(move, drifts[step]));
    for (const goal of violations.map(goalOf))
      this.found(goal, () => model.failure(goal, model.starts[start], schedule()));
  }
}

function choiceOf(move: Move): Choice {
  const { lap = 0, owner = NOBODY } = opOf(move) ?? {};
  const tick = move.kind === "timer" && owner === NOBODY ? lap : 0;
  return { move, actor: move.actor, tick, retrying: owner !== NOBODY && lap > LIMITS.loops.laps, edge: undefined };
}
