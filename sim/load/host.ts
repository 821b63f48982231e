import type { Input, Output, StoreName } from "../messages.ts";
import { startProcess } from "../process/live.ts";
import type { AppProcess, ProcessOptions, Program } from "../process/types.ts";
import type { Agenda, Appointment } from "./agenda.ts";
import { background, type Call, type Cause } from "./meter.ts";
import { IN_PROCESS_MS, type Link, type Network } from "./network.ts";

export interface Surroundings {
  agenda: Agenda;
  network: Network;
  onError: (output: Extract<Output, { error: string }>, host: Host) => void;
}

/** One live process, from its start until it dies, with its connections, timers and requests. */
export class Host {
  ready = false;
  readonly #name: string;
  readonly #process: AppProcess;
  readonly #agenda: Agenda;
  readonly #network: Network;
  readonly #onError: Surroundings["onError"];
  readonly #links = new Map<number, Link>();
  readonly #timers = new Map<number, Appointment>();
  /** Requests that have not ended. Until the process is ready, they wait. */
  readonly #calls = new Map<number, Call>();
  #requests = 0;
  #alive = true;

  constructor(program: Program, options: ProcessOptions, { agenda, network, onError }: Surroundings) {
    this.#onError = onError;
    this.#name = options.name;
    this.#process = startProcess(program, options);
    this.#agenda = agenda;
    this.#network = network;
    agenda.after(0, () => this.#deliver({ kind: "boot" }, background()));
  }

  get busy(): boolean {
    return this.#calls.size > 0;
  }

  request(call: Call): Promise<void> | void {
    this.#calls.set(++this.#requests, call);
    if (this.ready) return this.#begin(this.#requests, call);
  }

  kill(): Promise<void> {
    this.#alive = false;
    for (const call of this.#calls.values()) this.#network.meter.fail(call);
    for (const timer of this.#timers.values()) this.#agenda.cancel(timer);
    for (const link of this.#links.values()) this.#network.close(link, true);
    return this.#process.dispose();
  }

  #begin(request: number, { id, write }: Call): Promise<void> | void {
    const call = write ? ({ op: "write", id, value: write.value! } as const) : ({ op: "read", id } as const);
    return this.#deliver({ kind: "request", request, call }, { lookingUp: !write, sawDatabase: false, write });
  }

  #deliver(input: Input, cause: Cause): Promise<void> | void {
    if (!this.#alive) return;
    return this.#process.deliver(input, this.#agenda.nowMs).then(({ outputs }) => {
      for (const output of outputs) this.#handle(output, cause);
    });
  }

  #link(connection: number, store: StoreName): Link {
    let link = this.#links.get(connection);
    if (!link) {
      link = this.#network.open(`${this.#name}/${store}${connection}`, store, {
        onReply: (op, reply, cause) => this.#deliver({ kind: "reply", op, reply }, cause),
        onPush: (push) => this.#deliver({ kind: "push", connection, push }, background()),
      });
      this.#links.set(connection, link);
    }
    return link;
  }

  #handle(output: Output, cause: Cause): void {
    switch (output.kind) {
      case "send":
        return this.#network.send(
          this.#link(output.connection, output.command.store),
          output.op,
          output.command,
          cause,
        );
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
        this.#network.meter.end(this.#calls.get(output.request)!, output.value, cause);
        return void this.#calls.delete(output.request);
      case "threw":
        this.#onError(output, this);
        this.#network.meter.fail(this.#calls.get(output.request)!);
        return void this.#calls.delete(output.request);
      case "ready":
        this.ready = true;
        for (const [request, call] of this.#calls) this.#agenda.after(0, () => this.#begin(request, call));
        return;
      case "uncaught":
        return this.#onError(output, this);
      case "listen":
    }
  }

  #setTimer(op: number, delayMs: number, cause: Cause): void {
    const fire = (): Promise<void> | void => {
      this.#timers.delete(op);
      return this.#deliver({ kind: "timer", op }, cause);
    };
    this.#timers.set(op, this.#agenda.after(Math.max(delayMs, IN_PROCESS_MS), fire));
  }
}
