import { LIMITS } from "../limits.ts";
import { rearrangements, withoutOneFault } from "../model/edits.ts";
import type { Failure, Model } from "../model/model.ts";
import { play } from "../model/schedule.ts";

/** A schedule for the same requests that passes, and differs from the failure's by one fault or one move. Needs `synchronously`. */
export function nearestPass(model: Model, failure: Failure): string[] | undefined {
  const { start, goal, scenario } = failure;
  if (scenario.turns) return undefined;
  let tries = 0;
  for (const candidates of [withoutOneFault(play(model, failure, goal)), rearrangements(failure.schedule)]) {
    for (const schedule of candidates) {
      if (++tries > LIMITS.minimising.nearestPassTries) return undefined;
      const played = play(model, { start, schedule }, goal);
      if (!played.violation) return played.schedule;
    }
  }
  return undefined;
}
