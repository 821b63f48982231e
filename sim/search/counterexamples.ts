import { present } from "../assert.ts";
import { diagnose } from "../explain/cause.ts";
import { findingOf } from "../explain/finding.ts";
import { traceOf } from "../explain/trace.ts";
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import { rearrangements, withoutOneFault } from "../model/edits.ts";
import { type Failure, type Model, plainModel, type System, USUAL, variationOf } from "../model/model.ts";
import { play, type Played } from "../model/schedule.ts";
import { synchronously } from "../process/turn.ts";
import type { Race, Variation } from "../result.ts";
import { type Scenario, STARTS } from "../scenario.ts";
import { checkOf, isTolerated } from "../violation.ts";
import { NONE } from "../world/move.ts";
import { isAccepted } from "./gate.ts";
import type { Meter, Work } from "./meter.ts";
import { EXTREME_DRAWS } from "./variations.ts";

/** A failure that needs each of its faults, with its cause. */
export interface Counterexample extends Failure, Pick<Race, "read" | "writes"> {
  cause: string;
  /** Whether the gate lets it pass, and if that is for its short life, how long that is. */
  tolerated: boolean;
  toleratedMs: number;
  faults: number;
  /** Whether the order of events alone gives it: no variation, no skip and no jump of the clock. */
  isPlain: boolean;
  /** Smaller is easier to follow: faults count most, then moves, changes of actor, and the start. */
  size: number;
}

export function kindOf({ goal, cause }: Pick<Counterexample, "goal" | "cause">): string {
  return `${goal} ${cause}`;
}

/** The smallest counterexample of each goal and cause that has been found in one scenario. */
export class Counterexamples {
  readonly byKind = new Map<string, Counterexample>();
  /** Every failure so far that was let pass, with or without a smaller one of its kind. */
  private readonly letPass: Counterexample[] = [];
  private readonly models = new Map<string, Model>();

  constructor(
    private readonly system: System,
    readonly scenario: Scenario,
  ) {}

  /** The checks that a counterexample breaks which is not tolerated. */
  get broken(): Set<string> {
    return new Set([...this.byKind.values()].filter(({ tolerated }) => !tolerated).map(({ goal }) => checkOf(goal)));
  }

  model(of: Variation): Model {
    return cached(this.models, JSON.stringify(variationOf(of)), () => plainModel(this.system, this.scenario, of));
  }

  /** Lets go of every model so far. */
  release(): void {
    this.models.clear();
    this.system.models?.clear();
  }

  async add(failure: Failure): Promise<void> {
    const found = await synchronously(() => this.examine(failure));
    const known = this.byKind.get(kindOf(found));
    if (found.tolerated) this.letPass.push(found);
    const toleratedMs = Math.max(found.toleratedMs, known?.toleratedMs ?? 0);
    const isBetter = !known || (known.tolerated === found.tolerated ? found.size < known.size : known.tolerated);
    this.byKind.set(kindOf(found), { ...(isBetter ? found : known), toleratedMs });
  }

  /** Plays what was let pass again with the least and the greatest draws, one of which gives a random TTL its longest. */
  async tryExtremeDraws(): Promise<void> {
    const longest = this.letPass
      .splice(0)
      .toSorted((a, b) => b.toleratedMs - a.toleratedMs)
      .slice(0, LIMITS.variations.kept);
    for (const failure of longest.flatMap((it) => EXTREME_DRAWS.map((draw) => ({ ...it, draw })))) {
      for (const goal of new Set([checkOf(failure.goal), failure.goal])) {
        const played = await synchronously(() => play(this.model(failure), failure, goal));
        if (played.violation) await this.add({ ...failure, goal, schedule: played.schedule });
      }
    }
  }

  /** Leaves out and reorders moves, and tries the other starts, for as long as that gives a smaller one of its kind. */
  async polish(counterexample: Counterexample, meter: Meter): Promise<Counterexample> {
    const model = this.model(counterexample);
    const examine = (failure: Failure): Counterexample => this.examine(failure);
    const most = model.world.processes.all.length + LIMITS.minimising.polishProcessStates;
    let best = counterexample;
    const improve = function* (): Work {
      for (let tries = 0, improved = true; improved;) {
        improved = false;
        for (const candidate of variants(model, best)) {
          if (++tries > LIMITS.minimising.polishes || model.world.processes.all.length > most) return;
          yield;
          const played = play(model, candidate, best.goal);
          if (!played.violation || sizeOf(played, candidate) >= best.size) continue;
          const smaller = examine(candidate);
          if (smaller.cause !== best.cause) continue;
          [best, improved] = [smaller, true];
          break;
        }
      }
    };
    if (!meter.isInterrupted) await meter.run(improve());
    return best;
  }

  private withFewestFaults(failure: Failure): Failure {
    const model = this.model(failure);
    if (model.world.budgets.length === 0) return failure;
    for (const schedule of withoutOneFault(play(model, failure, failure.goal))) {
      const played = play(model, { ...failure, schedule }, failure.goal);
      if (played.violation) return this.withFewestFaults({ ...failure, schedule: played.schedule });
    }
    return failure;
  }

  private examine(given: Failure): Counterexample {
    const failure = this.withFewestFaults(given);
    const trace = traceOf(this.model(failure), failure, failure.goal);
    const { played } = trace;
    const violation = present(played.violation, `a violation of ${failure.goal} after ${failure.schedule.join(", ")}`);
    const { cause } = diagnose(trace);
    const tolerated = isTolerated(failure.goal) || isAccepted(trace, cause);
    const { toleratedMs = 0 } = violation;
    const { read, writes } = findingOf(trace);
    const faults = played.moves.filter(({ budget }) => budget !== NONE).length;
    const isPlain =
      JSON.stringify(variationOf(failure)) === JSON.stringify(USUAL) &&
      played.moves.every(({ kind, label }, at) => kind !== "skip" && label === played.schedule[at]);
    return {
      isPlain,
      ...failure,
      schedule: played.schedule,
      read,
      writes,
      cause,
      tolerated,
      toleratedMs,
      faults,
      size: sizeOf(played, failure),
    };
  }
}

function* variants({ starts }: Model, counterexample: Counterexample): Generator<Failure> {
  const { schedule } = counterexample;
  if (counterexample.scenario.turns) return;
  for (const start of starts) if (start !== counterexample.start) yield { ...counterexample, start };
  for (const at of schedule.keys()) yield { ...counterexample, schedule: schedule.toSpliced(at, 1) };
  for (const other of rearrangements(schedule)) yield { ...counterexample, schedule: other };
}

function sizeOf({ moves, schedule }: Played, { start }: Failure): number {
  const faults = moves.filter(({ budget }) => budget !== NONE).length;
  // Replies in one chunk are harder to follow than the same replies apart.
  const length = moves.reduce((sum, move) => sum + (move.kind === "deliver" ? 2 * move.deliveries.length - 1 : 1), 0);
  const switches = moves.filter((move, at) => at > 0 && move.actor !== moves[at - 1].actor).length;
  const drifts = schedule.filter((entry, at) => entry !== moves[at].label).length;
  return faults * 1e12 + length * 1e7 + (switches + drifts) * 10 + STARTS.indexOf(start);
}
