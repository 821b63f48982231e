import { present } from "../assert.ts";
import type { Agenda, Appointment } from "./agenda.ts";

/** One store's pending tasks. */
export class Tasks {
  readonly #agenda: Agenda;
  readonly #pending = new Map<string, Appointment>();
  /** The last task of each lane that has any. */
  readonly #lanes = new Map<string, Appointment>();

  constructor(agenda: Agenda) {
    this.#agenda = agenda;
  }

  schedule(task: string, lane: string | undefined, delayMs: number, run: () => void): void {
    this.cancel(task);
    const ahead = lane === undefined ? undefined : this.#lanes.get(lane);
    const appointment = this.#agenda.at(Math.max(this.#agenda.nowMs + delayMs, ahead?.atMs ?? 0), () => {
      this.#pending.delete(task);
      if (lane !== undefined && this.#lanes.get(lane) === appointment) this.#lanes.delete(lane);
      run();
    });
    this.#pending.set(task, appointment);
    if (lane !== undefined) this.#lanes.set(lane, appointment);
  }

  cancel(task: string): void {
    this.#agenda.cancel(this.#pending.get(task));
    this.#pending.delete(task);
  }

  remainingMs(task: string): number {
    return Math.ceil(present(this.#pending.get(task), "a task behind each TTL").atMs - this.#agenda.nowMs);
  }
}
