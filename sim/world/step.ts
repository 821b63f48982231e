/** What one move does to a state. */
import { assert, present } from "../assert.ts";
import { cached } from "../intern.ts";
import type { History } from "../memo/history.ts";
import type { Arrival, Effect, StoreInput, StoreState, StoreStep } from "../memo/store-graph.ts";
import { isRead } from "../scenario.ts";
import { callOf, incarnation, type Slot } from "../slots.ts";
import type { Connection } from "../store.ts";
import type { Edit } from "../time/deadlines.ts";
import type { Violation } from "../violation.ts";
import type { CodePoint } from "./dependencies.ts";
import { losesAtCrash, movesOf } from "./fusion.ts";
import {
  BROKER,
  CACHE,
  DATABASE,
  FAULTS,
  MONITOR,
  oneFault,
  PLACE_OF,
  PROCESSES,
  type State,
  TIMELINE,
} from "./layout.ts";
import type { Observation } from "./monitor.ts";
import { type CrashMove, type InputMove, type Move, NONE, opOf, type SkipMove } from "./move.ts";
import { stagedStart } from "./process-moves.ts";
import type { ProcessState, Transition } from "./process-state.ts";
import { droppedAtReset, editFor, exchangeOf, senderOn } from "./store-effects.ts";
import type { World } from "./world.ts";

/** One move, or a part of a fused one, with all that it did. */
export interface MoveRecord {
  move: Exclude<Move, SkipMove>;
  /** The skip that it was a part of. */
  within?: SkipMove;
  driftMs: number;
  before: State;
  after: State;
  stores: { place: number; input: StoreInput; step: StoreStep }[];
  reactions: History[];
  edits: Edit[];
  /** Clock readings, which fix the time of this move. */
  readings: { deadline: string | undefined; ms: number }[];
}

export const NO_VIOLATIONS: readonly Violation[] = [];

function isReading({ process, stimulus }: InputMove): boolean {
  if (stimulus.kind === "request") return isRead(stimulus.call);
  const calls = process.fields.history?.open.flatMap((request) => callOf(process.slot, request) ?? []) ?? [];
  return calls.some(({ request }) => isRead(request));
}

/** Changes one state in place, move by move, and gathers what those moves broke. It lives no longer than its caller's call. */
export class Stepper {
  violations = NO_VIOLATIONS;
  /** How much later than the earliest moment the clock reads. */
  driftMs = 0;
  /** The process states that moves have led to, and that may have an eager move. */
  private changed: ProcessState[] | undefined = undefined;
  private move: Move | undefined = undefined;
  private record: MoveRecord | undefined = undefined;

  /** With a `log`, each move is recorded in it. */
  constructor(
    readonly world: World,
    readonly state: State,
    readonly log?: MoveRecord[],
  ) {}

  /** Makes an enabled move, with the start that was put off until it and the moves that may as well follow at once. */
  make(move: Exclude<Move, SkipMove>): void {
    if (move.after) this.perform(move.after);
    const stores = move.kind === "crash" ? this.state.slice(0, TIMELINE) : undefined;
    this.perform(move);
    if (move.kind === "crash" && stores?.every((id, place) => id === this.state[place])) this.loseCommand(move);
    this.makeEagerMoves();
  }

  makeEagerMoves(): void {
    const { world, state } = this;
    for (let process = this.changed?.pop(); process; process = this.changed?.pop()) {
      if (state[PROCESSES + process.slot.index] !== process.id) continue;
      const { eager } = world.processMoves[process.id] ?? movesOf(world, process);
      assert(eager?.kind !== "skip", "a skip is never eager");
      if (eager) this.perform(eager);
    }
  }

  /** Makes that move alone. */
  perform(move: Exclude<Move, SkipMove>): void {
    const { state, log } = this;
    const timeline = state[TIMELINE];
    this.move = move;
    if (log) {
      const before = state.slice();
      this.record = {
        move,
        driftMs: this.driftMs,
        before,
        after: before,
        stores: [],
        reactions: [],
        edits: [],
        readings: [],
      };
    }
    if (move.budget !== NONE) state[FAULTS] -= oneFault(move.budget);
    if (move.fire) this.edit(move.fire);
    this.apply(move);
    if (state[TIMELINE] !== timeline) this.edit(this.world.edits.elapse);
    if (this.record) log?.push(Object.assign(this.record, { after: state.slice() }));
    this.record = undefined;
  }

  /** Changes the timeline between two moves. */
  editTime(edit: Edit): void {
    this.edit(this.world.timelines.edit(edit));
    this.edit(this.world.edits.elapse);
  }

  /** Ends a process that is no part of the scenario, and empties its slot. */
  dismiss(slot: Slot): void {
    const { world } = this;
    const process = world.process(this.state, slot.index);
    this.take({ ...world.processes.crash(process), process: world.processes.fresh(slot) });
    this.forget(process.history.identity.name, []);
  }

  private apply(move: Exclude<Move, SkipMove>): void {
    const { processes } = this.world;
    switch (move.kind) {
      case "start":
      case "deliver":
      case "timer":
        return this.feed(move);
      case "execute": {
        const step = this.storeStep(move.store, move.input);
        if (step.keepsSession && move.process.slot.role !== "worker" && move.process.fields.history)
          this.world.dependencies.session ??= { history: move.process.history, op: move.op };
        if (step.waiting || move.doom || move.pins) this.take((move.transition ??= processes.take(move)));
        return this.spread(move.store, move.input, step);
      }
      case "task":
      case "expire":
      case "timeout":
        return this.runStore(move.store, move.input);
      case "reject":
        return this.take((move.transition ??= processes.reject(move.process, move.sent)));
      case "disconnect": {
        const store = move.op?.store ?? "database";
        return this.take((move.transition ??= processes.disconnect(move.process, move.connection, store, move.how)));
      }
      case "pause":
        return this.take((move.transition ??= processes.pause(move)));
      case "late-send":
        return this.take((move.transition ??= processes.sendLate(move)));
      case "close":
        this.take((move.transition ??= processes.closed(move.process, move.sent)));
        return this.runStore(move.store, move.input);
      case "crash":
        return this.crash(move);
    }
  }

  private feed(move: InputMove): void {
    const { world, state } = this;
    if (world.scenario.turns && move.kind === "start" && isReading(move))
      this.observe(
        world.monitor.onTurn?.(world.store(state, DATABASE), world.store(state, CACHE), this.clockFor(move)),
      );
    const transition = move.transition ?? this.timedTransition(move);
    this.take(transition);
    if (this.world.scenario.turns) this.noticeWrite(move, transition);
    else if (!transition.process.busy) this.noticeEnd();
  }

  private clockFor(move: InputMove): number {
    const { world } = this;
    const isStill = world.options.variation.stillClock && move.kind !== "timer" && isReading(move);
    return isStill ? 0 : world.timeline(this.state).read(undefined, this.driftMs).ms;
  }

  private timedTransition(move: InputMove): Transition {
    const { world } = this;
    const ms = this.clockFor(move);
    const transition = move.timed?.get(ms) ?? world.transitionOf(move, ms);
    if (move.transition) return transition;
    (move.timed ??= new Map()).set(ms, transition);
    this.fixPresent(undefined);
    return transition;
  }

  private crash(move: CrashMove): void {
    const { world } = this;
    const { slot, fields, history } = move.process;
    const worker = slot.role === "worker" ? world.root(slot, incarnation(slot, fields.restarts + 1)) : undefined;
    const transition = (move.transition ??= world.processes.crash(move.process, worker));
    this.take(transition);
    this.forget(
      history.identity.name,
      fields.sent.map(({ op }) => op.connection),
    );
    if (worker) this.feed(stagedStart(transition.process, { kind: "boot" }));
    this.noticeEnd();
  }

  private loseCommand({ process }: CrashMove): void {
    const { world } = this;
    if (!world.options.fuse || !losesAtCrash(world, process)) return;
    const loss = movesOf(world, world.process(this.state, process.slot.index)).moves.find((it) => it.kind === "close");
    this.perform(present(loss, "a way to lose a dead process's command"));
  }

  /** Has the stores disconnect a process, but for the connections that still carry something. */
  private forget(process: string, except: Connection[]): void {
    this.world.graphs.forEach((graph, place) => this.runStore(place, graph.input({ kind: "drop", process, except })));
  }

  private take({ process, edits, observations, reaction, dropped }: Transition): void {
    this.state[PROCESSES + process.slot.index] = process.id;
    if (process.mayBeEager && this.world.options.fuse) (this.changed ??= []).push(process);
    for (let index = 0; index < edits.length; index++) this.edit(edits[index]);
    for (let index = 0; index < observations.length; index++) this.observe(observations[index]);
    if (reaction) this.record?.reactions.push(reaction);
    if (!dropped) return;
    const place = PLACE_OF[dropped.store];
    this.runStore(place, this.world.graphs[place].input({ kind: "disconnect", connection: dropped.connection }));
  }

  private observe(observation: Observation | undefined): void {
    if (!observation) return;
    const { world, state } = this;
    const { id, violations } = world.monitor.after(state[MONITOR], observation, world.hadFault(state));
    state[MONITOR] = id;
    if (violations.length > 0) this.violations = [...this.violations, ...violations];
  }

  private edit(edit: Edit): void {
    const timeline = this.world.timeline(this.state).after(edit);
    assert(timeline, "an enabled move is due");
    this.state[TIMELINE] = timeline.id;
    this.record?.edits.push(edit);
  }

  /** The settle time begins when the last request has ended. */
  private noticeEnd(): void {
    const { world, state } = this;
    for (let slot = 0; slot < world.slots.length; slot++) if (world.process(state, slot).busy) return;
    if (world.timeline(state).phase === "running") this.edit(world.edits.settle);
  }

  /** Where requests take turns, it begins again at the end of each write, and at each step that a write has put off. */
  private noticeWrite(move: InputMove, { process, reaction }: Transition): void {
    const ended = reaction?.endings.flatMap((it) => (it.kind === "uncaught" ? [] : [it.request])) ?? [];
    const putOff = move.kind === "timer" && move.op.lap === 1 ? [move.op.owner] : [];
    for (const request of [...ended, ...putOff]) {
      const call = callOf(process.slot, request);
      if (call && !isRead(call.request)) this.edit(this.world.timelines.edit({ op: "mark" }));
    }
  }

  private runStore(place: number, input: StoreInput): void {
    this.spread(place, input, this.storeStep(place, input));
  }

  private storeStep(place: number, input: StoreInput): StoreStep {
    const graph = this.world.graphs[place];
    return graph.step(graph.states[this.state[place]], input, this);
  }

  private spread(place: number, input: StoreInput, step: StoreStep): void {
    const { world, state } = this;
    const before = state[place];
    state[place] = step.state.id;
    this.record?.stores.push({ place, input, step });
    if (before !== step.state.id && place === CACHE)
      this.observe(world.monitor.onCacheChange?.(world.store(state, DATABASE), step.state));
    const { effects } = step;
    for (let index = 0; index < effects.length; index++) {
      const effect = effects[index];
      switch (effect.kind) {
        case "reply":
          if (place === DATABASE) {
            this.observe(world.monitor.onAnswer?.(exchangeOf(world, state, effect), step.state));
            if ("postgres" in effect.reply && effect.reply.postgres?.random === "number")
              world.dependencies.sqlRandom ??= this.point();
          }
          this.arrive(effect);
          break;
        case "push":
        case "block":
          this.arrive(effect);
          break;
        case "commit":
          if (effect.server !== 0) break;
          this.observe(
            world.monitor.onCommit(effect, world.store(state, CACHE), senderOn(world, state, effect.connection)),
          );
          break;
        case "binlog":
          this.feedBroker(effect);
          break;
        case "follow":
          this.runStore(DATABASE, world.stores.database.input(effect));
          break;
        case "reset":
          this.dropCacheConnections(world.graphs[place].states[before]);
          break;
        case "schedule":
        case "cancel": {
          let edit = world.effectEdits.get(effect);
          if (edit === undefined) world.effectEdits.set(effect, (edit = editFor(world, effect)));
          if (edit) this.edit(edit);
        }
      }
    }
  }

  private arrive(arrival: Arrival): void {
    const { world } = this;
    const process = world.processNamed(this.state, arrival.process);
    let transition = process.arrivals.get(arrival);
    if (!transition) process.arrivals.set(arrival, (transition = world.processes.arrive(process, arrival)));
    this.take(transition);
  }

  private feedBroker(effect: Extract<Effect, { kind: "binlog" }>): void {
    const { memo, brokerInputs, stores } = this.world;
    if (!memo.program.strategy.worker) return;
    const { server, changes } = effect;
    this.runStore(
      BROKER,
      cached(brokerInputs, effect, () => stores.broker.input({ kind: "commit", server, changes })),
    );
  }

  private dropCacheConnections(before: StoreState): void {
    const { world, state } = this;
    for (const { index } of world.slots) {
      for (const name of droppedAtReset(world, world.process(state, index), before)) {
        const process = world.process(state, index);
        if (!process.isBroken(name)) this.take(world.processes.disconnect(process, name, "cache", "drop"));
      }
    }
  }

  /** A store reads the time of day, or the time left until a deadline. */
  readClock(deadline: string | undefined): number {
    const { world } = this;
    if (!world.dependencies.ownClock || !world.clocked) {
      const point = this.point();
      world.noteClock(point, deadline);
      world.dependencies.ownClock ??= point;
    }
    return this.fixPresent(deadline);
  }

  /** The code behind this move. A store's own task has none, so any process stands for the place. */
  private point(): CodePoint {
    const { world, move } = this;
    const history = (move && "process" in move && move.process.fields.history) || [...world.roots][0];
    return { history, op: move && opOf(move) };
  }

  /** Once anyone has read a clock, the present is that time and no other. */
  private fixPresent(deadline: string | undefined): number {
    const { world, state } = this;
    const { ms, timeline } = world.timeline(state).read(deadline, this.driftMs);
    state[TIMELINE] = timeline.id;
    this.record?.readings.push({ deadline, ms });
    return ms;
  }
}
