import { durationText } from "../explain/phrases.ts";
import { fromScratch, tell } from "../explain/race.ts";
import { type Term, Timing } from "../explain/timing.ts";
import { cached } from "../intern.ts";
import { type Lab, withLab } from "../lab.ts";
import type { Program } from "../process/types.ts";
import { FORMAT, type Race, type Row, type TuneResult, type Verdict } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import type { SearchOptions } from "../search/options.ts";
import { smallerScenarios } from "../search/smaller.ts";
import { LONG_LOOP } from "../search/survey.ts";
import type { Settings } from "../settings.ts";
import { estimate, threshold } from "./threshold.ts";

/** No value is tried beyond this many times all the bounds together, or beyond the longest timer that Node has. */
const REACH = 16;
const MAX_VALUE = 2 ** 31 - 1;

const BOUND_NAMES = {
  cache: "cache latency",
  database: "database latency",
  broker: "queue latency",
  lag: "replica lag",
  pause: "pause",
};

class Undecided {
  constructor(readonly value: number) {}
}

/** Finds the least whole value of a parameter at which the scenario has no race. */
export async function tune(
  program: Program,
  settings: Settings,
  scenario: Scenario,
  param: string,
  options: SearchOptions,
): Promise<TuneResult> {
  const given = Number(settings.params[param]);
  const { pauseMs = 0, ...ranges } = settings.bounds;
  const totalMs = Object.values(ranges).reduce((sum, range) => sum + (range?.maxMs ?? 0), pauseMs);
  const max = Math.min(MAX_VALUE, Math.ceil(REACH * Math.max(totalMs, given, 1)));
  // The value may be a sleep, or two, which the system must be given time to finish.
  const at = <T>(value: number, work: (lab: Lab) => Promise<T>): Promise<T> =>
    withLab(
      program,
      { ...settings, params: { ...settings.params, [param]: value }, settleMs: settings.settleMs + 2 * value },
      {},
      work,
    );

  // The answer for a small part of the scenario is cheap, and is usually the answer for the whole.
  let guess = 0;
  for (const part of smallerScenarios(scenario).filter(({ clients }) => clients.length <= 2)) {
    guess = await estimate((value) => at(value, (lab) => windowAt(lab, part, options)), guess, max);
    if (guess === max) break;
  }

  const rows = new Map<number, Promise<Row>>();
  const rowAt = (value: number): Promise<Row> =>
    cached(rows, value, () => at(value, (lab) => lab.search(scenario, options)));
  const tried: TuneResult["tried"] = [];
  const passes = async (value: number): Promise<boolean> => {
    const { verdict } = await rowAt(value);
    tried.push({ value, verdict });
    if (verdict === "inconclusive" || options.signal?.aborted) throw new Undecided(value);
    return verdict !== "race";
  };
  const result = (
    value: number | null,
    verdict: Verdict,
    summary: string,
    results: Row[],
    terms: TuneResult["terms"] = [],
  ): TuneResult => {
    return {
      format: FORMAT,
      command: "tune",
      strategy: program.name,
      param,
      value,
      verdict,
      summary,
      terms,
      tried: tried.toSorted((a, b) => a.value - b.value),
      results,
    };
  };

  let value: number | null;
  try {
    value = await threshold(passes, guess, max);
  } catch (thrown) {
    if (!(thrown instanceof Undecided)) throw thrown;
    return result(
      null,
      "inconclusive",
      `The search of ${param} = ${thrown.value} did not finish, so there is no answer.`,
      [await rowAt(thrown.value)],
    );
  }
  if (value === null) {
    const row = await rowAt(max);
    return result(null, "race", `No value of ${param} is safe: the race is still there at ${max}.${whyNot(row)}`, [
      row,
    ]);
  }
  const row = await rowAt(value);
  const claim = (verdict: Verdict): string => (verdict === "safe" ? "is safe" : "showed no race");
  if (value === 0) return result(0, row.verdict, `Even ${param} = 0 ${claim(row.verdict)} under these bounds.`, [row]);
  const below = await rowAt(value - 1);
  const { terms, laps } = await at(value - 1, (lab) => anatomyOf(lab, below.races[0]));
  if (laps >= LONG_LOOP) {
    const why = `a loop goes round ${LONG_LOOP} times in that race, and the lab follows none further`;
    return result(null, "inconclusive", `${param} = ${value - 1} still has a race, and there is no answer: ${why}.`, [
      below,
    ]);
  }
  // Only sampling found the race below, so it may have missed one here.
  const verdict = below.races[0].witness.loopBound === undefined ? row.verdict : "no-race-found";
  const sum =
    terms.length > 0
      ? ` The bounds leave a window of ${durationText(total(terms))}, which the wait has to outlast.`
      : "";
  return result(
    value,
    verdict,
    `${param} = ${value} ${claim(verdict)}, and ${value - 1} has a race.${sum}`,
    [below, row],
    terms,
  );
}

/** The longest that a sleep could have been in some race, or 0 if no bound limits it. Undefined if there is no race. */
async function windowAt(lab: Lab, scenario: Scenario, options: SearchOptions): Promise<number | undefined> {
  const story = await lab.firstRace(scenario, options);
  return story && total(new Timing(story).tightestSleep());
}

function total(terms: { ms: number }[]): number {
  return Math.ceil(terms.reduce((sum, { ms }) => sum + ms, 0));
}

/** The bounds that add up to a race's window, and the most laps that a loop makes in it. */
function anatomyOf(lab: Lab, { witness, check }: Race): Promise<{ terms: TuneResult["terms"]; laps: number }> {
  const label = ({ window: { kind }, ms }: Term): string =>
    kind === "timer" ? "a timer" : kind === "expiry" ? "a TTL" : `${ms < 0 ? "least " : ""}${BOUND_NAMES[kind]}`;
  return lab.attempt((subject) =>
    fromScratch(subject, witness, async (arena) => {
      const story = await tell(arena, witness, check);
      return {
        terms: new Timing(story).tightestSleep().map((term) => ({ label: label(term), ms: Math.ceil(term.ms) })),
        laps: Math.max(0, ...story.played.moves.map(({ op, loop }) => (op && !loop ? op.lap : 0))),
      };
    }),
  );
}

/** The bounds that the race leans on and was not given, or else the fault that no wait can make up for. */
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
