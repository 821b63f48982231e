import type { Ledgers, Observation } from "../checks/ledger.ts";
import { cached, textOf } from "../intern.ts";
import { type History, isAck, NOBODY, type Op, replyTo, type Stimulus } from "../memo/history.ts";
import type { Arrival } from "../memo/store-graph.ts";
import type { Reply } from "../messages.ts";
import { processOf } from "../store.ts";
import { type Edit, oneWay, pushWindow, roundTrip, type Window } from "../time/deadlines.ts";
import type { Timelines } from "../time/timeline.ts";
import { callOf, type Slot } from "./cast.ts";
import type { Move } from "./move.ts";
import { deadlineOf, type Delivery, type Sent, Situation, type SituationFields, type Transition } from "./situation.ts";

const FAILURE: Reply = { failure: "Connection is closed." };

/** Chooses the history that stands for a process after a step: the real one, unless a reduction merges it. */
export interface StandIns {
  /** `from` and `real` are the ends of the edge that was taken, and absent when a staged process is released. */
  choose(slot: Slot, fields: SituationFields, from?: History): History;
}

/** The rules for what happens to one process and its connections. Each gives a transition, and changes nothing. */
export class Processes {
  readonly all: Situation[] = [];
  private readonly byText = new Map<string, Situation>();
  /** A number for each, which keeps the texts of situations short. */
  private readonly stimuli = new Map<string, number>();

  constructor(
    private readonly timelines: Timelines,
    private readonly ledgers: Ledgers,
    private readonly standIns?: StandIns,
  ) {}

  /** A process that has had no input yet, or with no `history`, an empty slot. */
  fresh(slot: Slot, history?: History): Situation {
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

  change({ slot, fields }: Situation, changes: Partial<SituationFields>): Situation {
    return this.intern(slot, Object.assign(copyOf(fields), changes));
  }

  /** Hands a staged process over to the search. */
  release(situation: Situation): Situation {
    const fields = copyOf(situation.fields);
    fields.staged = undefined;
    fields.history &&= this.standIns?.choose(situation.slot, fields) ?? fields.history;
    return this.intern(situation.slot, fields);
  }

  /** The process has received the move's stimulus, and `reaction` is what it did. */
  react({ situation, stimulus, delivery, client, deadline }: Move, reaction: History): Transition {
    const { slot, fields: before } = situation!;
    const { name } = reaction.identity;
    const lone = (reaction.added.length === 1 && isAck(reaction.added[0])) || undefined;
    const fields: SituationFields = {
      history: reaction,
      restarts: before.restarts,
      progress: client < 0 ? before.progress : before.progress.with(client, before.progress[client] + 1),
      sent: before.sent.slice(),
      inbox: before.inbox.filter((other) => other !== delivery),
      paused: before.paused.filter(
        (request) => reaction.open.includes(request) || reaction.ops.some(({ owner }) => owner === request),
      ),
      stalls: before.stalls,
      pins: before.pins,
      staged: before.staged,
    };
    const cleared = reaction.cleared.map((op) => deadlineOf(name, op));
    const edits = cleared.map((key) => this.close(key));
    if (before.stalls.length > 0) edits.push(...this.endStalls(fields, [deadline!, ...cleared]));
    for (const op of reaction.added) {
      if (op.kind !== "timer") fields.sent.push({ op, lone });
      edits.push(...this.open(this.windowOf(name, op)));
    }
    fields.history = this.standIns?.choose(slot, fields, before.history) ?? reaction;
    const observations = observationsOf(slot, stimulus!, reaction)
      .map((it) => this.ledgers.observe(it))
      .filter((it) => it !== undefined);
    return { situation: this.intern(slot, fields), edits, observations, reaction };
  }

  /** A store has taken a command that it will answer later, or whose answer will be lost. */
  mark(situation: Situation, sent: Sent, doomed: boolean): Transition {
    const marked: Sent = { ...sent, executing: true, doomed: doomed || undefined };
    return this.to(situation, { sent: situation.fields.sent.map((other) => (other === sent ? marked : other)) });
  }

  fail(situation: Situation, { op }: Sent): Transition {
    const { connection, store } = op;
    return this.arrive(situation, { kind: "reply", process: processOf(connection), connection, store, reply: FAILURE });
  }

  /** A connection has closed, and whatever a dead process had left on it is lost. */
  closed(situation: Situation, sent: Sent): Transition {
    const { connection } = sent.op;
    const gone = situation.fields.sent.filter((it) => it === sent || (it.orphan && it.op.connection === connection));
    const edits = gone.map(({ op }) => this.close(deadlineOf(processOf(connection), op)));
    return this.to(situation, { sent: situation.fields.sent.filter((it) => !gone.includes(it)) }, edits);
  }

  arrive(situation: Situation, arrival: Arrival): Transition {
    const { sent, inbox, history } = situation.fields;
    const { connection, store, process } = arrival;
    const { bounds } = this.timelines.settings;
    const mine = sent.filter(({ op }) => op.connection === connection);
    if (arrival.kind === "block") {
      const edits = mine.map(({ op }) => this.close(deadlineOf(process, op)));
      return this.to(situation, { sent: sent.map((it) => (mine.includes(it) ? { ...it, late: true } : it)) }, edits);
    }
    if (arrival.kind === "push") {
      if (history?.identity.name !== process) return this.to(situation, {});
      let number = 0;
      while (inbox.some(({ deadline }) => deadline === `${process} push ${number}`)) number++;
      const deadline = `${process} push ${number}`;
      const delivery: Delivery = {
        connection,
        store,
        stimulus: { kind: "push", connection, push: arrival.push },
        deadline,
      };
      return this.to(situation, { inbox: queued(inbox, delivery) }, this.open(pushWindow(deadline, store, bounds)));
    }
    const [{ op, orphan, doomed, late }] = mine;
    const deadline = deadlineOf(process, op);
    const rest = sent.filter((it) => it !== mine[0]);
    if (orphan) return this.to(situation, { sent: rest }, [this.close(deadline)]);
    const stimulus = replyTo(op.id, doomed ? FAILURE : arrival.reply);
    const edits = late ? this.open(oneWay(deadline, store, bounds)) : [];
    return this.to(
      situation,
      { sent: rest, inbox: queued(inbox, { connection, store, stimulus, op, deadline }) },
      edits,
    );
  }

  /** A request stalls just before it would have had a reply or a timer, or another input waits behind that one. */
  pause({ situation, op, delivery, deadline, behind }: Move): Transition {
    const { inbox, paused } = situation!.fields;
    const stall = { deadline: deadline!, owner: op?.owner ?? NOBODY, behind };
    const stalls = [...situation!.fields.stalls, stall].toSorted((a, b) => (a.deadline < b.deadline ? -1 : 1));
    if (behind) return this.to(situation!, { stalls });
    const held = inbox.map((it) => (it === delivery ? { ...it, connection: undefined } : it));
    return this.to(
      situation!,
      { inbox: held, stalls, paused: [...paused, stall.owner].toSorted((a, b) => a - b) },
      this.open({ key: deadline!, kind: "pause", minMs: 0, maxMs: this.timelines.settings.bounds.pauseMs! }),
    );
  }

  /** The inputs with these deadlines are gone, so whatever waited behind them is due at once. */
  private endStalls(fields: SituationFields, gone: string[]): Edit[] {
    const left = fields.stalls.filter(({ deadline }) => !gone.includes(deadline));
    const due = left.filter(({ behind }) => behind && gone.includes(behind));
    fields.stalls = left.filter((it) => !due.includes(it));
    return due.flatMap(({ deadline }) => this.open({ key: deadline, kind: "pause", minMs: 0, maxMs: 0 }));
  }

  /** A connection that the code holds has reached a replica, and stays with it. */
  pin(situation: Situation, { op }: Sent, route: number): Transition {
    return this.to(situation, { pins: { ...situation.fields.pins, [op.connection]: route } });
  }

  /** What was sent stays in flight, with the closing of its connection behind it. `next` is the restarted worker. */
  crash(situation: Situation, next?: History): Transition {
    const { history, sent, inbox, restarts, progress } = situation.fields;
    const live = sent.filter(({ orphan }) => !orphan);
    const closings = [...new Map(live.map(({ op }) => [op.connection, op])).values()].flatMap((last): Sent[] => {
      const { connection, store } = last;
      const op = { kind: "close", connection, store, id: -1, owner: last.owner, lap: 1, echo: 0 } as const;
      return last.kind === "close" ? [] : [{ op }];
    });
    const timers = history!.ops.filter(({ kind }) => kind === "timer");
    const deadlines = [
      ...timers.map((op) => deadlineOf(history!.identity.name, op)),
      ...inbox.map((it) => it.deadline),
    ];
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
      situation,
      fields,
      deadlines.map((key) => this.close(key)),
    );
  }

  private to(situation: Situation, changes: Partial<SituationFields>, edits: Edit[] = []): Transition {
    return { situation: this.change(situation, changes), edits, observations: [], reaction: undefined };
  }

  private windowOf(process: string, op: Op): Window | undefined {
    const key = deadlineOf(process, op);
    if (op.kind === "timer") return { key, kind: "timer", minMs: op.delayMs, maxMs: op.delayMs, process };
    return op.kind === "command" ? roundTrip(key, op.store, this.timelines.settings.bounds) : undefined;
  }

  private open(window: Window | undefined): Edit[] {
    return window ? [this.timelines.edit({ op: "open", window })] : [];
  }

  private close(key: string): Edit {
    return this.timelines.edit({ op: "close", key });
  }

  private intern(slot: Slot, fields: SituationFields): Situation {
    const { history, restarts, progress, sent, inbox, paused, stalls, pins, staged } = fields;
    // A live op is fixed by the history and its id.
    let text = `${slot.index} ${history?.id} ${restarts} ${progress.join()} ${paused.join()} ${staged}`;
    if (stalls.length > 0 || pins) text += JSON.stringify([stalls, pins]);
    for (const { op, orphan, executing, doomed, late, lone } of sent) {
      const marks = `${orphan ? "o" : ""}${executing ? "e" : ""}${doomed ? "d" : ""}${late ? "w" : ""}${lone ? "l" : ""}`;
      text += `\n${orphan || op.id < 0 ? JSON.stringify(op) : op.id} ${marks}`;
    }
    for (const { connection, stimulus, deadline } of inbox) {
      text += `\n${connection} ${deadline} ${cached(this.stimuli, textOf(stimulus), () => this.stimuli.size)}`;
    }
    let situation = this.byText.get(text);
    if (!situation) {
      this.all.push((situation = new Situation(this.all.length, slot, fields)));
      this.byText.set(text, situation);
    }
    return situation;
  }
}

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
}: SituationFields): SituationFields {
  return { history, restarts, progress, sent, inbox, paused, stalls, pins, staged };
}

/** Only the order within a connection matters, so the inbox is kept sorted by connection. */
function queued(inbox: Delivery[], delivery: Delivery): Delivery[] {
  const index = inbox.findLastIndex(({ connection = "" }) => connection <= delivery.connection!) + 1;
  return inbox.toSpliced(index, 0, delivery);
}

function observationsOf(slot: Slot, stimulus: Stimulus, { endings }: History): Observation[] {
  const started = stimulus.kind === "request" ? callOf(slot, stimulus.request) : undefined;
  const observations: Observation[] = started ? [{ kind: "start", call: started }] : [];
  for (const ending of endings) {
    const call = ending.kind === "uncaught" ? undefined : callOf(slot, ending.request);
    if (ending.kind === "uncaught") observations.push({ kind: "threw", error: ending.error });
    else if (!call) continue;
    else if (ending.kind === "end") observations.push({ kind: "end", call, value: ending.value });
    else observations.push({ kind: "threw", call, error: ending.error });
  }
  return observations;
}
