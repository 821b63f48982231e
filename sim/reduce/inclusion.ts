import { StateTable } from "../world/state-table.ts";
import { SymbolicTimeline } from "../time/symbolic.ts";
import type { Timelines } from "../time/timeline.ts";
import { type State, TIMELINE } from "../world/layout.ts";

/**
 * A state need not be searched if another differs from it only in allowing more times, since that one can make every
 * move that it can. This is the inclusion test of timed automata checkers (Daws and Tripakis, 1998).
 */
export class Inclusion {
  /** States with their times left out, and for each, those of the search whose times no other includes. */
  private readonly untimed: StateTable;
  private readonly widest: { id: number; timeline: SymbolicTimeline }[][] = [];

  /** `frontier` is told of each state that a later one makes redundant. */
  constructor(
    private readonly timelines: Timelines,
    width: number,
    private readonly frontier: { replace(id: number, wider: number): void },
  ) {
    this.untimed = new StateTable(width);
  }

  /** A known state that includes this one. If it has deadlines and there is none, it is remembered under `id`. */
  widerThan(state: State, id: number): number | undefined {
    const timeline = this.timelines.all[state[TIMELINE]];
    if (!(timeline instanceof SymbolicTimeline) || timeline.isEmpty) return undefined;
    state[TIMELINE] = timeline.untimedId;
    const index = this.untimed.add(state, 0);
    state[TIMELINE] = timeline.id;
    const others = this.widest[index] ?? [];
    for (const other of others) if (other.timeline.includes(timeline)) return other.id;
    const kept = [{ id, timeline }];
    for (const other of others) {
      if (timeline.includes(other.timeline)) this.frontier.replace(other.id, id);
      else kept.push(other);
    }
    this.widest[index] = kept;
    return undefined;
  }
}
