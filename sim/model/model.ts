import { Judge } from "../checks/judge.ts";
import { RequestMonitor } from "../checks/monitor.ts";
import { cached } from "../intern.ts";
import { Memo } from "../memo/memo.ts";
import type { Variation, Witness } from "../result.ts";
import { identityOf, type Scenario, type Start, startsOf } from "../scenario.ts";
import type { Invariant } from "../settings.ts";
import type { State } from "../world/layout.ts";
import { startState } from "../world/staging.ts";
import type { MoveRecord } from "../world/step.ts";
import { World, type WorldOptions } from "../world/world.ts";

/** The system under test: one strategy under one set of rules, with what has been learned of it. */
export interface System {
  memo: Memo;
  invariants: Record<string, Invariant>;
  /** Whether its worlds keep the time of day. */
  clocked: boolean;
  /** Whether `write(id, value)` makes `value` the right answer to `read(id)`, so that it can be looked for. */
  writesShow: boolean;
  /** Whether the app's requests are proved to share no memory that can change. */
  stateless: boolean;
  /** Whether the code can tell that a connection which it has not awaited is still being made, so that those are events. */
  connectsLate?: boolean;
  /** Called for each input that one of its worlds gives a process, whether or not the reaction is known. */
  onInput?: () => void;
  /** Set where the searches are small enough to keep their models for each other. */
  models?: Map<string, Model>;
}

/** A schedule that reaches a search's goal: a check that is broken, or broken and tolerated. */
export interface Failure extends Witness {
  goal: string;
}

export const USUAL: Variation = { entropy: 0 };

export const variationOf = ({ entropy, loopBound, ticking, ageMs, skew, draw, stillClock }: Variation): Variation => ({
  entropy,
  loopBound,
  ticking,
  ageMs,
  skew,
  draw,
  stillClock,
});

/** One scenario of a system: its world, its checks and its starts. Whatever runs it needs `synchronously`. */
export class Model {
  readonly world: World;
  readonly monitor: RequestMonitor;
  readonly judge: Judge;
  /** The built-in checks that are on, and the user's invariants. */
  readonly checks: string[];
  readonly starts: readonly Start[];
  private readonly staged = new Map<Start, { state: State; warming: MoveRecord[] }>();

  constructor(
    readonly system: System,
    readonly scenario: Scenario,
    options: Partial<Pick<WorldOptions, "fuse" | "variation" | "standIns" | "inert">> = {},
  ) {
    const { memo, invariants, clocked, writesShow, stateless, connectsLate, onInput } = system;
    const { fuse = true, variation = USUAL, standIns, inert } = options;
    const monitor = (this.monitor = new RequestMonitor(memo, scenario, writesShow));
    this.world = new World(memo, scenario, {
      fuse: fuse && !scenario.turns,
      clocked,
      stateless,
      connectsLate,
      onInput,
      variation,
      monitor,
      standIns,
      inert,
    });
    this.judge = new Judge(this.world, monitor, invariants);
    this.checks = checksOf(system);
    // A cold cache has no age.
    this.starts = startsOf(scenario).filter((start) => start !== "cold" || !variation.ageMs);
  }

  /** A copy of the state at that start. */
  start(start: Start): State {
    return this.stage(start).state.slice();
  }

  /** The state at that start, and the moves that led to it. */
  stage(start: Start): { state: State; warming: MoveRecord[] } {
    return cached(this.staged, start, () => startState(this.world, start));
  }

  failure(goal: string, start: Start, schedule: string[]): Failure {
    return { goal, scenario: this.scenario, start, ...variationOf(this.world.options.variation), schedule };
  }
}

/** A model without merging or symmetry, in which any failure's schedule can be played. */
export function plainModel(system: System, scenario: Scenario, of: Variation): Model {
  const variation = variationOf(of);
  const key = `${identityOf(scenario)} ${JSON.stringify(variation)}`;
  return cached(system.models ?? new Map(), key, () => new Model(system, scenario, { variation }));
}

export const checksOf = ({ memo, invariants }: System): string[] => [
  ...memo.settings.checks,
  ...Object.keys(invariants),
];

/** Runs `work` on a model that has learned nothing and fuses nothing, so that every step runs the real code. */
export async function fromScratch<T>(
  system: System,
  witness: Pick<Witness, "scenario"> & Variation,
  work: (model: Model) => Promise<T>,
): Promise<T> {
  const { program, settings, learner } = system.memo;
  await learner.close();
  const memo = new Memo(program, settings, { runsEachProcess: true });
  try {
    return await work(
      new Model({ ...system, memo, models: undefined }, witness.scenario, {
        fuse: false,
        variation: variationOf(witness),
      }),
    );
  } finally {
    await memo.learner.close();
  }
}
