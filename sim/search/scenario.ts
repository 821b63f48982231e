/** The row of one scenario. */
import type { Request } from "../messages.ts";
import type { System } from "../model/model.ts";
import type { SearchOptions } from "../options.ts";
import { isRead, judgedReads, type Scenario } from "../scenario.ts";
import type { Meter } from "./meter.ts";
import type { Minimiser } from "./minimiser.ts";
import { Findings } from "./operations/findings.ts";
import { Footprints } from "./operations/footprints.ts";
import { InTurn } from "./operations/in-turn.ts";
import { surveyOf } from "./passes.ts";
import { planOf } from "./plan.ts";
import type { RowFindings } from "./row.ts";
import { spotCheck } from "./spot-check.ts";

export async function searchScenario(
  system: System,
  minimiser: Minimiser,
  scenario: Scenario,
  options: SearchOptions,
  meter: Meter,
): Promise<RowFindings> {
  const racyPart = (clients: number) => minimiser.racyPart(scenario, clients, meter);
  const survey = await surveyOf(
    system,
    scenario,
    { ...planOf(options), variations: minimiser.variations, racyPart },
    meter,
  );
  const { coverage } = survey;
  const found = await minimiser.racesOf(survey.counterexamples, meter);
  if (found.races.length === 0 && !survey.stop) await spotCheck(system, scenario);
  const search = survey.isSampled ? "random" : "exhaustive";
  return withFindingsInTurn(system, minimiser, [scenario], { ...found, coverage, search }, meter);
}

/** `maxStale` tolerates nothing that happens every time, which only the scenarios' requests in turn can show. */
export async function withFindingsInTurn(
  system: System,
  minimiser: Minimiser,
  scenarios: Scenario[],
  found: RowFindings,
  meter: Meter,
): Promise<RowFindings> {
  const { maxStaleMs, checks } = system.memo.settings;
  if (maxStaleMs === undefined || !checks.includes("converges")) return found;
  const findings = new Findings();
  for (const scenario of scenarios.filter(({ turns }) => !turns)) {
    const writes = scenario.clients.flat().filter((request) => !isRead(request));
    const mayFollow = (first: Request, second: Request): boolean =>
      first !== second &&
      !scenario.clients.some((own) => own.includes(second) && own.indexOf(first) > own.indexOf(second));
    const scope = { base: scenario, reads: judgedReads(scenario), writes, mayFollow };
    const inTurn = await new InTurn(system, minimiser, new Footprints(), scope, meter).search();
    for (const gap of inTurn.coverage.gaps) found.coverage.gaps.add(gap);
    findings.add(inTurn.findings);
  }
  findings.add(found);
  return { ...found, races: findings.races, tolerated: findings.tolerated };
}
