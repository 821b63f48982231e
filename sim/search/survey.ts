import { cached } from "../intern.ts";
import type { Scenario } from "../scenario.ts";
import { addNoted, nothingNoted, type Noted } from "../world/noted.ts";
import type { Finding, Subject } from "./arena.ts";
import { cover, type Coverage, type Limits } from "./cover.ts";
import type { Meter, Stop } from "./meter.ts";
import { Sampler } from "./random.ts";
import { Specimens } from "./specimens.ts";

export interface Plan {
  /** Absent if the scenario is only to be sampled. */
  exhaustive?: Limits;
  /** Whether to sample when the exhaustive search runs out of budget. */
  fallBack: boolean;
  /** Is asked, once the scenario has proved large, whether a race is known by other means. */
  scout?: () => Promise<boolean>;
  runs: number;
  /** Each new situation runs real code, so their number limits the runs as well. By default it grows with `runs`. */
  situations?: number;
  seed: number;
}

/** What the searches of one scenario found. */
export interface Survey {
  specimens: Specimens;
  coverage?: Coverage;
  runs: number;
  noted: Noted;
  stop?: Stop;
}

/** Different causes can end in one state, of which a breadth-first search sees one path, so races are sampled too. */
const RUNS_FOR_CAUSES = 240;
const SITUATIONS_FOR_CAUSES = 400;
const SCHEDULES_PER_CHECK = 24;
/** The sequences of `Math.random` that sampling tries. */
const ENTROPIES = 8;
/** Sampling lets a cut loop go round this often, to see what a long wait leads to. */
export const LONG_LOOP = 250;
const BATCH_RUNS = 240;
/** Sampling forgets what it has learned after this many situations, so that any number of runs fits in memory. */
const SITUATIONS_PER_ROUND = 100_000;

export async function survey(subject: Subject, scenario: Scenario, plan: Plan, meter: Meter): Promise<Survey> {
  const specimens = new Specimens(subject, scenario);
  const usual = { entropy: 0, loopBound: undefined };
  const coverage = plan.exhaustive && (await cover(specimens.arena(usual), plan.exhaustive, meter, plan.scout));
  const result: Survey = {
    specimens,
    coverage,
    runs: 0,
    noted: { ...nothingNoted(), ...coverage?.noted },
  };
  for (const finding of coverage?.findings ?? []) await specimens.add(finding);
  const { noted } = result;
  const seen = new Map<string, Set<string>>();

  /** Whether sampling has broken every check, and so has no verdict left to change. */
  const isSettled = (): boolean => seen.size === specimens.arena(usual).checks.length;

  const sample = async (
    runs: number,
    newSituations: number,
    world: Pick<Finding, "entropy" | "loopBound">,
  ): Promise<void> => {
    const arena = specimens.arena(world);
    const found: Finding[] = [];
    const sampler = new Sampler(arena, `${plan.seed} ${world.entropy} ${result.runs}`, (check, finding) => {
      const schedules = cached(seen, check, () => new Set());
      if (schedules.size >= SCHEDULES_PER_CHECK) return;
      const made = finding();
      const text = made.start + made.schedule.join();
      if (!schedules.has(text)) found.push(made);
      schedules.add(text);
    });
    const { all } = arena.world.processes;
    const situations = all.length + newSituations;
    while (sampler.runs < runs && all.length < situations && !(isSettled() && sampler.runs >= RUNS_FOR_CAUSES)) {
      if ((result.stop = await meter.check()) && sampler.runs > 0) break;
      await sampler.sample(
        Math.min(Math.max(BATCH_RUNS, Math.min(sampler.runs, 20_000)), runs - sampler.runs),
        situations,
      );
      meter.runs = result.runs + sampler.runs;
    }
    arena.world.driftMs = 0;
    result.runs += sampler.runs;
    addNoted(noted, arena.world.noted);
    for (const finding of found) await specimens.add(finding);
  };

  const few = Math.ceil(plan.runs / 4);
  if (specimens.byKind.size > 0) await sample(RUNS_FOR_CAUSES, SITUATIONS_FOR_CAUSES, usual);
  else if (!coverage || (coverage.stop && plan.fallBack)) {
    for (let left = plan.situations ?? Math.max(2000, 2 * plan.runs); ; left -= SITUATIONS_PER_ROUND) {
      await sample(plan.runs - result.runs, Math.min(left, SITUATIONS_PER_ROUND), usual);
      if (left <= SITUATIONS_PER_ROUND || result.runs === plan.runs || result.stop || isSettled()) break;
      specimens.forget();
    }
  } else if (!coverage.stop && noted.clock) await sample(plan.runs, few, usual);
  if (specimens.byKind.size > 0 || (coverage?.stop && !plan.fallBack)) return result;
  for (let entropy = 1; noted.random && entropy < ENTROPIES && specimens.byKind.size === 0; entropy++) {
    await sample(Math.ceil(plan.runs / ENTROPIES), Math.ceil(few / ENTROPIES), { entropy, loopBound: undefined });
  }
  if (noted.loops && specimens.byKind.size === 0)
    await sample(few, plan.runs / 2, { entropy: 0, loopBound: LONG_LOOP });
  return result;
}
