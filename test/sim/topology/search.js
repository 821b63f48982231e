import { resolveProgram } from "#lab/api/programs";
import { resolveScope } from "#lab/api/scope";
import { rulesOf, searchOptionsOf } from "#lab/api/settings";
import { withLab } from "#lab/sim/lab";

const withDefaults = (given) => ({ topology: "cluster", search: "exhaustive", ...given });

/** Opens a lab on a cluster, from the options of `sim run`. */
export async function inCluster(strategy, given, work) {
  const program = await resolveProgram(strategy);
  return withLab(program, { params: { ...program.strategy.params }, ...rulesOf(withDefaults(given)) }, {}, work);
}

/** One exhaustive row. */
export async function search(strategy, given) {
  const options = withDefaults(given);
  const [scenario] = await resolveScope(options);
  return inCluster(strategy, options, (lab) => lab.search(scenario, searchOptionsOf(options)));
}
