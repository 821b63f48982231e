import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import { checksOf, type Failure, type System } from "../model/model.ts";
import type { Variation } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import { isBounded } from "../time/deadlines.ts";
import { Counterexamples } from "./counterexamples.ts";
import { coverPlainly, type Exploration, type Limits } from "./cover.ts";
import { Coverage } from "./coverage.ts";
import type { ExhaustiveOptions } from "./exhaustive.ts";
import type { Meter, Stop } from "./meter.ts";
import { Sampler } from "./random.ts";
import type { Variations } from "./variations.ts";

/** How much effort one scenario is worth. */
export interface Plan {
  /** Absent if the scenario is only to be sampled. */
  exhaustive?: Limits;
  /** Whether to sample when the exhaustive search runs out of budget. */
  fallBack: boolean;
  runs: number;
  /** Each new process state runs real code, so their number limits the runs as well. */
  processStates: number;
  seed: number;
  /** The verdict of each check is wanted, even once one is broken. */
  everyCheck?: boolean;
  /** False to search only the orders of events, and no more laps, later clocks or other draws. */
  followUps?: false;
  /** How many sequences of `Math.random` to try, if not the usual number. */
  entropies?: number;
  /** The exhaustive search is likely to run out of budget, and so takes the schedules with the fewest stalls first. */
  byStalls?: boolean;
  /** As in `SearchOptions`. */
  sharedProcessStates?: number;
  variations?: Variations;
  /** Every goal and cause that the scenario can have, where the search of a wider one has shown that. */
  kinds?: string[];
  /** Surveys the parts of the scenario with up to that many clients, and gives the first that has a race. */
  racyPart?(clients: number): Promise<Survey | undefined>;
}

/** All that the searches of one scenario have found and covered so far. */
export class Survey {
  readonly coverage = new Coverage();
  counterexamples: Counterexamples;
  /** The exhaustive search of the scenario as it stands, once there has been one. */
  main?: Pick<Exploration, "states" | "stop">;
  /** Whether a search has held back a loop that is more than upkeep. */
  holdsLoop = false;
  /** Set once no more work may be done. */
  stop?: Stop;
  /** The schedules that sampling has reported for each goal. */
  private readonly sampled = new Map<string, Set<string>>();

  constructor(
    readonly system: System,
    readonly scenario: Scenario,
    readonly plan: Plan,
    readonly meter: Meter,
  ) {
    this.counterexamples = new Counterexamples(system, scenario);
  }

  get isRacy(): boolean {
    return this.counterexamples.broken.size > 0;
  }

  /** Whether its result rests on random schedules. */
  get isSampled(): boolean {
    return !this.main || (this.main.stop !== undefined && this.coverage.runs > 0 && !this.coverage.gaps.has("races"));
  }

  /** Whether nothing that is wanted can change any more. */
  get isDecided(): boolean {
    const { size } = this.counterexamples.broken;
    const { everyCheck, exhaustive } = this.plan;
    return everyCheck ? size === (exhaustive?.breakable ?? checksOf(this.system).length) : size > 0;
  }

  /** An accepted cause may hide another behind it, so more places are kept and the search does not ease off. */
  get searchOptions(): ExhaustiveOptions {
    const examples = this.system.memo.settings.accept?.length ? LIMITS.sampling.schedulesPerCheck : 1;
    return { examples, byStalls: this.plan.byStalls || undefined };
  }

  /** Takes in an exhaustive search. */
  async absorb({ model, failures, stop, cut, holdsLoop }: Exploration): Promise<void> {
    this.holdsLoop ||= holdsLoop === true && model.world.options.variation.ticking === undefined;
    this.coverage.note(model, cut);
    if (stop === "memory" || stop === "interrupt") this.halt(stop);
    for (const failure of failures) await this.counterexamples.add(failure);
  }

  /** Searches the scenario under a variation: exhaustively within a small budget, or by sampling if that is the plan. */
  async followUp(variation: Variation, options?: ExhaustiveOptions): Promise<Exploration | undefined> {
    const { exhaustive, runs } = this.plan;
    if (!exhaustive) {
      const { entropies, processStatesForCauses } = LIMITS.sampling;
      await this.sample(variation, Math.ceil(runs / entropies), processStatesForCauses);
      return undefined;
    }
    const limits: Limits = { ...LIMITS.followUp, afterRace: exhaustive.afterRace };
    const model = this.counterexamples.model(variation);
    limits.processStates += model.world.processes.all.length;
    const exploration = await coverPlainly(model, limits, this.meter, {
      ...this.searchOptions,
      byStalls: !isBounded(this.system.memo.settings.bounds),
      ...options,
    });
    if (exploration.stop === "time") this.halt("time");
    await this.absorb(exploration);
    return exploration;
  }

  /** Makes up to that many runs, and fewer if they come to that many new process states or break every check. */
  async sample(variation: Variation, runs: number, processStates: number): Promise<void> {
    const { coverage, meter, sampled } = this;
    const model = this.counterexamples.model(variation);
    const found: Failure[] = [];
    const sampler = new Sampler(model, `${this.plan.seed} ${variation.entropy} ${coverage.runs}`, (goal, failure) => {
      const schedules = cached(sampled, goal, () => new Set());
      if (schedules.size >= LIMITS.sampling.schedulesPerCheck) return;
      const made = failure();
      const text = made.start + made.schedule.join();
      if (!schedules.has(text)) found.push(made);
      schedules.add(text);
    });
    const { all } = model.world.processes;
    const most = all.length + processStates;
    const isSpent = (): boolean =>
      sampler.runs >= LIMITS.sampling.runsForCauses && model.checks.every((it) => sampled.has(it));
    const work = sampler.sample(() => {
      meter.runs = coverage.runs + sampler.runs;
      return sampler.runs < runs && all.length < most && (sampled.size < model.checks.length || !isSpent());
    });
    const ended = await meter.run(work);
    if ("stop" in ended) this.halt(ended.stop);
    coverage.runs += sampler.runs;
    coverage.note(model, sampler.cut);
    for (const failure of found) await this.counterexamples.add(failure);
  }

  halt(stop: Stop): void {
    this.stop ??= stop;
    this.coverage.gaps.add(stop);
    if (stop === "memory") this.forget();
  }

  /** Lets go of every model and history so far. */
  forget(): void {
    this.counterexamples.release();
    this.system.memo.forget();
  }
}
