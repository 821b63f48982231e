import { type Race, type Row, type Verdict, worstVerdict } from "../result.ts";
import { LOOP_BOUND } from "../world/menu.ts";
import type { Subject } from "./arena.ts";
import type { Meter } from "./meter.ts";
import type { SearchOptions } from "./options.ts";
import { LONG_LOOP, type Survey } from "./survey.ts";

const STOPS = {
  states: "its budget of states ran out",
  time: "its time budget ran out",
  memory: "memory ran short",
  interrupt: "it was interrupted",
};

/** The verdict for a check that no schedule broke. */
export function passOf({ coverage, noted }: Survey, search: SearchOptions["search"]): Verdict {
  if (coverage && !coverage.stop) return noted.clock || noted.random ? "no-race-found" : "safe";
  return search === "exhaustive" ? "inconclusive" : "no-race-found";
}

export function caveatsOf(
  { coverage, noted, runs, stop }: Pick<Survey, "coverage" | "noted" | "runs" | "stop">,
  racy: boolean,
): string[] {
  const stopped = coverage?.stop && coverage.stop !== "races" && !racy;
  const caveats = [
    stopped &&
      `The exhaustive search stopped after ${coverage.states.toLocaleString("en")} states: ${STOPS[coverage.stop as keyof typeof STOPS]}.`,
    !racy &&
      (stopped || !coverage) &&
      runs > 0 &&
      `Only ${runs.toLocaleString("en")} random schedules were tried${stop ? `: ${STOPS[stop]}` : ""}.`,
    noted.clock && "The code reads a clock or a TTL. Each order of events was tried with some readings, not with all.",
    noted.random && "The code uses Math.random or randomInt. Some sequences of values were tried, not all.",
    noted.tokens && "Tokens from crypto are assumed to be unique and opaque.",
    noted.loops &&
      `A polling or retry loop was cut: ${LOOP_BOUND} laps (1 if create() started it), and one more for each --fail, were searched in every order. Up to ${LONG_LOOP} were sampled.`,
  ];
  return caveats.filter((caveat) => typeof caveat === "string");
}

export function rowOf(
  { memo, invariants }: Subject,
  meter: Meter,
  races: Race[],
  pass: Verdict,
  fields: Pick<Row, "scenario" | "search" | "states" | "runs" | "caveats" | "scope" | "workloads">,
): Row {
  const { settings, program } = memo;
  const names = [...settings.checks, ...Object.keys(invariants)];
  const checks = Object.fromEntries(
    names.map((name) => [name, races.some(({ check }) => check === name) ? "race" : pass] as const),
  );
  const verdict = worstVerdict(Object.values(checks).map((it) => ({ verdict: it })));
  const { scenario, states, runs, ...rest } = fields;
  const ms = Math.round(performance.now() - meter.startedMs);
  return { strategy: program.name, scenario, verdict, states, runs, ms, races, ...rest, settings, checks };
}
