/** Lists what can happen to one process, whatever the rest of the world is doing. */
import { cached } from "../intern.ts";
import type { Stimulus } from "../memo/history.ts";
import { type CommandOp, NOBODY, type Op, type TimerOp } from "../memo/op.ts";
import { type Call, callOf } from "../slots.ts";
import { type Connection, processOf } from "../store.ts";
import { isBounded, latency } from "../time/deadlines.ts";
import { CONNECTION_FAULTS, mayBeRejected } from "./faults.ts";
import { PLACE_OF } from "./layout.ts";
import { isUnobservable, loopOf } from "./loops.ts";
import {
  type DeliverMove,
  type ExecuteMove,
  type Move,
  NONE,
  ofProcess,
  type PauseMove,
  type StartMove,
  type TimerMove,
} from "./move.ts";
import { deadlineOf, type Delivery, isDisconnection, pauserOf, type ProcessState, type Sent } from "./process-state.ts";
import type { World } from "./world.ts";

const LABELS = {
  before: { outage: "is cut off", drop: "drops" },
  after: { outage: "and fails", drop: "and drops" },
};

export function listProcessMoves(world: World, process: ProcessState): Move[] {
  const { history, sent, staged } = process.fields;
  const commands = [...firstOfEach(sent, ({ op }) => op.connection), ...closesOfBlocked(process)].flatMap((it) =>
    commandMoves(world, process, it),
  );
  if (!history) return commands;
  return [
    ...commands,
    ...[...deliveries(world, process), ...timers(world, process)].flatMap((move) => [move, ...pauses(world, move)]),
    ...(staged ? [] : starts(world, process)),
    ...waitsBehindPause(world, process),
    ...idleDisconnections(world, process),
    ...crashes(world, process),
  ];
}

/** Redis drops a blocked command as soon as its connection closes. */
function closesOfBlocked(process: ProcessState): Sent[] {
  return process.fields.sent.filter(
    ({ op, orphan }) => op.kind === "close" && op.store === "cache" && !orphan && process.sentOn(op.connection)?.late,
  );
}

/** Whether a worker has died of its own errors so often that it counts as a loop which was cut. */
export const hasDiedTooOften = (world: World, { fields }: ProcessState): boolean =>
  fields.history?.mayDie === true && fields.restarts >= world.loopBound;

/** An input from outside the scenario: a boot, or a warming or probing read. */
export function stagedStart(process: ProcessState, stimulus: Stimulus): StartMove {
  return Object.assign(ofProcess("", NONE, process), {
    kind: "start" as const,
    stimulus,
    timed: undefined,
    client: NONE,
  });
}

function actorOf(world: World, { slot }: ProcessState, op: Op | undefined): number {
  return world.actor((op && callOf(slot, op.owner)?.actor) ?? slot.name);
}

function starts(world: World, process: ProcessState): StartMove[] {
  const { slot, history } = process;
  const { progress } = process.fields;
  if (!process.busy || !history.ready) return [];
  return slot.clients.flatMap((calls, client): StartMove[] => {
    const next = calls[progress[client]];
    if (!next || calls.some(({ number }) => history.open.includes(number))) return [];
    // Clients with the very same work in one process cannot be told apart, so they begin in order.
    const isAhead = (others: Call[], other: number): boolean =>
      other < client && progress[other] === 0 && workOf(others) === workOf(calls);
    if (slot.clients.some(isAhead)) return [];
    const stimulus = { kind: "request", request: next.number, call: next.request } as const;
    const twin = process.unstarted ? (world.twins[slot.index] ?? NONE) : NONE;
    const base = ofProcess(`${next.actor} starts`, world.actor(next.actor), process);
    return [Object.assign(base, { twin, kind: "start" as const, stimulus, timed: undefined, client })];
  });
}

/** The first delivery on each connection, alone or in one chunk with any number of those behind it. */
function deliveries(world: World, process: ProcessState): DeliverMove[] {
  const { inbox, stalls, staged } = process.fields;
  const bounded = isBounded(world.memo.settings.bounds);
  const joins = (it: Delivery): boolean =>
    !staged &&
    it.store !== "broker" &&
    !isDisconnection(it) &&
    stalls.every(({ deadline }) => deadline !== it.deadline);
  return firstOfEach(inbox, ({ connection, deadline }) => connection ?? deadline).flatMap((first) => {
    const { op, deadline, connection } = first;
    const ready = connection ? inbox.filter((it) => it.connection === connection) : [first];
    // The reply to a command that was held back is so too, but it always comes.
    const loop = op && loopOf(world, process.slot, op) && "held";
    const joining = ready.findIndex((it) => !joins(it));
    return Array.from({ length: joining < 0 ? ready.length : Math.max(1, joining) }, (_, more): DeliverMove => {
      const parts = ready.slice(0, more + 1);
      const label = `${op ? `${deadline} replies` : `${connection} receives`}${more > 0 ? ` with ${more} more` : ""}`;
      const stimulus: Stimulus = more > 0 ? { kind: "chunk", parts: parts.map((it) => it.stimulus) } : first.stimulus;
      const others = more > 0 ? parts.slice(1).map((it) => it.deadline) : undefined;
      const fire = bounded ? world.timelines.edit({ op: "fire", key: deadline, with: others }) : undefined;
      const base = ofProcess(label, actorOf(world, process, op), process, loop);
      return Object.assign(base, { fire, kind: "deliver" as const, stimulus, timed: undefined, deliveries: parts });
    });
  });
}

const timersOf = (world: World, process: ProcessState): TimerOp[] =>
  process.timers.filter((op) => !isUnobservable(world, process.slot, op));

/** Node keeps timers of one length in a list, so they fire in the order set. Connections finish in any order. */
function timers(world: World, process: ProcessState): TimerMove[] {
  return firstOfEach(timersOf(world, process), (op) => (op.connecting ? op : op.immediate ? -1 : op.delayMs)).map(
    (op) => {
      const key = deadlineOf(process.history.identity.name, op);
      const label = `${key} ${op.connecting ? "connects" : "fires"}`;
      const base = ofProcess(label, actorOf(world, process, op), process, loopOf(world, process.slot, op));
      const [fire, stimulus] = [world.timelines.edit({ op: "fire", key }), { kind: "timer", op: op.id } as const];
      return Object.assign(base, { fire, kind: "timer" as const, stimulus, timed: undefined, op });
    },
  );
}

/** Each request may stall once, and so may a process in its start-up, and for each message. */
function mayPause(world: World, { slot, fields }: ProcessState, op: Op): boolean {
  const isWork = op.owner < 0 || callOf(slot, op.owner) !== undefined;
  return Boolean(world.memo.settings.bounds.pauseMs) && isWork && !fields.paused.includes(pauserOf(op));
}

function pauses(world: World, input: DeliverMove | TimerMove): PauseMove[] {
  const { process, actor, fire, loop } = input;
  const [delivery, chunked] = input.kind === "deliver" ? input.deliveries : [];
  const op = input.kind === "timer" ? input.op : delivery?.op;
  if (!op || !fire || chunked || !mayPause(world, process, op)) return [];
  return [
    { ...ofProcess(`${fire.key} pauses`, actor, process), fire, loop, kind: "pause", op, delivery, behind: undefined },
  ];
}

/** While a request is paused, its other inputs and those of no request may wait too, as in a garbage collection. */
function waitsBehindPause(world: World, process: ProcessState): PauseMove[] {
  const { inbox, stalls } = process.fields;
  if (stalls.length === 0) return [];
  const due = timersOf(world, process).map((op) => ({ op, deadline: deadlineOf(process.history.identity.name, op) }));
  return [...inbox, ...due].flatMap(({ op, deadline }): PauseMove[] => {
    const owner = op?.owner ?? NOBODY;
    const behind = stalls.find((it) => !it.behind && (owner === NOBODY || owner === it.owner))?.deadline;
    if (!behind || stalls.some((it) => it.deadline === deadline)) return [];
    const base = ofProcess(`${deadline} waits`, actorOf(world, process, op), process);
    const fire = world.timelines.edit({ op: "fire", key: deadline });
    return [{ ...base, fire, kind: "pause", op, delivery: undefined, behind }];
  });
}

const executions = new WeakMap<World["graphs"][number], WeakMap<Op, ExecuteMove["input"][]>>();

function commandMoves(world: World, process: ProcessState, sent: Sent): Move[] {
  const { op, orphan, executing } = sent;
  const { connection } = op;
  const store = PLACE_OF[op.store];
  const graph = world.graphs[store];
  const [actor, loop] = [actorOf(world, process, op), loopOf(world, process.slot, op)];
  const base = (label: string) => ofProcess(label, actor, process, loop);
  const close = (label: string): Move => {
    return { ...base(label), kind: "close", sent, op, store, input: graph.input({ kind: "disconnect", connection }) };
  };
  if (op.kind === "close") return [close(`${connection} closes`)];

  const name = deadlineOf(processOf(connection), op);
  const budget = orphan ? NONE : world.budget(CONNECTION_FAULTS[op.store].budget);
  const ways = budget === NONE ? [] : CONNECTION_FAULTS[op.store].ways;
  const routes = executing ? 0 : graph.store.routes(op.command as never);
  const held = routes > 1 && op.command.store === "database" ? op.command.held : undefined;
  const inputs = cached(
    cached(executions, graph, () => new WeakMap()),
    op,
    () => [],
  );
  const moves: Move[] = [];
  for (let route = 0; route < routes; route++) {
    if (held === "later" && route !== process.fields.pins?.[connection]) continue;
    const input = (inputs[route] ??= graph.input({ kind: "execute", connection, command: op.command, route }));
    const label = route === 0 ? `${name} runs` : `${name} runs by route ${route}`;
    const run: ExecuteMove = Object.assign(base(label), {
      kind: "execute" as const,
      sent,
      op,
      store,
      input,
      pins: held === "first",
      doom: undefined,
    });
    moves.push(run, ...ways.map((doom) => ({ ...run, label: `${label} ${LABELS.after[doom]}`, budget, doom })));
  }
  if (ways.length > 0 && !executing && mayBeRejected(op.command))
    moves.push({ ...base(`${name} fails`), budget, kind: "reject", sent, op });
  // A command that a store is still working on has its faults already, unless it is blocked.
  for (const how of !executing || sent.late ? ways : []) {
    moves.push({ ...base(`${name} ${LABELS.before[how]}`), budget, kind: "disconnect", connection, op, how });
  }
  if (orphan) moves.push({ ...close(`${name} is lost`), loop: undefined });
  else if (isUnsent(world, process, sent, op)) moves.push({ ...base(`${name} is sent late`), kind: "late-send", op });
  return moves;
}

/** Whether a pause can still fall before the command is sent. Without a bound, it may take any time anyway. */
function isUnsent(world: World, process: ProcessState, { executing }: Sent, op: CommandOp): boolean {
  return !executing && latency(op.store, world.memo.settings.bounds) !== undefined && mayPause(world, process, op);
}

/** A database connection can drop between two statements, and lose its locks while its process still counts on them. */
function idleDisconnections(world: World, process: ProcessState): Move[] {
  const budget = world.budget("db-fail");
  const { history } = process;
  if (budget === NONE || (history.ops.length === 0 && !history.listening)) return [];
  const isIdle = (name: Connection): boolean => !process.sentOn(name) && !process.isBroken(name);
  return [...history.connections.values()]
    .filter(({ name, store, closed }) => store === "database" && !closed && isIdle(name))
    .map(({ name }) => {
      const base = ofProcess(`${name} drops`, actorOf(world, process, undefined), process);
      return { ...base, budget, kind: "disconnect", connection: name, op: undefined, how: "drop" };
    });
}

/** An unhandled error may end its process at no cost to the budget. */
function crashes(world: World, process: ProcessState): Move[] {
  const { slot, fields, history } = process;
  const { ops, open, ready, mayDie, identity } = history;
  if (ops.length + fields.inbox.length + open.length === 0 && ready && slot.role !== "worker") return [];
  const crash = (how: string, budget: number): Move[] => [
    { ...ofProcess(`${identity.name} ${how}`, world.actor(identity.name), process), budget, kind: "crash" },
  ];
  if (mayDie && !hasDiedTooOften(world, process)) return crash("dies", NONE);
  const budget = world.budget("crash");
  return budget === NONE ? [] : crash("crashes", budget);
}

function workOf(calls: Call[]): string {
  return JSON.stringify(calls.map(({ request }) => request));
}

export function firstOfEach<T>(items: readonly T[], group: (item: T) => unknown): readonly T[] {
  if (items.length < 2) return items;
  return items.filter((item, index) => items.findIndex((other) => group(other) === group(item)) === index);
}
