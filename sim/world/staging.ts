/** Brings a world to the state from which a scenario starts. */
import { retainTask } from "../broker/broker.ts";
import { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { Graphs } from "../memo/memo.ts";
import type { Command } from "../messages.ts";
import { FIRST_STAGED_REQUEST } from "../process/types.ts";
import { requestText, type Start } from "../scenario.ts";
import type { Slot } from "../slots.ts";
import type { DatabaseStore } from "../store.ts";
import { taskWindow } from "../time/deadlines.ts";
import { BROKER, CACHE, DATABASE, MONITOR, PROCESSES, type State, TIMELINE } from "./layout.ts";
import { common, NONE } from "./move.ts";
import type { MoveRecord } from "./step.ts";
import { dueMoves, isSilent, type Sleep, UndisturbedRun } from "./undisturbed.ts";
import { World } from "./world.ts";

/** Warming reads are numbered from here: beyond any call of a scenario, and below the probes. */
const FIRST_WARMING = FIRST_STAGED_REQUEST / 2;

export function failsAlone(how: string): LabError {
  return new LabError(`The strategy fails when run alone: ${how}.`);
}

export function mustBoot(run: UndisturbedRun, ...process: Parameters<UndisturbedRun["boot"]>): void {
  const problem = run.boot(...process);
  if (problem) throw failsAlone(problem);
}

/** Runs the strategy's `setup`, if it has one, on the stores as they begin. No check watches it. */
export function runSetup({ memo, scenario, clocked }: World): UndisturbedRun {
  const world = new World(memo, scenario, { fuse: false, clocked, variation: { entropy: 0 } });
  const run = new UndisturbedRun(world, world.blank());
  if (!world.memo.program.strategy.setup) return run;
  mustBoot(run, world.visitor, "setup", "setup");
  run.stepper.dismiss(world.visitor);
  const seeded = world.store(run.state, DATABASE);
  run.state[DATABASE] = world.stores.database.derive(
    seeded,
    "baseline",
    (it: DatabaseStore) => it.baseline?.() ?? it.committed(0),
  ).id;
  return run;
}

const afterSetup = new WeakMap<Graphs, State>();

/** The stores as `setup` left them, and every slot empty. */
export function initialState(world: World): State {
  const state = world.blank();
  state.set(cached(afterSetup, world.stores, () => runSetup(world).state.slice(0, TIMELINE)));
  state[MONITOR] = world.monitor.initial(world.store(state, DATABASE), world.store(state, CACHE));
  openExpiries(new UndisturbedRun(world, state));
  return state;
}

/** Starts the TTLs of the keys that the cache already holds. */
function openExpiries({ world, state, stepper }: UndisturbedRun): void {
  for (const { task, delay } of world.store(state, CACHE).tasks) {
    const window = taskWindow(world.stores.cache.deadlineKey(task), delay, undefined, world.memo.settings.bounds);
    if (window) stepper.editTime({ op: "open", window });
  }
}

export function startState(world: World, start: Start): { state: State; warming: MoveRecord[] } {
  const state = initialState(world);
  const run = new UndisturbedRun(world, state);
  const members = world.slots.slice(0, -1);
  const late = lateStarters(world, members, start);
  for (const slot of members) if (!late.has(slot)) mustBoot(run, slot, slot.name);
  warmUp(run, members, start);
  if (start !== "cold") age(run, world.options.variation.ageMs ?? 0);
  run.stepper.editTime({ op: "enter", phase: world.scenario.turns ? "turns" : "running" });
  for (const [slot, commands] of late) startLate(run, slot, commands);
  for (const { index } of members) state[PROCESSES + index] = world.processes.release(world.process(state, index)).id;
  return { state, warming: run.log };
}

/**
 * The processes whose start-up is searched, with the commands that it sends. From a cold start that is every process,
 * and after an outside process has warmed the cache, the workers. A worker that only takes from the queue or the binlog
 * misses nothing by being late. Code that can tell when it is connected is late from both starts, in every process.
 */
function lateStarters(world: World, members: Slot[], start: Start): Map<Slot, Command[]> {
  const late = new Map<Slot, Command[]>();
  if (world.scenario.turns || start === "warm-everywhere") return late;
  // A stateless start-up does nothing but connect.
  const appsAreLate = start === "cold" ? !world.hidesConnections : world.options.connectsLate;
  for (const slot of members.filter(({ role }) => role === "worker" || appsAreLate)) {
    const commands = startUpCommands(world, slot);
    const onlyTakes = commands.every(
      (it) => it.store === "broker" && (it.action === "follow" || it.action === "consume"),
    );
    if (slot.role === "app" || !onlyTakes || world.options.connectsLate) late.set(slot, commands);
  }
  return late;
}

function startUpCommands(world: World, slot: Slot): Command[] {
  const run = new UndisturbedRun(world, initialState(world));
  mustBoot(run, slot, slot.name);
  return run.log.flatMap(({ move }) => (move.kind === "execute" ? [move.op.command] : []));
}

/** However late a worker subscribes to the binlog, it gets every change. */
function startLate(run: UndisturbedRun, slot: Slot, commands: Command[]): void {
  for (const command of commands) {
    if (command.store !== "broker" || command.action !== "follow") continue;
    const task = retainTask(command, slot.name);
    const input = run.world.stores.broker.input({ kind: "run", task });
    run.stepper.make({ ...common(task, NONE), kind: "task", store: BROKER, input, finishesCommand: false });
  }
  run.start(slot, slot.name);
}

function warmUp(run: UndisturbedRun, members: Slot[], start: Start): void {
  const { world, state } = run;
  const warm = (slot: Slot): void => {
    world.reads.forEach((read, index) => {
      const request = FIRST_WARMING + index;
      // A warming read's background commands finish, but a timer that only ages its memory is left to the search.
      const isWork = (sleep: Sleep): boolean =>
        sleep.kind === "timer" &&
        sleep.op.owner === request &&
        sleep.op.lap === 1 &&
        sleep.op.delayMs <= world.memo.settings.settleMs &&
        !isSilent(world, state, sleep);
      const outcome = run.request(slot, request, read, isWork);
      if (outcome?.kind === "end") return;
      throw failsAlone(`${requestText(read)} ${outcome ? `threw ${outcome.error}` : "never ended"}`);
    });
  };
  const warmFromOutside = (): void => {
    mustBoot(run, world.visitor, "outside");
    warm(world.visitor);
    run.stepper.dismiss(world.visitor);
  };
  if (start === "warm") warmFromOutside();
  if (start !== "warm-everywhere") return;
  for (const slot of members.filter(({ role }) => role === "app")) {
    const before = state.join();
    // A stateless process keeps nothing of a read, so one history of the visitor's serves for all of them.
    if (world.options.stateless && !world.clocked) warmFromOutside();
    else warm(slot);
    if (state.join() === before) return;
  }
}

/** Lets time pass over the warm entries, with whatever has to expire or fire on the way. */
function age(run: UndisturbedRun, ageMs: number): void {
  if (ageMs === 0) return;
  const { world, state, stepper } = run;
  const key = "age";
  const aged = world.timelines.edit({ op: "fire", key });
  stepper.editTime({ op: "open", window: { key, kind: "timer", minMs: ageMs, maxMs: ageMs, process: key } });
  for (let fired = 0; fired < LIMITS.probes.firings && !world.timeline(state).after(aged); fired++) {
    const { sleeps } = dueMoves(world, state);
    const sleep = sleeps.find(({ kind }) => kind === "expire") ?? sleeps[0];
    if (!sleep) break;
    stepper.make(sleep);
    run.finish({ isWaiting: () => false, isWork: () => false });
  }
  stepper.editTime(world.timeline(state).after(aged) ? aged : { op: "close", key });
}
