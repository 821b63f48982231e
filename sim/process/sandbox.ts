import { AsyncResource, executionAsyncResource } from "node:async_hooks";
import type { Host } from "../clients/host.ts";
import { LabError } from "../errors.ts";
import type { Command, Incoming, Output, Push, Reply, StoreName } from "../messages.ts";
import type { Strategy } from "../strategy.ts";
import { currentSite, located } from "./sites.ts";
import type { Amendment, ProcessOptions, Reaction, Site } from "./types.ts";

/** A loop that sends without waiting would fill the memory long before the watchdog noticed it. */
const MAX_OUTPUTS = 100_000;
const MAX_COMMAND_BYTES = 2_000_000;

function bytesOf(command: Command): number {
  if (command.store === "database") return command.sql.length;
  if (command.store === "broker") return JSON.stringify(command).length;
  let bytes = 0;
  for (const call of command.calls) for (const word of call) bytes += word.length;
  return bytes;
}

/** The process whose code is running right now. It is only ever set within one synchronous stretch. */
export let running: Sandbox | undefined;

export function runAs<T>(sandbox: Sandbox | undefined, work: () => T): T {
  const previous = running;
  running = sandbox;
  try {
    return work();
  } finally {
    running = previous;
  }
}

export function describeError(error: unknown): string {
  return error instanceof Error ? String(error) : process.getBuiltinModule("node:util").inspect(error);
}

export function emptyReaction(watch: ProcessOptions["watch"]): Reaction {
  const reaction: Reaction = { outputs: [], readClock: false, readRandom: false, drewToken: false };
  if (watch === "traced") reaction.sites = [];
  return reaction;
}

/** The request that a command serves and the line that issued it, kept while a driver has the command in a queue. */
export interface Issuer {
  request: number | undefined;
  site: Site | undefined;
}

export interface PendingTimer {
  fire(): void;
  readonly repeats: boolean;
  /** The request that it serves. */
  readonly owner: number | undefined;
  /** The callback, where code has given one. */
  readonly given?: unknown;
}

const REQUEST = Symbol("request");

interface Claimed {
  [REQUEST]?: number;
}

/** One process's side of the world: what it waits for, and what it has done since its last input. */
export class Sandbox implements Host {
  readonly options: ProcessOptions;
  reaction: Reaction;
  nowMs = 0;
  /** The first refusal. It outlives any `catch` in the strategy. */
  failure: LabError | undefined;
  /** Whether `failure` names a line of the user's. */
  failureLocated = false;
  /** Until the process is ready. */
  starting = true;
  /** The clock that drivers, pools and loggers read. It moves only as their own timers fire. */
  housekeepingMs = 0;
  /** What differs from the real `process.env`. A variable that was deleted is undefined. */
  readonly env = new Map<string, string | undefined>();
  disposed = false;
  openRequests = 0;
  commandsSent = 0;
  /** The number of the request that started last. */
  lastRequest = -1;
  /** What to undo once the process is disposed. */
  readonly cleanups: (() => void)[] = [];
  readonly replies = new Map<number, { onReply: (reply: Reply) => void; owner: number | undefined }>();
  readonly timers = new Map<number, PendingTimer>();
  readonly listeners = new Map<number, (push: Push) => void>();
  /** What each connection does when it drops. */
  readonly drops = new Map<number, (outage: boolean) => void>();
  /** What is left to do in this turn, once the ticks and microtasks have run. */
  readonly deferred: (() => void)[] = [];
  /** Where the strategy's addresses lead. It is not known while the strategy's file is being loaded. */
  network: Required<Pick<Strategy, "hosts" | "database">> | undefined;
  amendment: Amendment | undefined;
  dials = 0;
  /** How many connections are being made. */
  unconnected = 0;
  /** The ioredis clients that have begun to connect. */
  readonly redisClients = new Set<object>();
  /** The request that this turn's input belongs to, if it belongs to one. */
  serving: number | undefined;
  /** Whether this turn's input has replies to several requests. */
  #mixed = false;
  /** Whether this turn's input was the loss of a connection. */
  #dropped = false;
  #ops = 0;
  #connections = 0;
  #listening = false;

  constructor(options: ProcessOptions) {
    this.options = options;
    this.reaction = emptyReaction(options.watch);
  }

  /** Whether another input could come before the end of work that takes a moment, such as making a connection. */
  get interruptible(): boolean {
    if (this.disposed) return false;
    if (this.#dropped || this.openRequests > 1 || (this.options.shared && this.lastRequest >= 0)) return true;
    return this.replies.size + this.timers.size + this.listeners.size > 0;
  }

  /** Whether a request could go ahead of a connection that is being made. */
  get mayServeFirst(): boolean {
    if (this.disposed || !this.options.connectsLate) return false;
    // Of several connections, the code may be waiting for any one.
    return this.unconnected > 1 || (!this.starting && this.lastRequest < 0);
  }

  /** Starts a turn, whose input belongs to this request. */
  begin(request: number | undefined): void {
    this.serving = request;
    this.#dropped = false;
    this.#mixed = false;
  }

  /** Notes whose code waits for a new promise, so that the request is known when that code goes on. */
  claim(promise: Claimed): void {
    promise[REQUEST] = this.#request;
  }

  get #request(): number | undefined {
    return this.#mixed ? (executionAsyncResource() as Claimed)[REQUEST] : this.serving;
  }

  fire(op: number): void {
    const timer = this.timers.get(op);
    this.begin(timer?.owner);
    timer?.fire();
  }

  /** What one read of a socket brings. */
  receive(parts: Incoming[]): void {
    const owner = this.#ownerOf(parts[0]);
    const isMixed = parts.length > 1 && parts.some((part) => this.#ownerOf(part) !== owner);
    this.begin(isMixed ? undefined : owner);
    this.#mixed = isMixed;
    for (const part of parts) {
      if (part.kind === "reply") {
        const waiting = this.replies.get(part.op);
        this.replies.delete(part.op);
        waiting?.onReply(part.reply);
      } else if (part.push.kind === "disconnected") {
        const drop = this.drops.get(part.connection);
        this.#dropped = true;
        if (drop) this.listeners.delete(part.connection);
        drop?.(part.push.outage === true);
      } else this.listeners.get(part.connection)?.(part.push);
    }
    // Only the wire has run, so there are no ticks for the bytes of a reply to wait behind.
    if (parts[0].kind === "reply") this.deferred.shift()?.();
  }

  #ownerOf(part: Incoming): number | undefined {
    return part.kind === "reply" ? this.replies.get(part.op)?.owner : undefined;
  }

  /** For a step that takes no time worth modelling, such as a handshake's: it is no event, and has no output. */
  defer(work: () => void): void {
    const context = new AsyncResource("Deferred");
    this.deferred.push(() => context.runInAsyncScope(work));
  }

  issuer(): Issuer {
    return { request: this.#request, site: this.reaction.sites && !this.disposed ? currentSite() : undefined };
  }

  output(output: Output, site?: Site): void {
    if (running !== this) {
      // What a disposed process left in a library may still wake up; nothing waits for it any more.
      if (this.disposed && output.kind !== "send") return;
      if (!running)
        this.refuse("The strategy waited for something outside the lab", "await that before the check starts.");
      running?.refuse(
        "Two simulated processes share state",
        "one ran the other's code. Make clients, caches and locks inside create(), not at the top level of a module.",
      );
      return;
    }
    if (this.reaction.outputs.length === MAX_OUTPUTS) {
      const error = this.refuse(
        `The strategy started ${MAX_OUTPUTS} commands or timers at once`,
        "is it an endless loop?",
      );
      if (output.kind === "send" || output.kind === "timer") throw error;
      return;
    }
    this.reaction.outputs.push(output);
    if (output.kind === "send") this.commandsSent++;
    if (!this.disposed) this.reaction.sites?.push(site ?? currentSite());
  }

  nextOp(): number {
    return this.#ops++;
  }

  /** Starts the timer that stands for a connection being made, and gives its op. */
  connecting(onConnect: () => void): number {
    const op = this.nextOp();
    const fire = (): void => {
      if (this.timers.delete(op)) onConnect();
    };
    this.timers.set(op, { fire, repeats: false, owner: this.serving });
    this.output({ kind: "timer", op, delayMs: 0, immediate: true, connecting: true });
    return op;
  }

  /** Marks the timer that has just been set as the rest of an outage. */
  markOutage(): void {
    const last = this.reaction.outputs.at(-1);
    if (last?.kind === "timer") last.outage = true;
  }

  cancel(op: number): void {
    if (this.timers.delete(op)) this.output({ kind: "clear", op });
  }

  connect(): number {
    return this.#connections++;
  }

  send(connection: number, command: Command, onReply: (reply: Reply) => void, issuer?: Issuer): number {
    if (bytesOf(command) > MAX_COMMAND_BYTES) {
      throw this.refuse(
        `A command is over ${MAX_COMMAND_BYTES / 1e6} MB`,
        "every state keeps a copy, so use small values.",
        issuer?.site,
      );
    }
    const op = this.nextOp();
    const output: Output = { kind: "send", op, connection, command };
    const owner = issuer?.request ?? this.serving;
    if (owner !== this.serving) output.request = owner;
    this.replies.set(op, { onReply, owner });
    this.output(output, issuer?.site);
    return op;
  }

  listen(connection: number, onPush: (push: Push) => void): void {
    this.listeners.set(connection, onPush);
    if (!this.#listening) this.output({ kind: "listen" });
    this.#listening = true;
  }

  close(connection: number, store: StoreName): void {
    this.listeners.delete(connection);
    this.output({ kind: "close", connection, store });
  }

  refuse(what: string, hint: string, at?: Site): LabError {
    if (!this.failure) {
      const site = at ?? currentSite();
      this.failureLocated = site !== undefined;
      this.failure = new LabError(located(`${what}: ${hint}`, site));
    }
    return this.failure;
  }

  uncaught(error: unknown): void {
    this.output({ kind: "uncaught", error: describeError(error) });
  }

  /** Runs a callback that has no caller to catch what it throws. */
  attempt(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.uncaught(error);
    }
  }
}
