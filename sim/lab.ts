import type { Arbitrary } from "fast-check";
import { loadDatabase, onDatabase } from "./database.ts";
import { departure, explain } from "./explain/race.ts";
import { type Trace, traceOf } from "./explain/trace.ts";
import { LIMITS } from "./limits.ts";
import { Divergence } from "./memo/learner.ts";
import { Memo } from "./memo/memo.ts";
import { checksOf, Model, type System } from "./model/model.ts";
import type { SearchOptions } from "./options.ts";
import { withRuntime } from "./process/runtime.ts";
import { synchronously } from "./process/turn.ts";
import type { Program } from "./process/types.ts";
import { loadRedis } from "./redis/server.ts";
import type { Race, Row, Step, Witness } from "./result.ts";
import type { Scenario } from "./scenario.ts";
import { type Alone, offersOf, runAlone } from "./search/alone.ts";
import { coverPlainly } from "./search/cover.ts";
import { Meter } from "./search/meter.ts";
import { Minimiser } from "./search/minimiser.ts";
import { OperationRows, type OperationScope } from "./search/operations/rows.ts";
import { type RowFindings, rowOf } from "./search/row.ts";
import { searchScenario, withFindingsInTurn } from "./search/scenario.ts";
import type { Invariant, Settings } from "./settings.ts";
import { NeedsClock } from "./world/world.ts";

/** What one row searches: a scenario, or a set of named operations. */
export type Target = Scenario | OperationScope;

/** A system, with what its searches have found so far. */
export interface Searches {
  system: System;
  minimiser: Minimiser;
  operations: OperationRows;
}

/** One strategy under one set of rules. Its rows share what has been learned, which changes nothing but their speed. */
export class Lab {
  /** Without a clock, and with one. */
  private readonly searches: Searches[];

  /** `alone` is what its requests did when run one at a time. The `trial` of a repair has its work counted. */
  constructor(
    memo: Memo,
    invariants: Record<string, Invariant>,
    readonly alone: Alone,
    trial?: { onInput: () => void },
  ) {
    const { writesShow, stateless, connectsLate } = alone;
    if (stateless) memo.learner.mostLive = LIMITS.liveProcesses;
    this.searches = [false, true].map((clocked) => {
      const system = {
        memo,
        invariants,
        clocked,
        writesShow,
        stateless,
        connectsLate,
        ...(trial && { ...trial, models: new Map() }),
      };
      const minimiser = new Minimiser(system);
      return { system, minimiser, operations: new OperationRows(system, minimiser) };
    });
  }

  search(target: Target, options: SearchOptions): Promise<Row> {
    const meter = new Meter(options);
    return this.attempt(async (searches) => {
      const found = await this.findIn(searches, target, options, meter);
      const fields = { scenario: target.name, ...(!("row" in target) && { scope: target }) };
      return rowOf(searches.system, found, options, meter, fields);
    });
  }

  /** What a row would hold, without the cost of putting that into words. */
  find(target: Target, options: SearchOptions): Promise<RowFindings> {
    const meter = new Meter(options);
    return this.attempt((searches) => this.findIn(searches, target, options, meter));
  }

  async searchGenerated(workloads: Arbitrary<Scenario>, options: SearchOptions): Promise<Row> {
    const { searchWorkloads } = await import("./search/generated.ts");
    const meter = new Meter(options);
    return this.attempt(async ({ system, minimiser }) => {
      const { coverage, failing, workloads: tried } = await searchWorkloads(system, workloads, options, meter);
      const races = failing ? await minimiser.racesOf(failing.counterexamples, meter) : { races: [], tolerated: [] };
      const found = await withFindingsInTurn(system, minimiser, tried, { ...races, coverage, search: "random" }, meter);
      return rowOf(system, found, options, meter, { scenario: "generated", workloads: tried.length });
    });
  }

  /** The first race that an exhaustive search finds, without the cost of minimising or explaining it. */
  firstRace(scenario: Scenario, options: SearchOptions): Promise<Trace | undefined> {
    return this.attempt(async ({ system }) => {
      const model = new Model(system, scenario);
      const limits = { ...LIMITS.auto, afterRace: { states: 0, processStates: 0 } };
      const failure = (await coverPlainly(model, limits, new Meter(options))).failures.find(({ goal }) =>
        model.checks.includes(goal),
      );
      return failure && synchronously(() => traceOf(model, failure, failure.goal));
    });
  }

  /** The races that a schedule gives now. It runs the real code, with nothing remembered. */
  replay(witness: Witness): Promise<Race[]> {
    return this.attempt(async ({ system }) => {
      const races: Race[] = [];
      for (const check of checksOf(system)) {
        const race = await explain(system, witness, check);
        if (race) races.push(race);
      }
      return races;
    });
  }

  /** The first command of a saved race that its schedule no longer gives in that place. */
  departure(race: Race): Promise<Step | undefined> {
    return this.attempt(({ system }) => departure(system, race));
  }

  /** Does the work in a world without a clock, and again with one if the code turns out to read it. */
  async attempt<T>(work: (searches: Searches) => Promise<T>): Promise<T> {
    const [plain, clocked] = this.searches;
    try {
      return await work(plain);
    } catch (error) {
      if (!(error instanceof NeedsClock)) throw error;
      return work(clocked);
    }
  }

  private async findIn(searches: Searches, target: Target, options: SearchOptions, meter: Meter): Promise<RowFindings> {
    const { system, minimiser, operations } = searches;
    if ("row" in target) return operations.search(target, this.alone, options, meter);
    return { ...(await searchScenario(system, minimiser, target, options, meter)), caveats: untested(this.alone) };
  }
}

function untested({ uncached, unchanged, writesShow }: Alone): string[] {
  return [
    ...uncached.map((read) => `${read} was never served from a cache when run twice alone.`),
    ...(writesShow ? [] : unchanged).map((write) => `${write} changed nothing when run alone.`),
  ];
}

async function withMemo<T>(given: Program, settings: Settings, work: (system: System) => Promise<T>): Promise<T> {
  const program = onDatabase(given, settings.database);
  await Promise.all([loadRedis(), loadDatabase(program)]);
  return withRuntime(async () => {
    const memo = new Memo(program, settings);
    try {
      return await work({ memo, invariants: {}, clocked: true, writesShow: false, stateless: false });
    } catch (error) {
      throw error instanceof Divergence ? await memo.locate(error) : error;
    } finally {
      await memo.learner.close();
    }
  });
}

/** What the strategy's `create` returns, from starting one process. */
export function offeredBy(program: Program, settings: Settings): Promise<Alone["offers"]> {
  return withMemo(program, settings, (system) => synchronously(() => offersOf(system)));
}

/** Opens a lab for the length of `work`, once the strategy has been seen to work when run alone. */
export function withLab<T>(
  program: Program,
  settings: Settings,
  invariants: Record<string, Invariant>,
  work: (lab: Lab) => Promise<T>,
): Promise<T> {
  return withMemo(program, settings, async (system) => work(new Lab(system.memo, invariants, await runAlone(system))));
}
