import type { Command, Redis } from "ioredis";
import { type Bytes, type Push, type RedisValue, type Reply, SUBSCRIPTION } from "../messages.ts";
import type { Host } from "./host.ts";

const CLOSED = "Connection is closed.";

const toBuffer = (bytes: Bytes) => Buffer.from(bytes, "latin1");

function toBytes(arg: unknown): Bytes {
  if (Buffer.isBuffer(arg)) return arg.toString("latin1");
  const text = String(arg);
  return Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString("latin1");
}

function toCall(command: Command): Bytes[] {
  // On a socket that it has not seen, a command from `defineCommand` rewrites itself from EVALSHA to EVAL.
  if (command.name === "evalsha") command.toWritable({});
  return [command.name.toLowerCase(), ...command.args.map(toBytes)];
}

/** What stands in for the socket of one ioredis client: its commands, its status and its subscriptions. */
export class RedisLink {
  readonly #host: Host;
  readonly #client: Redis;
  readonly #ReplyError: new (message: string) => Error;
  #connection: number | undefined;
  readonly #unanswered = new Set<Command>();
  /** A MULTI and what has followed it in this tick. */
  #transaction: Command[] | undefined;
  #offline: Command[] = [];
  #quit: Command | undefined;
  /** The channels or patterns held, by the command that subscribes to them. */
  #subscriptions: Map<string, Set<Bytes>> | undefined;
  #retry: NodeJS.Timeout | undefined;

  constructor(host: Host, client: Redis, ReplyError: new (message: string) => Error) {
    this.#host = host;
    this.#client = client;
    this.#ReplyError = ReplyError;
  }

  /** Connecting takes no time. Its events follow on the next tick, so that the caller can listen for them. */
  open(): void {
    const client = this.#client;
    if (client.status === "ready") return;
    clearTimeout(this.#retry);
    client.status = "ready";
    process.nextTick(() => {
      for (const event of ["connecting", "connect", "ready"]) if (client.status === "ready") client.emit(event);
    });
    if (client.options.db) client.select(client.options.db).catch((error) => client.silentEmit("error", error));
    const held = this.#subscriptions;
    this.#subscriptions = undefined;
    for (const [name, channels] of (client.options.autoResubscribe && held) || []) {
      if (channels.size > 0) this.#resubscribe(name, channels);
    }
    for (const command of this.#offline.splice(0)) this.send(command);
  }

  send(command: Command): void {
    const { options } = this.#client;
    const name = command.name.toLowerCase();
    if (this.#client.status === "wait") this.open();
    if (this.#client.status === "end" || this.#quit) return command.reject(new Error(CLOSED));
    if (typeof options.commandTimeout === "number") command.setTimeout(options.commandTimeout);
    if (name === "quit") {
      this.#quit = command;
      return this.#finishQuit();
    }
    if (this.#client.status !== "ready") {
      if (options.enableOfflineQueue) return void this.#offline.push(command);
      return command.reject(new Error("Stream isn't writeable and enableOfflineQueue options is false"));
    }
    if (this.#subscriptionCount() > 0 && name !== "ping" && !SUBSCRIPTION.test(name)) {
      return command.reject(new Error("Connection in subscriber mode, only subscriber commands may be used"));
    }
    if (name === "multi" && !this.#transaction) {
      this.#transaction = [];
      process.nextTick(() => this.#flushTransaction());
    }
    if (!this.#transaction) return this.#write([command]);
    this.#transaction.push(command);
    if (name === "exec" || name === "discard") {
      this.#write(this.#transaction);
      this.#transaction = undefined;
    }
  }

  disconnect(reconnect: boolean): void {
    if (this.#client.status === "end") return;
    this.#flushTransaction();
    if (this.#connection !== undefined) this.#host.close(this.#connection, "cache");
    this.#connection = undefined;
    for (const command of this.#unanswered) command.reject(new Error(CLOSED));
    this.#unanswered.clear();
    this.#dropped(reconnect);
  }

  /** Sends, one by one, a MULTI whose EXEC did not follow in the same tick. */
  #flushTransaction(): void {
    for (const command of this.#transaction ?? []) this.#write([command]);
    this.#transaction = undefined;
  }

  #write(commands: Command[]): void {
    const calls = commands.map(toCall);
    for (const command of commands) this.#unanswered.add(command);
    this.#request(calls, (reply) => {
      commands.forEach((command, index) => {
        if (!this.#unanswered.delete(command)) return;
        if ("values" in reply) this.#settle(command, calls[index], reply.values[index]);
        else command.reject(new Error("failure" in reply ? reply.failure : CLOSED));
      });
      this.#finishQuit();
    });
  }

  #request(calls: Bytes[][], onReply: (reply: Reply) => void): void {
    const connection = (this.#connection ??= this.#host.connect());
    if (calls.some(([name]) => SUBSCRIPTION.test(name))) this.#host.listen(connection, (push) => this.#receive(push));
    this.#host.send(connection, { store: "cache", calls }, onReply);
  }

  #settle(command: Command, [name, ...args]: Bytes[], value: RedisValue): void {
    const result = this.#decode(value);
    if (result instanceof Error) {
      return command.reject(Object.assign(result, { command: { name: command.name, args: command.args } }));
    }
    if (!SUBSCRIPTION.test(name)) return command.resolve(result);
    const channels = this.#channels(name.replace("un", ""));
    if (args.length === 0) channels.clear();
    for (const channel of args) channels[name.includes("un") ? "delete" : "add"](channel);
    command.resolve(this.#subscriptionCount());
  }

  #decode(value: RedisValue): unknown {
    if (typeof value === "string") return toBuffer(value);
    if (typeof value === "number") return this.#client.options.stringNumbers ? String(value) : value;
    if (Array.isArray(value)) return value.map((item) => this.#decode(item));
    return value && new this.#ReplyError(toBuffer(value.error).toString());
  }

  #finishQuit(): void {
    if (!this.#quit || this.#unanswered.size > 0 || this.#offline.length > 0) return;
    this.#quit.resolve(Buffer.from("OK"));
    // The server closes the connection after it has answered.
    queueMicrotask(() => {
      this.#quit = undefined;
      this.disconnect(false);
    });
  }

  #channels(name: string): Set<Bytes> {
    const subscriptions = (this.#subscriptions ??= new Map());
    return subscriptions.get(name) ?? subscriptions.set(name, new Set()).get(name);
  }

  #subscriptionCount(): number {
    return this.#subscriptions ? [...this.#subscriptions.values()].reduce((sum, held) => sum + held.size, 0) : 0;
  }

  #resubscribe(name: string, channels: Set<Bytes>): void {
    for (const channel of channels) this.#channels(name).add(channel);
    this.#request([[name, ...channels]], (reply) => {
      if ("failure" in reply && this.#client.status === "ready") this.#dropped(true);
    });
  }

  #receive(push: Push): void {
    if (push.kind === "disconnected" && this.#client.status === "ready") this.#dropped(true);
    if (push.kind !== "message") return;
    const parts = [push.channel, push.message].map(toBuffer);
    const head = push.pattern === undefined ? [] : [toBuffer(push.pattern).toString()];
    const event = push.pattern === undefined ? "message" : "pmessage";
    this.#client.emit(event, ...head, ...parts.map(String));
    this.#client.emit(`${event}Buffer`, ...head, ...parts);
  }

  #dropped(reconnect: boolean): void {
    const client = this.#client;
    const delayMs = reconnect ? client.options.retryStrategy?.(1) : undefined;
    clearTimeout(this.#retry);
    process.nextTick(() => client.emit("close"));
    if (typeof delayMs === "number") {
      client.status = "reconnecting";
      process.nextTick(() => client.emit("reconnecting", delayMs));
      this.#retry = setTimeout(() => this.open(), delayMs);
    } else {
      client.status = "end";
      process.nextTick(() => client.emit("end"));
      for (const command of this.#offline.splice(0)) command.reject(new Error(CLOSED));
    }
  }
}
