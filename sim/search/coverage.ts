import type { Model } from "../model/model.ts";
import type { Verdict } from "../result.ts";
import type { CodePoint, Dependencies } from "../world/dependencies.ts";
import type { Stop } from "./meter.ts";

/** A reason why some schedules of the scope were not covered. `LIMITS` says which limit leads to which. */
export type Gap =
  | Stop
  /** An exhaustive search ran out of states. */
  | "states"
  /** There was no exhaustive search, or it covered only some of the scope's orders of requests. */
  | "sampled"
  /** A race gave the row its verdict, so the other checks were left. */
  | "races"
  /** The work was stopped before some of the row's operations had been run together at all. */
  | "unsearched"
  | "loop"
  | "clock"
  | "random"
  | "sqlRandom"
  | "answers"
  /** Not every violation was looked at for a cause that is not accepted. */
  | "accepted"
  /** Findings that another row lists were left out. */
  | "listed";

/** What the searches of one row have covered, and all that they have not. */
export class Coverage {
  states = 0;
  runs = 0;
  /** Where a search was not finished, it still covered every schedule without a fault and with this many stalls. */
  stalls = Infinity;
  readonly gaps = new Set<Gap>();
  /** Where in the code each assumption first applied. */
  readonly points: Dependencies & { loop?: CodePoint } = {};
  /** Whether a pass rests on a probe's second read. */
  revalidated = false;
  /** By read, the fields that were left out of the comparison. */
  readonly varying = new Map<string, Set<string>>();

  /** Takes in what a search has seen of the code. */
  note({ world, judge, monitor }: Model, cut: CodePoint | undefined): void {
    this.notePoints({ ...world.dependencies, loop: cut });
    this.revalidated ||= judge.revalidated;
    if (monitor.gaveUp) this.gaps.add("answers");
    for (const [read, fields] of monitor.varying) this.varying.set(read, fields);
  }

  add(other: Coverage): void {
    this.states += other.states;
    this.runs += other.runs;
    this.stalls = Math.min(this.stalls, other.stalls);
    this.revalidated ||= other.revalidated;
    this.notePoints(other.points);
    for (const gap of other.gaps) this.gaps.add(gap);
    for (const [read, fields] of other.varying) this.varying.set(read, fields);
  }

  /** A search with more laps has run every loop to its end. */
  closeLoops(): void {
    this.gaps.delete("loop");
    this.points.loop = undefined;
  }

  private notePoints(points: Coverage["points"]): void {
    for (const name of Object.keys(points) as (keyof typeof points)[]) this.points[name] ??= points[name];
    for (const gap of ["loop", "clock", "random", "sqlRandom"] as const) if (this.points[gap]) this.gaps.add(gap);
  }
}

/**
 * The verdict for a check that no schedule broke. This is the only place in which anything becomes `safe`, and it takes
 * a coverage with no gap. `proofWanted` is for a search that was to be exhaustive, and so may not fall back on a sample.
 */
export function verdictOf({ gaps }: Coverage, proofWanted: boolean): Exclude<Verdict, "race"> {
  if (gaps.size === 0) return "safe";
  const unfinished: Gap[] = [
    "memory",
    "interrupt",
    "races",
    "unsearched",
    ...(proofWanted ? (["states", "time"] as const) : []),
  ];
  return unfinished.some((gap) => gaps.has(gap)) ? "inconclusive" : "no-race-found";
}
