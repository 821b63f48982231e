import type { LabError } from "../errors.ts";
import { cached, textOf } from "../intern.ts";
import type { Command, Input, Output, Push, Reply, Request, StoreName } from "../messages.ts";
import type { ProcessOptions, Reaction, Site } from "../process/types.ts";
import type { Connection } from "../store.ts";

/**
 * An input, in names that do not depend on the process's past: an op has the lowest free id, and a connection is
 * named after its server. Processes that differ only in what they have finished then look alike.
 */
export type Stimulus =
  | { kind: "boot" }
  | { kind: "request"; request: number; call: Request }
  | { kind: "reply"; op: number; reply: Reply }
  | { kind: "timer"; op: number }
  | { kind: "push"; connection: Connection; push: Push };

type Work =
  | { kind: "command"; connection: Connection; store: StoreName; command: Command }
  | { kind: "close"; connection: Connection; store: StoreName }
  | { kind: "timer"; delayMs: number; immediate?: true };

/** Something that a process has started. A `close` has no answer, so it takes no id. */
export type Op = Work & {
  id: number;
  /** The request whose inputs led to it, or NOBODY. */
  owner: number;
  /** How often the same thing has been done on the way to it: the lap of a polling or retry loop. */
  lap: number;
  /** If a push led to it, how many the process had had by then: a loop may run through a queue or a channel. */
  echo: number;
};

export const NOBODY = -1;

/** No request or push led to it, so it goes back to the process's start-up. */
export const isFromStartUp = ({ owner, echo }: Op): boolean => owner === NOBODY && echo === 0;

export type Ending = Extract<Output, { kind: "end" | "threw" | "uncaught" }>;
export type Identity = Pick<ProcessOptions, "name" | "role" | "entropy">;

/** A loop that never repeats itself exactly still counts a lap for each this many steps. */
const STEPS_PER_LAP = 20;

interface Pending {
  op: Op;
  /** The process's own number for it. */
  liveOp: number;
  shape: string;
  cause?: Pending;
  /** The broker's delivery that led to it. The process is sure to remember that, so histories are not alike without it. */
  delivery?: string;
}

const NO_CONNECTIONS: ReadonlyMap<number, Connection> = new Map();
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
  /** The commands not yet answered and the timers not yet fired, oldest first. */
  ops: Op[] = [];
  /** The requests that are under way. */
  open: number[] = [];
  /** The strategy's methods, once `create` has resolved. */
  methods?: Request["op"][];
  listening = false;
  /** How many pushes it has had. */
  pushes = 0;
  private pending: Pending[] = [];
  private connections = NO_CONNECTIONS;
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

  /** The stimulus as the live process knows it. */
  toInput(stimulus: Stimulus): Input {
    if (stimulus.kind === "reply") return { kind: "reply", op: this.find(stimulus.op)!.liveOp, reply: stimulus.reply };
    if (stimulus.kind === "timer") return { kind: "timer", op: this.find(stimulus.op)!.liveOp };
    if (stimulus.kind !== "push") return stimulus;
    return { ...stimulus, connection: [...this.connections].find(([, name]) => name === stimulus.connection)![0] };
  }

  /** From the first input to this one. */
  path(): History[] {
    const path: History[] = [];
    for (let node: History | undefined = this.parent && this; node?.parent; node = node.parent) path.push(node);
    return path.reverse();
  }

  private describe(): { signature: string; behaviour: string } {
    if (!this.texts) {
      const { added, cleared, endings, reaction, failure } = this;
      const connections = this.listening && [...this.connections.values()].toSorted().join();
      const stage = `${this.methods ? "" : "starting"}${this.mayDie ? "dying" : ""}`;
      const signature = `${this.pending.map(pendingText).join()} ${this.open.join()} ${connections} ${stage}`;
      // An op that was added is among those pending, unless it is a close.
      const changes = `${added.map((op) => (op.kind === "close" ? op.connection : op.id)).join()} ${cleared.map(({ id }) => id).join()}`;
      const flags = `${reaction?.readClock} ${reaction?.readRandom} ${failure?.message}`;
      this.texts = {
        signature,
        behaviour: `${changes} ${endings.length > 0 ? JSON.stringify(endings) : ""} ${flags} ${signature}`,
      };
    }
    return this.texts;
  }

  private find(id: number): Pending | undefined {
    return this.pending.find(({ op }) => op.id === id);
  }

  private react(parent: History, stimulus: Stimulus, { outputs, sites }: Reaction): void {
    const cause = stimulus.kind === "reply" || stimulus.kind === "timer" ? parent.find(stimulus.op) : undefined;
    const owner = stimulus.kind === "request" ? stimulus.request : (cause?.op.owner ?? NOBODY);
    const echo = stimulus.kind === "push" ? parent.pushes + 1 : (cause?.op.echo ?? 0);
    const delivery =
      stimulus.kind === "push" && stimulus.push.kind === "delivery" ? stimulus.push.delivery : cause?.delivery;
    const cleared = outputs.filter((output) => output.kind === "clear").map(({ op }) => op);
    for (const it of parent.pending) {
      if (it === cause) continue;
      if (cleared.includes(it.liveOp)) this.cleared.push(it.op);
      else this.pending.push(it);
    }
    this.open = stimulus.kind === "request" ? [...parent.open, stimulus.request] : parent.open;
    this.methods = parent.methods;
    this.pushes = parent.pushes + Number(stimulus.kind === "push");
    this.listening = parent.listening;
    this.connections = parent.connections;

    outputs.forEach((output, index) => {
      const start = (work: Work, liveOp?: number): void => {
        const shape = shapeOf(work);
        let id = liveOp === undefined ? -1 : 0;
        while (this.find(id)) id++;
        const op: Op = Object.assign(work, { id, owner, lap: lapOf(shape, cause), echo });
        if (liveOp !== undefined) this.pending.push({ op, liveOp, shape, cause, delivery });
        this.added.push(op);
        this.sites.push(sites?.[index]);
      };
      if (output.kind === "send") {
        const { command, op } = output;
        const connection = this.name(output.connection, command.store === "database" ? command.server : command.store);
        start({ kind: "command", connection, store: command.store, command }, op);
      } else if (output.kind === "close") {
        const connection = this.connections.get(output.connection);
        if (connection) start({ kind: "close", connection, store: output.store });
      } else if (output.kind === "timer") {
        if (!cleared.includes(output.op))
          start({ kind: "timer", delayMs: output.delayMs, immediate: output.immediate }, output.op);
      } else if (output.kind === "ready") this.methods = output.ops;
      else if (output.kind === "listen") this.listening = true;
      else if (output.kind !== "clear") {
        this.endings.push(output);
        if (output.kind !== "uncaught") this.open = this.open.filter((request) => request !== output.request);
      }
    });
    this.ops = this.pending.map(({ op }) => op);
  }

  private name(connection: number, server: string): Connection {
    if (!this.connections.has(connection)) {
      const prefix = `${this.identity.name}/${server}`;
      const number = [...this.connections.values()].filter((name) => name.startsWith(prefix)).length;
      this.connections = new Map([...this.connections, [connection, prefix + number]]);
    }
    return this.connections.get(connection)!;
  }
}

const replies = new WeakMap<Reply, Stimulus[]>();

/** One object for each reply and op, so that its text is worked out once. */
export function replyTo(op: number, reply: Reply): Stimulus {
  return (cached(replies, reply, () => [])[op] ??= { kind: "reply", op, reply });
}

export function isAck(op: Op): boolean {
  return op.kind === "command" && op.command.store === "broker" && op.command.action === "ack";
}

export function usesReplica(op: Op): boolean {
  if (op.kind !== "command") return false;
  const { command } = op;
  return ("server" in command && command.server === "replica") || ("from" in command && command.from === "replica");
}

function pendingText({ op, shape, delivery }: Pending): string {
  return `${op.id} ${op.owner} ${op.lap} ${op.echo} ${delivery} ${op.kind === "timer" ? op.immediate : op.connection} ${shape}`;
}

/** What stays the same from one lap of a loop to the next. */
function shapeOf(work: Work): string {
  if (work.kind === "timer") return String(work.delayMs);
  return work.kind === "close" ? "close" : textOf(work.command);
}

function lapOf(shape: string, cause: Pending | undefined): number {
  let steps = 1;
  let laps = 1;
  for (let earlier = cause; earlier; earlier = earlier.cause) {
    steps++;
    if (earlier.shape === shape) laps++;
  }
  return Math.max(laps, Math.ceil(steps / STEPS_PER_LAP));
}
