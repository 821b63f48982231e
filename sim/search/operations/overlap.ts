/** Each read beside each write that can affect it, and each two writes that touch the same data. */
import type { Request } from "../../messages.ts";
import { type System, USUAL } from "../../model/model.ts";
import { separated } from "../../reduce/independence.ts";
import type { Race } from "../../result.ts";
import { type Faults, identityOf, numberValues, requestText, type Scenario } from "../../scenario.ts";
import { checkOf, isTolerated } from "../../violation.ts";
import type { Dependencies } from "../../world/dependencies.ts";
import type { Counterexample } from "../counterexamples.ts";
import { Coverage } from "../coverage.ts";
import type { Meter } from "../meter.ts";
import type { Minimiser, Races } from "../minimiser.ts";
import { surveyOf } from "../passes.ts";
import type { Plan } from "../survey.ts";
import { Findings, isAmong } from "./findings.ts";
import type { Footprints } from "./footprints.ts";
import { isCostly, planForPair } from "./pair-plan.ts";

export interface OverlapScope {
  /** Gives the replicas and workers. With `processes`, only that placement is searched. */
  base: Scenario;
  reads: Request[];
  writes: Request[];
  /** Each pair is searched under each of these. */
  faults: Faults[];
  /** What the rows before this one list: `in-turn`, whose pairs are wrong whatever the order, and `overlap`. */
  inTurn: Races;
  overlap?: Races;
}

export class Overlap {
  readonly coverage = new Coverage();
  readonly findings: Findings;
  /** Whether any pair had to be sampled. */
  sampled = false;
  private costlyCount = 0;
  /** What the code was seen to depend on in each scenario that has been searched. */
  private readonly done = new Map<string, Dependencies>();

  constructor(
    private readonly system: System,
    private readonly minimiser: Minimiser,
    private readonly footprints: Footprints,
    private readonly scope: OverlapScope,
    private readonly plan: Plan,
    private readonly meter: Meter,
  ) {
    this.findings = new Findings([scope.inTurn, scope.overlap].filter((it) => it !== undefined));
  }

  /** It repeats until no footprint grows. */
  async search(): Promise<this> {
    for (let version = -1; version !== this.footprints.version;) {
      ({ version } = this.footprints);
      const scenarios = [...this.scenarios()];
      this.costlyCount = scenarios.filter((it) => isCostly(this.system, it)).length;
      for (const scenario of scenarios) {
        const stop = await this.meter.check();
        if (stop) {
          this.coverage.gaps.add(stop).add("unsearched");
          return this;
        }
        await this.searchOne(scenario);
      }
    }
    return this;
  }

  private *scenarios(): Generator<Scenario> {
    const { footprints } = this;
    const { base, reads, writes, faults: budgets } = this.scope;
    const placements = base.processes === undefined ? [undefined, 1] : [base.processes];
    const workers = base.workers ?? (this.system.memo.program.strategy.worker ? 2 : undefined);
    const related = (...some: Request[]): Request[] =>
      reads.filter((read) => some.some((write) => footprints.conflict(read, write)));
    const of = (requests: Request[], judged: Request[], changes: Partial<Scenario>): Scenario => {
      const clients = numberValues(requests.map((request) => [request]));
      return {
        ...base,
        clients,
        reads: judged.map(requestText),
        renewers: footprints.renewers(judged, reads),
        ...changes,
      };
    };
    const pairs = writes.flatMap((first, at) =>
      writes.slice(at).flatMap((second) => {
        const meet =
          footprints.conflict(first, second) || related(first).some((read) => related(second).includes(read));
        return meet ? [[first, second]] : [];
      }),
    );
    for (const faults of budgets) {
      const isPlain = Object.keys(faults).length === 0;
      for (const processes of placements) {
        for (const write of writes) {
          for (const read of related(write)) {
            yield of([read, write], [read], { faults, processes });
            // A read may store what another returns: under that one's key, or in memory, which leaves no footprint.
            const inMemory = isPlain && processes === placements[0];
            const others = related(write).filter((it) => it !== read && (inMemory || footprints.feeds(read, it)));
            yield of([read, write], others, { faults, processes });
          }
        }
      }
      for (const processes of placements) {
        for (const pair of pairs) yield of(pair, related(...pair), { faults, processes, ...(isPlain && { workers }) });
      }
      if (isPlain && placements.includes(1)) {
        // Two reads may share a load in memory, which leaves no footprint. Each meets the next, and any that it does meet.
        for (const [at, read] of reads.entries()) {
          for (const other of reads.slice(at + 1).filter((it, after) => after === 0 || footprints.conflict(read, it)))
            yield of([read, other], [read, other], { faults, processes: 1 });
        }
      }
      if (!isPlain || base.processes !== undefined) continue;
      // One read may join another's load, which a write in another process has made old.
      for (const write of writes)
        for (const read of related(write)) yield of([read, write, read], [read], { faults, processes: 2 });
    }
  }

  private async searchOne(given: Scenario): Promise<void> {
    const { coverage, findings, scope } = this;
    const writes = given.clients.flat().flatMap((request) => (request.op === "read" ? [] : [requestText(request)]));
    const isAlwaysWrong = (read: string | undefined, list: Race[]): boolean =>
      list.some(
        (it) => it.read === read && it.check === "converges" && it.writes?.length === 1 && isAmong(it.writes, writes),
      );
    const reads = given.reads?.filter((read) => !isAlwaysWrong(read, scope.inTurn.races)) ?? [];
    const scenario = { ...given, reads };
    if (reads.length !== given.reads?.length) coverage.gaps.add("listed");
    if (
      (reads.length === 0 && given.clients.flat().some(({ op }) => op === "read")) ||
      this.done.has(identityOf(scenario))
    )
      return;
    const apart = scope.base.processes === undefined && separated(this.system, scenario);
    if (apart) await this.searchOne(apart);
    if (apart && !this.done.get(identityOf(apart))?.session) return;

    const plan = planForPair(this.system, scenario, this.plan, this.costlyCount);
    const survey = await surveyOf(this.system, scenario, plan, this.meter);
    this.done.set(identityOf(scenario), survey.coverage.points);
    this.footprints.learn(survey.counterexamples.model(USUAL));
    const found = [...survey.counterexamples.byKind.values()];
    if (found.length > 0 && reads.length > 1) {
      // A search stops short once a check is broken, so each read gets one of its own.
      for (const read of reads) await this.searchOne({ ...scenario, reads: [read] });
      return;
    }
    coverage.add(survey.coverage);
    this.sampled ||= survey.isSampled;
    // Overlap adds nothing to a pair that is accepted as wrong every time, unless it can make that last too long.
    const isAccepted = ({ goal, read }: Counterexample): boolean =>
      checkOf(goal) === "converges" &&
      (isTolerated(goal) || this.system.memo.settings.maxStaleMs === undefined) &&
      isAlwaysWrong(read, scope.inTurn.tolerated);
    const isNew = (it: Counterexample): boolean => !findings.has(it, it.tolerated) && !isAccepted(it);
    if (found.some((it) => !it.tolerated && !isNew(it))) coverage.gaps.add("listed");
    findings.add(await this.minimiser.racesOf(survey.counterexamples, this.meter, isNew));
    for (const it of found) findings.lengthen(it, it.toleratedMs);
    // The race that cut this search short is another row's, so this one has been left unproved and not unfinished.
    if (findings.races.length === 0 && coverage.gaps.delete("races")) coverage.gaps.add("listed");
  }
}
