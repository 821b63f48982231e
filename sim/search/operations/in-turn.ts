/** One request at a time: the findings that need no overlap and no fault, and so happen every time. */
import { present } from "../../assert.ts";
import { traceOf } from "../../explain/trace.ts";
import { LIMITS } from "../../limits.ts";
import type { Request } from "../../messages.ts";
import { Model, type System, USUAL } from "../../model/model.ts";
import { synchronously } from "../../process/turn.ts";
import type { Variation } from "../../result.ts";
import { identityOf, isNamed, isRead, requestText, type Scenario, takingTurns, targetOf } from "../../scenario.ts";
import type { Violation } from "../../violation.ts";
import { enabledMoves } from "../../world/enabled.ts";
import { MONITOR } from "../../world/layout.ts";
import { applyMove } from "../../world/next.ts";
import { Counterexamples } from "../counterexamples.ts";
import { Coverage } from "../coverage.ts";
import { outlastsMaxStale } from "../gate.ts";
import type { Meter, Work } from "../meter.ts";
import type { Minimiser } from "../minimiser.ts";
import { spotCheck } from "../spot-check.ts";
import { Findings, isAmong } from "./findings.ts";
import type { Footprints } from "./footprints.ts";

type Turn = { client: number; request: Request };

/** What went wrong at one turn, or with no `at`, once all had ended. */
interface Wrong {
  check: string;
  read: Request | undefined;
  at: number | undefined;
  variation: Variation;
}

export interface TurnScope {
  /** Gives the rows, replicas and workers. With `processes: 1`, no second process is tried. */
  base: Scenario;
  reads: Request[];
  writes: Request[];
  /** Whether these two writes may follow each other. */
  mayFollow(first: Request, second: Request): boolean;
}

/** The process of the reads before the last write, of the first write, of the second, and of the reads after them. */
const PLACEMENTS = [
  [0, 0, 0, 0],
  [0, 1, 1, 0],
  [0, 0, 0, 1],
  [0, 1, 1, 1],
  [0, 0, 1, 0],
  [0, 1, 0, 0],
];

export class InTurn {
  readonly coverage = new Coverage();
  readonly findings = new Findings();
  private readonly done = new Set<string>();

  constructor(
    private readonly system: System,
    private readonly minimiser: Minimiser,
    private readonly footprints: Footprints,
    private readonly scope: TurnScope,
    private readonly meter: Meter,
  ) {}

  /** Fewer writes come first, so that each finding is met with its smallest list. It repeats until no footprint grows. */
  async search(): Promise<this> {
    const known = (): string => `${this.footprints.version} ${this.isRemembered}`;
    for (let before = ""; before !== known();) {
      before = known();
      for (const turns of this.sequences()) {
        const scenario = takingTurns(this.scope.base, turns);
        if (turns.length === 0 || this.done.has(identityOf(scenario))) continue;
        this.done.add(identityOf(scenario));
        const stop = await this.meter.check();
        if (stop) {
          this.coverage.gaps.add(stop).add("unsearched");
          return this;
        }
        for (const wrong of await synchronously(() => this.run(turns, scenario))) await this.report(turns, wrong);
        this.meter.runs = ++this.coverage.runs;
      }
    }
    const { base, reads, writes } = this.scope;
    const everything = [...reads, ...writes.slice(0, 1), ...reads].map((request) => ({ client: 0, request }));
    if (this.findings.races.length === 0 && everything.length > 0)
      await spotCheck(this.system, takingTurns(base, everything));
    return this;
  }

  /** Whether a process may have anything left of its earlier requests, so that it matters which one makes the next. */
  private get isRemembered(): boolean {
    return !this.system.stateless || this.system.clocked || this.coverage.points.session !== undefined;
  }

  private *sequences(): Generator<Turn[]> {
    const { footprints } = this;
    const { base, reads, writes } = this.scope;
    const { isRemembered } = this;
    const placements = base.processes === 1 || !isRemembered ? PLACEMENTS.slice(0, 1) : PLACEMENTS;
    const placed = function* (
      before: Request[],
      changes: (Request | Request[])[],
      after: Request[],
    ): Generator<Turn[]> {
      for (const [first, writer, secondWriter, last] of placements) {
        const by = (client: number, requests: Request[]): Turn[] => requests.map((request) => ({ client, request }));
        const middle = changes.flatMap((it, at) =>
          Array.isArray(it) ? by(first, it) : by(at === 0 ? writer : secondWriter, [it]),
        );
        yield [...by(first, before), ...middle, ...by(last, after)];
      }
    };
    const sharing = (read: Request): Request[] =>
      reads.filter((other) => other !== read && footprints.conflict(read, other));

    for (const read of reads) yield* placed([read], [], [read, read]);
    // What reads share in memory leaves no footprint, and neither do the tables behind an entry that others have filled.
    // So they are also run all together, in both orders.
    const { strategy } = this.system.memo.program;
    const orders =
      isRemembered || strategy.setup !== undefined || strategy.worker !== undefined ? [reads, reads.toReversed()] : [];
    for (const order of orders) yield* placed(order, [], order);
    for (const read of reads) for (const other of sharing(read)) yield* placed([other], [], [read]);

    for (const write of writes) {
      yield* placed([], [write], []);
      for (const read of reads.filter((it) => footprints.conflict(it, write))) {
        for (const before of [[read], [read, read], []]) yield* placed(before, [write], [read, read]);
        const [often] = placed(
          Array.from({ length: LIMITS.repeatedReads }, () => read),
          [write],
          [read],
        );
        yield often;
        for (const other of sharing(read)) {
          yield* placed([other], [write], [read]);
          for (const before of [[read], [other]]) yield* placed(before, [write], [other, read]);
        }
      }
      // These are long, and the first two placements have all that the reads' memory can meet.
      for (const order of orders) yield* [...placed(order, [write], order)].slice(0, 2);
    }

    for (const read of reads) {
      const related = writes.filter((write) => footprints.conflict(read, write));
      for (const first of writes) {
        for (const later of writes) {
          const [isFirst, isLater] = [related.includes(first), related.includes(later)];
          const matters = (isFirst && isLater) || ((isFirst || isLater) && footprints.conflict(first, later));
          if (!matters || !this.scope.mayFollow(first, later)) continue;
          const second = "n" in later && "n" in first && later.n === first.n ? { ...later, n: first.n + 1 } : later;
          for (const [before, between] of [
            [[read], [read]],
            [[read], []],
            [[], [read]],
            [[], []],
          ]) {
            yield* placed(before, [first, between, second], [read]);
          }
        }
      }
    }
  }

  private run(turns: Turn[], scenario: Scenario, variation = USUAL): Wrong[] {
    const model = new Model(this.system, scenario, { variation });
    const { world, judge } = model;
    const state = model.start("cold");
    const wrong: Wrong[] = [];
    const note = (violations: readonly Violation[] = [], at?: number): void => {
      for (const { check, read } of violations)
        wrong.push({ check, read: read === undefined ? undefined : world.reads[read], at, variation });
    };
    for (let at = -1; ;) {
      const enabled = enabledMoves(world, state);
      note(judge.violations(state, enabled));
      const [move] = enabled.moves;
      if (!move) break;
      if (move.kind === "start") at++;
      const before = state[MONITOR];
      note(applyMove(world, state, move), at);
      const request = turns[at]?.request;
      if (request && !isRead(request) && state[MONITOR] !== before) {
        const [old, now] = [before, state[MONITOR]].map((id) => model.monitor.ledger.answers(id));
        for (const read of now.keys()) if (now[read] !== old[read]) this.footprints.link(world.reads[read], request);
      }
      this.coverage.states++;
    }
    this.footprints.learn(model);
    this.coverage.note(model, undefined);
    if (variation !== USUAL) return wrong.filter(({ check }) => check === "converges");
    // Waiting for background work has taken time, in which an entry in memory may have expired.
    const hasAged = world.dependencies.ownClock && world.timeline(state).read(undefined, 0).ms > 0;
    return hasAged ? [...wrong, ...this.run(turns, scenario, { ...USUAL, stillClock: true })] : wrong;
  }

  /** A read that is wrong with no write is not listed again for each write. */
  private isListed(turns: Turn[], { check, read }: Wrong): boolean {
    const name = read && "name" in read ? read.name : undefined;
    const writes = turns.flatMap(({ request }) => (isRead(request) ? [] : [requestText(request)]));
    return this.findings.races.some(
      (race) =>
        race.read === name &&
        isAmong(race.writes, writes) &&
        (race.check === check || (name !== undefined && race.writes?.length === 0)),
    );
  }

  private async report(all: Turn[], wrong: Wrong): Promise<void> {
    const turns = all.slice(0, (wrong.at ?? all.length) + 1);
    if (this.isListed(turns, wrong)) return;
    // A finding that is accepted may have a longer form that lasts too long, and shrinking must not lose that.
    const { accept = [] } = this.system.memo.settings;
    const outlasts = accept.length > 0 && (await synchronously(() => this.outlasts(turns, wrong)));
    const ended = await this.meter.unbudgeted().run(this.smallest(turns, wrong, outlasts));
    const scenario = this.judging("value" in ended ? ended.value : turns, wrong);
    if (this.done.has(`${wrong.check} ${identityOf(scenario)}`)) return;
    this.done.add(`${wrong.check} ${identityOf(scenario)}`);
    const found = new Counterexamples(this.system, scenario);
    await found.add({ goal: wrong.check, scenario, start: "cold", ...wrong.variation, schedule: [] });
    if (this.coverage.gaps.has("random") && this.system.memo.settings.maxStaleMs !== undefined)
      await found.tryExtremeDraws();
    const counterexample = present([...found.byKind.values()][0], "a counterexample for each wrong turn");
    if (this.findings.has(counterexample, counterexample.tolerated)) return;
    const race = await this.minimiser.raceOf(found, counterexample, this.meter);
    this.findings.add(counterexample.tolerated ? { races: [], tolerated: [race] } : { races: [race], tolerated: [] });
  }

  private outlasts(turns: Turn[], wrong: Wrong): boolean {
    if (this.system.memo.settings.maxStaleMs === undefined) return false;
    const scenario = this.judging(turns, wrong);
    const model = new Model(this.system, scenario, { variation: wrong.variation });
    return outlastsMaxStale(traceOf(model, { start: "cold", schedule: [] }, wrong.check));
  }

  /** The scenario of those turns in which only the read that went wrong is judged. */
  private judging(turns: Turn[], { read }: Wrong): Scenario {
    const scenario = takingTurns(this.scope.base, turns);
    if (!read || !("name" in read) || !isNamed(scenario)) return scenario;
    const isTimed = this.system.memo.settings.maxStaleMs !== undefined;
    const renewers = isTimed ? this.footprints.renewers([read], this.scope.reads) : undefined;
    return { ...scenario, reads: [read.name], renewers };
  }

  /** Leaves out turns, the writes first, and then the second process, for as long as the same thing goes wrong. */
  private *smallest(all: Turn[], wrong: Wrong, outlasts: boolean): Work<Turn[]> {
    const isSame = ({ check, read }: Wrong): boolean =>
      check === wrong.check && (read && targetOf(read)) === (wrong.read && targetOf(wrong.read));
    let turns = all;
    for (let shrunk = true; shrunk;) {
      shrunk = false;
      const own = turns.filter(
        ({ request }) => !isRead(request) || (wrong.read && targetOf(request) === targetOf(wrong.read)),
      );
      const together = turns.some(({ client }) => client !== turns[0].client)
        ? [turns.map(({ request }) => ({ client: 0, request }))]
        : [];
      const [withoutWrites, withoutReads] = [false, true].map((reads) =>
        [...turns.keys()].filter((at) => isRead(turns[at].request) === reads).map((at) => turns.toSpliced(at, 1)),
      );
      for (const fewer of [
        ...withoutWrites,
        ...(own.length < turns.length ? [own] : []),
        ...withoutReads,
        ...together,
      ]) {
        yield;
        if (fewer.length === 0 || !this.run(fewer, this.judging(fewer, wrong), wrong.variation).some(isSame)) continue;
        if (outlasts && !this.outlasts(fewer, wrong)) continue;
        [turns, shrunk] = [fewer, true];
        break;
      }
    }
    return turns;
  }
}
