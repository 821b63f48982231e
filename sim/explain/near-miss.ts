/** A schedule of the same requests that passes, and how it differs from the race. */
import { LIMITS } from "../limits.ts";
import { rearrangements, withoutOneFault } from "../model/edits.ts";
import type { Failure, Model } from "../model/model.ts";
import { play } from "../model/schedule.ts";
import type { Race } from "../result.ts";
import { checkOf, goalOf } from "../violation.ts";
import { act, verb, who } from "./actors.ts";
import { brief, sentence } from "./phrases.ts";
import type { Steps } from "./steps.ts";
import { routeOf, type TraceEvent } from "./trace.ts";

/** Among this many passing schedules, one nearly always differs from the race in a single step. */
const CANDIDATES = 4;

/** Schedules that break no check, each one edit from the failure's. Needs `synchronously`. */
export function nearPasses(model: Model, failure: Failure): string[][] {
  const { start, goal, scenario } = failure;
  if (scenario.turns) return [];
  const goals = new Set([checkOf(goal), ...model.checks]);
  if (model.world.memo.settings.maxStaleMs !== undefined) goals.add(goalOf({ check: "converges", toleratedMs: 0 }));
  const found = new Map<string, string[]>();
  let tries = 0;
  for (const edits of [withoutOneFault(play(model, failure, goal)), rearrangements(failure.schedule)]) {
    for (const edited of edits) {
      if (++tries > LIMITS.minimising.nearestPassTries || found.size === CANDIDATES) break;
      const { violation, schedule } = play(model, { start, schedule: edited }, goal);
      if (violation || found.has(schedule.join())) continue;
      if ([...goals].every((other) => other === goal || !play(model, { start, schedule }, other).violation))
        found.set(schedule.join(), schedule);
    }
  }
  return [...found.values()];
}

export interface Comparison {
  nearestPass: NonNullable<Race["nearestPass"]>;
  /** Whether its sentence names all that the two schedules differ in. */
  isExact: boolean;
}

/** What makes a step the same step in another schedule. Its reply and its fault may differ. */
function identities({ shown, steps }: Steps): string[] {
  const counts = new Map<string, number>();
  return shown.map(({ event, folded }, at) => {
    const what = event.kind === "background" || folded ? steps[at].text : verb(event);
    const identity = JSON.stringify([event.actor, event.kind, what, routeOf(event)]);
    counts.set(identity, (counts.get(identity) ?? 0) + 1);
    return `${identity} ${counts.get(identity)}`;
  });
}

function nameOf({ shown, steps }: Steps, at: number): string {
  const { event } = shown[at];
  const { kind, text } = steps[at];
  if (event.op?.kind === "timer" && event.op.connecting) return `${who(event)}'s connection`;
  if (kind === "timer" || kind === "crash") return `${who(event)}'s ${kind}`;
  if (kind === "command") return act(event);
  if (kind === "reply") return `the reply to ${act(event)}`;
  return `the step "${brief(kind === "background" ? text : `${event.actor} ${text}`)}"`;
}

const isEqual = (a: string[], b: string[]): boolean => a.length === b.length && a.every((it, at) => it === b[at]);

export function compare(failing: Steps, passing: Steps): Comparison | undefined {
  const [wrong, right] = [identities(failing), identities(passing)];
  const faultOf = ({ shown }: Steps, at: number): TraceEvent["fault"] => shown.at(at)?.event.fault;
  const at = wrong.findIndex((it, index) => it !== right[index] || faultOf(failing, index) !== faultOf(passing, index));
  if (at < 0) return undefined;
  const result = (text: string, isExact: boolean, ...named: string[]): Comparison => {
    const placesIn = (all: string[]): number[] => all.flatMap((it, index) => (named.includes(it) ? [index] : []));
    const difference = { text: sentence(text), steps: placesIn(wrong) };
    return { nearestPass: { steps: passing.steps, difference, marked: placesIn(right) }, isExact };
  };
  const [before, after] = [wrong.filter((it) => right.includes(it)), right.filter((it) => wrong.includes(it))];

  const faults = (steps: Steps): number => steps.steps.filter(({ fault }) => fault).length;
  if (faultOf(failing, at) && !faultOf(passing, at) && faults(passing) === faults(failing) - 1) {
    const isExact = isEqual(before, after);
    const outcome = isExact ? "the same run passes" : "and with later steps in the order shown, the requests pass";
    const { kind, text } = failing.steps[at];
    const fault =
      kind === "command"
        ? `the fault at ${nameOf(failing, at)}`
        : kind === "crash"
          ? nameOf(failing, at)
          : `the fault "${brief(text)}"`;
    return result(`without ${fault}, ${outcome}`, isExact, wrong[at]);
  }

  // One step has moved and no other. A step that is new before the last of the old ones is a difference too.
  const isAlike = faults(passing) === faults(failing) && isEqual(right.slice(0, after.length), after);
  const first = before.findIndex((it, index) => it !== after[index]);
  const last = before.findLastIndex((it, index) => it !== after[index]);
  const without = (all: string[], one: string): string[] => all.filter((it) => it !== one);
  const hasMoved = (one: string): boolean => isEqual(without(before, one), without(after, one));
  if (isAlike && first >= 0 && before[first] === wrong[at] && [before[first], before[last]].some(hasMoved)) {
    const [earlier, later] = [before[last], before[first]].map((it) => nameOf(failing, wrong.indexOf(it)));
    const moves =
      last === first + 1
        ? `${earlier} comes before ${later}`
        : hasMoved(before[last])
          ? `${earlier} comes just before ${later}`
          : `${later} comes just after ${earlier}`;
    return result(`if ${moves}, and no other step moves, the same requests pass`, true, before[first], before[last]);
  }
  const instead = at < right.length ? `has ${nameOf(passing, at)} in place of` : "ends before";
  const text = `the same requests pass in the order shown. It first differs where it ${instead} ${nameOf(failing, at)}, and that is not its only difference`;
  return result(text, false, wrong[at], right[at]);
}
