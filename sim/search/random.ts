import seedrandom from "seedrandom";
import type { Violation } from "../checks/ledger.ts";
import { NOBODY } from "../memo/history.ts";
import { STARTS } from "../scenario.ts";
import type { State } from "../world/layout.ts";
import type { Move } from "../world/move.ts";
import { LOOP_BOUND } from "../world/menu.ts";
import type { Arena, Finding } from "./arena.ts";
import { withDrift } from "./schedule.ts";
import { StateTable } from "../world/state-table.ts";

/** A state that runs have passed through, with the ways out of it that they have taken. */
interface Node {
  id: number;
  /** The faults come last, from `ordinary` on. */
  moves: Move[];
  ordinary: number;
  edges: (Edge | undefined)[];
  settled: boolean;
  violations: Violation[];
}

interface Edge {
  to: Node;
  violations: Violation[];
}

/** Each run draws one of each: the chance at a step that the running actor stalls, and that a fault strikes. */
const STALL_CHANCES = [0.1, 0.25, 0.5, 1];
const FAULT_CHANCES = [0.03, 0.1, 0.3];
/** For code that reads the clock: how far it may jump ahead at a step, and the chance that it does. */
const DRIFTS_MS = [1, 1, 100, 1000, 10_000, 600_000];
const DRIFT_CHANCE = 0.25;
const MAX_NODES = 200_000;

/**
 * Random schedules that favour long stalls, after PCT (Burckhardt et al., 2010): the actor with the highest priority
 * runs, and now and then drops below all others. Runs walk a graph of the states seen so far, so a step that has been
 * taken before costs a few array reads.
 */
export class Sampler {
  runs = 0;
  private readonly random: () => number;
  private table: StateTable;
  private nodes: Node[] = [];
  private starts: (Node | undefined)[] = [];
  /** How often this run lets a timer of no request repeat while there is other work. */
  private laps = 0;
  private priorities = new Float64Array(64);
  private readonly path: Move[] = [];
  private readonly drifts: number[] = [];

  /** `found` is given each broken check, with a function that writes down the schedule. */
  constructor(
    private readonly arena: Arena,
    seed: string,
    private readonly found: (check: string, finding: () => Finding) => void,
  ) {
    this.random = seedrandom.alea(seed);
    this.table = new StateTable(arena.world.width);
  }

  /** Makes `count` more runs, or fewer if the world comes to hold `maxSituations` first. */
  sample(count: number, maxSituations: number): Promise<void> {
    return this.arena.complete(() => this.walk(count, maxSituations));
  }

  private walk(count: number, maxSituations: number): void {
    const { random, path, drifts, arena } = this;
    const { world } = arena;
    if (this.nodes.length > MAX_NODES) [this.table, this.nodes, this.starts] = [new StateTable(world.width), [], []];
    for (let run = 0; run < count && world.processes.all.length < maxSituations; run++) {
      const start = this.runs++ % STARTS.length;
      // Each doubling is half as common. Left alone, intervals pile up work until one run has spent the whole budget.
      const round = Math.ceil(this.runs / STARTS.length);
      this.laps = 1 + (round & -round);
      let node = (this.starts[start] ??= this.nodeOf(arena.start(STARTS[start])));
      const stallChance = STALL_CHANCES[(random() * STALL_CHANCES.length) | 0];
      const faultChance = FAULT_CHANCES[(random() * FAULT_CHANCES.length) | 0];
      const drifting = world.noted.clock;
      this.priorities.fill(0, 0, world.menu.actorCount);
      let steps = 0;
      for (;;) {
        if (node.violations.length > 0) this.report(node.violations, start, steps);
        const faults = node.moves.length - node.ordinary;
        let index: number;
        if (faults > 0 && random() < faultChance) index = node.ordinary + ((random() * faults) | 0);
        else if (node.ordinary === 0 || (node.settled && random() < 0.5)) break;
        else index = this.pick(node);
        const move = (path[steps] = node.moves[index]);
        const driftMs = drifting && random() < DRIFT_CHANCE ? DRIFTS_MS[(random() * DRIFTS_MS.length) | 0] : 0;
        drifts[steps++] = driftMs;
        const edge = (driftMs === 0 && node.edges[index]) || this.take(node, index, driftMs);
        if (edge.violations.length > 0) this.report(edge.violations, start, steps);
        // A loop that has gone round a few times runs on, to show what it does when it gives up.
        if (random() < stallChance && !(move.op && move.op.lap > LOOP_BOUND && move.op.owner !== NOBODY))
          this.priorities[move.actor] = stallChance < 1 ? -steps : 0;
        node = edge.to;
      }
    }
  }

  /** A move of the actor with the highest priority. One that has none yet draws it now. */
  private pick({ moves, ordinary }: Node): number {
    if (ordinary === 1) return 0;
    const { priorities, random } = this;
    let best = 0;
    let highest = -Infinity;
    let ties = 0;
    for (let index = 0; index < ordinary; index++) {
      const { actor, kind, op } = moves[index];
      const waits = kind === "timer" && op!.lap > this.laps && op!.owner === NOBODY;
      const priority = waits ? -Infinity : (priorities[actor] ||= random());
      if (priority > highest) {
        best = index;
        highest = priority;
        ties = 1;
      } else if (priority === highest && random() * ++ties < 1) best = index;
    }
    return best;
  }

  private take(from: Node, index: number, driftMs: number): Edge {
    const { world, scheduler } = this.arena;
    const state = new Int32Array(world.width);
    this.table.read(from.id, state);
    world.driftMs = driftMs;
    world.violations.length = 0;
    scheduler.advance(state, from.moves[index]);
    const edge = { violations: [...world.violations], to: this.nodeOf(state) };
    if (driftMs === 0) from.edges[index] = edge;
    return edge;
  }

  private nodeOf(state: State): Node {
    const { scheduler, judge, world } = this.arena;
    const id = this.table.add(state, 0);
    if (this.nodes[id]) return this.nodes[id];
    const count = scheduler.list(state);
    const listed = scheduler.moves.slice(0, count);
    const ordinary = listed.filter(({ budget }) => budget < 0);
    const moves = [...ordinary, ...listed.filter(({ budget }) => budget >= 0)];
    const { status } = scheduler;
    const violations = judge.violations(state, status);
    if (world.menu.actorCount > this.priorities.length) this.priorities = new Float64Array(2 * world.menu.actorCount);
    const edges = moves.map(() => undefined);
    return (this.nodes[id] = {
      id,
      moves,
      ordinary: ordinary.length,
      edges,
      settled: status === "settled",
      violations,
    });
  }

  private report(violations: Violation[], start: number, steps: number): void {
    const schedule = (): string[] =>
      this.path.slice(0, steps).flatMap(({ label, loop }, step) => (loop ? [] : withDrift(label, this.drifts[step])));
    for (const { check } of violations) this.found(check, () => this.arena.finding(check, STARTS[start], schedule()));
  }
}
