/** Scenarios assume that rows 1 to `keys` exist, and no others. A strategy's own schema brings whatever rows it likes. */
import { createDatabase, type Database } from "../sim/database.ts";
import type { Program } from "../sim/process/types.ts";
import { rowIds, type Scenario } from "../sim/scenario.ts";
import type { Port } from "../sim/store.ts";

/** How far to look for an id that is free. */
const MAX_ID = 100_000;

export class OwnRows {
  /** Absent where the scenario's assumption stands: with the default table, or if `truth` cannot even see row 1. */
  private readonly database?: Database;

  /** Only for use inside `withLab`, which has loaded the SQL engine and checked the schema. */
  constructor(program: Program) {
    if (program.schema === undefined) return;
    // No command is sent to it, so it never uses its port.
    const database = createDatabase({} as Port, program, { keys: 0, replicas: 0 });
    if (database.truth(0, 1) !== null) this.database = database;
  }

  lacks(id: number): boolean {
    return this.database?.truth(0, id) === null;
  }

  /** A row that the scenario changes, and expects to exist, but that the schema lacks. */
  missingFrom({ clients, keys }: Scenario): number | undefined {
    return clients.flat().find(({ op, id }) => op !== "read" && id <= keys && this.lacks(id))?.id;
  }

  /** Moves each new row whose id the schema has taken to a free id. Its insert would else fail on a duplicate key. */
  fit(scenario: Scenario): Scenario {
    if (!this.database) return scenario;
    const moved = new Map<number, number>();
    let free = rowIds(scenario).at(-1)!;
    for (const { op, id } of scenario.clients.flat()) {
      if (op !== "insert" || id <= scenario.keys || moved.has(id) || this.lacks(id)) continue;
      do free++;
      while (free < MAX_ID && !this.lacks(free));
      moved.set(id, free);
    }
    const clients = scenario.clients.map((requests) =>
      requests.map((it) => ({ ...it, id: moved.get(it.id) ?? it.id })),
    );
    return { ...scenario, clients };
  }
}
