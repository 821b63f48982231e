/** The `sim run` command that searches a row again. */
import { GENERATED, SCENARIOS } from "../../scenarios/catalogue.ts";
import { CLUSTER_SCENARIOS } from "../../scenarios/cluster.ts";
import { RESTARTS } from "../../scenarios/spec.ts";
import { flagOf } from "../../sim/names.ts";
import type { Race, Repeat, Row } from "../../sim/result.ts";
import { isRead, type Scenario } from "../../sim/scenario.ts";
import { DEFAULT_SEARCH } from "../../sim/options.ts";
import { type Check, CHECKS, DEFAULT_CHECKS, type Settings } from "../../sim/settings.ts";
import { baseName } from "./findings.ts";
import { worldOptions } from "./options.ts";
import { distinct } from "./phrases.ts";
import { budgets, roles } from "./scope.ts";

/** A flag with its value, unquoted. */
export type Words = string[];

/** Only for a scenario that counts describe: readers and then writers, with a request each, dealt out over the keys. */
function scopeFlags(scenario: Scenario): Words[] | undefined {
  const { clients, keys, processes, workers, replicas, faults } = scenario;
  const readers = roles(scenario).filter((role) => role === "reader").length;
  const counted = clients.every(([first, second], at) => {
    const [op, turn] = at < readers ? ["read", at] : ["write", at - readers];
    return first?.op === op && ("name" in first || first.id === (turn % keys) + 1) && !second;
  });
  if (!counted) return undefined;
  return [
    ["--readers", String(readers)],
    ["--writers", String(clients.length - readers)],
    ...(keys === 1 ? [] : [["--keys", String(keys)]]),
    ...(processes === undefined ? [] : [["--processes", String(processes)]]),
    ...(workers === undefined ? [] : [["--workers", String(workers)]]),
    ["--replicas", String(replicas)],
    ...budgets(scenario).map(([kind, budget]) => [`--${kind}`, String(budget)]),
    ...RESTARTS.flatMap(([stop, start]) => (faults[stop] && !faults[start] ? [[`--${start}`, "0"]] : [])),
  ];
}

function settingsFlags(settings: Settings, race?: Race): Words[] {
  const { params } = settings;
  // A comparison searches every check to the end, but a run stops early once one has a race. So name this race's check.
  const checks = race && settings.checks.length > DEFAULT_CHECKS.length ? [race.check] : settings.checks;
  return [
    ...Object.entries(params).map(([name, value]) => ["--param", `${name}=${value}`]),
    ...(checks.join() === DEFAULT_CHECKS.join() ? [] : [["--check", checks.join()]]),
    ...worldOptions(settings).map(([name, value]) => [flagOf(name), String(value)]),
  ];
}

/** Whether a name survives as a flag's value, which is split at commas and trimmed. */
const fitsFlag = (name: string): boolean => /^[^-,\s]([^,]*[^,\s])?$/.test(name);

/** A finding needs only the operations of its own schedule, which makes its search far smaller than the row's. */
function operationFlags({ repeat, scope }: Row, race?: Race): Words[] {
  const requests = race && !scope && repeat?.scenario !== GENERATED ? race.witness.scenario.clients.flat() : [];
  return (["read", "write"] as const).flatMap((kind) => {
    const made = requests.flatMap((it) => ("name" in it && isRead(it) === (kind === "read") ? it.name : []));
    const own = distinct([...made, ...(kind === "read" && requests.length > 0 ? [race?.read ?? []].flat() : [])]);
    const names = own.length > 0 && own.every(fitsFlag) ? own : (repeat?.[`${kind}s`] ?? []);
    return names.map((name) => [`--${kind}`, name]);
  });
}

function searchFlags(repeat: Repeat): Words[] {
  const changed = (["search", "runs", "seed"] as const).filter((name) => repeat[name] !== DEFAULT_SEARCH[name]);
  const { states, ms } = repeat.budget;
  const budget = ms === undefined ? states : `${ms}ms`;
  return [
    ...changed.map((name) => [flagOf(name), String(repeat[name])]),
    ...(budget === undefined ? [] : [["--budget", String(budget)]]),
  ];
}

/** A strategy or a scenario is a file if its name has a dot or a slash. */
export const isPath = (name: string): boolean => /[./\\]/.test(name);

/** A row of format 1 does not say whether `--scenario` can load its scenario, so its name has to show that. */
const isLoadable = (row: Row): boolean =>
  isPath(row.scenario) ||
  [GENERATED, ...[...SCENARIOS, ...CLUSTER_SCENARIOS].map(({ name }) => name)].includes(baseName(row));

/** What the API calls a strategy that it was given as an object. */
export const UNNAMED = "strategy";

/** Whether a strategy is the user's to edit. */
export const isOwn = (strategy: string): boolean => strategy === UNNAMED || isPath(strategy);

/** A project's own packages are not on the shell's path. */
export const SIM = ["npx", "sim"];

/** There is none for a strategy, scenario or invariant that was given to the API as a value. */
export function runCommand(row: Row, race?: Race): Words[] | undefined {
  const { repeat, scope, settings, checks } = row;
  const { strategy, scenario } = repeat ?? { ...row, scenario: isLoadable(row) ? row.scenario : undefined };
  const where = scenario === undefined ? scope && scopeFlags(scope) : [["--scenario", scenario]];
  const invariants = Object.keys(checks).some((name) => !CHECKS.includes(name as Check));
  if (!where || strategy === UNNAMED || invariants) return undefined;
  return [
    [...SIM, "run"],
    ["--strategy", strategy],
    ...where,
    ...operationFlags(row, race),
    ...settingsFlags(settings, race),
    ...(repeat?.accept ?? []).map((cause) => ["--accept", cause]),
    ...(repeat ? searchFlags(repeat) : []),
  ];
}

export const REPLAY_HINT =
  "Add --json > race.json to save it; npx sim replay race.json then repeats the exact schedule.";
