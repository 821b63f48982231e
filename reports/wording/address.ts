/** The part of a page's address that says what is open. It is made of names, so it holds when the report is made again. */
import type { Row } from "../../sim/result.ts";
import type { Selection } from "./grid.ts";
import { groupBy } from "./phrases.ts";
import { rowKey } from "./summary.ts";

/** Rows of one strategy and scenario, as from `tune` or a merge, go by whatever else tells them apart. */
function variantOf(row: Row, sameName: Row[]): [string, string][] {
  const traits = ({ settings: { params, ...rules }, scope, repeat }: Row) => ({ ...params, ...rules, scope, repeat });
  const texts = (it: Row) =>
    new Map(Object.entries(traits(it)).map(([name, value]) => [name, JSON.stringify(value) ?? ""]));
  const others = sameName.map(texts);
  return [...texts(row)].filter(([name, text]) => others.some((other) => other.get(name) !== text));
}

export class Addresses {
  private readonly prefixes = new Map<Row, [string, string][]>();

  constructor(rows: readonly Row[]) {
    for (const [, sameName] of groupBy(rows, rowKey)) {
      for (const row of sameName) {
        this.prefixes.set(row, [["strategy", row.strategy], ["scenario", row.scenario], ...variantOf(row, sameName)]);
      }
    }
  }

  of({ row, race, check = race?.check }: Selection): string {
    const writes = (race?.writes ?? []).map((write) => ["write", write]);
    const rest = [["read", race?.read], ...writes, ["cause", race?.cause], ["check", check]];
    const given = rest.filter((pair): pair is [string, string] => pair[1] !== undefined);
    return `#${String(new URLSearchParams([...(this.prefixes.get(row) ?? []), ...given]))}`;
  }

  /** Nothing, rather than the nearest thing, for an address that these rows lack. */
  find(address: string): Selection | undefined {
    const wanted = `#${String(new URLSearchParams(address.slice(1)))}`;
    const all = [...this.prefixes.keys()].flatMap((row): Selection[] => [
      { row },
      ...[...row.races, ...(row.tolerated ?? [])].map((race) => ({ row, race })),
      ...Object.keys(row.checks).flatMap((check) => (row.checks[check] === "race" ? [] : { row, check })),
    ]);
    const found = all.find((selection) => this.of(selection) === wanted);
    // A link to a row that passed then shows the race that it has now.
    return found && !found.race && !found.check ? { ...found, race: found.row.races[0] } : found;
  }
}
