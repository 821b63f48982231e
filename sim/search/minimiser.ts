import { confirm } from "../explain/race.ts";
import { cached } from "../intern.ts";
import type { Race } from "../result.ts";
import type { Scenario } from "../scenario.ts";
import type { Subject } from "./arena.ts";
import { Meter } from "./meter.ts";
import { identityOf, smallerScenarios } from "./smaller.ts";
import { kindOf, type Specimen, type Specimens } from "./specimens.ts";
import { type Plan, survey } from "./survey.ts";

/** The search of a smaller scenario. It is the same for every seed, so that a race is always shown in one form. */
const PLAN: Plan = {
  exhaustive: { states: 20_000, situations: 3000, timeShare: 1 },
  fallBack: true,
  runs: 500,
  seed: 0,
};

/** Turns specimens into races: the fewest requests and faults, the shortest schedule, confirmed and explained. */
export class Minimiser {
  private readonly surveys = new Map<string, Promise<Specimens>>();
  private readonly polished = new WeakMap<Specimen, Promise<Specimen>>();
  private readonly races = new Map<string, Promise<Race>>();

  constructor(private readonly subject: Subject) {}

  async racesOf(found: Specimens): Promise<Race[]> {
    const races = new Map<string, Race>();
    const kinds = new Map([...found.byKind.keys()].map((kind) => [kind, found]));
    const broken = new Set([...found.byKind.values()].map(({ check }) => check));
    // A small part of a scenario shows its rarer causes far more readily than the whole does.
    const notice = (smaller: Specimens): void => {
      for (const [kind, { check, scenario }] of smaller.byKind) {
        if (!kinds.has(kind) && broken.has(check) && scenario.processes === found.scenario.processes)
          kinds.set(kind, smaller);
      }
    };
    for (const [kind, larger] of kinds) {
      const specimens = await this.smallest(larger, kind, notice);
      const specimen = specimens.byKind.get(kind)!;
      const {
        cause: _cause,
        size: _size,
        ...finding
      } = await cached(this.polished, specimen, () => specimens.polish(specimen));
      const scenario = { ...finding.scenario, name: "minimal", description: undefined };
      const key = JSON.stringify({ ...finding, scenario: identityOf(scenario) });
      const race = await cached(this.races, key, () => confirm(this.subject, { ...finding, scenario }));
      if (!races.has(kindOf(race))) races.set(kindOf(race), race);
    }
    const faults = ({ steps }: Race): number => steps.filter(({ fault }) => fault).length;
    const vague = ({ cause }: Race): number => Number(cause === "other");
    const { checks } = this.subject.memo.settings;
    const rank = ({ check }: Race): number => (checks as string[]).indexOf(check) >>> 0;
    return [...races.values()].toSorted(
      (a, b) =>
        faults(a) - faults(b) ||
        vague(a) - vague(b) ||
        rank(a) - rank(b) ||
        a.steps.length - b.steps.length ||
        (a.cause < b.cause ? -1 : 1),
    );
  }

  /**
   * The specimens of a part of the scenario that has a race among at most `clients` of its clients. In the whole, the
   * states with no fault alone can outlast a search, and in a random run later requests repair most harm.
   */
  async racyPart(whole: Scenario, clients: number): Promise<Specimens | undefined> {
    for (const scenario of smallerScenarios(whole)) {
      if (scenario.clients.length > clients || scenario.clients.length === whole.clients.length) continue;
      const specimens = await this.specimensOf(scenario);
      if (specimens.byKind.size > 0) return specimens;
    }
    return undefined;
  }

  private specimensOf(scenario: Scenario): Promise<Specimens> {
    return cached(this.surveys, identityOf(scenario), async () => {
      return (await survey(this.subject, scenario, PLAN, new Meter({ budget: {} }))).specimens;
    });
  }

  /** The specimens of the smallest part of the scenario that has one of this kind. */
  private async smallest(specimens: Specimens, kind: string, notice: (smaller: Specimens) => void): Promise<Specimens> {
    for (const scenario of smallerScenarios(specimens.scenario)) {
      const smaller = await this.specimensOf(scenario);
      notice(smaller);
      if (smaller.byKind.has(kind)) return this.smallest(smaller, kind, notice);
    }
    return specimens;
  }
}
