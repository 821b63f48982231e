import TinyQueue from "tinyqueue";
import { LabError } from "../errors.ts";

/** It may run a process's code, and so needs `synchronously`. */
export type Action = () => void;

export interface Appointment {
  readonly atMs: number;
  readonly order: number;
  /** Absent once it has run or been cancelled. */
  action: Action | undefined;
}

const MAX_EVENTS_AT_ONE_INSTANT = 2_000_000;

const earlier = (a: Appointment, b: Appointment): number => a.atMs - b.atMs || a.order - b.order;

/** Virtual time. What is due at one instant runs in the order in which it was added. */
export class Agenda {
  nowMs = 0;
  #heap = new TinyQueue<Appointment>([], earlier);
  #added = 0;
  #cancelled = 0;
  #atThisInstant = 0;

  /** A time in the past means now. */
  at(atMs: number, action: Action): Appointment {
    const appointment = { atMs: Math.max(atMs, this.nowMs), order: this.#added++, action };
    this.#heap.push(appointment);
    return appointment;
  }

  after(delayMs: number, action: Action): Appointment {
    return this.at(this.nowMs + delayMs, action);
  }

  cancel(appointment: Appointment | undefined): void {
    if (!appointment?.action) return;
    appointment.action = undefined;
    // Long TTLs that are cancelled would otherwise pile up for as long as the run lasts.
    if (++this.#cancelled < 1000 + this.#heap.length / 2) return;
    this.#heap = new TinyQueue(
      this.#heap.data.filter(({ action }) => action),
      earlier,
    );
    this.#cancelled = 0;
  }

  /** Moves the clock to the next action that is due by `limitMs` and returns it, or else moves it to the limit. */
  next(limitMs: number): Action | undefined {
    for (let appointment; (appointment = this.#heap.peek()) && appointment.atMs <= limitMs;) {
      this.#heap.pop();
      const { atMs, action } = appointment;
      if (!action) {
        this.#cancelled--;
        continue;
      }
      this.#atThisInstant = atMs === this.nowMs ? this.#atThisInstant + 1 : 0;
      if (this.#atThisInstant > MAX_EVENTS_AT_ONE_INSTANT) {
        throw new LabError("Time has stopped: the strategy loops without waiting. Give every latency a size above 0.");
      }
      this.nowMs = atMs;
      appointment.action = undefined;
      return action;
    }
    this.nowMs = limitMs;
    return undefined;
  }
}
