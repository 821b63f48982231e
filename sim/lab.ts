import type { Arbitrary } from "fast-check";
import { loadDatabase, onDatabase } from "./database.ts";
import { departure, explain, tell } from "./explain/race.ts";
import type { Story } from "./explain/story.ts";
import { Divergence } from "./memo/learner.ts";
import { Memo } from "./memo/memo.ts";
import type { Request } from "./messages.ts";
import { withRuntime } from "./process/runtime.ts";
import type { Program } from "./process/types.ts";
import { loadRedis } from "./redis/server.ts";
import type { Race, Row, Step, Witness } from "./result.ts";
import type { Scenario } from "./scenario.ts";
import { type Alone, runAlone } from "./search/alone.ts";
import { Arena, type Subject } from "./search/arena.ts";
import { cover } from "./search/cover.ts";
import { Meter } from "./search/meter.ts";
import { Minimiser } from "./search/minimiser.ts";
import type { SearchOptions } from "./search/options.ts";
import { caveatsOf, passOf, rowOf } from "./search/row.ts";
import { FEW_CLIENTS } from "./search/smaller.ts";
import { spotCheck } from "./search/spot-check.ts";
import { type Plan, survey } from "./search/survey.ts";
import type { Invariant, Settings } from "./settings.ts";
import { NeedsClock } from "./world/world.ts";

/** The default limits of an exhaustive search. `auto` has lower ones, since it can still sample. */
const LIMITS = {
  auto: { states: 2_000_000, situations: 30_000, timeShare: 0.75 },
  exhaustive: { states: 100_000_000, situations: Infinity, timeShare: 1 },
};

/** A row with a race has its verdict, so `auto` spends little real code on its other checks. */
const SITUATIONS_AFTER_RACE = 600;

/** One strategy under one set of rules. Its rows share what has been learned, which changes nothing but their speed. */
export class Lab {
  private alone!: Alone;
  /** Without a clock, and with one. */
  private readonly subjects: { subject: Subject; minimiser: Minimiser }[];

  constructor(memo: Memo, invariants: Record<string, Invariant>) {
    this.subjects = [false, true].map((clocked) => {
      const subject = { memo, invariants, clocked };
      return { subject, minimiser: new Minimiser(subject) };
    });
  }

  /** The methods that the strategy has. */
  get ops(): Request["op"][] {
    return this.alone.ops;
  }

  async tryAlone(): Promise<void> {
    this.alone = await this.attempt(runAlone);
  }

  cost(): Promise<Alone["costs"]> {
    return Promise.resolve(this.alone.costs);
  }

  search(scenario: Scenario, options: SearchOptions): Promise<Row> {
    const meter = new Meter(options);
    return this.attempt(async (subject, minimiser) => {
      const auto = options.search === "auto";
      const scout = async (): Promise<boolean> => auto && (await minimiser.racyPart(scenario, 2)) !== undefined;
      const found = await survey(subject, scenario, { ...planOf(options), scout }, meter);
      const { coverage, runs, specimens } = found;
      const undecided = auto && coverage?.stop === "states" && !found.stop && specimens.byKind.size === 0;
      const part = undecided ? await minimiser.racyPart(scenario, FEW_CLIENTS) : undefined;
      const races = await minimiser.racesOf(part ?? specimens);
      if (races.length === 0) await spotCheck(subject, scenario);
      const sampled = !coverage || (coverage.stop && coverage.findings.length === 0 && runs > 0 && !part);
      return rowOf(subject, meter, races, passOf(found, options.search), {
        scenario: scenario.name,
        states: coverage?.states ?? 0,
        runs,
        search: sampled ? "random" : "exhaustive",
        scope: scenario,
        caveats: caveatsOf(found, races.length > 0),
      });
    });
  }

  /** The first race that an exhaustive search finds, without the cost of minimising or explaining it. */
  firstRace(scenario: Scenario, options: SearchOptions): Promise<Story | undefined> {
    return this.attempt(async (subject) => {
      const arena = new Arena(subject, scenario);
      const [finding] = (await cover(arena, LIMITS.auto, new Meter(options))).findings;
      return finding && tell(arena, finding, finding.check);
    });
  }

  async searchGenerated(workloads: Arbitrary<Scenario>, options: SearchOptions): Promise<Row> {
    const { searchWorkloads } = await import("./search/generated.ts");
    const meter = new Meter(options);
    return this.attempt(async (subject, minimiser) => {
      const found = await searchWorkloads(subject, workloads, options, meter);
      const races = found.failing ? await minimiser.racesOf(found.failing.specimens) : [];
      const fields = {
        states: 0,
        runs: found.runs,
        workloads: found.workloads,
        caveats: caveatsOf(found, races.length > 0),
      };
      return rowOf(subject, meter, races, "no-race-found", { scenario: "generated", search: "random", ...fields });
    });
  }

  /** The races that a schedule gives now. It runs the real code, with nothing remembered. */
  replay(witness: Witness): Promise<Race[]> {
    return this.attempt(async (subject) => {
      const races: Race[] = [];
      for (const check of [...subject.memo.settings.checks, ...Object.keys(subject.invariants)]) {
        const race = await explain(subject, witness, check);
        if (race) races.push(race);
      }
      return races;
    });
  }

  /** The first command of a saved race that its schedule no longer gives in that place. */
  departure(race: Race): Promise<Step | undefined> {
    return this.attempt((subject) => departure(subject, race));
  }

  /** Does the work in a world without a clock, and again with one if the code turns out to read it. */
  async attempt<T>(work: (subject: Subject, minimiser: Minimiser) => Promise<T>): Promise<T> {
    const [plain, clocked] = this.subjects;
    try {
      return await work(plain.subject, plain.minimiser);
    } catch (error) {
      if (!(error instanceof NeedsClock)) throw error;
      return work(clocked.subject, clocked.minimiser);
    }
  }
}

function planOf({ search, budget, runs, seed, everyCheck }: SearchOptions): Plan {
  if (search === "random") return { fallBack: true, runs, situations: Infinity, seed };
  const given = budget.states !== undefined || budget.ms !== undefined;
  const limits = given
    ? { ...LIMITS[search], states: budget.states ?? LIMITS.exhaustive.states, situations: Infinity }
    : LIMITS[search];
  const afterRace = search === "auto" && !everyCheck ? SITUATIONS_AFTER_RACE : undefined;
  return { exhaustive: { ...limits, afterRace }, fallBack: search === "auto", runs, seed };
}

/** Opens a lab for the length of `work`, once the strategy has been seen to work when run alone. */
export async function withLab<T>(
  given: Program,
  settings: Settings,
  invariants: Record<string, Invariant>,
  work: (lab: Lab) => Promise<T>,
): Promise<T> {
  const program = onDatabase(given, settings.database);
  await Promise.all([loadRedis(), loadDatabase(program)]);
  return withRuntime(async () => {
    const memo = new Memo(program, settings);
    try {
      const lab = new Lab(memo, invariants);
      await lab.tryAlone();
      return await work(lab);
    } catch (error) {
      throw error instanceof Divergence ? await memo.locate(error) : error;
    } finally {
      await memo.close();
    }
  });
}
