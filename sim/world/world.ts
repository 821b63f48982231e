import { Ledgers, type Observation, type Violation } from "../checks/ledger.ts";
import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import { type History, type Stimulus, usesReplica } from "../memo/history.ts";
import type { Graphs, Memo } from "../memo/memo.ts";
import type { Arrival, Clock, Effect, StoreGraph, StoreInput, StoreState, StoreStep } from "../memo/store-graph.ts";
import { rowIds, type Scenario } from "../scenario.ts";
import { type Edit, type Phase, taskWindow } from "../time/deadlines.ts";
import { Timelines } from "../time/timeline.ts";
import { castOf, incarnation, type Slot } from "./cast.ts";
import { BROKER, DATABASE, FAULTS, LEDGER, MAX_BUDGETS, oneFault, PROCESSES, type State, TIMELINE } from "./layout.ts";
import { type InertQueries, losesAtCrash } from "./fusion.ts";
import { LOOP_BOUND, Menu } from "./menu.ts";
import { Move } from "./move.ts";
import { nothingNoted } from "./noted.ts";
import { Processes, type StandIns } from "./processes.ts";
import type { Situation, Transition } from "./situation.ts";

export interface WorldOptions {
  /** Take a reply with its effect, and a start with its first command, where nothing can tell the difference. */
  fuse: boolean;
  /** Keep the time of day, which only code that reads the clock needs. */
  clocked: boolean;
  entropy: number;
  loopBound?: number;
  standIns?: StandIns;
  inert?: InertQueries;
}

/** Thrown when code reads the clock in a world that keeps none. The search starts again in one that does. */
export class NeedsClock extends Error {}

/** One move, or a part of a fused one, with all that it did. */
export interface Event {
  move: Move;
  driftMs: number;
  before: State;
  after: State;
  stores: { place: number; step: StoreStep }[];
  reactions: History[];
  edits: Edit[];
  /** Clock readings, which fix the time of this event. */
  readings: { deadline: string | undefined; ms: number }[];
}

/**
 * Applies moves to states. It is synchronous, and needs `Arena.complete` since it may have to run real code.
 * Every search, the warming, the probes and replay are pickers over this.
 */
export class World {
  readonly slots: Slot[];
  readonly ids: number[];
  readonly width: number;
  readonly stores: Graphs;
  /** In the order of a state. */
  readonly graphs: StoreGraph[];
  readonly timelines: Timelines;
  readonly ledgers: Ledgers;
  readonly processes: Processes;
  readonly menu = new Menu(this);
  readonly budgets: string[];
  readonly callCount: number;
  readonly loopBound: number;
  private readonly fuses: boolean;
  readonly clocked: boolean;
  /** For symmetry: the slot whose process must start before each slot's. Set it before the search lists a start. */
  twins: (number | undefined)[] = [];
  readonly noted = nothingNoted();
  /** How much later than the earliest moment the clock reads during the next move. */
  driftMs = 0;
  /** What moves have broken since a caller last emptied it. */
  readonly violations: Violation[] = [];
  /** The trees of the processes that have booted. */
  readonly roots = new Set<History>();
  /** Set it to have each event recorded. */
  log: Event[] | undefined = undefined;

  private readonly allFaults: number;
  private readonly slotOf = new Map<string, number>();
  private readonly effects = new Map<Effect, Edit | Observation | null>();
  private readonly elapse: Edit;
  private readonly settle: Edit;
  /** Whether the last crash left every store as it was. */
  private crashWasUnseen = false;
  /** The situations that the move under way has led to, and that may have an eager move. */
  private readonly changed: Situation[] = [];
  private state: State = new Int32Array(0);
  private event: Event | undefined = undefined;

  constructor(
    readonly memo: Memo,
    readonly scenario: Scenario,
    readonly options: WorldOptions,
  ) {
    const { settings, program } = memo;
    this.slots = castOf(scenario, program.strategy.worker !== undefined);
    this.ids = rowIds(scenario);
    this.width = PROCESSES + this.slots.length;
    this.stores = memo.storesFor(scenario);
    const { cache, database, broker } = this.stores;
    this.graphs = [cache, database, broker] as StoreGraph<never>[];
    this.clocked = options.clocked;
    this.fuses = options.fuse;
    this.timelines = new Timelines(settings, options.clocked);
    this.elapse = this.timelines.edit({ op: "elapse" });
    this.settle = this.timelines.edit({ op: "enter", phase: "settling" });
    const values = this.ids.map((id) => this.truth(database.states[0], 0, id));
    this.ledgers = new Ledgers(settings.checks, this.ids, values);
    this.processes = new Processes(this.timelines, this.ledgers, options.standIns);
    this.budgets = Object.keys(scenario.faults).filter((name) => scenario.faults[name] > 0);
    if (this.budgets.length > MAX_BUDGETS)
      throw new LabError(`At most ${MAX_BUDGETS} kinds of fault fit one scenario.`);
    this.allFaults = this.budgets.reduce((all, name, budget) => all + scenario.faults[name] * oneFault(budget), 0) | 0;
    this.callCount = scenario.clients.flat().length;
    this.loopBound = (options.loopBound ?? LOOP_BOUND) + (scenario.faults.fail ?? 0);
  }

  /** The stores as they begin, and every slot empty. */
  blank(): State {
    const state = new Int32Array(this.width);
    state[FAULTS] = this.allFaults;
    for (const slot of this.slots) state[PROCESSES + slot.index] = this.processes.fresh(slot).id;
    return state;
  }

  /** The index of a budget, or -1 if the scenario has none of it. */
  budget(name: string): number {
    return this.budgets.indexOf(name);
  }

  situation(state: State, slot: number): Situation {
    return this.processes.all[state[PROCESSES + slot]];
  }

  truth(state: StoreState, server: number, id: number): string | null {
    return this.stores.database.view(state, `${server} ${id}`, (store) => store.truth(server, id));
  }

  hadFault(state: State): boolean {
    return state[FAULTS] !== this.allFaults;
  }

  /** Makes a move, in place. The move must be one that the scheduler lists for this state. */
  step(state: State, move: Move): void {
    if (this.changed.length > 0) this.changed.length = 0;
    if (move.after) this.perform(state, move.after, false);
    this.perform(state, move);
  }

  /** The events of `work`, which stay out of any log that the caller keeps. */
  record(work: () => void): Event[] {
    const outer = this.log;
    const log: Event[] = (this.log = []);
    try {
      work();
    } finally {
      this.log = outer;
    }
    return log;
  }

  /** Starts a process in an empty slot. */
  boot(state: State, slot: Slot, name: string): void {
    this.give(state, this.processes.fresh(slot, this.root(slot, name)), { kind: "boot" });
  }

  /** Gives a process an input that is no part of the scenario. */
  give(state: State, situation: Situation, stimulus: Stimulus): void {
    const staged = this.processes.change(situation, { staged: true });
    this.step(state, new Move("start", "", -1, { situation: staged, stimulus }));
  }

  /** Ends a process that is no part of the scenario, and empties its slot. */
  dismiss(state: State, slot: Slot): void {
    this.state = state;
    const situation = this.situation(state, slot.index);
    const { name } = situation.fields.history!.identity;
    const { edits } = this.processes.crash(situation);
    this.take({ situation: this.processes.fresh(slot), edits, observations: [] });
    this.graphs.forEach((graph, place) =>
      this.runStore(place, graph.input({ kind: "drop", process: name, except: [] })),
    );
  }

  enter(state: State, phase: Phase): void {
    this.state = state;
    this.edit(this.timelines.edit({ op: "enter", phase }));
    this.edit(this.elapse);
  }

  /** What a move does to its process. `nowMs` is the time that the process would read. */
  transitionOf(move: Move, nowMs: number): Transition {
    const reaction = this.memo.learner.next(move.situation!.fields.history!, move.stimulus!, nowMs);
    if (reaction.failure) throw reaction.failure;
    const { readClock, readRandom, drewToken } = reaction.reaction!;
    if (readClock) this.noteClock(undefined);
    this.noted.random ||= readRandom;
    this.noted.tokens ||= drewToken;
    this.noted.replica ||= reaction.added.some(usesReplica);
    const transition = this.processes.react(move, reaction);
    if (!readClock) move.transition = transition;
    return transition;
  }

  private perform(state: State, move: Move, eagerly = true): void {
    this.state = state;
    const timeline = state[TIMELINE];
    if (this.log) {
      const before = state.slice();
      this.event = {
        move,
        driftMs: this.driftMs,
        before,
        after: before,
        stores: [],
        reactions: [],
        edits: [],
        readings: [],
      };
    } else this.event = undefined;
    if (move.budget >= 0) state[FAULTS] -= oneFault(move.budget);
    if (move.fire) this.edit(move.fire);
    this.apply(move);
    if (state[TIMELINE] !== timeline) this.edit(this.elapse);
    if (this.event) this.log!.push(Object.assign(this.event, { after: state.slice() }));
    this.event = undefined;
    if (this.fuses && eagerly) this.makeEagerMoves(state, move);
  }

  private apply(move: Move): void {
    const { processes } = this;
    switch (move.kind) {
      case "start":
      case "deliver":
      case "timer":
        return this.feed(move);
      case "effect": {
        const step = this.storeStep(move.store, move.input!);
        if (step.waiting || move.budget >= 0) {
          this.take((move.transition ??= processes.mark(move.situation!, move.sent!, move.budget >= 0)));
        } else if (move.pins >= 0)
          this.take((move.transition ??= processes.pin(move.situation!, move.sent!, move.pins)));
        return this.spread(move.store, step);
      }
      case "task":
      case "expire":
        return this.runStore(move.store, move.input!);
      case "fail":
        return this.take((move.transition ??= processes.fail(move.situation!, move.sent!)));
      case "pause":
        return this.take((move.transition ??= processes.pause(move)));
      case "lose":
        this.take((move.transition ??= processes.closed(move.situation!, move.sent!)));
        return this.runStore(move.store, move.input!);
      case "crash":
        return this.crash(move);
    }
  }

  private feed(move: Move): void {
    let { transition } = move;
    if (!transition) {
      const { ms } = this.timelines.all[this.state[TIMELINE]].read(undefined, this.driftMs);
      transition = cached((move.timed ??= new Map<number, Transition>()), ms, () => this.transitionOf(move, ms));
      if (!move.transition) this.clock(undefined);
    }
    this.take(transition);
    if (!transition.situation.busy) this.noticeEnd();
  }

  private crash(move: Move): void {
    const { slot, fields } = move.situation!;
    const worker = slot.role === "worker" ? this.root(slot, incarnation(slot, fields.restarts + 1)) : undefined;
    const { situation } = (move.transition ??= this.processes.crash(move.situation!, worker));
    this.take(move.transition);
    const except = fields.sent.map(({ op }) => op.connection);
    const drop: StoreInput = { kind: "drop", process: fields.history!.identity.name, except };
    const before = this.state.slice(0, TIMELINE);
    (move.drops ??= this.graphs.map((graph) => graph.input(drop))).forEach((input, place) =>
      this.runStore(place, input),
    );
    this.crashWasUnseen = before.every((id, place) => id === this.state[place]);
    if (worker) this.feed((move.reboot ??= new Move("start", "", -1, { situation, stimulus: { kind: "boot" } })));
    this.noticeEnd();
  }

  private makeEagerMoves(state: State, last: Move): void {
    if (last.kind === "crash" && this.crashWasUnseen && losesAtCrash(this, last.situation!)) {
      return this.perform(state, this.menu.ofProcess(this.situation(state, last.situation!.slot.index)).at(-1)!);
    }
    for (let situation = this.changed.pop(); situation; situation = this.changed.pop()) {
      if (state[PROCESSES + situation.slot.index] !== situation.id) continue;
      if (!situation.moves) this.menu.ofProcess(situation);
      if (situation.eager) this.perform(state, situation.eager);
    }
  }

  private take({ situation, edits, observations, reaction }: Transition): void {
    const { state } = this;
    state[PROCESSES + situation.slot.index] = situation.id;
    if (situation.mayBeEager && this.fuses) this.changed.push(situation);
    for (let index = 0; index < edits.length; index++) this.edit(edits[index]);
    for (let index = 0; index < observations.length; index++) this.observe(observations[index]);
    if (reaction) this.event?.reactions.push(reaction);
  }

  private observe(observation: Observation): void {
    const { ledger, violations } = this.ledgers.all[this.state[LEDGER]].after(observation);
    this.state[LEDGER] = ledger.id;
    const excused = observation.kind === "threw" && this.hadFault(this.state);
    if (violations.length > 0 && !excused) this.violations.push(...violations);
  }

  private edit(edit: Edit): void {
    this.state[TIMELINE] = this.timelines.all[this.state[TIMELINE]].after(edit)!.id;
    this.event?.edits.push(edit);
  }

  /** The settle time begins when the last request has ended. */
  private noticeEnd(): void {
    for (let slot = 0; slot < this.slots.length; slot++) if (this.situation(this.state, slot).busy) return;
    if (this.timelines.all[this.state[TIMELINE]].phase === "running") this.edit(this.settle);
  }

  private runStore(place: number, input: StoreInput): void {
    this.spread(place, this.storeStep(place, input));
  }

  private storeStep(place: number, input: StoreInput): StoreStep {
    const graph = this.graphs[place];
    return graph.step(graph.states[this.state[place]], input, this.clock);
  }

  private spread(place: number, step: StoreStep): void {
    this.state[place] = step.state.id;
    this.event?.stores.push({ place, step });
    const { effects } = step;
    for (let index = 0; index < effects.length; index++) {
      const effect = effects[index];
      if (effect.kind === "reply" || effect.kind === "push" || effect.kind === "block") this.arrive(effect);
      else if (effect.kind === "follow") this.runStore(DATABASE, this.stores.database.input(effect));
      else if (effect.kind === "binlog") {
        if (this.memo.program.strategy.worker) this.runStore(BROKER, this.feedOf(effect));
      } else if (effect.kind !== "reset") {
        let action = this.effects.get(effect);
        if (action === undefined) this.effects.set(effect, (action = this.actionOf(effect)));
        if (action && effect.kind === "commit") this.observe(action as Observation);
        else if (action) this.edit(action as Edit);
      }
    }
  }

  private arrive(arrival: Arrival): void {
    const situation = this.situation(this.state, this.slotOf.get(arrival.process)!);
    let transition = situation.arrivals.get(arrival);
    if (!transition) situation.arrivals.set(arrival, (transition = this.processes.arrive(situation, arrival)));
    this.take(transition);
  }

  private actionOf(effect: Extract<Effect, { kind: "schedule" | "cancel" | "commit" }>): Edit | Observation | null {
    if (effect.kind === "cancel") return this.timelines.edit({ op: "close", key: effect.key });
    if (effect.kind === "commit") {
      return (effect.server === 0 && this.ledgers.observe({ kind: "commit", values: effect.values })) || null;
    }
    const window = taskWindow(effect.key, effect.delay, effect.process, this.memo.settings.bounds);
    return window ? this.timelines.edit({ op: "open", window }) : null;
  }

  private readonly feeds = new Map<Effect, StoreInput>();
  private feedOf(effect: Extract<Effect, { kind: "binlog" }>): StoreInput {
    const { server, changes } = effect;
    return cached(this.feeds, effect, () => this.stores.broker.input({ kind: "commit", server, changes }));
  }

  private root({ index, role }: Slot, name: string): History {
    this.slotOf.set(name, index);
    const root = this.memo.learner.root({
      name,
      role: role === "worker" ? role : "app",
      entropy: this.options.entropy,
    });
    this.roots.add(root);
    return root;
  }

  private noteClock(deadline: string | undefined): void {
    if (deadline === undefined && !this.clocked) throw new NeedsClock();
    this.noted.clock = true;
  }

  private readonly clock: Clock = (deadline) => {
    this.noteClock(deadline);
    const { ms, timeline } = this.timelines.all[this.state[TIMELINE]].read(deadline, this.driftMs);
    this.state[TIMELINE] = timeline.id;
    this.event?.readings.push({ deadline, ms });
    return ms;
  };
}
