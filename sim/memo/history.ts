import { present } from "../assert.ts";
import type { LabError } from "../errors.ts";
import { cached } from "../intern.ts";
import type { Incoming, Input, OperationNames, Output, Push, Reply, Request, StoreName } from "../messages.ts";
import type { ProcessOptions, Reaction, Site } from "../process/types.ts";
import type { Connection } from "../store.ts";
import { isInterval, type Link, linkAfter, NOBODY, type Op, outlineOf, type Work } from "./op.ts";
import type { Place } from "./recordings.ts";

export type Received =
  | { kind: "reply"; op: number; reply: Reply }
  | { kind: "push"; connection: Connection; push: Push };

/**
 * An input, in names that do not depend on the process's past: an op has the lowest free id, and a connection is
 * named after its server. Processes that differ only in what they have finished then look alike.
 */
export type Stimulus =
  | { kind: "boot" }
  | { kind: "request"; request: number; call: Request }
  | { kind: "timer"; op: number }
  | Received
  | { kind: "chunk"; parts: Received[] };

export type Ending = Extract<Output, { kind: "end" | "threw" | "uncaught" }>;
export type Identity = Pick<
  ProcessOptions,
  "name" | "role" | "entropy" | "shared" | "announces" | "connectsLate" | "skewMs" | "draw"
>;

export interface OpenConnection {
  name: Connection;
  store: StoreName;
  closed?: true;
}

interface Pending {
  op: Op;
  /** The process's own number for it. */
  liveOp: number;
  link: Link;
  /** The broker's delivery that led to it. The process is sure to remember that, so histories are not alike without it. */
  delivery: string | undefined;
  /** It follows from a timer that fired while a command was unanswered. */
  afterTimeout: boolean;
}

const NO_CONNECTIONS: ReadonlyMap<number, OpenConnection> = new Map();
let count = 0;

/** A node in a process's tree: the inputs that it has had, and what it did on the last of them. */
export class History {
  readonly id = count++;
  /** By the stimulus's text. A reaction that read the clock holds for that time only. */
  readonly children = new Map<string, History | Map<number, History>>();
  /** What the last input started, cleared and ended. */
  readonly added: Op[] = [];
  readonly sites: (Site | undefined)[] = [];
  readonly cleared: Op[] = [];
  readonly endings: Ending[] = [];
  /** The last input was a timeout, a loop's last try, or followed from one, so an error is no surprise. */
  timedOut = false;
  /** The last input was a timer that overtook a command of its request, or followed from one. */
  gaveUpOnStore = false;
  /** It has had an error reply or lost a connection, so it may be answering with a fallback. */
  hadFailure = false;
  /** The commands not yet answered and the timers not yet fired, oldest first. */
  ops: Op[] = [];
  /** The requests that are under way. */
  open: number[] = [];
  /** What the strategy offers, once `create` has resolved. */
  ready?: { ops: Request["op"][]; names?: OperationNames };
  /** The error that start-up left unhandled. It is `create`'s own if the process never gets ready. */
  startError?: string;
  listening = false;
  /** How many pushes it has had. */
  pushes = 0;
  /** By the process's own number. */
  connections = NO_CONNECTIONS;
  /** Set for as long as any other process would have done the same. */
  place: Place | undefined = undefined;
  private pending: Pending[] = [];
  private texts?: { signature: string; behaviour: string };

  /** A LabError in place of a reaction is raised only when a schedule really gets here. */
  constructor(
    readonly identity: Identity,
    readonly parent?: History,
    readonly stimulus?: Stimulus,
    readonly nowMs = 0,
    readonly reaction?: Reaction,
    readonly failure?: LabError,
  ) {
    if (parent && stimulus && reaction) this.react(parent, stimulus, reaction);
  }

  /** It has just left an error unhandled. Node then ends a process, unless the application has set a handler. */
  get mayDie(): boolean {
    return this.endings.some(({ kind }) => kind === "uncaught");
  }

  /** All that the world can see of the process now. */
  get signature(): string {
    return this.describe().signature;
  }

  /** All that the world saw of its last reaction, and its signature. */
  get behaviour(): string {
    return this.describe().behaviour;
  }

  /** The edge that leads here. Only a root has none. */
  get edge(): { parent: History; stimulus: Stimulus } {
    return { parent: present(this.parent, "a parent"), stimulus: present(this.stimulus, "a stimulus") };
  }

  /** The stimulus as the live process knows it. */
  toInput(stimulus: Stimulus): Input {
    if (stimulus.kind === "boot" || stimulus.kind === "request") return stimulus;
    if (stimulus.kind === "timer") return { kind: "timer", op: this.awaiting(stimulus.op).liveOp };
    if (stimulus.kind === "chunk") return { kind: "chunk", parts: stimulus.parts.map((it) => this.toIncoming(it)) };
    return this.toIncoming(stimulus);
  }

  /** From the first input to this one. */
  path(): History[] {
    const path: History[] = [];
    for (let node: History | undefined = this.parent && this; node?.parent; node = node.parent) path.push(node);
    return path.reverse();
  }

  private toIncoming(part: Received): Incoming {
    if (part.kind === "reply") return { kind: "reply", op: this.awaiting(part.op).liveOp, reply: part.reply };
    return { ...part, connection: this.numberOf(part.connection) };
  }

  private numberOf(connection: Connection): number {
    for (const [number, { name }] of this.connections) if (name === connection) return number;
    return -1;
  }

  private describe(): { signature: string; behaviour: string } {
    if (!this.texts) {
      const { added, cleared, endings, reaction, failure } = this;
      const connections =
        this.listening &&
        [...this.connections.values()]
          .map(({ name }) => name)
          .toSorted()
          .join();
      const stage = `${this.ready ? "" : `starting ${this.startError}`}${this.mayDie ? "dying" : ""}`;
      const signature = `${this.pending.map(pendingText).join()} ${this.open.join()} ${connections} ${stage}`;
      // An op that was added is among those pending, unless it is a close.
      const changes = `${added.map((op) => (op.kind === "close" ? op.connection : op.id)).join()} ${cleared.map(({ id }) => id).join()}`;
      const ended =
        endings.length > 0
          ? `${JSON.stringify(endings)} ${this.timedOut} ${this.gaveUpOnStore} ${this.hadFailure}`
          : "";
      const flags = `${reaction?.readClock} ${reaction?.readRandom} ${failure?.message}`;
      this.texts = { signature, behaviour: `${changes} ${ended} ${flags} ${signature}` };
    }
    return this.texts;
  }

  private awaiting(id: number): Pending {
    return present(
      this.pending.find(({ op }) => op.id === id),
      "a pending op for each reply and timer",
    );
  }

  private react(parent: History, stimulus: Stimulus, { outputs, sites }: Reaction): void {
    const parts = stimulus.kind === "chunk" ? stimulus.parts : [stimulus];
    const answered = parts.flatMap((it) => (it.kind === "reply" || it.kind === "timer" ? parent.awaiting(it.op) : []));
    const pushes = parts.filter((it) => it.kind === "push");
    const dropped = pushes.find(({ push }) => push.kind === "disconnected")?.connection;
    const cleared = outputs.filter((output) => output.kind === "clear").map(({ op }) => op);
    const lost: Pending[] = [];
    for (const it of parent.pending) {
      if (answered.includes(it)) continue;
      const isLost = it.op.kind === "command" && it.op.connection === dropped;
      if (isLost) lost.push(it);
      if (isLost || cleared.includes(it.liveOp)) this.cleared.push(it.op);
      else this.pending.push(it);
    }
    const causes = answered.length > 0 ? answered : lost;
    const last = causes.at(-1);
    const push = pushes.at(0)?.push;
    const isTimeout = stimulus.kind === "timer" && last?.op.kind === "timer" && !last.op.immediate;
    const afterTimeout = last?.afterTimeout || (isTimeout && this.waitsForStore(last.op.owner));
    this.gaveUpOnStore = afterTimeout;
    this.timedOut = isTimeout || afterTimeout || (last !== undefined && last.link.lap > 1 && last.link.slept);
    this.open = stimulus.kind === "request" ? [...parent.open, stimulus.request] : parent.open;
    this.ready = outputs.find((output) => output.kind === "ready") ?? parent.ready;
    this.startError = parent.startError;
    this.hadFailure =
      parent.hadFailure || dropped !== undefined || parts.some((it) => it.kind === "reply" && "failure" in it.reply);
    this.pushes = parent.pushes + pushes.length;
    this.listening = parent.listening;
    this.connections = parent.connections;
    const droppedNumber = dropped === undefined ? undefined : parent.numberOf(dropped);
    if (dropped) this.connections = new Map([...this.connections].filter(([number]) => number !== droppedNumber));

    const start = (work: Work, index: number, liveOp?: number, request?: number): void => {
      const cause = causes.findLast(({ op }) => op.owner === request) ?? last;
      const owner = request ?? (stimulus.kind === "request" ? stimulus.request : (cause?.op.owner ?? NOBODY));
      const echo = cause ? cause.op.echo : push ? this.pushes : 0;
      // What start-up did is no lap of anything that comes after it.
      const previous = this.ready && !parent.ready ? undefined : cause?.link;
      const novel = previous !== undefined && previous.lap > 1 && !parent.hasDone(work, owner);
      const link = linkAfter(novel ? undefined : previous, work);
      let id = liveOp === undefined ? -1 : 0;
      while (this.pending.some(({ op }) => op.id === id)) id++;
      const op: Op = Object.assign(work, { id, owner, lap: link.lap, echo });
      if (novel) op.novel = true;
      const delivery = push?.kind === "delivery" ? push.delivery : cause?.delivery;
      if (liveOp !== undefined) this.pending.push({ op, liveOp, link, delivery, afterTimeout });
      this.added.push(op);
      this.sites.push(sites?.[index]);
    };
    outputs.forEach((output, index) => {
      if (output.kind === "send") {
        const { command, op, request } = output;
        if (output.connection === droppedNumber) return;
        const server = command.store === "database" ? command.server : command.store;
        const connection = this.name(output.connection, command.store, server);
        start({ kind: "command", connection, store: command.store, command }, index, op, request);
      } else if (output.kind === "close") {
        const open = this.connections.get(output.connection);
        if (!open) return;
        this.connections = new Map(this.connections).set(output.connection, { ...open, closed: true });
        start({ kind: "close", connection: open.name, store: output.store }, index);
      } else if (output.kind === "timer") {
        const { op, ...timer } = output;
        if (!cleared.includes(op)) start(timer, index, op);
      } else if (output.kind === "open") this.name(output.connection, "cache", "cache");
      else if (output.kind === "listen") this.listening = true;
      else if (output.kind !== "clear" && output.kind !== "ready") {
        this.endings.push(output);
        if (output.kind !== "uncaught") this.open = this.open.filter((request) => request !== output.request);
        else if (!this.ready) this.startError ??= output.error;
      }
    });
    if (!this.ready && this.identity.role !== "worker") this.markAwaited();
    this.ops = this.pending.map(({ op }) => op);
  }

  /** Whether a timer of that owner has just overtaken a command: its own, or for a timer of no request, any. */
  private waitsForStore(owner: number): boolean {
    return this.pending.some(({ op }) => op.kind === "command" && (owner === NOBODY || op.owner === owner));
  }

  /** `create` is waiting for its only op. Beside others, only a chain that sleeps can be an interval that it left running. */
  private markAwaited(): void {
    for (const { op, link } of this.pending) {
      if (!this.added.includes(op) || isInterval(op) || (link.slept && this.pending.length > 1)) continue;
      op.awaited = true;
      op.lap = link.repeats;
    }
  }

  /** Whether that owner has started the like of this work since the process got ready. */
  private hasDone(work: Work, owner: number): boolean {
    const outline = outlineOf(work);
    const isLike = (op: Op): boolean => op.owner === owner && outlineOf(op) === outline;
    if (this.added.some(isLike)) return true;
    for (let node = this.parent; node && node.ready === this.ready; node = node.parent) {
      if (node.added.some(isLike)) return true;
    }
    return false;
  }

  private name(connection: number, store: StoreName, server: string): Connection {
    const known = this.connections.get(connection);
    if (known) return known.name;
    const nameOf = (number: number): Connection => `${this.identity.name}/${server}${number}`;
    let number = 0;
    while (this.numberOf(nameOf(number)) >= 0) number++;
    this.connections = new Map(this.connections).set(connection, { name: nameOf(number), store });
    return nameOf(number);
  }
}

const replies = new WeakMap<Reply, Received[]>();

/** One object for each reply and op, so that its text is worked out once. */
export function replyTo(op: number, reply: Reply): Received {
  return (cached(replies, reply, () => [])[op] ??= { kind: "reply", op, reply });
}

function pendingText({ op, link, delivery, afterTimeout }: Pending): string {
  const place =
    op.kind === "timer" ? `${op.immediate}${op.connecting}${op.repeats}${op.reconnects}${op.outage}` : op.connection;
  return `${op.id} ${op.owner} ${op.lap} ${op.echo} ${op.awaited} ${afterTimeout} ${delivery} ${place} ${link.text}`;
}
