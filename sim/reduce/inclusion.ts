import { StateTable } from "../world/state-table.ts";
import { SymbolicTimeline } from "../time/symbolic.ts";
import type { Timelines } from "../time/timeline.ts";
import { type State, TIMELINE } from "../world/layout.ts";

/**
 * A state need not be searched if another differs from it only in allowing more times, since that one can make every
 * move that it can. This is the inclusion test of timed automata checkers (Daws and Tripakis, 1998).
 */
export class Inclusion {
  /** The states that a later one has made redundant. */
  readonly outdone = new Set<number>();
  /** States with their times left out, and for each, those of the search whose times no other includes. */
  private readonly untimed: StateTable;
  private readonly widest: { id: number; timeline: SymbolicTimeline }[][] = [];

  constructor(
    private readonly timelines: Timelines,
    width: number,
  ) {
    this.untimed = new StateTable(width);
  }

  /** Whether the state must be searched. If it has deadlines and must, it is new, and is remembered under `id`. */
  admits(state: State, id: number): boolean {
    const timeline = this.timelines.all[state[TIMELINE]];
    if (!(timeline instanceof SymbolicTimeline) || timeline.isEmpty) return true;
    state[TIMELINE] = timeline.untimedId;
    const index = this.untimed.add(state, 0);
    state[TIMELINE] = timeline.id;
    const others = this.widest[index] ?? [];
    for (const other of others) if (other.timeline.includes(timeline)) return false;
    const kept = [{ id, timeline }];
    for (const other of others) {
      if (timeline.includes(other.timeline)) this.outdone.add(other.id);
      else kept.push(other);
    }
    this.widest[index] = kept;
    return true;
  }
}
