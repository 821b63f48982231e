/** Searches of the strategy with some changes applied. */
import type { Cause } from "../causes.ts";
import { verbOf } from "../explain/phrases.ts";
import { type Trace, traceOf } from "../explain/trace.ts";
import { Lab, type Target } from "../lab.ts";
import { LIMITS } from "../limits.ts";
import type { Memo } from "../memo/memo.ts";
import { Model, plainModel, type System, variationOf } from "../model/model.ts";
import { DEFAULT_SEARCH, type SearchOptions } from "../options.ts";
import { callerWith } from "../process/sites.ts";
import { synchronously } from "../process/turn.ts";
import type { Site } from "../process/types.ts";
import { separated } from "../reduce/independence.ts";
import type { Race, Row, Variation, Witness } from "../result.ts";
import { coverPlainly } from "../search/cover.ts";
import { verdictOf } from "../search/coverage.ts";
import { isAccepted } from "../search/gate.ts";
import { Meter } from "../search/meter.ts";
import { stopTracking } from "./amendment.ts";
import type { Change } from "./change.ts";
import { proposalsFor } from "./proposals.ts";

/** A change, with its place in the user's code. */
export interface Candidate {
  change: Change;
  site?: Site;
  text(delayMs: number): string;
}

/** A race's cause, and the changes that might remove it. */
export interface Lead {
  cause: Cause;
  candidates: Candidate[];
}

export type Controls = Pick<SearchOptions, "signal" | "onProgress">;

export class OverBudget extends Error {}

async function leadOf({ memo }: System, trace: Trace): Promise<Lead> {
  const { cause, proposals } = await synchronously(() => proposalsFor(trace));
  await memo.learner.close();
  const locate = (): Candidate[] =>
    proposals.map((proposal) => {
      const { origin, command } = proposal.event ?? {};
      const sender = origin && memo.traced(origin.reaction).sites[origin.index];
      const site = sender && command?.store === "database" ? callerWith(sender, verbOf(command)) : sender;
      const at = site ? ` at ${site.file}:${site.line}` : "";
      return { change: proposal.change, site, text: (delayMs) => proposal.text(at, delayMs) };
    });
  return { cause, candidates: await synchronously(locate).finally(() => memo.tracer.close()) };
}

/** For a race that this lab has found. */
export function leadFrom(lab: Lab, { witness, check }: Race): Promise<Lead> {
  return lab.attempt(async ({ system }) => {
    const model = new Model(system, witness.scenario, { fuse: false, variation: variationOf(witness) });
    return leadOf(system, await synchronously(() => traceOf(model, witness, check)));
  });
}

export class Trial {
  /** How many inputs its searches have given to processes. That does not depend on what the memo knew already. */
  inputs = 0;
  readonly options: SearchOptions;
  readonly lab: Lab;

  constructor(
    private readonly memo: Memo,
    { invariants }: System,
    { alone }: Lab,
    controls: Controls,
  ) {
    const { sharedProcessStates, runs } = LIMITS.repairs;
    this.options = { ...DEFAULT_SEARCH, runs, sharedProcessStates, ...controls };
    const onInput = (): void => {
      if (++this.inputs > LIMITS.repairs.inputsPerTrial) throw new OverBudget();
    };
    this.lab = new Lab(memo, invariants, alone, { onInput });
  }

  /** The first race in the scenario of a witness. Most changes that fail do so here, at little cost. */
  screen(witness: Pick<Witness, "scenario"> & Variation): Promise<Lead | undefined> {
    return this.lab.attempt(async ({ system }) => {
      const scenario = separated(system, witness.scenario) ?? witness.scenario;
      const model = plainModel(system, scenario, witness);
      const limits = { ...LIMITS.part, afterRace: { states: 0, processStates: 0 } };
      const { failures } = await coverPlainly(model, limits, new Meter(this.options));
      const failure = failures.find(({ goal }) => model.checks.includes(goal));
      if (!failure) return undefined;
      const trace = await synchronously(() => traceOf(model, failure, failure.goal));
      const lead = await leadOf(system, trace);
      return (await synchronously(() => isAccepted(trace, lead.cause))) ? undefined : lead;
    });
  }

  async search(scope: Target): Promise<Pick<Row, "verdict" | "races">> {
    const { races, coverage } = await this.lab.find(scope, this.options);
    return { races, verdict: races.length > 0 ? "race" : verdictOf(coverage, false) };
  }

  /** The rows `overlap` and `faults` leave out what goes wrong with one request at a time, which a change could add. */
  async racesInTurn(scope: Target): Promise<Race[]> {
    if (!("row" in scope) || scope.row === "in-turn") return [];
    return (await this.search({ ...scope, row: "in-turn" })).races;
  }

  async close(): Promise<void> {
    await this.memo.learner.close();
    stopTracking();
  }
}
