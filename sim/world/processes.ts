import { present } from "../assert.ts";
import { cached, textOf } from "../intern.ts";
import { type History, replyTo, type Stimulus } from "../memo/history.ts";
import { isAck, NOBODY, type Op } from "../memo/op.ts";
import type { Arrival } from "../memo/store-graph.ts";
import type { Push, StoreName } from "../messages.ts";
import { callOf, type Slot } from "../slots.ts";
import { type Connection, processOf } from "../store.ts";
import { type Edit, oneWay, pushWindow, roundTrip, type Window } from "../time/deadlines.ts";
import type { Timelines } from "../time/timeline.ts";
import { type Disconnection, isUnseen, noticeOf, REJECTION } from "./faults.ts";
import { isUnobservable, type LoopBounds, loopOf } from "./loops.ts";
import type { Monitor, Observation } from "./monitor.ts";
import { type ExecuteMove, type InputMove, type LateSendMove, NONE, type PauseMove } from "./move.ts";
import {
  deadlineOf,
  type Delivery,
  isDisconnection,
  pauserOf,
  type ProcessFields,
  ProcessState,
  type Sent,
  type Transition,
} from "./process-state.ts";

/** Chooses the history that stands for a process after a step: the real one, unless a reduction merges it. */
export interface StandIns {
  /** `from` is the start of the edge that led to `real`, and absent when a staged process is released. */
  choose(slot: Slot, fields: ProcessFields, real: History, from?: History): History;
}

/** The rules for what happens to one process and its connections. Each gives a transition, and changes nothing. */
export class Processes {
  readonly all: ProcessState[] = [];
  private readonly byText = new Map<string, ProcessState>();
  /** A number for each, which keeps the texts of process states short. */
  private readonly stimuli = new Map<string, number>();

  constructor(
    private readonly timelines: Timelines,
    private readonly monitor: Monitor,
    private readonly rules: LoopBounds & { hidesConnections: boolean },
    private readonly standIns?: StandIns,
  ) {}

  /** A process that has had no input yet, or with no `history`, an empty slot. */
  fresh(slot: Slot, history?: History): ProcessState {
    const progress = slot.clients.map(() => 0);
    return this.intern(slot, {
      history,
      restarts: 0,
      progress,
      sent: [],
      inbox: [],
      paused: [],
      stalls: [],
      staged: true,
    });
  }

  change({ slot, fields }: ProcessState, changes: Partial<ProcessFields>): ProcessState {
    return this.intern(slot, Object.assign(copyOf(fields), changes));
  }

  /** Hands a staged process over to the search. */
  release({ slot, fields: staged }: ProcessState): ProcessState {
    const fields = copyOf(staged);
    fields.staged = undefined;
    fields.history &&= this.standIns?.choose(slot, fields, fields.history) ?? fields.history;
    return this.intern(slot, fields);
  }

  /** The process has received the move's stimulus, and `reaction` is what it did. */
  react(move: InputMove, reaction: History): Transition {
    const { slot, fields: before } = move.process;
    const { name } = reaction.identity;
    const client = move.kind === "start" ? move.client : NONE;
    const delivered = move.kind === "deliver" ? move.deliveries : [];
    const lone = (reaction.added.length === 1 && isAck(reaction.added[0])) || undefined;
    const fields: ProcessFields = {
      history: reaction,
      restarts: before.restarts,
      progress: client === NONE ? before.progress : before.progress.with(client, before.progress[client] + 1),
      sent: before.sent.slice(),
      inbox: before.inbox.filter((other) => !delivered.includes(other)),
      paused: before.paused.filter(
        (it) => reaction.open.includes(it) || reaction.ops.some((op) => pauserOf(op) === it),
      ),
      stalls: before.stalls,
      pins: before.pins,
      staged: before.staged,
    };
    const cleared = reaction.cleared.map((op) => deadlineOf(name, op));
    const edits = cleared.map((key) => this.close(key));
    if (before.stalls.length > 0) {
      const fired = move.kind === "timer" ? [move.fire.key] : delivered.map(({ deadline }) => deadline);
      edits.push(...this.endStalls(fields, [...fired, ...cleared]));
    }
    for (const op of reaction.added) {
      if (op.kind !== "timer") {
        // What is sent on a connection that has failed goes nowhere.
        if (fields.inbox.some((it) => it.connection === op.connection && isDisconnection(it))) continue;
        fields.sent.push({ op, lone });
      }
      edits.push(...this.open(this.windowOf(slot, name, op)));
    }
    fields.history = this.standIns?.choose(slot, fields, reaction, before.history) ?? reaction;
    const observations = this.observationsOf(slot, move.stimulus, reaction);
    return { process: this.intern(slot, fields), edits, observations, reaction, dropped: undefined };
  }

  /** A store has taken a command that it will answer later, whose answer will be lost, or that ties its connection. */
  take({ process, sent, doom, pins, input }: ExecuteMove): Transition {
    const taken: Sent = { ...sent, executing: true, doomed: doom };
    return this.to(process, {
      sent: process.fields.sent.map((other) => (other === sent ? taken : other)),
      pins: pins ? { ...process.fields.pins, [input.connection]: input.route } : process.fields.pins,
    });
  }

  reject(process: ProcessState, { op: { connection, store } }: Sent): Transition {
    return this.arrive(process, { kind: "reply", process: processOf(connection), connection, store, reply: REJECTION });
  }

  /** A connection fails. Whatever was on its way, in either direction, is lost, and the process will hear of it. */
  disconnect(process: ProcessState, connection: Connection, store: StoreName, how: Disconnection): Transition {
    const { sent, inbox } = process.fields;
    const lost = inbox.filter((it) => it.connection === connection);
    const closed = [
      ...sent.filter(({ op }) => op.connection === connection).map(({ op }) => deadlineOf(processOf(connection), op)),
      ...lost.map(({ deadline }) => deadline),
    ];
    const fields = Object.assign(copyOf(process.fields), {
      sent: sent.filter(({ op }) => op.connection !== connection),
      inbox: inbox.filter((it) => !lost.includes(it)),
    });
    const edits = [...closed.map((key) => this.close(key)), ...this.endStalls(fields, closed)];
    const told = this.push(this.intern(process.slot, fields), connection, store, noticeOf(how));
    return { ...told, edits: [...edits, ...told.edits], dropped: { store, connection } };
  }

  /** A connection has closed, and whatever a dead process had left on it is lost. */
  closed(process: ProcessState, sent: Sent): Transition {
    const { connection } = sent.op;
    const gone = process.fields.sent.filter(
      (it) => it === sent || ((it.orphan ?? it.late) && it.op.connection === connection),
    );
    const edits = gone.map(({ op }) => this.close(deadlineOf(processOf(connection), op)));
    return this.to(process, { sent: process.fields.sent.filter((it) => !gone.includes(it)) }, edits);
  }

  arrive(process: ProcessState, arrival: Arrival): Transition {
    const { sent, inbox } = process.fields;
    const { connection, store } = arrival;
    if (arrival.kind === "push") {
      if (arrival.push.kind === "disconnected") return this.disconnect(process, connection, store, "drop");
      return this.push(process, connection, store, arrival.push);
    }
    if (arrival.kind === "block") {
      const mine = sent.filter(({ op }) => op.connection === connection);
      const edits = mine.map(({ op }) => this.close(deadlineOf(arrival.process, op)));
      return this.to(process, { sent: sent.map((it) => (mine.includes(it) ? { ...it, late: true } : it)) }, edits);
    }
    const answered = present(process.sentOn(connection), "a command behind each reply");
    const { op, orphan, doomed, late } = answered;
    const deadline = deadlineOf(arrival.process, op);
    const rest = sent.filter((it) => it !== answered);
    if (orphan || op.kind === "close") return this.to(process, { sent: rest }, [this.close(deadline)]);
    if (doomed) return this.disconnect(process, connection, store, doomed);
    const delivery = { connection, store, stimulus: replyTo(op.id, arrival.reply), op, deadline };
    const edits = late ? this.open(oneWay(deadline, store, this.timelines.settings.bounds)) : [];
    return this.to(process, { sent: rest, inbox: queued(inbox, delivery) }, edits);
  }

  pause({ process, op, delivery, fire, behind }: PauseMove): Transition {
    const stall = { deadline: fire.key, owner: op?.owner ?? NOBODY, behind };
    const stalls = [...process.fields.stalls, stall].toSorted((a, b) => (a.deadline < b.deadline ? -1 : 1));
    if (behind) return this.to(process, { stalls });
    const inbox = process.fields.inbox.map((it) => (it === delivery ? { ...it, connection: undefined } : it));
    const window = { key: fire.key, kind: "pause", minMs: 0, maxMs: this.pauseMs } as const;
    return this.to(
      process,
      { inbox, stalls, paused: pausing(process, present(op, "an op that pauses")) },
      this.open(window),
    );
  }

  /** The commands that the request has yet to send wait with this one, and so do those behind them. */
  sendLate({ process, op }: LateSendMove): Transition {
    const unsent = process.fields.sent.filter(({ executing, orphan }) => !executing && !orphan).map((it) => it.op);
    const own = unsent.filter((other) => pauserOf(other) === pauserOf(op));
    const waiting = unsent.filter((other) => own.some(({ connection }) => connection === other.connection));
    const keys = waiting.map((it) => deadlineOf(process.history.identity.name, it));
    const delay = this.timelines.edit({ op: "delay", keys, maxMs: this.pauseMs });
    return this.to(process, { paused: pausing(process, op) }, [delay]);
  }

  /** What was sent stays in flight, with the closing of its connection behind it. `next` is the restarted worker. */
  crash(process: ProcessState, next?: History): Transition {
    const { sent, inbox, restarts, progress } = process.fields;
    const live = sent.filter(({ orphan }) => !orphan);
    const closings = [...new Map(live.map(({ op }) => [op.connection, op])).values()].flatMap((last): Sent[] => {
      const { connection, store } = last;
      const op = { kind: "close", connection, store, id: -1, owner: last.owner, lap: 1, echo: 0 } as const;
      return last.kind === "close" ? [] : [{ op }];
    });
    const { name } = process.history.identity;
    const deadlines = [...process.timers.map((op) => deadlineOf(name, op)), ...inbox.map((it) => it.deadline)];
    const fields = {
      history: next,
      restarts: next ? restarts + 1 : 0,
      progress: progress.map(() => 0),
      sent: [...sent, ...closings].map((it): Sent => ({ ...it, orphan: true })),
      inbox: [],
      paused: [],
      stalls: [],
    };
    return this.to(
      process,
      fields,
      deadlines.map((key) => this.close(key)),
    );
  }

  private get pauseMs(): number {
    return present(this.timelines.settings.bounds.pauseMs, "a bound on each pause");
  }

  private push(process: ProcessState, connection: Connection, store: StoreName, push: Push): Transition {
    const { inbox, history } = process.fields;
    const name = processOf(connection);
    if (history?.identity.name !== name) return this.to(process, {});
    let number = 0;
    while (inbox.some(({ deadline }) => deadline === `${name} push ${number}`)) number++;
    const deadline = `${name} push ${number}`;
    const delivery = { connection, store, stimulus: { kind: "push", connection, push } as const, deadline };
    const window = pushWindow(deadline, store, this.timelines.settings.bounds);
    return this.to(process, { inbox: queued(inbox, delivery) }, this.open(window));
  }

  /** The inputs with these deadlines are gone, so whatever waited behind them is due at once. */
  private endStalls(fields: ProcessFields, gone: string[]): Edit[] {
    const left = fields.stalls.filter(({ deadline }) => !gone.includes(deadline));
    const due = left.filter(({ behind }) => behind && gone.includes(behind));
    fields.stalls = left.filter((it) => !due.includes(it));
    return due.flatMap(({ deadline }) => this.open({ key: deadline, kind: "pause", minMs: 0, maxMs: 0 }));
  }

  private observationsOf(slot: Slot, stimulus: Stimulus, reaction: History): Observation[] {
    const started = stimulus.kind === "request" ? callOf(slot, stimulus.request) : undefined;
    const observations = [started && this.monitor.onStart(started)];
    for (const ending of reaction.endings) {
      const call = ending.kind === "uncaught" ? undefined : callOf(slot, ending.request);
      if (call || ending.kind === "uncaught") observations.push(this.monitor.onEnd(call, ending, reaction));
    }
    return observations.filter((it) => it !== undefined);
  }

  private to(process: ProcessState, changes: Partial<ProcessFields>, edits: Edit[] = []): Transition {
    return { process: this.change(process, changes), edits, observations: [], reaction: undefined, dropped: undefined };
  }

  private windowOf(slot: Slot, process: string, op: Op): Window | undefined {
    const key = deadlineOf(process, op);
    if (op.kind === "timer") {
      if (isUnseen(this.rules, op) || isUnobservable(this.rules, slot, op)) return undefined;
      const held = loopOf(this.rules, slot, op) && true;
      const { delayMs, immediate, outage } = op;
      return { key, kind: "timer", minMs: delayMs, maxMs: delayMs, process, immediate, held, outage };
    }
    return op.kind === "command" ? roundTrip(key, op.store, this.timelines.settings.bounds) : undefined;
  }

  private open(window: Window | undefined): Edit[] {
    return window ? [this.timelines.edit({ op: "open", window })] : [];
  }

  private close(key: string): Edit {
    return this.timelines.edit({ op: "close", key });
  }

  private intern(slot: Slot, fields: ProcessFields): ProcessState {
    const { history, restarts, progress, sent, inbox, paused, stalls, pins, staged } = fields;
    // A live op is fixed by the history and its id.
    let text = `${slot.index} ${history?.id} ${restarts} ${progress.join()} ${paused.join()} ${staged}`;
    if (stalls.length > 0 || pins) text += JSON.stringify([stalls, pins]);
    for (const { op, orphan, executing, doomed, late, lone } of sent) {
      const marks = `${orphan ? "o" : ""}${executing ? "e" : ""}${late ? "w" : ""}${lone ? "l" : ""} ${doomed ?? ""}`;
      text += `\n${orphan || op.id < 0 ? JSON.stringify(op) : op.id} ${marks}`;
    }
    for (const { connection, stimulus, deadline } of inbox) {
      text += `\n${connection} ${deadline} ${cached(this.stimuli, textOf(stimulus), () => this.stimuli.size)}`;
    }
    let process = this.byText.get(text);
    if (!process) {
      this.all.push((process = new ProcessState(this.all.length, slot, fields)));
      this.byText.set(text, process);
    }
    return process;
  }
}

const pausing = ({ fields }: ProcessState, op: Op): number[] =>
  [...fields.paused, pauserOf(op)].toSorted((a, b) => a - b);

/** A spread would do, but is several times slower on this hot path. */
function copyOf({
  history,
  restarts,
  progress,
  sent,
  inbox,
  paused,
  stalls,
  pins,
  staged,
}: ProcessFields): ProcessFields {
  return { history, restarts, progress, sent, inbox, paused, stalls, pins, staged };
}

/** Only the order within a connection matters, so the inbox is kept sorted by connection. */
function queued(inbox: Delivery[], delivery: Delivery & { connection: Connection }): Delivery[] {
  const index = inbox.findLastIndex(({ connection = "" }) => connection <= delivery.connection) + 1;
  return inbox.toSpliced(index, 0, delivery);
}
