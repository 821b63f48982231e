import type { Agenda, Appointment } from "./agenda.ts";

interface Waiter {
  admit(): void;
  timeout: Appointment;
}

/** One database server's limit on the queries that it runs at once. The rest wait in line, for a while. */
export class Gate {
  readonly #agenda: Agenda;
  readonly #timeoutMs: number;
  #free: number;
  /** Timeouts are all equal, so waiters leave from the front either way. */
  readonly #line: Waiter[] = [];

  constructor(agenda: Agenda, limit: number, timeoutMs: number) {
    this.#agenda = agenda;
    this.#free = limit;
    this.#timeoutMs = timeoutMs;
  }

  get waiting(): number {
    return this.#line.length;
  }

  /** Calls one of the two. Whoever is admitted must `leave`. */
  enter(admit: () => void, giveUp: () => void): void {
    if (this.#free > 0) {
      this.#free--;
      return admit();
    }
    const timeout = this.#agenda.after(this.#timeoutMs, () => {
      this.#line.shift();
      giveUp();
    });
    this.#line.push({ admit, timeout });
  }

  leave(): void {
    const next = this.#line.shift();
    if (!next) {
      this.#free++;
      return;
    }
    this.#agenda.cancel(next.timeout);
    next.admit();
  }
}
