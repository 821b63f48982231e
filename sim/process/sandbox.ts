import type { Host } from "../clients/host.ts";
import { LabError } from "../errors.ts";
import type { Command, Output, Push, Reply, StoreName } from "../messages.ts";
import { currentSite, located } from "./sites.ts";
import type { ProcessOptions, Reaction } from "./types.ts";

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
  readonly replies = new Map<number, (reply: Reply) => void>();
  readonly timers = new Map<number, { fire(): void; readonly repeats: boolean }>();
  readonly listeners = new Map<number, (push: Push) => void>();
  #ops = 0;
  #connections = 0;
  #listening = false;

  constructor(options: ProcessOptions) {
    this.options = options;
    this.reaction = emptyReaction(options.watch);
  }

  output(output: Output): void {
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
    if (!this.disposed) this.reaction.sites?.push(currentSite());
  }

  nextOp(): number {
    return this.#ops++;
  }

  connect(): number {
    return this.#connections++;
  }

  send(connection: number, command: Command, onReply: (reply: Reply) => void): void {
    if (bytesOf(command) > MAX_COMMAND_BYTES) {
      throw this.refuse(
        `A command is over ${MAX_COMMAND_BYTES / 1e6} MB`,
        "every state keeps a copy, so use small values.",
      );
    }
    const op = this.nextOp();
    this.replies.set(op, onReply);
    this.output({ kind: "send", op, connection, command });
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

  refuse(what: string, hint: string): LabError {
    if (!this.failure) {
      const site = currentSite();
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
