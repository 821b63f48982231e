/** Records in each row what a report needs to offer a command that searches it again. */
import { CUSTOM } from "../scenarios/catalogue.ts";
import type { Repeat, Row } from "../sim/result.ts";
import { conditionsOf, type Options } from "./options.ts";
import { portable } from "./paths.ts";
import { namesOf, searchOptionsOf } from "./settings.ts";

/** A scenario's name may end in changes, as in "busy,fail=1". */
const portableScenario = (name: string): string => name.replace(/^.*?(?=,[\w-]+=|$)/s, portable);

/** A row of named operations has a plain name, so this adds its conditions back. Those in `--scenario` take precedence. */
function withConditions(name: string, options: Options): string {
  const given = [options.scenario ?? []].flat().filter((it) => typeof it === "string");
  const source = given.find((it) => it.startsWith(`${name},`)) ?? name;
  const added = Object.entries(conditionsOf(options)).flatMap(([condition, value]) =>
    value === undefined || source.includes(`,${condition}=`) ? [] : `${condition}=${value}`,
  );
  return [source, ...added].join(",");
}

function repeatOf({ strategy, scenario, operations }: Row, options: Options): Repeat {
  const { search, runs, seed, budget } = searchOptionsOf(options);
  // A scenario that was given as an object may have any name, even that of a built-in one.
  const given = [options.scenario ?? []]
    .flat()
    .flatMap((it) => (typeof it === "string" || it instanceof URL ? [] : it));
  const inline = given.some(({ name = CUSTOM }) => scenario === name || scenario.startsWith(`${name},`));
  const causes = [options.accept ?? []].flat().filter((it) => typeof it === "string");
  const lists = { reads: namesOf(options.reads), writes: namesOf(options.writes), accept: namesOf(causes) };
  return {
    strategy: portable(strategy),
    ...(!inline &&
      scenario !== CUSTOM && {
        scenario: operations ? withConditions(scenario, options) : portableScenario(scenario),
      }),
    ...Object.fromEntries(Object.entries(lists).filter(([, names]) => names?.length)),
    search,
    runs,
    seed,
    budget,
  };
}

export function repeatable<R extends { results: Row[] }>(result: R, options: Options): R {
  return { ...result, results: result.results.map((row) => ({ ...row, repeat: repeatOf(row, options) })) };
}
