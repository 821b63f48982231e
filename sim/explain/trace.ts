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
import { FIRST_STAGED_REQUEST } from "../process/types.ts";
import type { Step, Witness } from "../result.ts";
import { targetOf } from "../scenario.ts";
import { type Call, callOf, type Slot } from "../slots.ts";
import { type CacheEntry, processOf } from "../store.ts";
import type { Answer, Violation } from "../violation.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import { NONE, opOf } from "../world/move.ts";
import { deadlineOf } from "../world/process-state.ts";
import type { MoveRecord } from "../world/step.ts";
import type { World } from "../world/world.ts";
import { verbOf } from "./phrases.ts";

/** One thing that happened, with all that an explanation may want to know about it. */
export interface TraceEvent {
  index: number;
  kind: Step["kind"];
  part: "warming" | "run" | "probe" | "aftermath";
  record: MoveRecord;
  actor: string;
  /** The process and its request, if it is theirs. `owner` also tells warming and probing reads apart. */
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

/** Whether it is a read's doing. All that warms the cache counts as that. */
export const isOfRead = ({ request, part }: TraceEvent): boolean => request?.op === "read" || part === "warming";

/** The name of the operation that it belongs to, if that has one. */
export const operationOf = ({ request }: TraceEvent): string | undefined =>
  request && "name" in request ? request.name : undefined;

/** Whether one request, or one piece of background work, led to both. */
export function haveOneOwner(a: TraceEvent, b: TraceEvent): boolean {
  const echoOf = (event: TraceEvent): number | undefined => (event.op ?? event.effect?.op)?.echo;
  return a.process === b.process && a.owner === b.owner && (a.request !== undefined || echoOf(a) === echoOf(b));
}

/** Plays a schedule and records it. Needs `synchronously`, as do the methods of the trace that give answers. */
export function traceOf(model: Model, witness: Pick<Witness, "start" | "schedule">, goal: string): Trace {
  return new Trace(model, play(model, witness, goal, true));
}

/** A recorded run as a list of events, with a way to look into the stores at each. */
export class Trace {
  readonly world: World;
  readonly events: TraceEvent[] = [];
  readonly violation: Violation | undefined;
  /** The judged read that the trace is about: the violation's, or else the first. A strategy may have none. */
  readonly read: Request | undefined;
  /** The ops under way, by deadline. */
  private readonly ops = new Map<string, { sent: TraceEvent; origin: TraceEvent["origin"]; effect?: TraceEvent }>();
  /** The command that each pending task of a store is working for, by deadline. */
  private readonly tasks = new Map<string, TraceEvent>();
  private readonly requests = new Map<string, Request>();
  private unanswered: TraceEvent[] = [];
  private measured?: { lifetime: Lifetime | undefined };

  constructor(
    readonly model: Model,
    readonly played: Played,
    read = played.violation?.read ?? 0,
  ) {
    this.world = model.world;
    this.violation = played.violation;
    this.read = model.world.reads[read];
    for (const record of played.warming) this.tell(record, "warming");
    for (const record of played.records) this.tell(record, "run");
    const underWay = new Map(this.ops);
    for (const record of this.probeRecords()) this.tell(record, "probe");
    for (const [deadline, op] of underWay) this.ops.set(deadline, op);
    for (const record of played.aftermath) this.tell(record, "aftermath");
    const alike = new Map<string, TraceEvent[]>();
    for (const event of this.events) {
      if (event.kind !== "command" || !event.command || event.effect || event.part === "warming") continue;
      if (event.command.store === "database" && event.command.postgres?.step === "describe") continue;
      cached(alike, `${event.actor} ${operationOf(event)} ${verbOf(event.command)}`, () => []).push(event);
    }
    for (const events of alike.values()) if (events.length > 1) events.forEach((event, nth) => (event.nth = nth));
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

  private tell(record: MoveRecord, part: TraceEvent["part"]): void {
    const { move, reactions } = record;
    const op = move.kind === "timeout" ? undefined : opOf(move);
    const state = "process" in move && move.kind !== "timeout" ? move.process : undefined;
    const process = op && op.kind !== "timer" ? processOf(op.connection) : state?.fields.history?.identity.name;
    if (move.kind === "start" && move.stimulus.kind === "request")
      this.requests.set(`${process} ${move.stimulus.request}`, move.stimulus.call);
    const known = op && process !== undefined ? this.ops.get(deadlineOf(process, op)) : undefined;
    const add = (kind: TraceEvent["kind"], owner: number | undefined, ...fields: Partial<TraceEvent>[]): TraceEvent => {
      const call = state && owner !== undefined ? callOf(state.slot, owner) : undefined;
      const actor = call?.actor ?? (state ? actorOf(state.slot.name, owner, part) : "");
      const event = {
        index: this.events.length,
        kind,
        part,
        record,
        actor,
        process,
        owner,
        call,
        request: this.requests.get(`${process} ${owner}`),
        slot: state?.slot,
        touches: [],
        ran: true,
      };
      this.events.push(Object.assign(event, ...fields));
      return event;
    };
    const fault = this.world.budgets[move.budget];
    const command = op?.kind === "command" ? op.command : undefined;
    const about = { op, command, sent: known?.sent, origin: known?.origin, fault };

    const event = ((): TraceEvent => {
      switch (move.kind) {
        case "execute":
        case "reject":
        case "close":
        case "disconnect": {
          if (!op) return add("background", undefined, { fault });
          const made = add("command", op.owner, about, { ran: move.kind === "execute" });
          if (known) known.effect = made;
          return made;
        }
        case "task":
        case "expire":
        case "timeout":
          return add("background", undefined, { fault });
        case "crash":
          return add("crash", undefined, { fault });
        case "start":
          return add("start", move.stimulus.kind === "request" ? move.stimulus.request : undefined, {
            stimulus: move.stimulus,
          });
        case "timer":
          return add("timer", op?.owner, about);
        case "pause":
        case "late-send":
          return add("pause", op?.owner, about);
        case "deliver": {
          const made = move.deliveries.map(({ stimulus, op: answered, deadline }) => {
            if (stimulus.kind === "push") return add("message", undefined, { stimulus });
            const { sent, origin, effect } = this.ops.get(deadline) ?? {};
            return add("reply", answered?.owner, {
              op: answered,
              command: answered?.command,
              sent,
              origin,
              effect,
              reply: stimulus.reply,
            });
          });
          return made[made.length - 1];
        }
      }
    })();

    this.credit(event);
    for (const reaction of reactions) {
      const { identity, added, endings } = reaction;
      added.forEach((it, index) =>
        this.ops.set(deadlineOf(identity.name, it), { sent: event, origin: { reaction, index } }),
      );
      for (const ending of endings) add("end", ending.kind === "uncaught" ? op?.owner : ending.request, { ending });
    }
  }

  /** A store may work on a command, and answer it, in later moves than the one in which it took the command. */
  private credit(event: TraceEvent): void {
    const { move, stores } = event.record;
    const connectionOf = ({ op }: TraceEvent): string | undefined =>
      op?.kind === "command" ? op.connection : undefined;
    if (move.kind === "execute") this.unanswered.push(event);
    const served =
      move.kind === "task" && move.budget === NONE && move.fire ? this.tasks.get(move.fire.key) : undefined;
    if (served) {
      const { actor, process, owner, call, request, slot } = served;
      Object.assign(event, { actor, process, owner, call, request, slot, effect: served });
    }
    for (const { place, step } of stores) {
      if (place === CACHE) event.touches.push(...step.touches);
      for (const effect of step.effects) {
        const worksFor = move.kind === "execute" ? event : served;
        if (effect.kind === "schedule" && "within" in effect.delay && effect.delay.within === "round-trip") {
          if (worksFor) this.tasks.set(effect.key, worksFor);
        }
        const command =
          effect.kind === "reply" && this.unanswered.findLast((it) => connectionOf(it) === effect.connection);
        if (!command || effect.kind !== "reply") continue;
        command.reply = effect.reply;
        this.unanswered = this.unanswered.filter((it) => it !== command);
        if (command === event || event.effect === command || command.command?.store !== "database") continue;
        // It had waited for a lock, so this is where it really ran.
        this.events.push({
          ...command,
          index: this.events.length,
          record: event.record,
          part: event.part,
          effect: command,
          fault: undefined,
        });
      }
    }
  }
}

function actorOf(slot: string, owner: number | undefined, part: TraceEvent["part"]): string {
  return part === "probe" && (owner ?? 0) >= FIRST_STAGED_REQUEST ? "probe" : slot.replace("-", " ");
}
