/** What `check` and `assertConsistent` do. The main entry loads this on their first call. */
import { LabError } from "../sim/errors.ts";
import { oneOf } from "../sim/names.ts";
import type { Program } from "../sim/process/types.ts";
import type { Race, Result, Row } from "../sim/result.ts";
import { CHECKS } from "../sim/settings.ts";
import { planJob } from "./job.ts";
import { withOptionNames } from "./option-names.ts";
import { OPTIONS, SCOPE_OPTIONS, type Options } from "./options.ts";
import { pathOf } from "./paths.ts";
import { resolveProgram, type StrategySource } from "./programs.ts";
import { repeatable } from "./repeat.ts";
import { pin, racingRows, readReplayable, replayRow, type Pinned } from "./replay.ts";
import { assemble, resultOf } from "./results.ts";
import { namesOf } from "./settings.ts";
import { invalid, recordOf } from "./values.ts";
import { claimsFor, work } from "./work.ts";

type Replayable = NonNullable<Options["replay"]>;

function validate(options: Options): void {
  // A misspelt option would otherwise be ignored, and could cause a false pass.
  for (const name of Object.keys(recordOf("options", options))) oneOf("option", name, OPTIONS);
  if (typeof (options.repairs ?? true) !== "boolean") throw invalid("repairs", "true or false", options.repairs);
  for (const name of ["reads", "writes"] as const) {
    if (namesOf(options[name])?.length === 0)
      throw new LabError(`The list of ${name} is empty. Leave it out to search all.`);
  }
  recordOf("params", options.params ?? {});
  for (const [name, invariant] of Object.entries(recordOf("invariants", options.invariants ?? {}))) {
    if (typeof invariant !== "function") throw invalid(`The invariant "${name}"`, "a function", invariant);
    if (CHECKS.some((check) => check === name)) throw new LabError(`The invariant "${name}" has a check's name.`);
  }
}

async function pinnedRows(saved: Replayable): Promise<Pinned[]> {
  if (typeof saved === "string" || saved instanceof URL) {
    return racingRows(await readReplayable(pathOf(saved) ?? String(saved)));
  }
  const { flawIn, pinnedRace } = await import("../reports/schema.ts");
  const isRace = (it: typeof saved): it is Race => Object.hasOwn(it ?? {}, "witness");
  const flaw = flawIn(saved, isRace(saved) ? pinnedRace : undefined);
  if (flaw) throw new LabError(`The replay option is neither a result nor a race: ${flaw}.`);
  return isRace(saved) ? [pin(saved)] : racingRows(saved);
}

async function replay(program: Program, saved: Replayable, options: Options): Promise<Result> {
  const unused = SCOPE_OPTIONS.find((name) => options[name] !== undefined);
  if (unused) throw new LabError(`The option ${unused} cannot be used with replay: a saved race has its own scenario.`);
  const pinned = await pinnedRows(saved);
  if (pinned.length === 0) throw new LabError("The saved result holds no race, so replaying it would test nothing.");
  const rows: Row[] = [];
  for (const row of pinned) rows.push(await replayRow(program, row, options));
  return resultOf("replay", rows, !options.signal?.aborted);
}

async function search(program: Program, options: Options): Promise<Result> {
  const { invariants, signal } = options;
  const job = await planJob("run", [program], options);
  const part = await work(job, { id: 1, claims: claimsFor(job), program: () => program, invariants, signal });
  return repeatable(assemble("run", [part], !signal?.aborted), options);
}

export async function check(source: StrategySource, options: Options): Promise<Result> {
  try {
    validate(options);
    const program = await resolveProgram(source);
    return await (options.replay === undefined ? search(program, options) : replay(program, options.replay, options));
  } catch (error) {
    if (!(error instanceof LabError)) throw error;
    const message = withOptionNames(error.message);
    throw message === error.message ? error : new LabError(message, { cause: error.cause });
  }
}
