import { durationText } from "../explain/phrases.ts";
import { cached } from "../intern.ts";
import { type Lab, type Target, withLab } from "../lab.ts";
import type { Program } from "../process/types.ts";
import { FORMAT, type Row, type TuneResult } from "../result.ts";
import { numberValues, type Scenario } from "../scenario.ts";
import type { SearchOptions } from "../options.ts";
import { smallerScenarios } from "../search/smaller.ts";
import { LIMITS } from "../limits.ts";
import type { Settings } from "../settings.ts";
import { windowTerms, timerDelays, total, windowAt } from "./window.ts";
import { bisect, estimate, largerValues, threshold } from "./threshold.ts";

/** No value is tried beyond this many times all the bounds together, or beyond the longest timer that Node has. */
const REACH = 16;
const MAX_VALUE = 2 ** 31 - 1;

/** A scenario that makes each of the target's requests. */
function sampleOf(target: Target): Scenario {
  if (!("row" in target)) return target;
  const requests = (["read", "write"] as const).flatMap((op) => target[`${op}s`].map((name) => ({ op, name })));
  return { name: target.name, clients: numberValues([requests]), keys: 1, replicas: 0, faults: {} };
}

/** Thrown when the search of a value does not finish. */
class Undecided {
  constructor(readonly value: number) {}
}

type Answer = Pick<TuneResult, "value" | "verdict" | "summary" | "results" | "unsafeFrom"> & Partial<TuneResult>;

const claimOf = ({ verdict }: Pick<Row, "verdict">): string => (verdict === "safe" ? "is safe" : "showed no race");

class Tuner {
  readonly tried: TuneResult["tried"] = [];
  private readonly rows = new Map<number, Promise<Row>>();
  /**
   * Whether the parameter sets a timer. The settle time then grows by twice its value, so that two such timers can
   * fire. It must not grow for a TTL, since every TTL would then be safe.
   */
  private isSleep = false;

  constructor(
    private readonly program: Program,
    private readonly settings: Settings,
    private readonly target: Target,
    private readonly param: string,
    private readonly options: SearchOptions,
  ) {}

  private at<T>(value: number, work: (lab: Lab) => Promise<T>): Promise<T> {
    const { program, settings, param } = this;
    const settleMs = settings.settleMs + (this.isSleep ? 2 * value : 0);
    return withLab(program, { ...settings, params: { ...settings.params, [param]: value }, settleMs }, {}, work);
  }

  rowAt(value: number): Promise<Row> {
    return cached(this.rows, value, async () => {
      const { target, options } = this;
      const row = await this.at(value, (lab) => lab.search(target, options));
      this.tried.push({ value, verdict: row.verdict });
      return row;
    });
  }

  private readonly passes = async (value: number): Promise<boolean> => {
    const { verdict } = await this.rowAt(value);
    if (verdict === "inconclusive" || this.options.signal?.aborted) throw new Undecided(value);
    return verdict !== "race";
  };

  async answer(): Promise<Answer> {
    const { settings, target, param, options } = this;
    const given = Math.max(1, Math.ceil(Number(settings.params[param])));
    const delaysAt = async (value: number) => String(await this.at(value, (lab) => timerDelays(lab, sampleOf(target))));
    this.isSleep = (await delaysAt(given)) !== (await delaysAt(given + 1));
    const { pauseMs = 0, ...ranges } = settings.bounds;
    const totalMs = Object.values(ranges).reduce((sum, range) => sum + (range?.maxMs ?? 0), pauseMs);
    const max = Math.min(MAX_VALUE, Math.ceil(REACH * Math.max(totalMs, given)));

    // The answer for a small part of the scenario is cheap, and is usually the answer for the whole.
    let guess = 0;
    for (const part of await this.smallParts()) {
      guess = await estimate((value) => this.at(value, (lab) => windowAt(lab, part, options)), guess, max);
      if (guess === max) break;
    }
    const found = await threshold(this.passes, guess, max);
    const least = found ?? (await this.anyPassing(max));
    if (least === undefined) {
      const row = await this.rowAt(max);
      const summary = `No value of ${param} is safe among those tried: the race is still there at ${max}.${whyNot(row)}`;
      return { value: null, verdict: "race", summary, results: [row] };
    }
    // A TTL becomes unsafe where it passes the settle time, or `maxStale`.
    const ttlReach = Math.min(MAX_VALUE, 2 * Math.max(settings.settleMs, settings.maxStaleMs ?? 0));
    // If `max` has a race, the larger values must end there, or they could step over it.
    const reach = found === null || this.isSleep ? max : Math.max(max, ttlReach);
    let passing = least;
    for (const value of largerValues(least, reach)) {
      if (!(await this.passes(value))) return this.unsafeAbove(least, await bisect(this.passes, value, passing));
      passing = value;
    }
    return this.safeFrom(least, reach);
  }

  /** Scenarios of at most two clients. For named operations, they are those of the races at the value 0. */
  private async smallParts(): Promise<Scenario[]> {
    const { target } = this;
    const parts =
      "row" in target
        ? (await this.rowAt(0)).races.map(({ witness }) => witness.scenario)
        : [...smallerScenarios(target), target];
    return parts.filter(({ clients }) => clients.length <= 2);
  }

  /** The largest value has a race, which rules out the smaller ones only if larger is safer. */
  private async anyPassing(max: number): Promise<number | undefined> {
    // A race in the scenario of the race at `max` is cheap to see.
    const [{ witness }] = (await this.rowAt(max)).races;
    for (const value of [0, ...largerValues(0, max)]) {
      const race = await this.at(value, (lab) => lab.firstRace(witness.scenario, this.options));
      if (!race && (await this.passes(value))) return value;
    }
    return undefined;
  }

  private async unsafeAbove(least: number, last: number): Promise<Answer> {
    const { param } = this;
    const [passing, racing] = [await this.rowAt(last), await this.rowAt(last + 1)];
    const also = least < last ? `, as does ${least},` : ",";
    const summary =
      `${param} = ${last} passes${also} but ${last + 1} has a race. ` +
      `A larger value is less safe, so there is no least ${param} above which all are safe.`;
    return { value: null, unsafeFrom: last + 1, verdict: "race", summary, results: [racing, passing] };
  }

  private async safeFrom(value: number, reach: number): Promise<Answer> {
    const { param } = this;
    const row = await this.rowAt(value);
    const time = this.isSleep ? ", each with twice its length added to the settle time" : "";
    const larger = value < reach ? ` The larger values that were tried, up to ${reach}, pass too${time}.` : "";
    if (value === 0) {
      const summary = `Even ${param} = 0 ${claimOf(row)} under these bounds.${larger}`;
      return { value, verdict: row.verdict, summary, results: [row] };
    }
    const below = await this.rowAt(value - 1);
    const [race] = below.races;
    const { terms, laps } = await this.at(value - 1, (lab) => windowTerms(lab, race));
    if (laps >= LIMITS.loops.sampledLaps) {
      const why = `a loop goes round ${LIMITS.loops.sampledLaps} times in that race, and the lab follows none further`;
      const summary = `${param} = ${value - 1} still has a race, and there is no answer: ${why}.`;
      return { value: null, verdict: "inconclusive", summary, results: [below] };
    }
    // Only sampling found the race below, so it may have missed one here.
    const verdict = race.witness.loopBound === undefined ? row.verdict : "no-race-found";
    const window = `The bounds leave a window of ${durationText(total(terms))}, which the wait has to outlast.`;
    const boundary = `${param} = ${value} ${claimOf({ verdict })}, and ${value - 1} has a race.`;
    const summary = `${boundary}${terms.length > 0 ? ` ${window}` : ""}${larger}`;
    return { value, verdict, summary, terms, results: [below, row] };
  }
}

/** Finds the least whole value of a parameter at which the scenario has no race, and tries larger ones too. */
export async function tune(
  program: Program,
  settings: Settings,
  target: Target,
  param: string,
  options: SearchOptions,
): Promise<TuneResult> {
  const tuner = new Tuner(program, settings, target, param, options);
  const answer = await tuner.answer().catch(async (thrown: unknown): Promise<Answer> => {
    if (!(thrown instanceof Undecided)) throw thrown;
    const summary = `The search of ${param} = ${thrown.value} did not finish, so there is no answer.`;
    return { value: null, verdict: "inconclusive", summary, results: [await tuner.rowAt(thrown.value)] };
  });
  const { results, terms = [], ...conclusion } = answer;
  const tried = tuner.tried.toSorted((a, b) => a.value - b.value);
  return { format: FORMAT, command: "tune", strategy: program.name, param, ...conclusion, terms, tried, results };
}

/**
 * Why no value is safe: a fault that no wait makes up for, or the bounds that the race depends on and that were not
 * given.
 */
function whyNot({ races: [race], settings: { bounds } }: Row): string {
  const stores = new Set(race.steps.map(({ store }) => store?.split(" ")[0]));
  const missing = [
    stores.has("cache") && !bounds.cache && "--cache-latency",
    (stores.has("primary") || stores.has("replica")) && !bounds.database && "--db-latency",
    (stores.has("queue") || stores.has("binlog")) && !bounds.queue && "--queue-latency",
    stores.has("replica") && !bounds.lag && "--lag",
  ].filter((flag) => typeof flag === "string");
  if (race.steps.some(({ fault }) => fault)) return ` Its cause is ${race.cause}: no wait makes up for that fault.`;
  if (missing.length === 0) return ` Its cause is ${race.cause}.`;
  return ` A bound is missing, and no wait outlasts a step that may take any time. Give ${missing.join(", ")}.`;
}
