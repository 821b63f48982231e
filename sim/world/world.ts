import { present } from "../assert.ts";
import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { History, Identity } from "../memo/history.ts";
import type { Graphs, Memo } from "../memo/memo.ts";
import { usesReplica } from "../memo/op.ts";
import type { Effect, StoreGraph, StoreInput, StoreState } from "../memo/store-graph.ts";
import type { Request } from "../messages.ts";
import type { Variation } from "../result.ts";
import { judgedReads, type Scenario } from "../scenario.ts";
import { type Slot, slotsOf } from "../slots.ts";
import { type Edit, isBounded } from "../time/deadlines.ts";
import { SymbolicTimeline } from "../time/symbolic.ts";
import { type Timeline, Timelines } from "../time/timeline.ts";
import type { CodePoint, Dependencies } from "./dependencies.ts";
import { FAULTS, MAX_BUDGETS, oneFault, PROCESSES, type State, TIMELINE } from "./layout.ts";
import { type Monitor, NO_MONITOR } from "./monitor.ts";
import { type ExecuteMove, type InputMove, type Move, NONE } from "./move.ts";
import type { ProcessState, Transition } from "./process-state.ts";
import { Processes, type StandIns } from "./processes.ts";

/** Lets a reduction have a lone query run at once. */
export interface InertQueries {
  isInert(world: World, query: ExecuteMove): boolean;
}

export interface WorldOptions {
  /** Take a reply with its effect, and a start with its first command, where nothing can tell the difference. */
  fuse: boolean;
  /** Keep the time of day, which only code that reads the clock needs. */
  clocked: boolean;
  variation: Variation;
  /** The app's requests share no memory that can change. */
  stateless?: boolean;
  connectsLate?: boolean;
  onInput?: () => void;
  monitor?: Monitor;
  standIns?: StandIns;
  inert?: InertQueries;
}

/** The moves that a process state has, whatever the rest of the world is doing. */
export interface ProcessMoves {
  moves: Move[];
  /** The one that may as well be made at once. */
  eager: Move | undefined;
  /** A worker has died so often that it is not let die again. */
  deathsCut: boolean;
}

/** Thrown when code reads the clock in a world that keeps none. The search starts again in one that does. */
export class NeedsClock extends Error {}

/**
 * One scenario's constants, and the tables in which its states are looked up. The tables only grow, and an entry
 * never changes, so `enabledMoves` and `applyMove` depend on their arguments alone. They may have to run real code,
 * and so need `synchronously`.
 */
export class World {
  readonly slots: Slot[];
  readonly visitor: Slot;
  /** The reads that are warmed and judged. */
  readonly reads: Request[];
  readonly width: number;
  readonly stores: Graphs;
  /** In the order of a state. */
  readonly graphs: StoreGraph[];
  readonly timelines: Timelines;
  readonly monitor: Monitor;
  readonly processes: Processes;
  readonly budgets: string[];
  readonly allFaults: number;
  readonly callCount: number;
  readonly loopBound: number;
  readonly clocked: boolean;
  /** The code cannot tell when a connection is made or made again: it is stateless, and no time is measured or bounded. */
  readonly hidesConnections: boolean;
  readonly edits: Record<"elapse" | "settle", Edit>;
  /** For symmetry: the slot whose process must start before each slot's. Set it before the search lists a start. */
  readonly twins: (number | undefined)[] = [];

  readonly dependencies: Dependencies = {};
  /** The trees of the processes that have booted. */
  readonly roots = new Set<History>();
  /** By the id of a process state, and by a store's place and the id of its state. */
  readonly processMoves: (ProcessMoves | undefined)[] = [];
  readonly storeMoves: (Move[] | undefined)[][] = [[], [], []];
  /** What each effect of a store does to the timeline, or gives to the broker. */
  readonly effectEdits = new Map<Effect, Edit | null>();
  readonly brokerInputs = new Map<Effect, StoreInput>();
  readonly actors = new Map<string, number>();
  private readonly slotOf = new Map<string, number>();

  constructor(
    readonly memo: Memo,
    readonly scenario: Scenario,
    readonly options: WorldOptions,
  ) {
    const { settings, program } = memo;
    this.slots = slotsOf(scenario, program.strategy.worker !== undefined);
    this.visitor = this.slots[this.slots.length - 1];
    this.reads = judgedReads(scenario);
    this.width = PROCESSES + this.slots.length;
    this.stores = memo.storesFor(scenario);
    const { cache, database, broker } = this.stores;
    this.graphs = [cache, database, broker] as StoreGraph<never>[];
    this.clocked = options.clocked;
    const shortestMs = Math.min(settings.settleMs, settings.maxStaleMs ?? Infinity);
    const isTimed = options.clocked || isBounded(settings.bounds) || shortestMs < LIMITS.reductions.reconnectsWithinMs;
    this.hidesConnections = options.stateless === true && !isTimed;
    this.timelines = new Timelines(settings, options.clocked);
    SymbolicTimeline.empty(this.timelines);
    this.edits = {
      elapse: this.timelines.edit({ op: "elapse" }),
      settle: this.timelines.edit({ op: "enter", phase: "settling" }),
    };
    this.monitor = options.monitor ?? NO_MONITOR;
    this.processes = new Processes(this.timelines, this.monitor, this, options.standIns);
    this.budgets = Object.keys(scenario.faults).filter((name) => scenario.faults[name] > 0);
    if (this.budgets.length > MAX_BUDGETS)
      throw new LabError(`At most ${MAX_BUDGETS} kinds of fault fit one scenario.`);
    this.allFaults = this.budgets.reduce((all, name, budget) => all + scenario.faults[name] * oneFault(budget), 0) | 0;
    this.callCount = scenario.clients.flat().length;
    const retries = (scenario.faults.fail ?? 0) + (scenario.faults["db-fail"] ?? 0) + (scenario.faults.failover ?? 0);
    this.loopBound = (options.variation.loopBound ?? LIMITS.loops.laps) + retries;
  }

  /** The stores as they begin, and every slot empty. */
  blank(): State {
    const state = new Int32Array(this.width);
    state[FAULTS] = this.allFaults;
    for (const slot of this.slots) state[PROCESSES + slot.index] = this.processes.fresh(slot).id;
    return state;
  }

  /** The index of a budget, or NONE if the scenario has none of it. */
  budget(name: string): number {
    return this.budgets.indexOf(name);
  }

  isTicking(slot: Slot): boolean {
    const { ticking, loopBound } = this.options.variation;
    return ticking === undefined ? loopBound !== undefined : ticking === slot.name;
  }

  actor(name: string): number {
    return cached(this.actors, name, () => this.actors.size);
  }

  process(state: State, slot: number): ProcessState {
    return this.processes.all[state[PROCESSES + slot]];
  }

  processNamed(state: State, name: string): ProcessState {
    return this.process(state, present(this.slotOf.get(name), `a process named ${name}`));
  }

  timeline(state: State): Timeline {
    return this.timelines.all[state[TIMELINE]];
  }

  store(state: State, place: number): StoreState {
    return this.graphs[place].states[state[place]];
  }

  hadFault(state: State): boolean {
    return state[FAULTS] !== this.allFaults;
  }

  /** The history of a process that is about to boot in that slot. */
  root(slot: Slot, name: string, role: Identity["role"] = slot.role === "worker" ? "worker" : "app"): History {
    const { entropy, skew, draw } = this.options.variation;
    this.slotOf.set(name, slot.index);
    const root = this.memo.learner.root({
      name,
      role,
      entropy: role === "setup" ? 0 : entropy,
      shared: slot.clients.length > 1 || undefined,
      announces: (this.budget("failover") !== NONE && !this.hidesConnections && slot.role !== "visitor") || undefined,
      connectsLate: (this.options.connectsLate && role !== "setup") || undefined,
      skewMs: skew?.process === slot.name ? skew.ms : undefined,
      draw:
        draw && (draw.process ?? slot.name) === slot.name && role !== "setup"
          ? { value: draw.value, alternates: draw.alternates }
          : undefined,
    });
    this.roots.add(root);
    return root;
  }

  /** What an input does to its process. `nowMs` is the time that the process would read. */
  transitionOf(move: InputMove, nowMs: number): Transition & { reaction: History } {
    this.options.onInput?.();
    const history = this.memo.learner.next(move.process.history, move.stimulus, nowMs);
    if (history.failure) throw history.failure;
    const { readClock, readOwnClock, readRandom, drewToken } = present(history.reaction, "a reaction to each input");
    const { dependencies } = this;
    if (readClock) this.noteClock({ history }, undefined);
    if (readOwnClock) dependencies.ownClock ??= { history };
    if (readRandom) dependencies.random ??= { history };
    if (drewToken) dependencies.tokens ??= { history };
    if (history.added.some(usesReplica)) dependencies.replica ??= { history };
    if (history.startError && !history.ready) dependencies.failedStart ??= { history };
    const transition = this.processes.react(move, history);
    if (!readClock) move.transition = transition;
    return transition as Transition & { reaction: History };
  }

  /** The code has read the time of day, or the time left until `deadline`. */
  noteClock(point: CodePoint, deadline: string | undefined): void {
    if (deadline === undefined && !this.clocked) throw new NeedsClock();
    this.dependencies.clock ??= point;
  }
}
