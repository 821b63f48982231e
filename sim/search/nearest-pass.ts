import type { Arena, Finding } from "./arena.ts";
import { play } from "./schedule.ts";

const MAX_TRIES = 400;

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
export async function withoutOneFault(arena: Arena, finding: Finding): Promise<string[][]> {
  const { moves, schedule } = await arena.complete(() => play(arena, finding, finding.check));
  return moves.flatMap(({ budget, kind }, at) => {
    if (budget < 0) return [];
    if (kind !== "effect" && kind !== "fail") return [schedule.toSpliced(at, 1)];
    return [
      schedule.with(
        at,
        schedule[at].replace(kind === "fail" ? " fails" : " and fails", kind === "fail" ? " runs" : ""),
      ),
    ];
  });
}

/** A schedule for the same requests that passes, and differs from the finding's by one fault or one move. */
export async function nearestPass(arena: Arena, finding: Finding): Promise<string[] | undefined> {
  const { start, check } = finding;
  let tries = 0;
  for (const candidates of [await withoutOneFault(arena, finding), rearrangements(finding.schedule)]) {
    for (const schedule of candidates) {
      if (++tries > MAX_TRIES) return undefined;
      const played = await arena.complete(() => play(arena, { start, schedule }, check));
      if (!played.violation) return played.schedule;
    }
  }
  return undefined;
}
