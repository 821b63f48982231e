/** Gives each race of a row its repairs, within the row's budget. */
import type { Lab } from "../lab.ts";
import { LIMITS } from "../limits.ts";
import type { Race, Row } from "../result.ts";
import { identityOf } from "../scenario.ts";
import { TrialMemos } from "./memos.ts";
import type { Found } from "./search.ts";
import { type OperationRow, type RepairTask, taskFor } from "./task.ts";
import type { Controls } from "./trial.ts";

const SPENT: Found = {
  repairs: [],
  tried: ["No change was tried, as this row's budget was spent. Search this finding alone to get its repairs."],
  inputs: 0,
};

export class Repairer {
  private readonly known = new Map<string, Found>();
  private readonly memos = new TrialMemos();

  constructor(private readonly lab: Lab) {}

  /**
   * A race that an earlier row had is not searched again, but is charged to this row too. So a row gets the same
   * repairs whichever thread or shard has it.
   */
  async repair(row: Row, operations: OperationRow | undefined, controls: Controls): Promise<Row> {
    const { sharedInputs, inputsPerRow } = LIMITS.repairs;
    const races: Race[] = [];
    let spent = 0;
    for (const race of row.races) {
      const allowance = (sharedInputs - spent) / (row.races.length - races.length);
      const found = spent < inputsPerRow ? await this.find(taskFor(race, row, operations, allowance), controls) : SPENT;
      const { inputs = 0, ...fields } = found ?? {};
      spent += inputs;
      races.push({ ...race, ...fields });
    }
    return { ...row, races };
  }

  /** Undefined after Ctrl-C. */
  private async find(task: RepairTask, controls: Controls): Promise<Found | undefined> {
    const { race, scope, screens, allowance } = task;
    const scenarios = screens.map(({ scenario }) => identityOf(scenario));
    const key = JSON.stringify([race.check, race.cause, scenarios, "row" in scope && [scope, allowance]]);
    if (!this.known.has(key) && !controls.signal?.aborted) {
      const { RepairSearch } = await import("./search.ts");
      const found = await new RepairSearch(this.lab, this.memos, task, controls).run();
      if (!controls.signal?.aborted) this.known.set(key, found);
    }
    return this.known.get(key);
  }
}
