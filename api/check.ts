/** What `check` and `assertConsistent` do. The main entry loads this on their first call. */
import { LabError } from "../sim/errors.ts";
import { oneOf } from "../sim/names.ts";
import type { Program } from "../sim/process/types.ts";
import type { Result, Row } from "../sim/result.ts";
import { CHECKS } from "../sim/settings.ts";
import { planJob } from "./job.ts";
import { OPTIONS, SCOPE_OPTIONS, SEARCH_OPTIONS, type Options } from "./options.ts";
import { pathOf, resolveProgram, type StrategySource } from "./programs.ts";
import { pin, racingRows, readRacingRows, replayRow, type Pinned } from "./replay.ts";
import { assemble, resultOf } from "./results.ts";
import { invalid, recordOf } from "./values.ts";
import { claimsFor, work } from "./work.ts";

function validate(options: Options): void {
  // A misspelt option would otherwise be ignored, and might buy a pass.
  for (const name of Object.keys(recordOf("options", options))) oneOf("option", name, OPTIONS);
  recordOf("params", options.params ?? {});
  for (const [name, invariant] of Object.entries(recordOf("invariants", options.invariants ?? {}))) {
    if (typeof invariant !== "function") throw invalid(`The invariant "${name}"`, "a function", invariant);
    if (CHECKS.some((check) => check === name)) throw new LabError(`The invariant "${name}" has a check's name.`);
  }
}

async function pinnedRows(saved: NonNullable<Options["replay"]>): Promise<Pinned[]> {
  if (typeof saved === "string" || saved instanceof URL) return readRacingRows(pathOf(saved) ?? String(saved));
  if (saved && "witness" in saved) return [pin(saved)];
  const flaw = (await import("../reports/schema.ts")).flawIn(saved);
  if (flaw) throw new LabError(`The replay option is neither a result nor a race: ${flaw}.`);
  return racingRows(saved);
}

async function replay(program: Program, options: Options): Promise<Result> {
  const unused = [...SCOPE_OPTIONS, ...SEARCH_OPTIONS].find((name) => options[name] !== undefined);
  if (unused) throw new LabError(`The option ${unused} cannot be used with replay, which does not search.`);
  const pinned = await pinnedRows(options.replay!);
  if (pinned.length === 0) throw new LabError("The saved result holds no race, so replaying it would test nothing.");
  const rows: Row[] = [];
  for (const row of pinned) rows.push(await replayRow(program, row, options));
  return resultOf("replay", rows, true);
}

export async function check(source: StrategySource, options: Options): Promise<Result> {
  validate(options);
  const program = await resolveProgram(source);
  if (options.replay !== undefined) return replay(program, options);
  const { invariants, signal } = options;
  const job = await planJob("run", [program], options);
  const harvest = await work(job, { id: 1, claims: claimsFor(job), program: () => program, invariants, signal });
  return assemble("run", [harvest], !signal?.aborted);
}
