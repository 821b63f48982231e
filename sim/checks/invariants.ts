/** The user's own checks on a settled system. */
import { LabError } from "../errors.ts";
import { STOPPED_CLOCK } from "../memo/store-graph.ts";
import type { Invariant, SettledSystem } from "../settings.ts";
import type { Violation } from "../violation.ts";
import { CACHE, DATABASE, type State } from "../world/layout.ts";
import type { World } from "../world/world.ts";

export function brokenInvariants(world: World, state: State, invariants: Record<string, Invariant>): Violation[] {
  return Object.entries(invariants).flatMap(([check, holds]): Violation[] => {
    try {
      const answer: unknown = holds(settledSystem(world, state));
      if (answer instanceof Promise) throw new LabError(`The invariant "${check}" must not be async.`);
      return answer === false ? [{ check }] : [];
    } catch (error) {
      if (error instanceof LabError) throw error;
      return [{ check, error: String(error) }];
    }
  });
}

function settledSystem(world: World, state: State): SettledSystem {
  const { cache, database } = world.stores;
  const primary = world.store(state, DATABASE);
  const entries = cache.inspect(world.store(state, CACHE), (store) => store.entries());
  return {
    cache: new Map(entries.map(({ key, value }) => [key, value])),
    value: (id) => database.view(primary, `truth ${id}`, (store) => store.truth(0, id)),
    query(sql) {
      const command = { store: "database", server: "primary", sql } as const;
      const input = database.input({ kind: "execute", connection: "invariant/primary0", command, route: 0 });
      const reply = database
        .step(primary, input, STOPPED_CLOCK)
        .effects.find((effect) => effect.kind === "reply")?.reply;
      if (!reply || !("result" in reply) || !("rows" in reply.result)) {
        const why = reply && "sqlError" in reply ? reply.sqlError.message : "it gave no rows";
        throw new LabError(`An invariant's query failed (${why}): ${sql}`);
      }
      const { columns, rows } = reply.result;
      return rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])));
    },
  };
}
