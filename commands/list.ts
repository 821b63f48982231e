import { Screen, type Cell } from "../reports/terminal/screen.ts";
import { GENERATED, SCENARIOS } from "../scenarios/catalogue.ts";
import { CLUSTER_SCENARIOS } from "../scenarios/cluster.ts";
import { CHECKS, DEFAULT_CHECKS, type Check } from "../sim/settings.ts";
import { BUILT_IN, builtIn } from "../strategies/catalogue.ts";
import type { Args } from "./flags.ts";
import { publish } from "./output.ts";

const MEANINGS: Record<Check, string> = {
  converges: "Once all has settled, every process reads the primary's value",
  "committed-reads": "A read returns only what has been committed",
  completes: "Every request ends, and none throws without a fault",
  "fresh-reads": "A read after an acknowledged write returns that write or a later one",
  "monotonic-reads": "A read after another returns nothing older",
  durable: "An acknowledged write is committed in the end",
};

export default async function list(args: Args): Promise<number> {
  const strategies = await Promise.all(
    BUILT_IN.map(async (name) => {
      const { description = "", params = {} } = await builtIn(name);
      return { name, description, params };
    }),
  );
  const scenarios = [
    ...SCENARIOS,
    { name: GENERATED, description: "Workloads and faults that fast-check generates" },
  ].map(({ name, description }) => ({ name, description }));
  const clusterScenarios = CLUSTER_SCENARIOS.map(({ name, description }) => ({ name, description }));
  const checks = CHECKS.map((name) => ({ name, description: MEANINGS[name], default: DEFAULT_CHECKS.includes(name) }));

  function text(colour: boolean): string {
    const screen = new Screen(colour);
    const dim = (words: string[]): Cell => ({ text: words.join(" "), style: "dim" });
    screen.heading("Strategies (--strategy), with their parameters (--param)");
    screen.table(
      strategies.map(({ name, description, params }) => [
        name,
        description,
        dim(Object.entries(params).map(([param, value]) => `${param}=${value}`)),
      ]),
    );
    screen.heading("Scenarios (--scenario)");
    screen.table(scenarios.map(({ name, description }) => [name, description]));
    screen.heading("More scenarios, under --topology cluster");
    screen.table(clusterScenarios.map(({ name, description }) => [name, description]));
    screen.heading("Checks (--check)");
    screen.table(checks.map((check) => [check.name, check.description, dim(check.default ? ["default"] : [])]));
    return screen.toString();
  }

  await publish(args, { strategies, scenarios, clusterScenarios, checks }, { text });
  return 0;
}
