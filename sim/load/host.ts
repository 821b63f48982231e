import { present } from "../assert.ts";
import type { Input, Output, StoreName } from "../messages.ts";
import { startProcess } from "../process/live.ts";
import type { AppProcess, ProcessOptions, Program } from "../process/types.ts";
import type { Agenda, Appointment } from "./agenda.ts";
import { type Arrival, background, type Cause } from "./call.ts";
import type { Meter } from "./meter.ts";
import { IN_PROCESS_MS, type Link, type Network } from "./network.ts";

export interface Surroundings {
  agenda: Agenda;
  network: Network;
  meter: Meter;
  onError: (output: Extract<Output, { error: string }>, host: Host) => void;
}

/** One live process, from its start until it dies, with its connections, timers and requests. */
export class Host {
  ready = false;
  readonly #name: string;
  readonly #process: AppProcess;
  readonly #agenda: Agenda;
  readonly #network: Network;
  readonly #meter: Meter;
  readonly #onError: Surroundings["onError"];
  readonly #links = new Map<number, Link>();
  readonly #timers = new Map<number, Appointment>();
  /** Requests that have not ended. Until the process is ready, they wait. */
  readonly #calls = new Map<number, Arrival>();
  #requests = 0;
  #alive = true;

  constructor(program: Program, options: ProcessOptions, { agenda, network, meter, onError }: Surroundings) {
    this.#onError = onError;
    this.#name = options.name;
    this.#process = startProcess(program, options);
    this.#agenda = agenda;
    this.#network = network;
    this.#meter = meter;
    agenda.after(0, () => this.#deliver({ kind: "boot" }, background()));
  }

  get busy(): boolean {
    return this.#calls.size > 0;
  }

  request(call: Arrival): void {
    this.#calls.set(++this.#requests, call);
    if (this.ready) this.#begin(this.#requests, call);
  }

  kill(): void {
    this.#alive = false;
    for (const call of this.#calls.values()) this.#meter.fail(call);
    for (const timer of this.#timers.values()) this.#agenda.cancel(timer);
    for (const link of this.#links.values()) this.#network.close(link, true);
    this.#network.stores.cache.forget?.(this.#name);
    this.#process.end();
  }

  #begin(request: number, { request: call, cause }: Arrival): void {
    this.#deliver({ kind: "request", request, call }, cause);
  }

  #deliver(input: Input, cause: Cause): void {
    if (!this.#alive) return;
    this.#network.observe?.({ kind: "input", process: this.#name, input });
    for (const output of this.#process.react(input, this.#agenda.nowMs).outputs) this.#handle(output, cause);
  }

  #finish(request: number): Arrival {
    const call = present(this.#calls.get(request), "a call behind each ending");
    this.#calls.delete(request);
    return call;
  }

  #link(connection: number, store: StoreName): Link {
    let link = this.#links.get(connection);
    if (!link) {
      link = this.#network.open(`${this.#name}/${store}${connection}`, store, {
        onReply: (op, reply, cause) => this.#deliver({ kind: "reply", op, reply }, cause),
        onPush: (push, cause) => {
          this.#deliver({ kind: "push", connection, push }, cause);
          if (push.kind === "disconnected") this.#links.delete(connection);
        },
      });
      this.#links.set(connection, link);
    }
    return link;
  }

  #handle(output: Output, cause: Cause): void {
    switch (output.kind) {
      case "send": {
        // A command that a driver had in its queue belongs to the request that issued it.
        const issuer = output.request === undefined ? undefined : this.#calls.get(output.request);
        const link = this.#link(output.connection, output.command.store);
        return this.#network.send(link, output.op, output.command, issuer?.cause ?? cause);
      }
      case "close":
        this.#network.close(this.#link(output.connection, output.store));
        return void this.#links.delete(output.connection);
      case "timer":
        // A copy, so that what one firing of an interval leads to does not rub off on the next.
        return this.#setTimer(output.op, output.delayMs, { ...cause });
      case "clear":
        this.#agenda.cancel(this.#timers.get(output.op));
        return void this.#timers.delete(output.op);
      case "end":
        return this.#meter.end(this.#finish(output.request), output.value, cause);
      case "threw":
        this.#onError(output, this);
        return this.#meter.fail(this.#finish(output.request));
      case "ready":
        this.ready = true;
        for (const [request, call] of this.#calls) this.#agenda.after(0, () => this.#begin(request, call));
        return;
      case "uncaught":
        return this.#onError(output, this);
      case "open":
      case "listen":
    }
  }

  #setTimer(op: number, delayMs: number, cause: Cause): void {
    const fire = (): void => {
      this.#timers.delete(op);
      this.#deliver({ kind: "timer", op }, cause);
    };
    this.#timers.set(op, this.#agenda.after(Math.max(delayMs, IN_PROCESS_MS), fire));
  }
}
