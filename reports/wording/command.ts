/** The `sim run` command that searches a row again. */
import type { Row } from "../../sim/result.ts";
import type { Scenario } from "../../sim/scenario.ts";
import { DEFAULT_CHECKS, DEFAULT_SETTLE_MS, type Settings } from "../../sim/settings.ts";
import { BOUNDS, budgets, roles } from "./scope.ts";

/** A flag with its value, unquoted. */
export type Words = string[];

function scopeFlags(scenario: Scenario): Words[] {
  const { keys, processes, replicas } = scenario;
  const clients = (role: string): string => String(roles(scenario).filter((it) => it === role).length);
  return [
    ["--readers", clients("reader")],
    ["--writers", clients("writer")],
    ...(keys === 1 ? [] : [["--keys", String(keys)]]),
    ...(processes === undefined ? [] : [["--processes", String(processes)]]),
    ["--replicas", String(replicas)],
    ...budgets(scenario).map(([kind, budget]) => [`--${kind}`, String(budget)]),
  ];
}

function settingsFlags({ params, checks, bounds, settleMs }: Settings): Words[] {
  const usual = checks.length === DEFAULT_CHECKS.length && checks.every((check) => DEFAULT_CHECKS.includes(check));
  return [
    ...Object.entries(params).map(([name, value]) => ["--param", `${name}=${value}`]),
    ...(usual ? [] : checks.map((check) => ["--check", check])),
    ...BOUNDS.flatMap(({ key, flag }) => {
      const range = bounds[key];
      return range ? [[flag, `${range.minMs > 0 ? `${range.minMs}ms..` : ""}${range.maxMs}ms`]] : [];
    }),
    ...(bounds.pauseMs === undefined ? [] : [["--pause", `${bounds.pauseMs}ms`]]),
    ...(settleMs === DEFAULT_SETTLE_MS ? [] : [["--settle", `${settleMs}ms`]]),
  ];
}

export function runCommand({ strategy, scenario, scope, settings }: Row): Words[] {
  const where = !scope ? [] : scenario === "custom" ? scopeFlags(scope) : [["--scenario", scenario]];
  return [["sim", "run"], ["--strategy", strategy], ...where, ...settingsFlags(settings)];
}

export const REPLAY_HINT = "Add --json > race.json to save it; sim replay race.json then repeats the exact schedule.";
