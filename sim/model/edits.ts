/** Schedules that differ a little from a given one. */
import { type Move, NONE } from "../world/move.ts";
import type { Played } from "./schedule.ts";

/** The schedules that differ from this one by the place of one entry, nearest first, and later entries first. */
export function* rearrangements(schedule: string[]): Generator<string[]> {
  for (let distance = 1; distance < schedule.length; distance++) {
    for (let to = schedule.length - 1 - distance; to >= 0; to--) {
      const from = to + distance;
      yield schedule.toSpliced(from, 1).toSpliced(to, 0, schedule[from]);
      if (distance > 1) yield schedule.toSpliced(to, 1).toSpliced(from, 0, schedule[to]);
    }
  }
}

/** The schedule with each of its faults taken out in turn. A command that failed then runs in its place. */
export function withoutOneFault({ moves, choices, schedule }: Played): string[][] {
  return moves.flatMap((move, at) => {
    if (move.budget === NONE) return [];
    const run = choices[at].find((other) => isUnharmed(other, move));
    return [run ? schedule.with(at, run.label) : schedule.toSpliced(at, 1)];
  });
}

function isUnharmed(other: Move, fault: Move): boolean {
  if (other.kind !== "execute" || other.budget !== NONE) return false;
  if (fault.kind === "execute") return other.input === fault.input;
  return (fault.kind === "reject" || fault.kind === "disconnect") && other.op === fault.op;
}
