import { resolve } from "node:path";
import { readSaved } from "../reports/saved.ts";
import { count, groupBy } from "../reports/wording/phrases.ts";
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
  const paths = groupBy(args.files, (path) => resolve(path)).map(([, [path]]) => path);
  for (const path of paths) {
    const result = await readSaved(path);
    if (result.command !== "tune" && result.command !== "measure") {
      files.push({ path, result });
    } else if (paths.length > 1) {
      throw new LabError(`${path} is a result of sim ${result.command}, which cannot be merged with others.`);
    } else {
      return result.command === "tune" ? conclude(args, async () => result) : reportMeasurement(args, result, path);
    }
  }
  const { result, repeats } = merge(files);
  if (result.missingShards) await warn(`The result is incomplete. Missing shards: ${result.missingShards.join(", ")}.`);
  if (repeats > 0) await warn(`Left out ${count(repeats, "row")} that the files repeat.`);
  return conclude(args, async () => result);
}
