/** What would fix a race, as checked: the built-in strategies that are safe in its scenario. */
import { resolveProgram } from "../api/programs.ts";
import { lackedOperation } from "../api/runnable.ts";
import { LabError } from "../sim/errors.ts";
import { withLab } from "../sim/lab.ts";
import type { Fix, Row } from "../sim/result.ts";
import { isNamed } from "../sim/scenario.ts";
import { DEFAULT_SEARCH, type SearchOptions } from "../sim/options.ts";
import { examples } from "../reports/wording/findings.ts";
import { groupBy } from "../reports/wording/phrases.ts";
import { BUILT_IN, builtIn } from "../strategies/catalogue.ts";
import type { Activity } from "./activity.ts";

/** A strategy that needs more than this to be proved safe is left off the list. */
const MAX_STATES = 200_000;

const rulesKey = ({ settings }: Row): string => JSON.stringify({ ...settings, params: undefined });
const scopeKey = ({ scope }: Row): string => JSON.stringify(scope);

/** The rows of `wanted` in whose scenario a built-in strategy is safe. All rows here share their rules. */
async function passedBy(
  { strategy: name, params }: Fix,
  wanted: Row[],
  known: Row[],
  { signal, show }: Activity,
): Promise<Row[]> {
  const program = await resolveProgram(name);
  const settings = { ...wanted[0].settings, params };
  const same = known.filter(
    (row) => row.strategy === name && JSON.stringify(row.settings.params) === JSON.stringify(settings.params),
  );
  const verdicts = new Map(same.map((row) => [scopeKey(row), row.verdict]));
  const open = groupBy(wanted, scopeKey).filter(([key]) => !verdicts.has(key));
  const searching = () =>
    withLab(program, settings, {}, async (lab) => {
      for (const [key, [{ scope, scenario, races }]] of open) {
        if (signal.aborted || lackedOperation(lab.alone, scope!)) continue;
        const onProgress = () => show(`Looking for fixes: ${name} in ${scenario}`);
        onProgress();
        const budget = { states: MAX_STATES };
        const options: SearchOptions = { ...DEFAULT_SEARCH, search: "exhaustive", budget, signal, onProgress };
        // Most strategies fail in the smallest scenario of the race too, where that is far cheaper to see.
        if (await lab.firstRace(races[0].witness.scenario, options)) continue;
        verdicts.set(key, (await lab.search(scope!, options)).verdict);
      }
    });
  try {
    if (open.length > 0) await searching();
  } catch (error) {
    // A strategy that this topology refuses is no fix for it.
    if (!(error instanceof LabError)) throw error;
  }
  return wanted.filter((row) => verdicts.get(scopeKey(row)) === "safe");
}

/**
 * Sets `fixes` on rows with a race. Searching the whole catalogue takes time, so it is done only for the row that
 * best shows each cause. Other rows get them where the result already has every built-in strategy.
 */
export async function addFixes(rows: Row[], activity: Activity): Promise<void> {
  const shown = new Set(examples(rows).map(({ row }) => row));
  // An invariant is not saved, so other strategies cannot be held to it.
  const fixable = ({ scope, fixes, races, settings }: Row): boolean =>
    !!scope &&
    !isNamed(scope) &&
    !fixes &&
    races.length > 0 &&
    races.every(({ check }) => settings.checks.some((it) => it === check));
  for (const [, known] of groupBy(rows, rulesKey)) {
    const hasAll = BUILT_IN.every((name) => known.some(({ strategy }) => strategy === name));
    const wanted = known.filter((row) => fixable(row) && (hasAll || shown.has(row)));
    const fixes = new Map(wanted.map((row) => [row, [] as Fix[]]));
    for (const name of wanted.length > 0 ? BUILT_IN : []) {
      const fix = { strategy: name, params: { ...(await builtIn(name)).params } };
      for (const row of await passedBy(fix, wanted, known, activity)) fixes.get(row)!.push(fix);
      if (activity.signal.aborted) return;
    }
    for (const [row, found] of fixes) row.fixes = found;
  }
}
