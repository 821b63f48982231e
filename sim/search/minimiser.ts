import { present } from "../assert.ts";
import { confirm } from "../explain/race.ts";
import { cached } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import { type System, variationOf } from "../model/model.ts";
import type { Race } from "../result.ts";
import { identityOf, type Scenario } from "../scenario.ts";
import { type Counterexample, type Counterexamples, kindOf } from "./counterexamples.ts";
import type { Meter } from "./meter.ts";
import { surveyOf } from "./passes.ts";
import { smallerScenarios } from "./smaller.ts";
import type { Plan, Survey } from "./survey.ts";
import { Variations } from "./variations.ts";

export interface Races {
  races: Race[];
  tolerated: Race[];
}

/** Turns counterexamples into races: the fewest requests and faults, the shortest schedule, confirmed and explained. */
export class Minimiser {
  readonly variations: Variations;
  /** The search of a smaller scenario. It is the same for every seed, so that a race is always shown in one form. */
  private readonly plan: Plan;
  private readonly surveys = new Map<string, Survey>();
  private readonly polished = new WeakMap<Counterexample, Promise<Counterexample>>();
  private readonly races = new Map<string, Promise<Race>>();

  constructor(private readonly system: System) {
    const { partRuns, leastProcessStates } = LIMITS.sampling;
    this.variations = new Variations(system);
    this.plan = {
      exhaustive: { ...LIMITS.part, afterRace: { ...LIMITS.afterRace, processStates: Infinity } },
      fallBack: true,
      runs: partRuns,
      processStates: leastProcessStates,
      seed: 0,
      variations: this.variations,
    };
  }

  /** One race for each goal and cause that `isWanted`. */
  async racesOf(
    found: Counterexamples,
    meter: Meter,
    isWanted: (it: Counterexample) => boolean = () => true,
  ): Promise<Races> {
    const all = new Map<string, { race: Race; tolerated: boolean }>();
    const kinds = new Map([...found.byKind].filter(([, it]) => isWanted(it)).map(([kind]) => [kind, found]));
    const goals = new Set([...found.byKind.values()].map(({ goal }) => goal));
    // A small part of a scenario shows its rarer causes far more readily than the whole does.
    const notice = (smaller: Counterexamples): void => {
      for (const [kind, it] of smaller.byKind)
        if (!kinds.has(kind) && goals.has(it.goal) && isWanted(it)) kinds.set(kind, smaller);
    };
    for (const [kind, larger] of kinds) {
      const { tolerated, toleratedMs } = present(larger.byKind.get(kind), "a counterexample of each kind");
      const smallest = await this.smallest(larger, kind, tolerated, meter, notice);
      const race = await this.raceOf(
        smallest,
        present(smallest.byKind.get(kind), "a counterexample of each kind"),
        meter,
      );
      const key = `${tolerated} ${kindOf({ goal: race.check, cause: race.cause })}`;
      const staleMs = toleratedMs > 0 ? Math.max(toleratedMs, race.staleMs ?? 0) : race.staleMs;
      if (!all.has(key)) all.set(key, { race: { ...race, staleMs }, tolerated });
    }
    const ranked = [...all.values()].toSorted((a, b) => this.compare(a.race, b.race));
    const those = (wanted: boolean): Race[] =>
      ranked.filter(({ tolerated }) => tolerated === wanted).map(({ race }) => race);
    return { races: those(false), tolerated: those(true) };
  }

  /** The survey of a part of the scenario that has a race among at most `clients` of its clients. */
  async racyPart(whole: Scenario, clients: number, meter: Meter): Promise<Survey | undefined> {
    for (const scenario of smallerScenarios(whole)) {
      if (scenario.clients.length > clients || scenario.clients.flat().length === whole.clients.flat().length) continue;
      const survey = await this.surveyOf(scenario, meter);
      if (survey?.isRacy) return survey;
    }
    return undefined;
  }

  /** The counterexample as it stands, with its schedule made as short as it can be. */
  async raceOf(among: Counterexamples, counterexample: Counterexample, meter: Meter): Promise<Race> {
    const polished = await cached(this.polished, counterexample, () =>
      among.polish(counterexample, meter.unbudgeted()),
    );
    const { goal, start, schedule } = polished;
    const scenario = { ...polished.scenario, name: "minimal", description: undefined };
    const failure = { goal, scenario, start, ...variationOf(polished), schedule };
    return cached(this.races, JSON.stringify({ ...failure, scenario: identityOf(scenario) }), () =>
      confirm(among.model(polished), failure),
    );
  }

  private compare(a: Race, b: Race): number {
    const faults = ({ steps }: Race): number => steps.filter(({ fault }) => fault).length;
    const vague = ({ cause }: Race): number => Number(cause === "other");
    const rank = ({ check }: Race): number => (this.system.memo.settings.checks as string[]).indexOf(check) >>> 0;
    return (
      faults(a) - faults(b) ||
      vague(a) - vague(b) ||
      rank(a) - rank(b) ||
      a.steps.length - b.steps.length ||
      (a.cause < b.cause ? -1 : 1)
    );
  }

  /** Undefined after Ctrl-C, which leaves a race as large as it was found. */
  private async surveyOf(scenario: Scenario, meter: Meter, followUps = true): Promise<Survey | undefined> {
    if (meter.isInterrupted) return undefined;
    const key = `${followUps} ${identityOf(scenario)}`;
    const plan: Plan = followUps ? this.plan : { ...this.plan, followUps };
    const survey = this.surveys.get(key) ?? (await surveyOf(this.system, scenario, plan, meter.unbudgeted()));
    if (!survey.stop) this.surveys.set(key, survey);
    return survey;
  }

  /** The counterexamples of the smallest part of the scenario that has one of this kind. */
  private async smallest(
    found: Counterexamples,
    kind: string,
    tolerated: boolean,
    meter: Meter,
    notice: (smaller: Counterexamples) => void,
  ): Promise<Counterexamples> {
    // The follow-up searches are costly, and worth repeating only where there is more than a pair to take apart.
    const followUps = found.byKind.get(kind)?.isPlain === false && found.scenario.clients.flat().length > 2;
    for (const scenario of smallerScenarios(found.scenario)) {
      const smaller = (await this.surveyOf(scenario, meter, followUps))?.counterexamples;
      if (!smaller) break;
      notice(smaller);
      if (smaller.byKind.get(kind)?.tolerated === tolerated)
        return this.smallest(smaller, kind, tolerated, meter, notice);
    }
    return found;
  }
}
