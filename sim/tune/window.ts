/** What a parameter does in single runs: whether it sets a timer, and which bounds a race's window is made of. */
import { type Term, Timing } from "../explain/timing.ts";
import { type Trace, traceOf } from "../explain/trace.ts";
import type { Lab } from "../lab.ts";
import { fromScratch } from "../model/model.ts";
import { synchronously } from "../process/turn.ts";
import { opOf } from "../world/move.ts";
import type { Race, TuneResult, Witness } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import type { SearchOptions } from "../options.ts";

const BOUND_NAMES = {
  cache: "cache latency",
  database: "database latency",
  broker: "queue latency",
  lag: "replica lag",
  pause: "pause",
};

export function total(terms: { ms: number }[]): number {
  return Math.ceil(terms.reduce((sum, { ms }) => sum + ms, 0));
}

const traced = (lab: Lab, witness: Witness, check: string): Promise<Trace> =>
  lab.attempt(({ system }) =>
    fromScratch(system, witness, (model) => synchronously(() => traceOf(model, witness, check))),
  );

/** The delays of the timers that a scenario sets when nothing overlaps, from a cold cache and from a warm one. */
export async function timerDelays(lab: Lab, scenario: Scenario): Promise<number[]> {
  const delays: number[] = [];
  for (const start of ["cold", "warm"] as const) {
    const { played } = await traced(lab, { scenario, start, entropy: 0, schedule: [] }, "");
    const ops = played.records.flatMap(({ reactions }) => reactions.flatMap(({ added }) => added));
    delays.push(...ops.flatMap((op) => (op.kind === "timer" ? op.delayMs : [])));
  }
  return delays;
}

/** The longest that a sleep could have been in some race, or 0 if no bound limits it. Undefined if there is no race. */
export async function windowAt(lab: Lab, scenario: Scenario, options: SearchOptions): Promise<number | undefined> {
  const trace = await lab.firstRace(scenario, options);
  return trace && total(new Timing(trace).tightestSleep());
}

/** The bounds that add up to a race's window, and the most laps that a loop makes in it. */
export async function windowTerms(
  lab: Lab,
  { witness, check }: Race,
): Promise<{ terms: TuneResult["terms"]; laps: number }> {
  const label = ({ window: { kind }, ms }: Term): string =>
    kind === "timer" ? "a timer" : kind === "expiry" ? "a TTL" : `${ms < 0 ? "least " : ""}${BOUND_NAMES[kind]}`;
  const trace = await traced(lab, witness, check);
  return {
    terms: new Timing(trace).tightestSleep().map((term) => ({ label: label(term), ms: Math.ceil(term.ms) })),
    laps: Math.max(0, ...trace.played.moves.map((move) => opOf(move)?.lap ?? 0)),
  };
}
