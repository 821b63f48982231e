import { Screen, type Cell } from "../reports/terminal/screen.ts";
import { checkMeaning } from "../reports/wording/coverage.ts";
import { OPERATION_SCENARIOS } from "../reports/wording/scope.ts";
import { GENERATED, SCENARIOS } from "../scenarios/catalogue.ts";
import { CLUSTER_SCENARIOS } from "../scenarios/cluster.ts";
import { CHECKS, DEFAULT_CHECKS } from "../sim/settings.ts";
import { BUILT_IN, builtIn } from "../strategies/catalogue.ts";
import type { Args } from "./flags.ts";
import { publish } from "./output.ts";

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
  const operationScenarios = [...OPERATION_SCENARIOS].map(([name, text]) => ({
    name,
    description: text[0].toUpperCase() + text.slice(1),
  }));
  const checks = CHECKS.map((name) => ({
    name,
    description: checkMeaning(name),
    default: DEFAULT_CHECKS.includes(name),
  }));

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
    screen.heading("Scenarios for named reads and writes");
    screen.table(operationScenarios.map(({ name, description }) => [name, description]));
    screen.heading("More scenarios, under --topology cluster");
    screen.table(clusterScenarios.map(({ name, description }) => [name, description]));
    screen.heading("Checks (--check)");
    screen.table(checks.map((check) => [check.name, check.description, dim(check.default ? ["default"] : [])]));
    return screen.toString();
  }

  await publish(args, { strategies, scenarios, operationScenarios, clusterScenarios, checks }, { text });
  return 0;
}
