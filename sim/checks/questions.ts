import { textOf } from "../intern.ts";
import type { Request } from "../messages.ts";
import type { Swap } from "../reduce/symmetry.ts";
import type { Answer } from "../violation.ts";
import type { Data, Oracle } from "./oracle.ts";

/** What a verdict takes from the oracle. `states` are those of the data that the request may have seen. */
type Question = { request: Request; states: Data[] } & (
  | { kind: "answer" | "throws" }
  | { kind: "mixes"; value: Answer }
);

/** The questions that have been put to an oracle. A symmetry must hold for their answers too. */
export class Questions {
  private readonly asked = new Map<string, Question>();

  constructor(private readonly oracle: Oracle) {}

  note(question: Question): void {
    const { states, ...rest } = question;
    this.asked.set(`${states.map(({ id }) => id).join()} ${textOf(rest)}`, question);
  }

  /** Whether swapping values in any question, or in any image of one, swaps them in its answer. */
  *commute(swaps: Swap[]): Generator<void, boolean> {
    for (const question of this.asked.values()) {
      const { states, ...rest } = question;
      for (const swap of swaps) {
        const image = { ...swap(rest), states: states.map((data) => this.oracle.imageOf(data, swap)) };
        this.note(image);
        if (swap(this.replyTo(question)) !== this.replyTo(image)) return false;
        yield;
      }
    }
    return true;
  }

  private replyTo(question: Question): string {
    const { request, states } = question;
    if (question.kind === "mixes") return String(this.oracle.canMix(request, states, question.value));
    return String(this.oracle[question.kind === "throws" ? "throwsAlone" : "answer"](request, states[0]));
  }
}
