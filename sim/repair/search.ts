/**
 * The search for one race's repairs, breadth first. Each change is tried alone. Where a race is left, the changes that
 * its counterexample suggests are added, one at a time.
 */
import { LabError } from "../errors.ts";
import type { Lab } from "../lab.ts";
import { LIMITS } from "../limits.ts";
import type { Race, Repair, Verdict } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import type { OperationScope } from "../search/operations/rows.ts";
import { windowAt } from "../tune/anatomy.ts";
import { estimate, threshold } from "../tune/threshold.ts";
import type { Change } from "./change.ts";
import { type Candidate, type Controls, type Lead, leadFrom, OverBudget, Trial } from "./trial.ts";

/** What came of a list of changes. */
interface Outcome {
  steps: Candidate[];
  verdict: Verdict;
  /** The race that is left. */
  left?: Lead;
  /** Why there is no verdict. */
  problem?: string;
}

/** A delay is found by search, and another change may have rewritten a fill, so neither tells two changes apart. */
const keyOf = ({ change }: Candidate): string => JSON.stringify({ ...change, delayMs: undefined, fill: undefined });
const includes = (all: Candidate[], some: Candidate[]): boolean =>
  some.every((one) => all.some((it) => keyOf(it) === keyOf(one) || isWider(it.change, one.change)));
const isWider = (a: Change, b: Change): boolean => a.kind === "harden" && a.hardening === "all" && b.kind === "harden";
const passes = ({ verdict }: Outcome): boolean => verdict === "safe" || verdict === "no-race-found";

function textOf(steps: Candidate[]): string {
  const texts = steps.map((it) => it.text("delayMs" in it.change ? it.change.delayMs : 0));
  return texts.length === 1 ? texts[0] : `Make both changes. ${texts.map((it, at) => `(${at + 1}) ${it}`).join(" ")}`;
}

function repairOf({ steps, verdict }: Pick<Outcome, "steps" | "verdict">, note = ""): Repair {
  const site = steps.find((it) => it.site)?.site;
  return { text: textOf(steps) + note, verdict, ...(site && { site }) };
}

function problemOf(error: unknown): string {
  if (error instanceof OverBudget) return "Its search ran out of budget.";
  return `Its search failed: ${(error instanceof LabError ? error.message : String(error)).split("\n")[0]}`;
}

export class RepairSearch {
  private starts = 0;
  private readonly outcomes: Outcome[] = [];

  constructor(
    private readonly lab: Lab,
    private readonly race: Race,
    private readonly scope: Scenario | OperationScope,
    private readonly controls: Controls,
  ) {}

  /** Undefined after Ctrl-C. It never rejects, since the row has its verdict whatever happens here. */
  async run(): Promise<(Pick<Race, "repairs" | "tried"> & { starts: number }) | undefined> {
    let found: Pick<Race, "repairs" | "tried">;
    try {
      found = await this.find();
    } catch (error) {
      found = { repairs: [], tried: [`No change could be tried. ${problemOf(error)}`] };
    }
    return this.controls.signal?.aborted ? undefined : { ...found, starts: this.starts };
  }

  private async find(): Promise<Pick<Race, "repairs" | "tried">> {
    const { outcomes } = this;
    const { candidates } = await leadFrom(this.lab, this.race);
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
    const working = outcomes.filter(passes);
    const repairs = [...(await this.partial(working)), ...working.map((it) => repairOf(it))];
    if (repairs.length > 0) return { repairs };
    const tried = outcomes.map(
      ({ steps, left, problem }) =>
        `${textOf(steps)} ${problem ?? (left ? `That leaves a race: ${left.cause}.` : "Its search did not finish.")}`,
    );
    if (untried.length > 0) tried.push(`${untried.length} more were left untried, for want of budget.`);
    return { repairs, tried };
  }

  /** The single changes that remove this race and leave only others that were there before, and no pair builds on. */
  private async partial(working: Outcome[]): Promise<Repair[]> {
    const repairs: Repair[] = [];
    let before: Set<string> | undefined;
    for (const { steps, left } of this.outcomes) {
      if (steps.length > 1 || !left || left.cause === this.race.cause) continue;
      if (working.some((it) => includes(it.steps, steps))) continue;
      const after = await this.causes(steps);
      if (!after || after.size === 0 || after.has(this.race.cause)) continue;
      before ??= await this.causes([]);
      if ([...after].every((cause) => before?.has(cause)))
        repairs.push(repairOf({ steps, verdict: "race" }, ` This leaves another race: ${[...after].join(", ")}.`));
    }
    return repairs;
  }

  private causes(steps: Candidate[]): Promise<Set<string> | undefined> {
    const search = async (trial: Trial) => new Set((await trial.search(this.scope)).races.map(({ cause }) => cause));
    return this.withTrial(steps, search).catch(() => undefined);
  }

  private async attempt(given: Candidate[]): Promise<Outcome> {
    const steps = await this.withLeastDelay(given);
    return this.withTrial(steps, async (trial) => {
      const left = await trial.screen(this.race.witness);
      if (left) return { steps, verdict: "race", left };
      const { verdict, races } = await trial.search(this.scope);
      return { steps, verdict, left: races[0] && (await leadFrom(trial.lab, races[0])) };
    });
  }

  /** Gives a repeated delete the least delay at which the race's scenario passes, or else the longest that counts. */
  private async withLeastDelay(steps: Candidate[]): Promise<Candidate[]> {
    if (!steps.some(({ change }) => change.kind === "repeat")) return steps;
    const { settleMs } = await this.lab.attempt(async ({ system }) => system.memo.settings);
    const after = (delayMs: number): Candidate[] =>
      steps.map((it) => (it.change.kind === "repeat" ? { ...it, change: { ...it.change, delayMs } } : it));
    const { scenario } = this.race.witness;
    const windows = new Map<number, number | undefined>();
    const window = async (delayMs: number): Promise<number | undefined> => {
      if (!windows.has(delayMs))
        windows.set(delayMs, await this.withTrial(after(delayMs), (it) => windowAt(it.lab, scenario, it.options)));
      return windows.get(delayMs);
    };
    const max = Math.floor(settleMs / 2);
    const guess = await estimate(window, 1, max);
    return after((await threshold(async (ms) => ms > 0 && (await window(ms)) === undefined, guess, max)) ?? max);
  }

  private withTrial<T>(steps: Candidate[], work: (trial: Trial) => Promise<T>): Promise<T> {
    return this.lab.attempt(async ({ system }) => {
      await system.memo.learner.close();
      const changes = steps.map(({ change }) => change);
      const trial = new Trial(system, this.lab, changes, this.controls);
      try {
        return await work(trial);
      } finally {
        this.starts += trial.starts;
        await trial.close();
      }
    });
  }
}
