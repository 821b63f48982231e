import { readSaved } from "../reports/saved.ts";
import { LabError } from "../sim/errors.ts";
import type { MeasureResult } from "../sim/load/result.ts";
import { conclude } from "./conclude.ts";
import { warn } from "./exit.ts";
import type { Args } from "./flags.ts";
import { checkOutputs, publishMeasurement } from "./output.ts";
import { merge, type SavedFile } from "./shards.ts";

async function reportMeasurement(args: Args, result: MeasureResult, path: string): Promise<number> {
  if (args.junit) throw new LabError(`${path} is a result of sim measure, which has no verdicts for --junit.`);
  await publishMeasurement(args, result);
  return 0;
}

export default async function report(args: Args): Promise<number> {
  checkOutputs(args);
  const files: SavedFile[] = [];
  for (const path of args.files) {
    const result = await readSaved(path);
    if (result.command !== "tune" && result.command !== "measure") {
      files.push({ path, result });
    } else if (args.files.length > 1) {
      throw new LabError(`${path} is a result of sim ${result.command}, which cannot be merged with others.`);
    } else {
      return result.command === "tune" ? conclude(args, async () => result) : reportMeasurement(args, result, path);
    }
  }
  const { result, missing } = merge(files);
  if (missing.length > 0) await warn(`The result is incomplete. Missing shards: ${missing.join(", ")}.`);
  return conclude(args, async () => result);
}
