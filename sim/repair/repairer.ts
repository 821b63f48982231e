/** Gives each race of a row its repairs. */
import type { Lab } from "../lab.ts";
import { LIMITS } from "../limits.ts";
import type { Race, Row } from "../result.ts";
import { identityOf, judgedReads, requestText, type Scenario } from "../scenario.ts";
import type { OperationScope } from "../search/operations/rows.ts";
import type { Controls } from "./trial.ts";

type OperationRow = Omit<OperationScope, "reads" | "writes">;

/** A finding's own read, writes and scenario. Another read that the race needs is kept, or any change would pass. */
function scopeOf({ witness, writes = [] }: Race, row: OperationRow | undefined): Scenario | OperationScope {
  if (!row) return witness.scenario;
  const reads = judgedReads(witness.scenario).map(requestText);
  return { ...row, beside: [], reads, writes: [...new Set(writes)] };
}

export class Repairer {
  private readonly known = new Map<string, Pick<Race, "repairs" | "tried"> & { starts: number }>();

  constructor(private readonly lab: Lab) {}

  /**
   * A race that an earlier row had is not searched again, but is charged to this row too. So a row gets the same
   * repairs whichever thread or shard has it.
   */
  async repair(row: Row, operations: OperationRow | undefined, controls: Controls): Promise<Row> {
    const races: Race[] = [];
    let starts = 0;
    for (const race of row.races) {
      const { check, cause, witness } = race;
      const scope = scopeOf(race, operations);
      const key = JSON.stringify([check, cause, identityOf(witness.scenario), operations && scope]);
      if (starts >= LIMITS.repairs.startsPerRow) {
        const tried = [`No change was tried, as this row's budget was spent. Search this finding alone to get them.`];
        races.push({ ...race, repairs: [], tried });
        continue;
      }
      let found = this.known.get(key);
      if (!found && !controls.signal?.aborted) {
        const { RepairSearch } = await import("./search.ts");
        found = await new RepairSearch(this.lab, race, scope, controls).run();
      }
      if (found) this.known.set(key, found);
      starts += found?.starts ?? 0;
      races.push(found ? { ...race, repairs: found.repairs, ...(found.tried && { tried: found.tried }) } : race);
    }
    return { ...row, races };
  }
}
