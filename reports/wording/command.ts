/** The `sim run` command that searches a row again. */
import { GENERATED, SCENARIOS } from "../../scenarios/catalogue.ts";
import { CLUSTER_SCENARIOS } from "../../scenarios/cluster.ts";
import { flagOf } from "../../sim/names.ts";
import type { Row } from "../../sim/result.ts";
import type { Scenario } from "../../sim/scenario.ts";
import { type Check, CHECKS, DEFAULT_CHECKS, type Settings } from "../../sim/settings.ts";
import { worldOptions } from "./options.ts";
import { budgets, roles } from "./scope.ts";

/** A flag with its value, unquoted. */
export type Words = string[];

/** The second budget of each pair defaults to the first, so a 0 has to be said. */
const RESTARTS = [
  ["node-down", "node-return"],
  ["manager-stop", "manager-start"],
];

/** Only for a scenario that counts describe: readers and then writers, with a request each, dealt out over the keys. */
function scopeFlags(scenario: Scenario): Words[] | undefined {
  const { clients, keys, processes, replicas, faults } = scenario;
  const readers = roles(scenario).filter((role) => role === "reader").length;
  const counted = clients.every(([first, second], at) => {
    const [op, turn] = at < readers ? ["read", at] : ["write", at - readers];
    return first?.op === op && first.id === (turn % keys) + 1 && !second;
  });
  if (!counted) return undefined;
  return [
    ["--readers", String(readers)],
    ["--writers", String(clients.length - readers)],
    ...(keys === 1 ? [] : [["--keys", String(keys)]]),
    ...(processes === undefined ? [] : [["--processes", String(processes)]]),
    ["--replicas", String(replicas)],
    ...budgets(scenario).map(([kind, budget]) => [`--${kind}`, String(budget)]),
    ...RESTARTS.flatMap(([stop, start]) => (faults[stop] && !faults[start] ? [[`--${start}`, "0"]] : [])),
  ];
}

function settingsFlags(settings: Settings): Words[] {
  const { params, checks } = settings;
  return [
    ...Object.entries(params).map(([name, value]) => ["--param", `${name}=${value}`]),
    ...(checks.join() === DEFAULT_CHECKS.join() ? [] : [["--check", checks.join()]]),
    ...worldOptions(settings).map(([name, value]) => [flagOf(name), String(value)]),
  ];
}

/** `--scenario` takes a path or a built-in name, either followed by changes, as in "busy,fail=1". */
const isLoadable = (scenario: string): boolean =>
  /[./\\]/.test(scenario) ||
  [GENERATED, ...[...SCENARIOS, ...CLUSTER_SCENARIOS].map(({ name }) => name)].includes(scenario.split(",")[0]);

/** What the API calls a strategy that it was given as an object. */
export const UNNAMED = "strategy";

/** There is none for a strategy, scenario or invariant that was given to the API as a value. */
export function runCommand({
  strategy,
  scenario,
  scope,
  settings,
  checks,
  search,
  runs,
  races,
}: Row): Words[] | undefined {
  const where = isLoadable(scenario) ? [["--scenario", scenario]] : scope && scopeFlags(scope);
  const invariants = Object.keys(checks).some((name) => !CHECKS.includes(name as Check));
  if (!where || strategy === UNNAMED || invariants) return undefined;
  // A replay makes one run for each race, which is no random search.
  const how = scope && search === "random" && runs > races.length ? [["--search", "random"]] : [];
  return [["sim", "run"], ["--strategy", strategy], ...where, ...settingsFlags(settings), ...how];
}

export const REPLAY_HINT = "Add --json > race.json to save it; sim replay race.json then repeats the exact schedule.";
