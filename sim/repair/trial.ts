/** Searches of the strategy with some changes applied. Each trial starts afresh, so its cost depends on nothing else. */
import type { Cause } from "../causes.ts";
import { verbOf } from "../explain/phrases.ts";
import { type Trace, traceOf } from "../explain/trace.ts";
import { Lab } from "../lab.ts";
import { LIMITS } from "../limits.ts";
import { Memo } from "../memo/memo.ts";
import { Model, type System, variationOf } from "../model/model.ts";
import { DEFAULT_SEARCH, type SearchOptions } from "../options.ts";
import { callerWith } from "../process/sites.ts";
import { synchronously } from "../process/turn.ts";
import type { Site } from "../process/types.ts";
import { separated } from "../reduce/independence.ts";
import type { Race, Row, Variation, Witness } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import { coverPlainly } from "../search/cover.ts";
import { isAccepted } from "../search/gate.ts";
import { Meter } from "../search/meter.ts";
import type { OperationScope } from "../search/operations/rows.ts";
import type { Settings } from "../settings.ts";
import { hardenedBy, HARDENINGS } from "../topology/options.ts";
import { Amended, stopTracking } from "./amendment.ts";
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

function settingsWith(settings: Settings, changes: readonly Change[]): Settings {
  const { topology } = settings;
  if (topology.kind !== "cluster") return settings;
  const added = changes.flatMap((it) => (it.kind === "harden" ? it.hardening : []));
  const on = HARDENINGS.filter((it) => hardenedBy(topology, it) || added.includes(it) || added.includes("all"));
  return { ...settings, topology: { ...topology, harden: on.join() || "none" } };
}

export class Trial {
  /** How many processes it has started. */
  starts = 0;
  readonly options: SearchOptions;
  private readonly memo: Memo;
  readonly lab: Lab;

  constructor({ memo, invariants }: System, { alone }: Lab, changes: readonly Change[], controls: Controls) {
    const amend = (): Amended => {
      if (++this.starts > LIMITS.repairs.startsPerTrial) throw new OverBudget();
      return new Amended(changes);
    };
    const { sharedProcessStates, runs } = LIMITS.repairs;
    this.options = { ...DEFAULT_SEARCH, runs, sharedProcessStates, ...controls };
    this.memo = new Memo({ ...memo.program, amend }, settingsWith(memo.settings, changes));
    this.lab = new Lab(this.memo, invariants, alone);
  }

  /** The first race in the scenario of a witness. Most changes that fail do so here, at little cost. */
  screen(witness: Pick<Witness, "scenario"> & Variation): Promise<Lead | undefined> {
    return this.lab.attempt(async ({ system }) => {
      const scenario = separated(system, witness.scenario) ?? witness.scenario;
      const model = new Model(system, scenario, { variation: variationOf(witness) });
      const limits = { ...LIMITS.part, afterRace: { states: 0, processStates: 0 } };
      const { failures } = await coverPlainly(model, limits, new Meter(this.options));
      const failure = failures.find(({ goal }) => model.checks.includes(goal));
      if (!failure) return undefined;
      const trace = await synchronously(() => traceOf(model, failure, failure.goal));
      const lead = await leadOf(system, trace);
      return (await synchronously(() => isAccepted(trace, lead.cause))) ? undefined : lead;
    });
  }

  search(scope: Scenario | OperationScope): Promise<Row> {
    return "row" in scope ? this.lab.searchOperations(scope, this.options) : this.lab.search(scope, this.options);
  }

  /** The rows `overlap` and `faults` leave out what goes wrong with one request at a time, which a change could add. */
  async racesInTurn(scope: Scenario | OperationScope): Promise<Race[]> {
    if (!("row" in scope) || scope.row === "in-turn") return [];
    return (await this.search({ ...scope, row: "in-turn" })).races;
  }

  async close(): Promise<void> {
    await this.memo.close();
    stopTracking();
  }
}
