import { present } from "../assert.ts";
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { Failure, Model } from "../model/model.ts";
import { entriesOf } from "../model/schedule.ts";
import { Inclusion } from "../reduce/inclusion.ts";
import { isBounded } from "../time/deadlines.ts";
import { goalOf, type Violation } from "../violation.ts";
import type { CodePoint } from "../world/dependencies.ts";
import { enabledMoves, skipsOf } from "../world/enabled.ts";
import type { State } from "../world/layout.ts";
import type { Move } from "../world/move.ts";
import { applyMove } from "../world/next.ts";
import { StateTable } from "../world/state-table.ts";
import { BreadthFirst, FewestStalls, type Frontier } from "./frontier.ts";
import type { Work } from "./meter.ts";
import { Skips } from "./skips.ts";

/** A state at which a goal was reached, and the move out of it that did so, if it took one. */
interface Place {
  id: number;
  last: Move | undefined;
  toleratedMs: number;
  faults: number;
}

export interface ExhaustiveOptions {
  inclusion?: boolean;
  /** Also skip ahead through the loops that are held back. */
  skips?: boolean;
  /** For a search that may well run out of budget before breadth first came to any end. */
  byStalls?: boolean;
  /** How many places to keep for each goal, beside the last. */
  examples?: number;
}

/** Between two looks at the clock. A new process state always ends a stretch, as it may have run real code. */
const STRETCH = 256;

/**
 * Searches every reachable state. All the states that need n faults come before any that needs n + 1, so the first
 * schedule to break a check has the fewest faults.
 */
export class Exhaustive {
  /** For each goal and number of faults, where it was reached first, and where last: with all else done, the cause is often another. */
  readonly reached = new Map<string, Place[]>();
  /** The first loop whose bound kept a move from being searched. */
  cut: CodePoint | undefined = undefined;
  /** Whether any such loop is more than upkeep, so that more laps or a skip could show something. */
  holdsLoop = false;
  private readonly table: StateTable;
  private readonly inclusion: Inclusion | undefined;
  private readonly skips: Skips | undefined;
  /** The skip that led to a state, which is too costly to find again. */
  private readonly skipped = new Map<number, Move>();
  private readonly examples: number;
  readonly frontier: Frontier;
  private readonly state: State;
  private readonly next: State;
  private passedThrough = 0;

  /** Needs `synchronously`. */
  constructor(
    readonly model: Model,
    { inclusion = true, skips = false, byStalls, examples = 1 }: ExhaustiveOptions = {},
  ) {
    const { width, timelines, clocked, slots, memo } = model.world;
    // A shared process has a history for nearly every state, and breadth first would replay it for each.
    byStalls ??= slots.some(({ clients }) => clients.length > 1) && !isBounded(memo.settings.bounds);
    const frontier = (this.frontier = byStalls ? new FewestStalls() : new BreadthFirst());
    // A clock is read at the earliest time allowed, which a wider zone would change.
    this.inclusion = inclusion && !clocked ? new Inclusion(timelines, width, frontier) : undefined;
    this.skips = skips ? new Skips() : undefined;
    this.examples = examples;
    this.table = new StateTable(width);
    this.state = new Int32Array(width);
    this.next = new Int32Array(width);
    // A start's parent is negative, and says which start it is.
    model.starts.forEach((start, index) => this.reach(model.start(start), -1 - index));
  }

  get states(): number {
    return this.table.size;
  }

  /** The process states that the search has come to. Those that a loop has run through are cheap, and count little. */
  get processStates(): number {
    return this.model.world.processes.all.length - Math.floor(this.passedThrough * (1 - LIMITS.loops.skippedShare));
  }

  get isComplete(): boolean {
    return this.frontier.isEmpty;
  }

  /** Every schedule without a fault and with up to this many stalls has been searched. */
  get stalls(): number {
    return this.isComplete ? Infinity : this.frontier.stalls;
  }

  /** Searches until it is complete or has that many states or process states, or until it reaches a new goal. */
  *search(mostStates: number, mostProcessStates: number): Work {
    const processStates = this.model.world.processes.all;
    const goals = this.reached.size;
    const goesOn = (): boolean =>
      !this.isComplete &&
      this.table.size < mostStates &&
      this.processStates < mostProcessStates &&
      this.reached.size === goals;
    while (goesOn()) {
      const known = processStates.length;
      for (let count = 0; count < STRETCH && processStates.length === known && goesOn(); count++) this.expandNext();
      yield;
    }
  }

  /** Needs `synchronously`. */
  failures(): Failure[] {
    return [...this.reached].flatMap(([goal, places]) =>
      places.map(({ id, last }) => {
        const moves = last ? [last] : [];
        for (; this.table.parent(id) >= 0; id = this.table.parent(id)) moves.unshift(this.moveInto(id));
        const start = this.model.starts[-1 - this.table.parent(id)];
        return this.model.failure(
          goal,
          start,
          moves.flatMap((move) => entriesOf(move)),
        );
      }),
    );
  }

  private expandNext(): void {
    const { state, next, frontier } = this;
    const id = frontier.take();
    if (id === undefined) return;
    const { judge, world } = this.model;
    this.table.read(id, state);
    const enabled = enabledMoves(world, state);
    if (enabled.cut) {
      this.cut ??= enabled.cut;
      this.holdsLoop ||=
        [...(enabled.held ?? []), ...enabled.moves].some(({ loop }) => loop === "held") || !enabled.cut.op;
    }
    if ((enabled.status !== "open" || enabled.resting) && !frontier.isRepeat) {
      const probing = this.placesOf("converges") < this.examples;
      this.report(judge.violations(state, enabled, probing), id, undefined);
    }
    const moves = frontier.select(this.skips && enabled.held ? [...enabled.moves, ...skipsOf(enabled)] : enabled.moves);
    for (let index = 0; index < moves.length; index++) {
      const move = moves[index];
      for (let place = 0; place < next.length; place++) next[place] = state[place];
      const violations = move.kind === "skip" || move.loop ? this.runLoop(move) : applyMove(world, next, move);
      if (!violations) continue;
      if (violations.length > 0) this.report(violations, id, move);
      const isNew = this.reach(next, id, move);
      if (isNew && move.kind === "skip") this.skipped.set(this.table.size - 1, move);
    }
  }

  private runLoop(move: Move): readonly Violation[] | undefined {
    const { world } = this.model;
    const known = world.processes.all.length;
    const violations =
      move.kind === "skip" ? this.skips?.attempt(world, this.next, move) : applyMove(world, this.next, move);
    this.passedThrough += world.processes.all.length - known;
    return violations;
  }

  private reach(state: State, parent: number, move?: Move): boolean {
    const { size } = this.table;
    const id = this.inclusion?.widerThan(state, size) ?? this.table.add(state, parent);
    this.frontier.add(id, id === size, move);
    return id === size;
  }

  /** Of tolerated violations, the one that is kept last is the longest. */
  private report(violations: readonly Violation[], id: number, last: Move | undefined): void {
    for (const violation of violations) {
      const places = cached(this.reached, goalOf(violation), () => []);
      const place = { id, last, toleratedMs: violation.toleratedMs ?? 0, faults: this.frontier.faults };
      if (this.placesOf(goalOf(violation)) <= this.examples) places.push(place);
      else if (place.toleratedMs >= places[places.length - 1].toleratedMs) places[places.length - 1] = place;
    }
  }

  private placesOf(goal: string): number {
    return this.reached.get(goal)?.filter(({ faults }) => faults === this.frontier.faults).length ?? 0;
  }

  /** Finding a move again is cheaper than keeping one for every state. */
  private moveInto(id: number): Move {
    const { world } = this.model;
    const from = new Int32Array(this.state.length);
    this.table.read(this.table.parent(id), from);
    const leadsThere = (move: Move): boolean => {
      const to = from.slice();
      applyMove(world, to, move);
      return this.table.holds(id, to);
    };
    return this.skipped.get(id) ?? present(enabledMoves(world, from).moves.find(leadsThere), "a move into each state");
  }
}
