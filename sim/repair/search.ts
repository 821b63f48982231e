/**
 * The search for one race's repairs, breadth first. Each change is tried alone. Where a race is left, the changes that
 * its counterexample suggests are added, one at a time.
 */
import { LabError } from "../errors.ts";
import type { Lab } from "../lab.ts";
import { LIMITS } from "../limits.ts";
import type { Race, Repair, Verdict } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import { windowAt } from "../tune/window.ts";
import { estimate, threshold } from "../tune/threshold.ts";
import type { Change } from "./change.ts";
import type { TrialMemos } from "./memos.ts";
import type { RepairTask } from "./task.ts";
import { type Candidate, type Controls, type Lead, leadFrom, OverBudget, Trial } from "./trial.ts";

/** A race's repairs, and how many inputs the search for them gave to processes. */
export type Found = Pick<Race, "repairs" | "tried"> & { inputs: number };

/** What came of a list of changes. */
interface Outcome {
  steps: Candidate[];
  verdict: Verdict;
  /** The race that is left. */
  left?: Lead;
  /** Why it is no repair, if that is not a race that is left. */
  problem?: string;
}

/** A delay is found by search, and another change may have rewritten a fill, so neither tells two changes apart. */
const keyOf = ({ change }: Candidate): string => JSON.stringify({ ...change, delayMs: undefined, fill: undefined });
const includes = (all: Candidate[], some: Candidate[]): boolean =>
  some.every((one) => all.some((it) => keyOf(it) === keyOf(one) || isWider(it.change, one.change)));
const isWider = (a: Change, b: Change): boolean => a.kind === "harden" && a.hardening === "all" && b.kind === "harden";
const repeats = (steps: Candidate[]): boolean => steps.some(({ change }) => change.kind === "repeat");
const delayOf = (steps: Candidate[]): number =>
  Math.max(...steps.map(({ change }) => (change.kind === "repeat" ? change.delayMs : 0)));
/** It has no race where it was searched, which may not be the whole scope. */
const passes = ({ verdict, problem }: Outcome): boolean => verdict !== "race" && problem === undefined;

function textOf(steps: Candidate[]): string {
  const texts = steps.map((it) => it.text(delayOf(steps)));
  return texts.length === 1 ? texts[0] : `Make both changes. ${texts.map((it, at) => `(${at + 1}) ${it}`).join(" ")}`;
}

function repairOf({ steps, verdict }: Pick<Outcome, "steps" | "verdict">, note = ""): Repair {
  const site = steps.find((it) => it.site)?.site;
  return { text: textOf(steps) + note, verdict, ...(site && { site }) };
}

function noteOn({ steps, verdict }: Outcome): string {
  const delay = repeats(steps) ? " That is the least delay that passes within these bounds." : "";
  const unfinished = " It removes the race that is shown, but the budget left the rest of the scenario unsearched.";
  return delay + (verdict === "inconclusive" ? unfinished : "");
}

function problemOf(error: unknown): string {
  if (error instanceof OverBudget) return "Its search ran out of budget.";
  return `Its search failed: ${(error instanceof LabError ? error.message : String(error)).split("\n")[0]}`;
}

export class RepairSearch {
  private inputs = 0;
  private readonly outcomes: Outcome[] = [];

  constructor(
    private readonly lab: Lab,
    private readonly memos: TrialMemos,
    private readonly task: RepairTask,
    private readonly controls: Controls,
  ) {}

  /** It never rejects, since the row has its verdict whatever happens here. */
  async run(): Promise<Found> {
    let found: Pick<Race, "repairs" | "tried">;
    try {
      found = await this.find();
    } catch (error) {
      found = { repairs: [], tried: [`No change could be tried. ${problemOf(error)}`] };
    }
    return { ...found, inputs: this.inputs };
  }

  private async find(): Promise<Pick<Race, "repairs" | "tried">> {
    const { outcomes } = this;
    const { candidates } = await leadFrom(this.lab, this.task.race);
    const queue = candidates.map((it) => [it]);
    // Where it can be, a change is worded by the code as it stands.
    const original = (next: Candidate): Candidate => candidates.find((it) => keyOf(it) === keyOf(next)) ?? next;
    const untried: Candidate[][] = [];
    for (const steps of queue) {
      const isCovered = (it: Outcome): boolean =>
        includes(steps, it.steps) && (passes(it) || includes(it.steps, steps));
      if (outcomes.some(isCovered) || this.controls.signal?.aborted) continue;
      if (outcomes.length === LIMITS.repairs.trials) {
        untried.push(steps);
        continue;
      }
      const outcome = await this.attempt(steps).catch((error: unknown): Outcome => ({
        steps,
        verdict: "inconclusive",
        problem: problemOf(error),
      }));
      outcomes.push(outcome);
      if (steps.length === LIMITS.repairs.changes) continue;
      for (const next of outcome.left?.candidates ?? [])
        if (!includes(steps, [next])) queue.push([...steps, original(next)]);
    }
    const passing = outcomes.filter(passes);
    const least = passing.filter((it) => !passing.some((less) => less !== it && includes(it.steps, less.steps)));
    const finished = least.filter(({ verdict }) => verdict !== "inconclusive");
    const working = finished.length > 0 ? finished : least;
    const repairs = [...(await this.partial(least)), ...working.map((it) => repairOf(it, noteOn(it)))];
    if (repairs.length > 0) return { repairs };
    const tried = outcomes.map(
      ({ steps, left, problem }) => `${textOf(steps)} ${problem ?? `That leaves a race: ${left?.cause}.`}`,
    );
    if (untried.length > 0) tried.push(`${untried.length} more were left untried, for want of budget.`);
    return { repairs, tried };
  }

  /** The single changes that remove this race and leave only others that were there before, and no pair builds on. */
  private async partial(working: Outcome[]): Promise<Repair[]> {
    const repairs: Repair[] = [];
    let before: Set<string> | undefined;
    for (const { steps, left } of this.outcomes) {
      if (steps.length > 1 || !left || left.cause === this.task.race.cause) continue;
      if (this.inputs >= this.task.allowance) break;
      if (working.some((it) => includes(it.steps, steps))) continue;
      const after = await this.causes(steps);
      if (!after || after.size === 0 || after.has(this.task.race.cause)) continue;
      before ??= await this.causes([]);
      if ([...after].every((cause) => before?.has(cause)))
        repairs.push(repairOf({ steps, verdict: "race" }, ` This leaves another race: ${[...after].join(", ")}.`));
    }
    return repairs;
  }

  /** Undefined if the search failed. */
  private causes(steps: Candidate[]): Promise<Set<string> | undefined> {
    const { scope } = this.task;
    const search = async (trial: Trial): Promise<Set<string>> => {
      const races = [...(await trial.search(scope)).races, ...(await trial.racesInTurn(scope))];
      return new Set(races.map(({ cause }) => cause));
    };
    return this.withTrial(steps, search).catch(() => undefined);
  }

  /** Another scenario of the scope may need a longer delay than the race's own, and so gets its turn to set it. */
  private async attempt(given: Candidate[], scenario = this.task.race.witness.scenario): Promise<Outcome> {
    const steps = repeats(given) ? await this.withLeastDelay(given, scenario) : given;
    const { race, inTurn = [], ...outcome } = await this.withTrial(steps, (trial) => this.judge(trial, steps));
    if (race && delayOf(steps) > delayOf(given)) return this.attempt(steps, race.witness.scenario);
    if (race || inTurn.length === 0) return outcome;
    const before = await this.withTrial([], (trial) => trial.racesInTurn(this.task.scope));
    const added = inTurn.find((it) => !before.some(({ read, cause }) => read === it.read && cause === it.cause));
    return added ? { steps, verdict: "race", problem: `That adds a finding: ${added.cause}.` } : outcome;
  }

  private async judge(trial: Trial, steps: Candidate[]): Promise<Outcome & { race?: Race; inTurn?: Race[] }> {
    const { scope, allowance } = this.task;
    const left = await this.screen(trial);
    if (left) return { steps, verdict: "race", left };
    const inTurn = await trial.racesInTurn(scope);
    if (this.inputs >= allowance) return { steps, verdict: "inconclusive", inTurn };
    const { verdict, races } = await trial.search(scope);
    const [race] = races;
    return { steps, verdict, race, inTurn, left: race && (await leadFrom(trial.lab, race)) };
  }

  /** A race that is left. One with the finding's own cause comes first, since it shows that the finding is still there. */
  private async screen(trial: Trial): Promise<Lead | undefined> {
    let other: Lead | undefined;
    for (const screen of this.task.screens) {
      const left = await trial.screen(screen);
      if (left?.cause === this.task.race.cause) return left;
      other ??= left;
    }
    return other;
  }

  /** Raises a repeated delete's delay to the least at which the scenario passes, or else to the settle time. */
  private async withLeastDelay(steps: Candidate[], scenario: Scenario): Promise<Candidate[]> {
    const { settleMs } = await this.lab.attempt(async ({ system }) => system.memo.settings);
    const after = (delayMs: number): Candidate[] =>
      steps.map((it) => (it.change.kind === "repeat" ? { ...it, change: { ...it.change, delayMs } } : it));
    const windows = new Map<number, number | undefined>();
    const window = async (delayMs: number): Promise<number | undefined> => {
      if (!windows.has(delayMs))
        windows.set(delayMs, await this.withTrial(after(delayMs), (it) => windowAt(it.lab, scenario, it.options)));
      return windows.get(delayMs);
    };
    const least = Math.max(1, delayOf(steps));
    const isEnough = async (delayMs: number) => delayMs >= least && (await window(delayMs)) === undefined;
    const guess = await estimate(window, least, settleMs);
    return after((await threshold(isEnough, guess, settleMs)) ?? settleMs);
  }

  private withTrial<T>(steps: Candidate[], work: (trial: Trial) => Promise<T>): Promise<T> {
    return this.lab.attempt(async ({ system }) => {
      await system.memo.learner.close();
      const changes = steps.map(({ change }) => change);
      const trial = new Trial(this.memos.of(system.memo, changes), system, this.lab, this.controls);
      try {
        return await work(trial);
      } finally {
        this.inputs += trial.inputs;
        await trial.close();
      }
    });
  }
}
