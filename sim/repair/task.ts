/** What a race's repairs are searched in. */
import type { Target } from "../lab.ts";
import type { Race, Row, Variation } from "../result.ts";
import { identityOf, judgedReads, requestText, type Scenario } from "../scenario.ts";
import { faultsOf, type OperationScope } from "../search/operations/rows.ts";

/** One of the rows `in-turn`, `overlap` and `faults`. */
export type OperationRow = Omit<OperationScope, "reads" | "writes">;

export interface RepairTask {
  race: Race;
  /** The finding's own read, writes and scenario, whose search gives a repair its verdict. */
  scope: Target;
  /** Small scenarios of the scope that are likely to have a race, the finding's own first. */
  screens: ({ scenario: Scenario } & Variation)[];
  /** No search of the whole scope begins once the trials have given processes this many inputs. */
  allowance: number;
}

/** Any other read that the race needs is among them, or every change would pass. */
const readsOf = ({ witness }: Race): string[] => judgedReads(witness.scenario).map(requestText);

export function taskFor(race: Race, row: Row, operations: OperationRow | undefined, allowance: number): RepairTask {
  const { witness } = race;
  if (!operations) return { race, scope: witness.scenario, screens: [witness], allowance: Infinity };
  const [reads, writes] = [readsOf(race), [...new Set(race.writes)]];
  const isInScope = (other: Race): boolean =>
    readsOf(other).every((it) => reads.includes(it)) && (other.writes ?? []).every((it) => writes.includes(it));
  const budgets = operations.row === "faults" ? faultsOf(operations.conditions.faults, row.settings) : [];
  const all = [
    witness,
    ...budgets.map((faults) => ({ entropy: 0, scenario: { ...witness.scenario, faults } })),
    ...row.races.filter(isInScope).map((it) => it.witness),
  ];
  const identities = all.map(({ scenario }) => identityOf(scenario));
  const screens = all.filter((_, at) => identities.indexOf(identities[at]) === at);
  return { race, scope: { ...operations, beside: [], reads, writes }, screens, allowance };
}
