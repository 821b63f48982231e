import { cached, textOf } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { History } from "../memo/history.ts";
import type { Learner } from "../memo/learner.ts";
import type { Scenario } from "../scenario.ts";
import type { Slot } from "../slots.ts";
import type { StandIns } from "../world/processes.ts";
import type { ProcessFields } from "../world/process-state.ts";
import { type HistoryClass, HistoryClasses, type Names } from "./classes.ts";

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
  /** The symmetry check goes on from what checking the merges has learned. */
  classes: HistoryClasses;
  private changed = false;
  private triesLeft = 0;

  constructor(
    private readonly learner: Learner,
    private readonly experiments: Experiments,
    private readonly scenario: Scenario,
  ) {
    this.classes = new HistoryClasses(learner, true);
  }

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

  /** Whether every merge so far is right. If not, `experiments` has grown or it `isTooCostly` for a search of that many states. */
  *verify(states: number): Generator<void, boolean> {
    if (!this.changed) return true;
    for (const edges of this.taken.values()) for (const node of edges.keys()) this.classes.find(node);
    const agreed = new Map<HistoryClass, Set<string>>();
    const refuted = new Map<string, { kind: string; experiment: Experiment }>();
    const { mergeTries, triesPerMerge, triesPerState } = LIMITS.reductions;
    this.triesLeft = mergeTries + triesPerMerge * this.merged.size + triesPerState * states;
    for (const [history, { standIn, kind }] of this.merged) {
      const { of, names } = this.classes.find(history);
      const experiment = this.difference(of, names, standIn, agreed);
      if (this.isTooCostly) return false;
      if (this.classes.shared && (this.classes.isRefuted || (experiment && this.resultOf(history, experiment) < 0))) {
        this.classes = new HistoryClasses(this.learner, false);
        return yield* this.verify(states);
      }
      if (experiment) refuted.set(JSON.stringify([kind, experiment.map(({ id }) => id)]), { kind, experiment });
      yield;
    }
    for (const { kind, experiment } of refuted.values()) cached(this.experiments, kind, () => []).push(experiment);
    this.changed = false;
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

  /** Inputs that the stand-in has had, on the last of which the history with those names would do something else. */
  private difference(
    of: HistoryClass,
    names: Names,
    standIn: History,
    agreed: Map<HistoryClass, Set<string>>,
  ): Experiment | undefined {
    const key = `${standIn.id} ${names.key}`;
    if (agreed.get(of)?.has(key)) return undefined;
    for (const [node, next] of this.taken.get(standIn) ?? []) {
      if (--this.triesLeft < 0) return [];
      const later = names.copy();
      const child = this.classes.next(of, this.classes.hide(later, textOf(node.edge.stimulus)), node.nowMs);
      const rest =
        child.behaviour === this.classes.hide(later, node.behaviour) ? this.difference(child, later, next, agreed) : [];
      if (rest) return [node, ...rest];
    }
    cached(agreed, of, () => new Set()).add(key);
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
