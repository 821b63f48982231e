import { fileURLToPath } from "node:url";
import { withLab } from "#lab/sim/lab";
import { loadProgram, programOf } from "#lab/sim/process/load";
import { numberValues } from "#lab/sim/scenario";
import { DEFAULT_SEARCH } from "#lab/sim/options";
import { BUILT_IN, builtIn } from "#lab/strategies/catalogue";

export const casePath = (file) => fileURLToPath(new URL(`../cases/${file}`, import.meta.url));

/** A built-in name, a file in test/cases, or a strategy object. */
export async function programFor(strategy) {
  if (typeof strategy !== "string") return programOf(strategy, "strategy");
  return BUILT_IN.includes(strategy) ? programOf(await builtIn(strategy), strategy) : loadProgram(casePath(strategy));
}

export function scenarioOf({
  readers = 1,
  writers = 1,
  replicas = 0,
  keys = 1,
  processes,
  clients,
  fail,
  evict,
  crash,
  dbFail,
  failover,
  workers,
}) {
  const some = (count, op) => Array.from({ length: count }, () => [{ op, id: 1 }]);
  const faults = Object.fromEntries(
    Object.entries({ fail, evict, crash, "db-fail": dbFail, failover }).filter(([, count]) => count > 0),
  );
  return {
    name: "test",
    clients: numberValues(clients ?? [...some(readers, "read"), ...some(writers, "write")]),
    keys,
    processes,
    workers,
    replicas,
    faults,
  };
}

export function settingsOf(program, { params, checks = ["converges"], bounds = {}, settleMs = 10_000, database }) {
  return {
    params: { ...program.strategy.params, ...params },
    checks,
    bounds,
    settleMs,
    topology: { kind: "single" },
    ...(database && { database }),
  };
}

export async function inLab(strategy, options, work) {
  const program = await programFor(strategy);
  return withLab(program, settingsOf(program, options), options.invariants ?? {}, work);
}

export function searchOptions({ search = "exhaustive", seed = 1, runs = DEFAULT_SEARCH.runs, budget = {} }) {
  return { search, seed, runs, budget };
}

/** One row. `options` holds the scope, the settings and the search options together. */
export function search(strategy, options = {}) {
  return inLab(strategy, options, (lab) => lab.search(scenarioOf(options), searchOptions(options)));
}

export const range = (maxMs, minMs = 0) => ({ minMs, maxMs });
