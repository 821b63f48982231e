import { LIMITS } from "../limits.ts";
import type { History } from "../memo/history.ts";
import type { Memo } from "../memo/memo.ts";
import { checksOf, type System } from "../model/model.ts";
import type { SearchOptions } from "../options.ts";
import { synchronously } from "../process/turn.ts";
import type { Site } from "../process/types.ts";
import { type Operations, type Row, type Verdict, worstVerdict } from "../result.ts";
import type { CodePoint } from "../world/dependencies.ts";
import { type Coverage, verdictOf } from "./coverage.ts";
import type { Meter } from "./meter.ts";
import type { Races } from "./minimiser.ts";

const STOPS = {
  memory: "memory ran short",
  interrupt: "it was interrupted",
  time: "its time budget ran out",
  states: "its budget of states ran out",
};

/** What one row's searches came to. */
export interface RowFindings extends Races {
  coverage: Coverage;
  /** Whether the result comes from an exhaustive search, if there was one. */
  search: Row["search"];
  /** Sentences about the strategy, beside those about the coverage. */
  caveats?: string[];
  operations?: Operations;
}

export async function rowOf(
  system: System,
  { coverage, races, tolerated, search, operations, caveats = [] }: RowFindings,
  options: SearchOptions,
  meter: Meter,
  fields: Pick<Row, "scenario" | "scope" | "workloads">,
): Promise<Row> {
  const { settings, program } = system.memo;
  const pass = verdictOf(coverage, options.search === "exhaustive");
  const verdicts = checksOf(system).map((name): [string, Verdict] => [
    name,
    races.some(({ check }) => check === name) ? "race" : pass,
  ]);
  const unfinished =
    races.length > 0 ? verdicts.filter(([, verdict]) => verdict === "inconclusive").map(([name]) => name) : [];
  const { scenario, ...rest } = fields;
  const all = [
    ...(races.length > 0 && !coverage.gaps.has("unsearched") ? [] : stopsOf(coverage, search, options)),
    ...(unfinished.length > 0
      ? [`The search was not finished for ${unfinished.join(", ")}, since a race had given the verdict.`]
      : []),
    ...(await assumptionsOf(system.memo, coverage)),
    ...caveats,
  ];
  return {
    strategy: program.name,
    scenario,
    verdict: worstVerdict(verdicts.map(([, verdict]) => ({ verdict }))),
    states: coverage.states,
    runs: coverage.runs,
    ms: Math.round(performance.now() - meter.startedMs),
    races,
    ...(tolerated.length > 0 && { tolerated }),
    search,
    ...rest,
    ...(operations && { operations }),
    caveats: all,
    settings,
    checks: Object.fromEntries(verdicts),
  };
}

function stopsOf({ gaps, states, runs, stalls }: Coverage, search: Row["search"], options: SearchOptions): string[] {
  const stop = (Object.keys(STOPS) as (keyof typeof STOPS)[]).find((it) => gaps.has(it));
  if (stop && gaps.has("unsearched"))
    return [`Some reads and writes were not searched together at all: ${STOPS[stop]}.`];
  const exhaustive = options.search !== "random" && states > 0;
  const caveats: string[] = [];
  if (stop && exhaustive)
    caveats.push(`The exhaustive search stopped after ${states.toLocaleString("en")} states: ${STOPS[stop]}.`);
  const isBounded = stop && stalls >= 0 && stalls < Infinity;
  if (isBounded) {
    caveats.push(
      `Every schedule with no fault and ${["no stall", "up to 1 stall"][stalls] ?? `up to ${stalls} stalls`} was searched. ` +
        "In a stall, a request that could go on waits while others run.",
    );
  }
  if (search === "random" && runs > 0) {
    caveats.push(
      `${isBounded ? "Beyond those, only" : "Only"} ${runs.toLocaleString("en")} random schedules were tried${stop && !exhaustive ? `: ${STOPS[stop]}` : ""}.`,
    );
  }
  return caveats;
}

async function assumptionsOf(memo: Memo, { gaps, points, revalidated, varying }: Coverage): Promise<string[]> {
  const { clock, random, sqlRandom, tokens, loop, failedStart } = points;
  await memo.learner.close();
  const at = (point: CodePoint, own?: "clockSite" | "randomSite"): string => {
    const site = siteOf(memo, point, own);
    return site ? ` (${site.file}:${site.line})` : "";
  };
  const { laps, intervalLaps, mostLaps } = LIMITS.loops;
  const sentences = (): (string | false | undefined)[] => [
    clock &&
      `The code reads a clock or a TTL${at(clock, "clockSite")}. Each order of events was tried with some readings, not with all.`,
    random &&
      `The code uses Math.random or randomInt${at(random, "randomSite")}. Some sequences of values were tried, not all.`,
    sqlRandom &&
      `A query draws a random number${at(sqlRandom)}. One sequence of values was tried, so a rare branch may be missed.`,
    tokens && `Tokens from crypto${at(tokens)} are assumed to be unique and opaque.`,
    loop &&
      `A polling or retry loop was cut${at(loop)}. Its first ${laps} laps (${intervalLaps} if create() started it) were searched in ` +
        `every order, and it was followed for up to ${mostLaps.toLocaleString("en")} to see whether it does anything new.`,
    failedStart &&
      `A process's start-up rejected with ${failedStart.history.startError}${at(failedStart)}, which ends that process.`,
    revalidated &&
      "A first read can be stale after the settle time. The pass rests on the read after it, which is right.",
    gaps.has("answers") &&
      "An answer that matches no single commit was let pass, as there were too many mixes of commits to try.",
    gaps.has("listed") && "Findings that an earlier row lists are not repeated here.",
    gaps.has("accepted") &&
      "Only some of the schedules that break a check were examined for a cause that is not accepted.",
    ...[...varying].map(
      ([read, fields]) =>
        `In ${read}, ${[...fields].join(", ")} differs between two uncached reads, and was not compared.`,
    ),
  ];
  const caveats = await synchronously(sentences).finally(() => memo.tracer.close());
  return caveats.filter((caveat) => typeof caveat === "string");
}

/** The user's line at that point, or failing that, the last one before it. */
function siteOf(memo: Memo, { history, op }: CodePoint, own?: "clockSite" | "randomSite"): Site | undefined {
  for (let node: History | undefined = memo.traced(history); node; node = node.parent) {
    const index = op ? node.added.findIndex(({ id }) => id === op.id) : -1;
    const site = op ? node.sites[index] : ((own && node.reaction?.[own]) ?? node.sites.find(Boolean));
    if (site) return site;
  }
  return undefined;
}
