import { cached } from "../intern.ts";
import { isFromStartUp, NOBODY, type Op } from "../memo/history.ts";
import type { StoreGraph, StoreInput, StoreState } from "../memo/store-graph.ts";
import { processOf } from "../store.ts";
import { isBounded } from "../time/deadlines.ts";
import { type Call, callOf } from "./cast.ts";
import { eagerMove, withLateStart } from "./fusion.ts";
import { PLACE_OF } from "./layout.ts";
import { Move, type MoveKind } from "./move.ts";
import { deadlineOf, type Sent, type Situation } from "./situation.ts";
import type { World } from "./world.ts";

/** Laps of a polling loop that are searched in every order. */
export const LOOP_BOUND = 3;

/** A loop that has gone round this often with nothing else to wait for is taken never to end. */
export const MAX_LAPS = 500;

/** More messages than this to one process, for each request, count as a loop. */
const PUSHES_PER_CALL = 3;

/** Lists the moves of one process or one store. Whether a move is allowed in a given state is the world's to say. */
export class Menu {
  private readonly actors = new Map<string, number>();
  private readonly executions = new WeakMap<Op, StoreInput[]>();
  private readonly tasks: Move[][][] = [[], [], []];

  constructor(private readonly world: World) {}

  get actorCount(): number {
    return this.actors.size;
  }

  ofProcess(situation: Situation): Move[] {
    if (situation.moves) return situation.moves;
    const moves = this.list(situation);
    if (!this.world.options.fuse) return (situation.moves = moves);
    situation.eager = eagerMove(this.world, situation, moves) ?? null;
    return (situation.moves = withLateStart(this.world, situation, moves));
  }

  ofStore(place: number, id: number): Move[] {
    const graph = this.world.graphs[place];
    return (this.tasks[place][id] ??= this.listTasks(graph, graph.states[id]));
  }

  /** The states of a store whose moves have been listed, which are all that a search has reached. */
  statesSeen(place: number): StoreState[] {
    const { states } = this.world.graphs[place];
    return states.filter(({ id }) => id === 0 || this.tasks[place][id] !== undefined);
  }

  private list(situation: Situation): Move[] {
    const { fields } = situation;
    const { history, sent, inbox } = fields;
    const moves: Move[] = [];
    for (const it of firstOfEach(sent, ({ op }) => op.connection)) moves.push(...this.ofSent(situation, it));
    if (!history) return moves;
    const { name } = history.identity;
    for (const delivery of firstOfEach(inbox, ({ connection, deadline }) => connection ?? deadline)) {
      const { op, deadline, stimulus, connection } = delivery;
      const label = op ? `${deadline} replies` : `${connection} receives`;
      moves.push(...this.ofInput("deliver", label, { situation, op, delivery, deadline, stimulus }));
    }
    // Node keeps timers of one length in a list, so they fire in the order set.
    const timers = history.ops.filter((op) => op.kind === "timer");
    for (const op of firstOfEach(timers, ({ delayMs, immediate }) => (immediate ? -1 : delayMs))) {
      const deadline = deadlineOf(name, op);
      moves.push(
        ...this.ofInput("timer", `${deadline} fires`, {
          situation,
          op,
          deadline,
          stimulus: { kind: "timer", op: op.id },
        }),
      );
    }
    if (!fields.staged) moves.push(...this.starts(situation));
    return [...moves, ...this.holds(situation), ...this.crashes(situation)];
  }

  /** An unhandled error may end its process at no cost to the budget. A worker that keeps dying is a loop. */
  private crashes(situation: Situation): Move[] {
    const { slot, fields } = situation;
    const { ops, open, methods, mayDie, identity } = fields.history!;
    if (ops.length + fields.inbox.length + open.length === 0 && methods && slot.role !== "worker") return [];
    const crash = (how: string, budget: number): Move[] => [
      new Move("crash", `${identity.name} ${how}`, this.actor(identity.name), { situation, budget }),
    ];
    if (mayDie) {
      if (fields.restarts < this.world.loopBound) return crash("dies", -1);
      this.world.noted.loops = true;
    }
    const budget = this.world.budget("crash");
    return budget < 0 ? [] : crash("crashes", budget);
  }

  /** While a request is paused, its other inputs and those of no request may wait too, as in a garbage collection. */
  private holds(situation: Situation): Move[] {
    const { history, inbox, stalls } = situation.fields;
    if (stalls.length === 0) return [];
    const timers = history!.ops.filter(({ kind }) => kind === "timer");
    const inputs = [...inbox, ...timers.map((op) => ({ op, deadline: deadlineOf(history!.identity.name, op) }))];
    return inputs.flatMap(({ op, deadline }) => {
      const owner = op?.owner ?? NOBODY;
      const behind = stalls.find((it) => !it.behind && (owner === NOBODY || owner === it.owner))?.deadline;
      if (!behind || stalls.some((it) => it.deadline === deadline)) return [];
      const fire = this.world.timelines.edit({ op: "fire", key: deadline });
      return new Move("pause", `${deadline} waits`, this.actorOf(situation, op), {
        situation,
        op,
        deadline,
        fire,
        behind,
      });
    });
  }

  private starts(situation: Situation): Move[] {
    const { slot, fields } = situation;
    const { history, progress } = fields;
    if (!situation.busy || !history!.methods) return [];
    return slot.clients.flatMap((calls, client) => {
      const next = calls[progress[client]];
      if (!next || calls.some(({ number }) => history!.open.includes(number))) return [];
      // Clients with the very same work in one process cannot be told apart, so they begin in order.
      const isAhead = (others: Call[], other: number): boolean =>
        other < client && progress[other] === 0 && workOf(others) === workOf(calls);
      if (slot.clients.some(isAhead)) return [];
      const stimulus = { kind: "request", request: next.number, call: next.request } as const;
      const twin = situation.unstarted ? (this.world.twins[slot.index] ?? -1) : -1;
      return [new Move("start", `${next.actor} starts`, this.actor(next.actor), { situation, client, stimulus, twin })];
    });
  }

  private ofSent(situation: Situation, sent: Sent): Move[] {
    const { op, orphan, executing } = sent;
    const { connection } = op;
    const store = PLACE_OF[op.store];
    const graph = this.world.graphs[store];
    const move = (kind: MoveKind, label: string, fields: Partial<Move>): Move =>
      new Move(
        kind,
        label,
        this.actorOf(situation, op),
        { situation, op, sent, store, loop: this.loop(situation, op) },
        fields,
      );
    const disconnect = (): StoreInput => graph.input({ kind: "disconnect", connection });
    if (op.kind === "close") return [move("lose", `${connection} closes`, { input: disconnect() })];
    const name = deadlineOf(processOf(connection), op);
    const moves: Move[] = [];
    const budget = op.store === "cache" && !orphan ? this.world.budget("fail") : -1;
    const routes = executing ? 0 : graph.store.routes(op.command as never);
    const held = routes > 1 && op.command.store === "database" ? op.command.held : undefined;
    for (let route = 0; route < routes; route++) {
      if (held === "later" && route !== situation.fields.pins![connection]) continue;
      const input = (cached(this.executions, op, () => [])[route] ??= graph.input({
        kind: "execute",
        connection,
        command: op.command,
        route,
      }));
      const label = route === 0 ? `${name} runs` : `${name} runs by route ${route}`;
      moves.push(move("effect", label, { input, pins: held === "first" ? route : -1 }));
      if (budget >= 0) moves.push(move("effect", `${label} and fails`, { input, budget }));
    }
    if (budget >= 0 && !executing) moves.push(move("fail", `${name} fails`, { budget }));
    if (orphan) moves.push(move("lose", `${name} is lost`, { input: disconnect(), loop: undefined }));
    return moves;
  }

  /** A reply, push or timer, and the pause that may come before it. */
  private ofInput(kind: MoveKind, label: string, fields: Partial<Move>): Move[] {
    const { situation, op, deadline } = fields;
    const { bounds } = this.world.memo.settings;
    const fire =
      kind === "timer" || isBounded(bounds) ? this.world.timelines.edit({ op: "fire", key: deadline! }) : undefined;
    const actor = this.actorOf(situation!, op);
    const loop = kind === "timer" ? this.loop(situation!, op!) : undefined;
    const moves = [new Move(kind, label, actor, fields, { fire, loop })];
    if (bounds.pauseMs && op && callOf(situation!.slot, op.owner) && !situation!.fields.paused.includes(op.owner)) {
      moves.push(new Move("pause", `${deadline} pauses`, actor, fields, { fire, loop }));
    }
    return moves;
  }

  private listTasks(graph: StoreGraph, { tasks, faults }: StoreState): Move[] {
    const store = PLACE_OF[graph.name];
    const move = (kind: MoveKind, task: string, lane: string, fields: Partial<Move>): Move =>
      new Move(kind, graph.deadlineKey(task), this.actor(lane), {
        store,
        input: graph.input({ kind: "run", task }),
        ...fields,
      });
    const moves = firstOfEach(tasks, ({ task, lane }) => lane ?? task).map(({ task, lane, delay }) => {
      const deadline = graph.deadlineKey(task);
      const fire = this.world.timelines.edit({ op: "fire", key: deadline });
      return move("expiresInMs" in delay ? "expire" : "task", task, lane ?? deadline, { deadline, fire });
    });
    for (const fault of faults) {
      const budget = this.world.budget(fault.budget);
      if (budget >= 0) moves.push(move("task", fault.task, "fault", { budget }));
    }
    return moves;
  }

  private loop({ slot }: Situation, op: Op): Move["loop"] {
    const { lap, echo } = op;
    if (Math.max(lap, echo) > MAX_LAPS) return "spent";
    const { loopBound, callCount } = this.world;
    // Every process has its own housekeeping timers, so their laps multiply.
    const isHousekeeping = slot.role !== "worker" && isFromStartUp(op);
    return lap > loopBound - (isHousekeeping ? LOOP_BOUND - 1 : 0) || echo > loopBound + PUSHES_PER_CALL * callCount
      ? "held"
      : undefined;
  }

  private actorOf({ slot }: Situation, op: Op | undefined): number {
    return this.actor((op && callOf(slot, op.owner)?.actor) ?? slot.name);
  }

  private actor(name: string): number {
    return cached(this.actors, name, () => this.actors.size);
  }
}

function workOf(calls: Call[]): string {
  return JSON.stringify(calls.map(({ request }) => request));
}

function firstOfEach<T>(items: readonly T[], group: (item: T) => unknown): readonly T[] {
  if (items.length < 2) return items;
  return items.filter((item, index) => items.findIndex((other) => group(other) === group(item)) === index);
}
