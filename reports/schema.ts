/** The shape of a saved result. Unknown fields are kept, so that a merged result loses nothing. */
import * as v from "valibot";
import type { MeasureResult } from "../sim/load/result.ts";
import { FORMAT, type Result, type TuneResult, VERDICTS, worstVerdict } from "../sim/result.ts";
import { STARTS } from "../sim/scenario.ts";
import { CHECKS } from "../sim/settings.ts";
import type { Topology } from "../sim/topology/topology.ts";

const { array, looseObject: object, optional, nullable, picklist } = v;

const text = v.string();
const number = v.pipe(v.number(), v.finite());
const whole = v.pipe(v.number(), v.integer(), v.minValue(0));
const each = <const Keys extends [string, ...string[]], Schema>(keys: Keys, schema: Schema) =>
  Object.fromEntries(keys.map((key) => [key, schema])) as Record<Keys[number], Schema>;

const verdict = picklist(VERDICTS);
const params = v.record(text, v.union([number, text, v.boolean()]));

const names = array(text);

const request = v.union(
  [
    object({ op: picklist(["read", "remove"]), id: number }),
    object({ op: picklist(["write", "insert"]), id: number, value: text }),
    object({ op: v.literal("read"), name: text }),
    object({ op: v.literal("write"), name: text, n: whole }),
  ],
  "Expected a request",
);

const scenario = object({
  name: text,
  description: optional(text),
  clients: array(array(request)),
  ...each(["keys", "replicas"], whole),
  ...each(["processes", "workers"], optional(whole)),
  ...each(["reads", "renewers"], optional(names)),
  turns: optional(array(whole)),
  faults: v.record(text, whole),
});

const settings = object({
  params,
  checks: array(picklist(CHECKS)),
  bounds: object({
    ...each(["cache", "database", "queue", "lag"], optional(object({ minMs: number, maxMs: number }))),
    pauseMs: optional(number),
  }),
  settleMs: number,
  database: optional(picklist(["mysql", "postgres"])),
  ...each(["skewMs", "maxStaleMs"], optional(number)),
  accept: optional(array(object(each(["read", "write", "cause", "reason"], optional(text))))),
  topology: v.custom<Topology>((input) => v.is(object({ kind: text }), input), "Expected a topology with a kind"),
});

const values = object({
  primary: nullable(text),
  replicas: array(nullable(text)),
  cache: array(object({ key: text, value: text, place: optional(text), stale: optional(v.literal(true)) })),
  stale: v.boolean(),
});

const site = optional(object({ file: text, line: number, code: text }));

const steps = v.pipe(
  array(
    object({
      ...each(["actor", "text"], text),
      kind: picklist(["start", "command", "reply", "message", "timer", "pause", "end", "background", "crash", "probe"]),
      ...each(["store", "command", "reply", "fault"], optional(text)),
      ...each(["sentAfter", "answers"], optional(whole)),
      site,
      atMs: optional(number),
      values,
    }),
  ),
  v.check(
    (all) => all.every(({ sentAfter = 0, answers = 0 }, at) => sentAfter <= at && answers <= at),
    "A step refers to a later one",
  ),
);

const claim = object({ text, steps: array(whole) });

const witness = object({
  scenario,
  start: picklist(STARTS),
  entropy: number,
  ...each(["loopBound", "ageMs"], optional(whole)),
  ticking: optional(text),
  skew: optional(object({ process: text, ms: number })),
  draw: optional(object({ process: optional(text), value: number, alternates: optional(v.literal(true)) })),
  stillClock: optional(v.literal(true)),
  schedule: array(text),
});

const difference = optional(object(each(["field", "got", "expected"], text)));

const race = v.pipe(
  object({
    read: optional(text),
    writes: optional(names),
    difference,
    staleMs: optional(nullable(number)),
    repairs: optional(array(object({ text, verdict, site }))),
    tried: optional(array(text)),
    ...each(["check", "cause", "harm"], text),
    argument: array(claim),
    timing: array(text),
    initial: values,
    steps,
    nearestPass: optional(object({ steps, difference: claim, marked: array(whole) })),
    witness,
    real: optional(
      object({
        ...v.omit(values, ["stale"]).entries,
        id: optional(number),
        read: optional(text),
        returned: optional(nullable(text)),
        difference,
      }),
    ),
  }),
  v.check(
    (it) => it.argument.every((cited) => cited.steps.every((at) => at < it.steps.length)),
    "The argument cites a step that the race lacks",
  ),
);

const rows = array(
  object({
    ...each(["strategy", "scenario"], text),
    verdict,
    ...each(["states", "runs", "ms"], number),
    races: array(race),
    tolerated: optional(array(race)),
    operations: optional(
      object({
        ...each(["reads", "writes", "uncached", "unchanged"], names),
        related: array(object(each(["read", "write"], text))),
      }),
    ),
    search: picklist(["exhaustive", "random"]),
    scope: optional(scenario),
    workloads: optional(whole),
    settings,
    checks: v.record(text, verdict),
    caveats: array(text),
    // Only in format 1.
    fixes: optional(array(object({ strategy: text, params }))),
    servers: optional(text),
    repeat: optional(
      object({
        strategy: text,
        scenario: optional(text),
        ...each(["reads", "writes", "accept"], optional(names)),
        search: picklist(["auto", "exhaustive", "random"]),
        ...each(["runs", "seed"], whole),
        budget: object(each(["states", "ms"], optional(number))),
      }),
    ),
    replayed: optional(object({ schedules: whole, searched: array(scenario) })),
  }),
);

const format = v.pipe(
  whole,
  v.minValue(1),
  v.maxValue(FORMAT),
  v.transform((): typeof FORMAT => FORMAT),
);
const cost = object({ ...each(["cache", "database", "queue", "background"], number), replica: optional(number) });

const result = object({
  format,
  command: picklist(["run", "compare", "replay"]),
  verdict,
  results: rows,
  costs: optional(v.record(text, object(each(["hit", "miss", "write"], cost)))),
  shard: optional(object({ index: whole, count: whole, job: text, positions: array(whole) })),
  interrupted: optional(v.literal(true)),
  descriptions: optional(v.record(text, text)),
  missingShards: optional(names),
  notRun: optional(array(object(each(["strategy", "scenario"], text)))),
});

const tuning = object({
  format,
  command: v.literal("tune"),
  ...each(["strategy", "param", "summary"], text),
  value: nullable(number),
  unsafeFrom: optional(number),
  verdict,
  terms: array(object({ label: text, ms: number })),
  tried: array(object({ value: number, verdict })),
  results: rows,
});

const durations = each(["count", "meanMs", "p50Ms", "p99Ms", "maxMs"], number);

const measurement = object({
  format,
  command: v.literal("measure"),
  ...each(["reads", "writes", "staleReads", "hitRatio", "durationMs"], number),
  sweep: optional(text),
  sweepIsDuration: optional(v.literal(true)),
  assumptions: array(text),
  rows: array(
    object({
      strategy: text,
      swept: optional(v.union([number, text])),
      params,
      ...each(["reads", "writes", "failedRequests", "staleReads", "hitRatio", "cacheCommands", "ms"], number),
      staleRatio: object(each(["value", "low", "high"], number)),
      staleSpells: object({ ...durations, unrepaired: number }),
      queries: object(each(["primary", "replica", "timedOut"], number)),
      cacheWrites: object(each(["total", "neverRead", "wastedMs"], number)),
      ...each(["readLatency", "writeLatency"], object(durations)),
      operations: optional(
        object({ reads: array(object({ name: text, count: number, stale: number })), writes: array(text) }),
      ),
      tiers: optional(array(object({ name: text, lookups: number, hits: number }))),
      nodes: optional(array(object({ name: text, keys: number, commands: number }))),
      events: array(object({ atMs: number, text, keysMoved: optional(number) })),
      series: object({
        stepMs: number,
        returned: optional(array(number)),
        ...each(["reads", "hits", "staleReads", "failedRequests", "waitingQueries"], array(number)),
        ...each(["primaryQueriesPerSecond", "replicaQueriesPerSecond"], array(number)),
      }),
    }),
  ),
});

export type Saved = Result | TuneResult | MeasureResult;

const saved: v.GenericSchema<unknown, Saved> = v.pipe(
  v.variant("command", [result, tuning, measurement]),
  v.check(
    (it) =>
      it.command === "tune" ||
      it.command === "measure" ||
      VERDICTS.indexOf(it.verdict) >= VERDICTS.indexOf(worstVerdict(it.results)),
    "The verdict is better than that of one of the rows",
  ),
);

/** A regression test keeps no more of its race than this. */
export const pinnedRace = object({ check: text, witness });

/** What is wrong with a saved result, if anything. */
export function flawIn(document: unknown, schema: v.GenericSchema = saved): string | undefined {
  const [issue] = v.safeParse(schema, document, { abortEarly: true }).issues ?? [];
  if (!issue) return undefined;
  const where = v.getDotPath(issue);
  if (where === null) return issue.message;
  return issue.input === undefined ? `${where} is missing` : `${where}: ${issue.message}`;
}
