import { present } from "../assert.ts";
import type { Lifetime } from "../checks/lifetime.ts";
import { type Data, Oracle } from "../checks/oracle.ts";
import { cached } from "../intern.ts";
import type { Ending, History, Stimulus } from "../memo/history.ts";
import type { Op } from "../memo/op.ts";
import type { Touch } from "../memo/store-graph.ts";
import type { Command, Reply, Request } from "../messages.ts";
import type { Model } from "../model/model.ts";
import { play, type Played } from "../model/schedule.ts";
import type { Step, Witness } from "../result.ts";
import { targetOf } from "../scenario.ts";
import type { Call, Slot } from "../slots.ts";
import type { CacheEntry } from "../store.ts";
import type { Answer, Violation } from "../violation.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import type { ExecuteMove } from "../world/move.ts";
import type { MoveRecord } from "../world/step.ts";
import type { World } from "../world/world.ts";
import { eventsOf } from "./events.ts";
import { verbOf } from "./phrases.ts";

/** One thing that happened, with all that an explanation may want to know about it. */
export interface TraceEvent {
  index: number;
  kind: Step["kind"];
  part: "warming" | "run" | "probe" | "aftermath";
  record: MoveRecord;
  actor: string;
  /** The process that caused it, and the number of the request there. Warming and probing reads have numbers too. */
  process?: string;
  owner?: number;
  call?: Call;
  /** What its owner was asked to do, in the scenario or outside it. Background work has none. */
  request?: Request;
  slot?: Slot;
  op?: Op;
  command?: Command;
  reply?: Reply;
  /** The event at which the op was started, and for a reply or a store's later work, at which the command took effect. */
  sent?: TraceEvent;
  effect?: TraceEvent;
  stimulus?: Stimulus;
  ending?: Ending;
  /** The reaction that started the op, and the op's place among those that it added. */
  origin?: { reaction: History; index: number };
  touches: Touch[];
  /** False for a command that failed or was lost before it reached its store. */
  ran: boolean;
  fault?: string;
  /** Its place among its actor's commands with the same verb, if there are several. */
  nth?: number;
}

/** Whether a read caused it. Everything in the warming of the cache counts as a read. */
export const isOfRead = ({ request, part }: TraceEvent): boolean => request?.op === "read" || part === "warming";

/** The name of the operation that it belongs to, if that has one. */
export const operationOf = ({ request }: TraceEvent): string | undefined =>
  request && "name" in request ? request.name : undefined;

/** Whether one request, or one piece of background work, led to both. */
export function haveOneOwner(a: TraceEvent, b: TraceEvent): boolean {
  const echoOf = (event: TraceEvent): number | undefined => (event.op ?? event.effect?.op)?.echo;
  return a.process === b.process && a.owner === b.owner && (a.request !== undefined || echoOf(a) === echoOf(b));
}

/** The move in which a store took the event's command. */
export function executionOf(event: TraceEvent): ExecuteMove | undefined {
  const { move } = (event.effect ?? event).record;
  return move.kind === "execute" ? move : undefined;
}

/** The proxy or the replica that its command went to, counted from 0. */
export const routeOf = (event: TraceEvent): number => executionOf(event)?.input.route ?? 0;

/** Plays a schedule and records it. Needs `synchronously`, as do the methods of the trace that give answers. */
export function traceOf(model: Model, witness: Pick<Witness, "start" | "schedule">, goal: string): Trace {
  return new Trace(model, play(model, witness, goal, true));
}

/** A recorded run as a list of events, with a way to look into the stores at each. */
export class Trace {
  readonly world: World;
  readonly events: TraceEvent[];
  readonly violation: Violation | undefined;
  /** The judged read that the trace is about: the violation's, or else the first. A strategy may have none. */
  readonly read: Request | undefined;
  private measured?: { lifetime: Lifetime | undefined };

  constructor(
    readonly model: Model,
    readonly played: Played,
    read = played.violation?.read ?? 0,
  ) {
    this.world = model.world;
    this.violation = played.violation;
    this.read = model.world.reads[read];
    this.events = eventsOf(this.world, played, this.probeRecords());
    numberCommands(this.events);
  }

  /** The right answer to the read, by what a server holds in that state. */
  answer(state: State, server = 0): Answer {
    return this.judgesRead ? this.answerTo(this.dataIn(state, server)) : null;
  }

  answerTo(data: Data): Answer {
    return this.model.monitor.oracle.answer(present(this.read, "a read for each answer"), data);
  }

  dataIn(state: State, server = 0): Data {
    const { world, model } = this;
    return model.monitor.oracle.dataIn(world.store(state, DATABASE), world.store(state, CACHE), server);
  }

  private get judgesRead(): boolean {
    const { world, read } = this;
    const judgesValues = world.memo.settings.checks.some((check) => check !== "completes");
    return read !== undefined && (judgesValues || !Oracle.runsCode(world.memo.program, read));
  }

  /** How long the wrong answer can still be read from where the run ended, if it is one that lasts. */
  lifetime(): Lifetime | undefined {
    const { violation, played, model } = this;
    if (violation?.check !== "converges" || violation.read === undefined || violation.value === undefined)
      return undefined;
    this.measured ??= { lifetime: model.judge.convergence.longestLifetime(played.state, violation.read) };
    return this.measured.lifetime;
  }

  /** Whether a request is the read in view, or a write of its row. */
  isAbout(request: Request | undefined): boolean {
    return request !== undefined && this.read !== undefined && targetOf(request) === targetOf(this.read);
  }

  entries(state: State): CacheEntry[] {
    return this.world.stores.cache.view(this.world.store(state, CACHE), "entries", (store) => store.entries());
  }

  private probeRecords(): MoveRecord[] {
    const { probe, read } = this.violation ?? {};
    if (!probe) return [];
    const prober = this.model.judge.convergence.prober(
      this.played.state,
      present(read, "a read for each probe"),
      probe,
    );
    prober.follow(probe);
    return prober.run.log;
  }
}

/** Sets `nth` on the commands of an actor that share a verb, so that a sentence can say "its second DEL". */
function numberCommands(events: TraceEvent[]): void {
  const alike = new Map<string, TraceEvent[]>();
  for (const event of events) {
    if (event.kind !== "command" || !event.command || event.effect || event.part === "warming") continue;
    if (event.command.store === "database" && event.command.postgres?.step === "describe") continue;
    cached(alike, `${event.actor} ${operationOf(event)} ${verbOf(event.command)}`, () => []).push(event);
  }
  for (const same of alike.values()) if (same.length > 1) same.forEach((event, nth) => (event.nth = nth));
}
