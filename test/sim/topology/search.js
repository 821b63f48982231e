import { resolveProgram } from "#lab/api/programs";
import { resolveScope } from "#lab/api/scope";
import { rulesOf, searchOptionsOf } from "#lab/api/settings";
import { withLab } from "#lab/sim/lab";

/** One exhaustive row on a cluster, from the options of `sim run`. */
export async function search(strategy, given) {
  const options = { topology: "cluster", search: "exhaustive", ...given };
  const program = await resolveProgram(strategy);
  const [scenario] = await resolveScope(options);
  const settings = { params: { ...program.strategy.params }, ...rulesOf(options) };
  return withLab(program, settings, {}, (lab) => lab.search(scenario, searchOptionsOf(options)));
}
