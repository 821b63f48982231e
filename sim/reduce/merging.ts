import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { History } from "../memo/history.ts";
import type { Learner } from "../memo/learner.ts";
import type { Scenario } from "../scenario.ts";
import type { Slot } from "../slots.ts";
import type { StandIns } from "../world/processes.ts";
import type { ProcessFields } from "../world/process-state.ts";

/** Inputs, as the edges on which they were first seen. */
type Experiment = History[];

/** For each kind of look-alike histories, the experiments that have told two of them apart. */
export type Experiments = Map<string, Experiment[]>;

/**
 * Lets one history stand for all of a process's histories that look alike: same requests done, same ops pending. A
 * finished reader then no longer remembers what it read, which takes out most states. That is a guess, as memory
 * cannot be seen, so `verify` gives every merged history each input that its stand-in had, probes included. Where
 * they differ, the search starts again with that experiment keeping them apart, as in Angluin's L* (1987). Once all
 * agree, the merged world does exactly what the real one does.
 */
export class Merger implements StandIns {
  private readonly standIns = new Map<string, History>();
  private readonly merged = new Map<History, { standIn: History; kind: string }>();
  /** The edges that the search has taken: for each history, its real children and the stand-in of each. */
  private readonly taken = new Map<History, Map<History, History>>();
  private changed = false;
  private triesLeft = 0;

  constructor(
    private readonly learner: Learner,
    private readonly experiments: Experiments,
    private readonly scenario: Scenario,
  ) {}

  /** Whether a fault can strike a connection that carries nothing, so that it matters which ones a process has. */
  private get dropsIdle(): boolean {
    return this.scenario.faults.failover > 0 || this.scenario.faults["db-fail"] > 0;
  }

  /** Checking was given up: a process with many commands out at once has more orders of inputs than are worth trying. */
  get isTooCostly(): boolean {
    return this.triesLeft < 0;
  }

  choose(slot: Slot, fields: ProcessFields, real: History, from?: History): History {
    const standIn = canMerge(this.scenario, slot, fields, real) ? this.standInFor(real, fields.progress) : real;
    if (from) cached(this.taken, from, () => new Map()).set(real, standIn);
    this.changed = true;
    return standIn;
  }

  /** Forgets the edges taken so far. Those of the warming start from real histories, so no merge has to repeat them. */
  begin(): void {
    this.taken.clear();
  }

  /** Whether every merge so far is right. If not, `experiments` has grown or it `isTooCostly`. */
  *verify(): Generator<void, boolean> {
    if (!this.changed) return true;
    this.changed = false;
    const agreed = new Map<History, History>();
    const refuted = new Set<string>();
    this.triesLeft = LIMITS.reductions.mergeTries + LIMITS.reductions.triesPerMerge * this.merged.size;
    for (const [history, { standIn, kind }] of this.merged) {
      const experiment = this.difference(history, standIn, agreed);
      if (this.isTooCostly) return false;
      yield;
      const text = JSON.stringify([kind, experiment?.map(({ id }) => id)]);
      if (!experiment || refuted.has(text)) continue;
      refuted.add(text);
      cached(this.experiments, kind, () => []).push(experiment);
    }
    return refuted.size === 0;
  }

  private standInFor(history: History, progress: number[]): History {
    // Counting pushes keeps a listener from merging with its own past, whose checking would never end.
    const kind = `${history.identity.name} ${progress.join()} ${history.pushes} ${history.signature} ${this.dropsIdle ? JSON.stringify([...history.connections.values()]) : ""}`;
    const results = (this.experiments.get(kind) ?? []).map((experiment) => this.resultOf(history, experiment));
    const standIn = cached(this.standIns, kind + results.join(), () => history);
    if (standIn !== history) this.merged.set(history, { standIn, kind });
    return standIn;
  }

  /** How many of the inputs the history answers as the experiment's own did. */
  private resultOf(history: History, experiment: Experiment): number {
    let at = history;
    return experiment.findIndex((node) => {
      at = this.learner.next(at, node.edge.stimulus, node.nowMs);
      return at.behaviour !== node.behaviour;
    });
  }

  private difference(history: History, standIn: History, agreed: Map<History, History>): Experiment | undefined {
    if (history === standIn || agreed.get(history) === standIn) return undefined;
    for (const [node, next] of this.taken.get(standIn) ?? []) {
      if (--this.triesLeft < 0) return [];
      const child = this.learner.next(history, node.edge.stimulus, node.nowMs);
      const rest = child.behaviour === node.behaviour ? this.difference(child, next, agreed) : [];
      if (rest) return [node, ...rest];
    }
    agreed.set(history, standIn);
    return undefined;
  }
}

/**
 * In a shared process, checking would try far more orders of inputs than can happen, so merging waits until it has
 * finished. If it has every client, the search is all but over by then.
 */
function canMerge(
  scenario: Scenario,
  { clients }: Slot,
  { progress, staged }: ProcessFields,
  history: History,
): boolean {
  if (staged) return false;
  if (clients.length <= 1) return true;
  const finished = history.open.length === 0 && clients.every((calls, at) => progress[at] === calls.length);
  return finished && clients.length < scenario.clients.length;
}
