import { Judge } from "../checks/judge.ts";
import { cached } from "../intern.ts";
import type { Memo } from "../memo/memo.ts";
import { synchronously } from "../process/turn.ts";
import type { Witness } from "../result.ts";
import { type Scenario, type Start, STARTS } from "../scenario.ts";
import type { Invariant } from "../settings.ts";
import type { State } from "../world/layout.ts";
import { Scheduler } from "../world/scheduler.ts";
import { startState } from "../world/staging.ts";
import { type Event, World, type WorldOptions } from "../world/world.ts";

/** What all the searches for one row share. */
export interface Subject {
  memo: Memo;
  invariants: Record<string, Invariant>;
  clocked: boolean;
}

/** A schedule that breaks a check, in the labels of a world that fuses moves. */
export interface Finding extends Witness {
  check: string;
}

/** One world with all that a picker needs. */
export class Arena {
  readonly world: World;
  readonly scheduler: Scheduler;
  readonly judge: Judge;
  /** The built-in checks that are on, and the user's invariants. */
  readonly checks: string[];
  private readonly starts = new Map<Start, { state: State; warming: Event[] }>();

  constructor(
    readonly subject: Subject,
    scenario: Scenario,
    options: Partial<WorldOptions> = {},
  ) {
    const { memo, invariants, clocked } = subject;
    this.world = new World(memo, scenario, { fuse: true, entropy: 0, clocked, ...options });
    this.scheduler = new Scheduler(this.world);
    this.judge = new Judge(this.world, invariants);
    this.checks = [...memo.settings.checks, ...Object.keys(invariants)];
  }

  /** Runs synchronous work on the world, learning whatever it turns out to need. */
  complete<T>(work: () => T): Promise<T> {
    return synchronously(work);
  }

  /** A copy of the state at that start. Needs `complete`. */
  start(start: Start): State {
    return this.staged(start).state.slice();
  }

  /** The state at that start, and the events that led to it. Needs `complete`. */
  staged(start: Start): { state: State; warming: Event[] } {
    return cached(this.starts, start, () => startState(this.world, start));
  }

  allStarts(): Promise<State[]> {
    return this.complete(() => STARTS.map((start) => this.start(start)));
  }

  finding(check: string, start: Start, schedule: string[]): Finding {
    const { scenario, options } = this.world;
    return { check, scenario, start, entropy: options.entropy, loopBound: options.loopBound, schedule };
  }
}
