import type { History } from "../memo/history.ts";
import type { StoreState } from "../memo/store-graph.ts";
import { DATABASE } from "../world/layout.ts";
import type { InertQueries } from "../world/fusion.ts";
import type { Move } from "../world/move.ts";
import type { Situation } from "../world/situation.ts";
import type { World } from "../world/world.ts";

/**
 * A query is inert if it changes nothing, and its process goes on in the same way whatever it answers: a reader that
 * may not fill, say. When it runs then makes no difference, so it runs at once. This is a partial-order reduction.
 * It holds for the database's states so far, so `verify` must repeat it for those that come up later.
 */
export class Inertia implements InertQueries {
  private readonly assumed: { world: World; query: Move }[] = [];

  /** `refuted` outlives one search: it has the histories whose query turned out to matter. */
  constructor(private readonly refuted: Set<History>) {}

  isInert(world: World, query: Move): boolean {
    if (this.refuted.has(query.situation!.fields.history!) || !holds(world, query)) return false;
    this.assumed.push({ world, query });
    return (query.inert = true);
  }

  /** Needs `Arena.complete`. */
  verify(): boolean {
    const wrong = this.assumed.filter(({ world, query }) => !holds(world, query));
    for (const { query } of wrong) this.refuted.add(query.situation!.fields.history!);
    return wrong.length === 0;
  }
}

function holds(world: World, query: Move): boolean {
  const [first, ...others] = world.menu.statesSeen(DATABASE).map((state) => outcome(world, query, state));
  return first !== undefined && others.every((other) => other === first);
}

/** Where the process is after the query has run in that state, unless anything else can tell that it did. */
function outcome(world: World, query: Move, state: StoreState): Situation | undefined {
  const { database } = world.stores;
  let readClock = false;
  const step = database.step(state, query.input!, () => {
    readClock = true;
    return 0;
  });
  const [reply, ...more] = step.effects;
  if (readClock || step.state !== state || reply?.kind !== "reply" || more.length > 0) return undefined;
  const answered = world.processes.arrive(query.situation!, reply).situation;
  const { situation, edits, observations } = world.transitionOf(world.menu.ofProcess(answered)[0], 0);
  const committed = (id: number): (string | null)[] =>
    Array.from({ length: world.scenario.replicas + 1 }, (_, server) => world.truth(state, server, id));
  const unseen = edits.length === 0 && observations.every((it) => world.ledgers.ignores(it, committed));
  return unseen ? situation : undefined;
}
