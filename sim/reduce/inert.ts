import type { History } from "../memo/history.ts";
import type { StoreState } from "../memo/store-graph.ts";
import { DATABASE } from "../world/layout.ts";
import type { ExecuteMove, Move } from "../world/move.ts";
import { listProcessMoves } from "../world/process-moves.ts";
import type { ProcessState } from "../world/process-state.ts";
import { statesSeen } from "../world/store-moves.ts";
import type { InertQueries, World } from "../world/world.ts";

/**
 * A query is inert if it changes nothing, and its process goes on in the same way whatever it answers: a reader that
 * may not fill, say. When it runs then makes no difference, so it runs at once. This is a partial-order reduction.
 * It holds for the database's states so far, so `verify` must repeat it for those that come up later.
 */
export class Inertia implements InertQueries {
  private readonly assumed = new Map<ExecuteMove, World>();

  /** `refuted` outlives one search: it has the histories whose query turned out to matter. */
  constructor(private readonly refuted: Set<History>) {}

  isInert(world: World, query: ExecuteMove): boolean {
    if (this.refuted.has(query.process.history) || !holds(world, query)) return false;
    this.assumed.set(query, world);
    return true;
  }

  /** Whether the search took this move at once. A schedule for a plainer world must still list it. */
  took(move: Move): boolean {
    return move.kind === "execute" && this.assumed.has(move);
  }

  *verify(): Generator<void, boolean> {
    const known = this.refuted.size;
    for (const [query, world] of this.assumed) {
      if (!holds(world, query)) this.refuted.add(query.process.history);
      yield;
    }
    return this.refuted.size === known;
  }
}

function holds(world: World, query: ExecuteMove): boolean {
  const [first, ...others] = statesSeen(world, DATABASE).map((state) => outcome(world, query, state));
  return first !== undefined && others.every((other) => other === first);
}

/** Where the process is after the query has run in that state, unless anything else can tell that it did. */
function outcome(world: World, query: ExecuteMove, state: StoreState): ProcessState | undefined {
  let readClock = false;
  const step = world.stores.database.step(state, query.input, {
    readClock() {
      readClock = true;
      return 0;
    },
  });
  const [reply, ...more] = step.effects;
  if (readClock || step.state !== state || reply?.kind !== "reply" || more.length > 0) return undefined;
  const answered = world.processes.arrive(query.process, reply).process;
  const delivery = (world.processMoves[answered.id]?.moves ?? listProcessMoves(world, answered)).find(
    (it) => it.kind === "deliver",
  );
  if (!delivery) return undefined;
  const { process, edits, observations } = world.transitionOf(delivery, 0);
  return edits.length === 0 && observations.every((it) => world.monitor.ignores(it, state)) ? process : undefined;
}
