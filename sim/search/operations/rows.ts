/** The rows `in-turn`, `overlap` and `faults` of a strategy with named operations. */
import { LabError } from "../../errors.ts";
import type { Request } from "../../messages.ts";
import type { System } from "../../model/model.ts";
import type { SearchOptions } from "../../options.ts";
import type { Operations } from "../../result.ts";
import { type Faults, requestText, type Scenario } from "../../scenario.ts";
import type { Settings } from "../../settings.ts";
import { hasFailover } from "../../topology/topology.ts";
import type { Alone } from "../alone.ts";
import type { Meter } from "../meter.ts";
import type { Minimiser } from "../minimiser.ts";
import { planOf } from "../plan.ts";
import type { RowFindings } from "../row.ts";
import type { Plan } from "../survey.ts";
import { Footprints } from "./footprints.ts";
import { InTurn } from "./in-turn.ts";
import { Overlap } from "./overlap.ts";

export const OPERATION_ROWS = ["in-turn", "overlap", "faults"] as const;
export type OperationRow = (typeof OPERATION_ROWS)[number];

export interface OperationScope {
  /** The row's name, with any conditions that were set. */
  name: string;
  row: OperationRow;
  /** The other rows of the same run. A finding is listed by the first row that has it. */
  beside: OperationRow[];
  reads: string[];
  writes: string[];
  conditions: Partial<Pick<Scenario, "processes" | "workers" | "replicas" | "faults">>;
}

const FAULTS = ["fail", "evict", "crash", "db-fail", "failover"];

export class OperationRows {
  private readonly footprints = new Footprints();
  /** The searches that are done, since a row needs to know what those before it list. */
  private readonly inTurns = new Map<string, InTurn>();
  private readonly overlaps = new Map<string, Overlap>();

  constructor(
    private readonly system: System,
    private readonly minimiser: Minimiser,
  ) {}

  async search(scope: OperationScope, alone: Alone, options: SearchOptions, meter: Meter): Promise<RowFindings> {
    const { sharedProcessStates } = options;
    const plan = { ...planOf(options), variations: this.minimiser.variations, everyCheck: false, sharedProcessStates };
    const inTurn = await this.inTurn(scope, meter);
    const done = scope.row === "in-turn" ? inTurn : await this.overlap(scope, scope.row, inTurn, plan, meter);
    // What is wrong every time is wrong in every row, so the first row of the run lists it.
    const isFirst = scope.row === OPERATION_ROWS.find((row) => row === scope.row || scope.beside.includes(row));
    const listed = isFirst && done !== inTurn ? [inTurn.findings, done.findings] : [done.findings];
    const [races, tolerated] = [listed.flatMap((it) => it.races), listed.flatMap((it) => it.tolerated)];
    const search = done instanceof Overlap && done.sampled ? "random" : "exhaustive";
    return { coverage: done.coverage, races, tolerated, search, operations: this.operationsOf(scope, alone, inTurn) };
  }

  private async inTurn(scope: OperationScope, meter: Meter): Promise<InTurn> {
    const key = JSON.stringify([scope.reads, scope.writes, { ...scope.conditions, faults: undefined }]);
    const turns = { base: { ...baseOf(scope), replicas: 0 }, ...requestsOf(scope), mayFollow: () => true };
    const done =
      this.inTurns.get(key) ?? (await new InTurn(this.system, this.minimiser, this.footprints, turns, meter).search());
    this.inTurns.set(key, done);
    return done;
  }

  private async overlap(
    scope: OperationScope,
    row: OperationRow,
    inTurn: InTurn,
    plan: Plan,
    meter: Meter,
  ): Promise<Overlap> {
    const { beside, reads, writes, conditions } = scope;
    const key = JSON.stringify([row, beside, reads, writes, conditions, plan.seed]);
    const known = this.overlaps.get(key);
    if (known) return known;
    const overlap =
      row === "faults" && beside.includes("overlap")
        ? await this.overlap(scope, "overlap", inTurn, plan, meter)
        : undefined;
    const pairs = {
      base: { ...baseOf(scope), replicas: conditions.replicas ?? Number(this.footprints.usesReplica) },
      ...requestsOf(scope),
      faults: row === "faults" ? faultsOf(conditions.faults, this.system.memo.settings) : [conditions.faults ?? {}],
      inTurn: inTurn.findings,
      overlap: overlap?.findings,
    };
    const done = await new Overlap(this.system, this.minimiser, this.footprints, pairs, plan, meter).search();
    // Its pairs are chosen from what the requests touched in turn.
    for (const gap of ["time", "memory", "interrupt", "unsearched"] as const)
      if (inTurn.coverage.gaps.has(gap)) done.coverage.gaps.add(gap);
    this.overlaps.set(key, done);
    return done;
  }

  private operationsOf(scope: OperationScope, { uncached, unchanged }: Alone, inTurn: InTurn): Operations {
    // Until every operation has been run, none is known to be unrelated.
    const isUnknown = inTurn.coverage.gaps.has("unsearched");
    const { reads, writes } = requestsOf(scope);
    const related = reads.flatMap((read) =>
      writes
        .filter((write) => isUnknown || this.footprints.conflict(read, write))
        .map((write) => ({ read: requestText(read), write: requestText(write) })),
    );
    return {
      reads: scope.reads,
      writes: scope.writes,
      related,
      uncached: uncached.filter((read) => scope.reads.includes(read)),
      unchanged: unchanged.filter((write) => scope.writes.includes(write)),
    };
  }
}

/** One kind of fault at a time: those that were given, or else each that the topology has. */
export function faultsOf(given: Faults | undefined, { topology }: Settings): Faults[] {
  if (given && Object.values(given).every((count) => count === 0))
    throw new LabError("The scenario faults has nothing to search when every fault that is given is 0. Use overlap.");
  if (given) return Object.entries(given).map(([name, count]) => ({ [name]: count }));
  return FAULTS.filter((name) => name !== "failover" || hasFailover(topology)).map((name) => ({ [name]: 1 }));
}

function baseOf({ name, conditions: { processes, workers } }: OperationScope): Scenario {
  return { name, clients: [], keys: 1, processes, workers, replicas: 0, faults: {} };
}

function requestsOf({ reads, writes }: OperationScope): { reads: Request[]; writes: Request[] } {
  return {
    reads: reads.map((name) => ({ op: "read", name })),
    writes: writes.map((name) => ({ op: "write", name, n: 1 })),
  };
}
