import { diagnose } from "../explain/cause.ts";
import { tell } from "../explain/race.ts";
import { cached } from "../intern.ts";
import { type Scenario, STARTS } from "../scenario.ts";
import { Arena, type Finding, type Subject } from "./arena.ts";
import { rearrangements, withoutOneFault } from "./nearest-pass.ts";
import { play, type Played } from "./schedule.ts";

/** A finding that needs each of its faults, with its cause. */
export interface Specimen extends Finding {
  cause: string;
  /** Smaller is easier to follow: faults count most, then moves, changes of actor, and the start. */
  size: number;
}

const MAX_POLISHES = 600;

export function kindOf({ check, cause }: Pick<Specimen, "check" | "cause">): string {
  return `${check} ${cause}`;
}

/** The smallest specimen of each check and cause that has been found in one scenario. */
export class Specimens {
  readonly byKind = new Map<string, Specimen>();
  private readonly arenas = new Map<string, Arena>();

  constructor(
    private readonly subject: Subject,
    readonly scenario: Scenario,
  ) {}

  /** A world without merging or symmetry, in which any finding's schedule can be played. */
  arena({ entropy, loopBound }: Pick<Finding, "entropy" | "loopBound">): Arena {
    return cached(
      this.arenas,
      `${entropy} ${loopBound}`,
      () => new Arena(this.subject, this.scenario, { entropy, loopBound }),
    );
  }

  /** Lets go of every world and history so far. */
  forget(): void {
    this.arenas.clear();
    this.subject.memo.learner.forget();
  }

  async add(finding: Finding): Promise<void> {
    const specimen = await this.examine(await this.withFewestFaults(finding));
    if (!specimen)
      throw new Error(`A schedule that broke ${finding.check} no longer does: ${finding.schedule.join(", ")}`);
    if (specimen.size < (this.byKind.get(kindOf(specimen))?.size ?? Infinity))
      this.byKind.set(kindOf(specimen), specimen);
  }

  /** Leaves out and reorders moves, and tries the other starts, for as long as that gives a smaller like specimen. */
  async polish(specimen: Specimen): Promise<Specimen> {
    const arena = this.arena(specimen);
    let best = specimen;
    let tries = 0;
    for (let improved = true; improved;) {
      improved = false;
      for (const candidate of variations(best)) {
        if (++tries > MAX_POLISHES) return best;
        const played = await arena.complete(() => play(arena, candidate, best.check));
        if (!played.violation || sizeOf(played, candidate) >= best.size) continue;
        const smaller = (await this.examine(await this.withFewestFaults(candidate)))!;
        if (smaller.cause !== best.cause) continue;
        [best, improved] = [smaller, true];
        break;
      }
    }
    return best;
  }

  private async withFewestFaults(finding: Finding): Promise<Finding> {
    const arena = this.arena(finding);
    for (const schedule of arena.world.budgets.length > 0 ? await withoutOneFault(arena, finding) : []) {
      const played = await arena.complete(() => play(arena, { ...finding, schedule }, finding.check));
      if (played.violation) return this.withFewestFaults({ ...finding, schedule: played.schedule });
    }
    return finding;
  }

  private async examine(finding: Finding): Promise<Specimen | undefined> {
    const story = await tell(this.arena(finding), finding, finding.check);
    const { played } = story;
    if (!played.violation) return undefined;
    return { ...finding, schedule: played.schedule, cause: diagnose(story).cause, size: sizeOf(played, finding) };
  }
}

function* variations(specimen: Specimen): Generator<Finding> {
  const { schedule } = specimen;
  for (const start of STARTS) if (start !== specimen.start) yield { ...specimen, start };
  for (const at of schedule.keys()) yield { ...specimen, schedule: schedule.toSpliced(at, 1) };
  for (const other of rearrangements(schedule)) yield { ...specimen, schedule: other };
}

function sizeOf({ moves, schedule }: Played, { start }: Finding): number {
  const faults = moves.filter(({ budget }) => budget >= 0).length;
  const switches = moves.filter((move, at) => at > 0 && move.actor !== moves[at - 1].actor).length;
  const drifts = schedule.filter((entry, at) => entry !== moves[at].label).length;
  return faults * 1e12 + moves.length * 1e7 + (switches + drifts) * 10 + STARTS.indexOf(start);
}
