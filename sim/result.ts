/** The saved result of `run`, `compare`, `replay` and `report`. Every report is rendered from this alone. */
import type { Draw, Site } from "./process/types.ts";
import type { Scenario, Start } from "./scenario.ts";
import type { SearchOptions } from "./options.ts";
import type { Settings } from "./settings.ts";

/** Every earlier format is read too. Each later one has only added fields. */
export const FORMAT = 2;

/** From best to worst. */
export const VERDICTS = ["safe", "no-race-found", "inconclusive", "race"] as const;
export type Verdict = (typeof VERDICTS)[number];

export function worstVerdict(rows: readonly { verdict: Verdict }[]): Verdict {
  return VERDICTS[Math.max(0, ...rows.map(({ verdict }) => VERDICTS.indexOf(verdict)))];
}

/** The row that a race is about, as each store holds it. */
export interface Values {
  primary: string | null;
  replicas: (string | null)[];
  /** The cache's entries for that row. `place` says where, if the topology has more than one. */
  cache: { key: string; value: string; place?: string; stale?: true }[];
  /** Whether the value that does the harm is cached here while the primary holds another. */
  stale: boolean;
}

export interface Step {
  /** "reader 1", "writer 2", "worker", "probe", or a store for what it does alone: "replica", "cache". */
  actor: string;
  /** The whole step in one line: "GET item:1 → nil". */
  text: string;
  /**
   * A `command` step is the moment at which it takes effect. Its reply is a step of its own only when it arrives
   * later and that matters. A `message` is a pub/sub, queue or binlog delivery.
   */
  kind: "start" | "command" | "reply" | "message" | "timer" | "pause" | "end" | "background" | "crash" | "probe";
  /** The other end of a command, reply or message: "cache", "primary", "replica", "replica 2", "queue", "binlog". */
  store?: string;
  /** The command in full, and what it answered. */
  command?: string;
  reply?: string;
  /** The index of the step after which this command was sent or this timer set; absent if at this step or earlier than step 0. */
  sentAfter?: number;
  /** On a `reply` step, the index of its command's step. */
  answers?: number;
  /** The budget that this step used: "fail", "evict", "crash". */
  fault?: string;
  site?: Site;
  /** A time that respects the bounds. Only in a bounded search. */
  atMs?: number;
  /** After the step. */
  values: Values;
}

/** One sentence of an argument, and the indexes of the steps that show it. */
export interface Claim {
  text: string;
  steps: number[];
}

/** What a run holds fixed beside its scenario, where the code depends on more than the order of events. */
export interface Variation {
  /** Picks the values that `Math.random` gives. */
  entropy: number;
  /** Set if it takes more laps of a polling loop than a search normally interleaves. */
  loopBound?: number;
  /** The process whose intervals tick beside the requests. The others' tick only when nothing else can happen. */
  ticking?: string;
  /** How old the entries of a warm start are. */
  ageMs?: number;
  /** A process whose clock is this far ahead of the others. */
  skew?: { process: string; ms: number };
  /** `Math.random` gives values next to this one: to that process, or else to all. */
  draw?: Draw & { process?: string };
  /** Where requests take turns, reads see the clock as it began, so that no entry in memory has time to expire. */
  stillClock?: true;
}

/** Enough to run one schedule again. */
export interface Witness extends Variation {
  scenario: Scenario;
  start: Start;
  /** The events, in order. */
  schedule: string[];
}

/** The first field in which a wrong answer differs from the right one. A value is JSON text, or a type's name. */
export interface Difference {
  /** As in JavaScript, such as `[0].title`. Empty for the whole answer. */
  field: string;
  got: string;
  expected: string;
}

/** A change to the strategy that removes a finding. */
export interface Repair {
  /** It names the operation, the key and the line. */
  text: string;
  /** Of searching the finding's read, writes and scenario again with the change applied. */
  verdict: Verdict;
  site?: Site;
}

export interface Race {
  /** For named operations: the read that is wrong, if one is, and a smallest list of writes after which it is. */
  read?: string;
  writes?: string[];
  difference?: Difference;
  /** The longest that a read can return the value after the requests and faults have ended. Null if nothing ends it. */
  staleMs?: number | null;
  /** Smallest first. */
  repairs?: Repair[];
  /** Where `repairs` is empty: each change that was tried or left untried, and what came of it. */
  tried?: string[];
  /** A built-in check, or the name of the user's invariant. */
  check: string;
  cause: string;
  /** One sentence: which key, which value, stale for how long. */
  harm: string;
  /** Where the old value was read, which commit outdated it, why the invalidation missed it, why nothing repairs it. */
  argument: Claim[];
  /** What timing the race needs, a sentence each. */
  timing: string[];
  /** Before the first step. */
  initial: Values;
  steps: Step[];
  /** The passing schedule that differs least. `difference.steps` are in the race, `marked` in these steps. */
  nearestPass?: { steps: Step[]; difference: Claim; marked: number[] };
  /** Its scenario is the smallest found to have this race, which may be smaller than the row's. */
  witness: Witness;
  real?: RealOutcome;
}

/** From `replay --real`: the whole cache as the real servers held it, and what the faulty read gave. */
export interface RealOutcome extends Omit<Values, "stale"> {
  /** The row that `primary` and `replicas` show, where a query gives the right answer. */
  id?: number;
  /** Otherwise the read, and `primary` is what that returned with nothing cached. */
  read?: string;
  returned?: string | null;
  difference?: Difference;
}

/** What a row of named operations covered. */
export interface Operations {
  reads: string[];
  writes: string[];
  /** The pairs that touch the same data. Any other read and write are unrelated. */
  related: { read: string; write: string }[];
  /** The reads that were never served from a cache, and the writes that changed nothing. Neither was really tested. */
  uncached: string[];
  unchanged: string[];
}

/** With a row's settings, what searches it again. A file is named so that it is found from any folder of the project. */
export interface Repeat extends Pick<SearchOptions, "search" | "runs" | "seed" | "budget"> {
  strategy: string;
  /** Absent if counts described it, or if it was given as an object. */
  scenario?: string;
  /** The named operations that were chosen, and the causes that the options accepted. */
  reads?: string[];
  writes?: string[];
  accept?: string[];
}

/** One strategy in one scenario. */
export interface Row {
  /** A built-in name, or the path as the user gave it. */
  strategy: string;
  scenario: string;
  verdict: Verdict;
  states: number;
  runs: number;
  ms: number;
  /** One for each distinct check and cause, those with the fewest faults first. */
  races: Race[];
  /** The races that `maxStale` or `accept` lets pass. They are not among `races`. */
  tolerated?: Race[];
  /** On the rows `in-turn`, `overlap` and `faults`, which have this in place of a `scope`. */
  operations?: Operations;
  search: "exhaustive" | "random";
  /** What was searched. Absent for generated workloads, where `workloads` counts them. */
  scope?: Scenario;
  workloads?: number;
  settings: Settings;
  /** The verdict for each check and invariant. */
  checks: Record<string, Verdict>;
  /** What was assumed, cut or left uncovered, a sentence each. */
  caveats: string[];
  /** From `replay --real`: the real servers on which every step matched the model. */
  servers?: string;
  repeat?: Repeat;
  /** From `replay`: how many saved schedules were run, and the scenarios of those that no longer gave their race. */
  replayed?: { schedules: number; searched: Scenario[] };
}

export type RowName = Pick<Row, "strategy" | "scenario">;

/** Round trips of one request that runs alone. `background` is what follows its end, in any process. */
export interface Cost {
  cache: number;
  database: number;
  /** How many of `database` go to a replica. */
  replica?: number;
  queue: number;
  background: number;
}

export interface Result {
  format: typeof FORMAT;
  command: "run" | "compare" | "replay";
  verdict: Verdict;
  results: Row[];
  /** By strategy, from `compare`. */
  costs?: Record<string, { hit: Cost; miss: Cost; write: Cost }>;
  /** By strategy, from `compare`: what it does, if it says. */
  descriptions?: Record<string, string>;
  /** Set on a part of a sharded run: `positions` are the places of its rows in the whole, which `job` identifies. */
  shard?: { index: number; count: number; job: string; positions: number[] };
  /** The run was stopped before it had covered every row. */
  interrupted?: true;
  /** From `report`, as in "2/4". */
  missingShards?: string[];
  /** The rows that an interrupted run or a shard lacks. */
  notRun?: RowName[];
}

export interface TuneResult {
  format: typeof FORMAT;
  command: "tune";
  strategy: string;
  param: string;
  /** The least safe whole value, or null if there is none above which all are safe. */
  value: number | null;
  /** Set if there is no answer because a larger value is less safe: this one has a race, and one less does not. */
  unsafeFrom?: number;
  /** The verdict at that value, or at the largest tried. */
  verdict: Verdict;
  /** The conclusion in a sentence. */
  summary: string;
  /** The bounds that add up to the longest unsafe value. A negative `ms` works in the strategy's favour. */
  terms: { label: string; ms: number }[];
  tried: { value: number; verdict: Verdict }[];
  /** The row just below `value` (or at the largest tried), with its race, and then the row at `value`. */
  results: Row[];
}
