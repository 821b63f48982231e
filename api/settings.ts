import { BOUNDS } from "../reports/wording/options.ts";
import { DATABASES } from "../sim/database.ts";
import { DEFAULT_SEARCH, type Budget, type SearchOptions } from "../sim/options.ts";
import { CAUSES } from "../sim/causes.ts";
import type { Acceptance, Strategy } from "../sim/strategy.ts";
import { LabError } from "../sim/errors.ts";
import { flagOf, oneOf } from "../sim/names.ts";
import { acceptanceProblem } from "../sim/process/validate.ts";
import { CHECKS, DEFAULT_CHECKS, DEFAULT_SETTLE_MS, type Bounds, type Check, type Settings } from "../sim/settings.ts";
import type { SearchSettings, SettingsOptions } from "./options.ts";
import { topologyOf } from "./topology.ts";
import { invalid, parseCount, parseDuration, parseRange, parseWholeDuration, toMs, toNumber } from "./values.ts";

/** The settings that do not depend on the strategy. */
type Rules = Omit<Settings, "params">;

export const DEFAULT_RULES: Rules = {
  checks: [...DEFAULT_CHECKS],
  bounds: {},
  settleMs: DEFAULT_SETTLE_MS,
  topology: topologyOf({}),
};

const MAX_RUNS = 1e9;
const MAX_STATES = 1e9;

function boundsOf(options: SettingsOptions): Bounds {
  const bounds: Bounds = {};
  for (const { key, option } of BOUNDS) {
    if (options[option] !== undefined) bounds[key] = parseRange(flagOf(option), options[option]);
  }
  if (options.pause !== undefined) bounds.pauseMs = parseWholeDuration("--pause", options.pause);
  return bounds;
}

/** A list of names, each item of which may itself be a list with commas. */
export function namesOf(given: string | readonly string[] | undefined): string[] | undefined {
  return given === undefined
    ? undefined
    : [given].flat().flatMap((list) =>
        String(list)
          .split(",")
          .map((name) => name.trim()),
      );
}

function parseAcceptance(given: unknown): Acceptance {
  const problem = acceptanceProblem(given, "accept");
  if (problem) throw new LabError(`The option ${problem}.`);
  return given as Acceptance;
}

/** The findings that are tolerated: the strategy's own list, and the causes among the options. */
export function acceptanceOf(strategy: Strategy, options: SettingsOptions): Pick<Settings, "accept"> {
  const given = [options.accept ?? []].flat().flatMap((it): Acceptance[] => {
    return typeof it === "string" ? (namesOf(it) ?? []).map((cause) => ({ cause })) : [parseAcceptance(it)];
  });
  const accept = [...(strategy.accept ?? []), ...given];
  for (const { cause } of accept) if (cause !== undefined) oneOf("cause", cause, CAUSES);
  return accept.length > 0 ? { accept } : {};
}

/** In the order of CHECKS, so that the order of the flags does not show in the result. */
function parseChecks(names: readonly string[]): Check[] {
  const checks = (namesOf(names) ?? []).map((name) => oneOf("check", name, CHECKS));
  return CHECKS.filter((check) => checks.includes(check));
}

/** `base` supplies what the options leave out. */
export function rulesOf(options: SettingsOptions, base: Rules = DEFAULT_RULES): Rules {
  const database = options.database === undefined ? base.database : oneOf("database", options.database, DATABASES);
  return {
    checks: options.checks === undefined ? base.checks : parseChecks(options.checks),
    bounds: { ...base.bounds, ...boundsOf(options) },
    settleMs: options.settle === undefined ? base.settleMs : parseWholeDuration("--settle", options.settle),
    topology: topologyOf(options, base.topology),
    ...(database && { database }),
    skewMs: options.skew === undefined ? base.skewMs : parseWholeDuration("--skew", options.skew),
    maxStaleMs: options.maxStale === undefined ? base.maxStaleMs : parseWholeDuration("--max-stale", options.maxStale),
  };
}

function parseBudget(value: number | string): Budget {
  if (!Number.isNaN(toNumber(value))) return { states: parseCount("--budget", value, 1, MAX_STATES) };
  // "2M" is more likely two million states than two minutes.
  if (!(toMs(value) > 0) || /\dM$/.test(String(value))) {
    throw invalid("--budget", "a number of states such as 500000, or a time such as 30s", value);
  }
  return { ms: parseDuration("--budget", value) };
}

export function searchOptionsOf({ search, runs, seed, budget }: SearchSettings): SearchOptions {
  return {
    search: oneOf("search", search ?? DEFAULT_SEARCH.search, ["auto", "exhaustive", "random"]),
    runs: parseCount("--runs", runs ?? DEFAULT_SEARCH.runs, 1, MAX_RUNS),
    seed: parseSeed(seed),
    budget: budget === undefined ? DEFAULT_SEARCH.budget : parseBudget(budget),
  };
}

export function parseSeed(seed: unknown = DEFAULT_SEARCH.seed): number {
  return parseCount("--seed", seed, 0, Number.MAX_SAFE_INTEGER);
}
