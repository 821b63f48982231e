import type { Race } from "../../result.ts";
import type { Races } from "../minimiser.ts";

type Finding = Pick<Race, "read" | "writes" | "cause">;

/** Whether every write of `some` is among `all`, as often. */
export function isAmong(some: readonly string[] = [], all: readonly string[] = []): boolean {
  const count = (list: readonly string[], write: string): number => list.filter((it) => it === write).length;
  return some.every((write) => count(some, write) <= count(all, write));
}

const standsFor = ({ read, writes, cause }: Race, finding: Finding): boolean =>
  read === finding.read && cause === finding.cause && isAmong(writes, finding.writes);

/** A list in which each finding stands once, with a smallest list of writes. */
export class Findings implements Races {
  readonly races: Race[] = [];
  readonly tolerated: Race[] = [];

  /** `earlier` are the lists of other rows, whose findings are not repeated. */
  constructor(private readonly earlier: Races[] = []) {}

  /** Whether it, or the same with fewer writes, is listed. One that is tolerated does not stand for one that is not. */
  has(finding: Finding, tolerated: boolean): boolean {
    const covers = (race: Race): boolean => standsFor(race, finding);
    return [...this.earlier, this].some((it) => it.races.some(covers) || (tolerated && it.tolerated.some(covers)));
  }

  /** A tolerated finding shows the longest time that it has in any scenario. */
  lengthen(finding: Finding, staleMs: number): void {
    const at = this.tolerated.findIndex((race) => standsFor(race, finding) && (race.staleMs ?? Infinity) < staleMs);
    if (at >= 0) this.tolerated[at] = { ...this.tolerated[at], staleMs };
  }

  add({ races, tolerated }: Races): void {
    for (const race of races) if (!this.has(race, false)) this.races.push(race);
    for (const race of tolerated) if (!this.has(race, true)) this.tolerated.push(race);
  }
}
