/** Runs the reads that are no part of a scenario, in one fixed order: those that warm a start, and probes. */
import { retainTask } from "../broker/broker.ts";
import { LabError } from "../errors.ts";
import type { Ending } from "../memo/history.ts";
import { type Command, SUBSCRIPTION } from "../messages.ts";
import type { Start } from "../scenario.ts";
import { type Slot, STAGED } from "./cast.ts";
import { BROKER, CACHE, PROCESSES, type State, TIMELINE } from "./layout.ts";
import { Move } from "./move.ts";
import type { Event, World } from "./world.ts";

/** How a read ended. Undefined if it never does. */
export type Outcome = Exclude<Ending, { kind: "uncaught" }> | undefined;

const REASONS = { warm: 0, probe: 1, again: 2 };

export function startState(world: World, start: Start): { state: State; warming: Event[] } {
  const state = world.blank();
  world.driftMs = 0;
  const members = world.slots.slice(0, -1);
  const late = start === "cold" ? lateStarters(world, members) : new Map<Slot, Command[]>();
  const warming = world.record(() => {
    for (const slot of members) if (!late.has(slot)) boot(world, state, slot, slot.name);
    warmUp(world, state, members, start);
    world.enter(state, "running");
    for (const [slot, commands] of late) bootLate(world, state, slot, commands);
  });
  for (const { index } of members) state[PROCESSES + index] = world.processes.release(world.situation(state, index)).id;
  world.violations.length = 0;
  return { state, warming };
}

/**
 * The processes whose start-up is searched, with the commands that it sends: each app process, and a worker that
 * does more than subscribe. Any other worker is taken to have subscribed before the first request.
 */
function lateStarters(world: World, members: Slot[]): Map<Slot, Command[]> {
  const state = world.blank();
  const late = new Map<Slot, Command[]>();
  for (const slot of members) {
    const events = world.record(() => boot(world, state, slot, slot.name));
    const commands = events.flatMap(({ move: { op } }) => (op?.kind === "command" ? [op.command] : []));
    if (slot.role === "app" || !commands.every(isSubscription)) late.set(slot, commands);
  }
  return late;
}

function isSubscription(command: Command): boolean {
  if (command.store === "cache") return command.calls.every(([name]) => SUBSCRIPTION.test(name));
  return command.store === "broker" && (command.action === "follow" || command.action === "consume");
}

/** However late a worker subscribes to the binlog, it gets every change. */
function bootLate(world: World, state: State, slot: Slot, commands: Command[]): void {
  for (const command of commands) {
    if (command.store !== "broker" || command.action !== "follow") continue;
    const task = retainTask(command);
    const input = world.stores.broker.input({ kind: "run", task });
    world.step(state, new Move("task", task, -1, { store: BROKER, input }));
  }
  world.boot(state, slot, slot.name);
}

function warmUp(world: World, state: State, members: Slot[], start: Start): void {
  const visitor = world.slots.at(-1)!;
  const warm = (slot: Slot): void => {
    for (const id of world.ids) {
      const outcome = read(world, state, slot, id, "warm");
      if (outcome?.kind !== "end")
        throw failsAlone(`read(${id}) ${outcome ? `threw ${outcome.error}` : "never ended"}`);
    }
  };
  if (start === "warm") {
    boot(world, state, visitor, "outside");
    warm(visitor);
    world.dismiss(state, visitor);
  } else if (start === "warm-everywhere") members.filter(({ role }) => role === "app").forEach(warm);
}

/** Reads, lets the work that this starts finish, and reads again, all by one route to the cache. Changes the state. */
export function probe(world: World, state: State, slot: Slot, id: number, route: number): Outcome {
  world.enter(state, "probing");
  if (slot.role === "visitor") boot(world, state, slot, "probe");
  if (!read(world, state, slot, id, "probe", route)) return undefined;
  world.enter(state, "probing");
  return read(world, state, slot, id, "again", route);
}

export function failsAlone(how: string): LabError {
  return new LabError(`The strategy fails when run alone: ${how}.`);
}

function boot(world: World, state: State, slot: Slot, name: string): void {
  const isReady = (): boolean => world.situation(state, slot.index).fields.history!.methods !== undefined;
  const isWorker = slot.role === "worker";
  const endings = recorded(world, () => {
    world.boot(state, slot, name);
    // A worker may loop for ever without resolving, so its timers are left to the search.
    run(
      world,
      state,
      () => !isWorker && !isReady(),
      () => false,
    );
  });
  const what = isWorker ? "worker()" : "create()";
  for (const ending of endings) if (ending.kind === "uncaught") throw failsAlone(`${what} threw ${ending.error}`);
  if (!isWorker && !isReady()) throw failsAlone("create() never resolved");
}

function read(world: World, state: State, slot: Slot, id: number, reason: keyof typeof REASONS, route = 0): Outcome {
  const request = STAGED + 3 * id + REASONS[reason];
  const isOpen = (): boolean => world.situation(state, slot.index).fields.history!.open.includes(request);
  const isWork = (timer: Move): boolean => {
    const { op, deadline } = timer;
    const { settleMs } = world.memo.settings;
    if (reason !== "warm")
      return reason === "probe" && world.timelines.all[state[TIMELINE]].dueMs(deadline!) <= settleMs;
    // A warming read's background commands finish, but a timer that only ages its memory is left to the search.
    if (op!.kind !== "timer" || op!.owner !== request || op!.lap > 1 || op!.delayMs > settleMs) return false;
    const { ms } = world.timelines.all[state[TIMELINE]].after(timer.fire!)!.read(undefined, 0);
    return world.memo.learner.next(timer.situation!.fields.history!, timer.stimulus!, ms).added.length > 0;
  };
  const endings = recorded(world, () => {
    world.give(state, world.situation(state, slot.index), { kind: "request", request, call: { op: "read", id } });
    run(world, state, isOpen, isWork, route);
  });
  return endings.find((it): it is NonNullable<Outcome> => it.kind !== "uncaught" && it.request === request);
}

/** Takes every delivery, and a timer only while `waiting` or if it `isWork`. Nothing fails and nothing expires. */
function run(world: World, state: State, waiting: () => boolean, isWork: (timer: Move) => boolean, route = 0): void {
  for (;;) {
    const timeline = world.timelines.all[state[TIMELINE]];
    const moves: Move[] = [];
    const keep = (move: Move): void => {
      const { kind, budget, loop, deadline, fire, store, input } = move;
      if (store === CACHE && input?.kind === "execute" && input.route !== route) return;
      if (budget >= 0 || loop === "spent" || kind === "expire" || kind === "pause" || kind === "crash") return;
      if (kind !== "timer" || (timeline.has(deadline!) && timeline.after(fire!) !== null)) moves.push(move);
    };
    for (const { index } of world.slots) world.menu.ofProcess(world.situation(state, index)).forEach(keep);
    world.graphs.forEach((_, place) => world.menu.ofStore(place, state[place]).forEach(keep));
    const move =
      moves.find(({ kind, loop }) => kind !== "timer" && !loop) ??
      (waiting()
        ? moves.toSorted((a, b) => a.op!.lap - b.op!.lap)[0]
        : moves.find((timer) => !timer.loop && isWork(timer)));
    if (!move) return;
    world.step(state, move);
  }
}

/** The endings that `work` brings about, whether or not the caller keeps a log. */
function recorded(world: World, work: () => void): Ending[] {
  const log = world.record(work);
  world.log?.push(...log);
  return log.flatMap(({ reactions }) => reactions.flatMap(({ endings }) => endings));
}
