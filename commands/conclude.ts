import { isUnfinished } from "../reports/wording/summary.ts";
import type { Result, TuneResult } from "../sim/result.ts";
import { withActivity, type Activity } from "./activity.ts";
import { EXIT_CODES } from "./exit.ts";
import type { Args } from "./flags.ts";
import { checkOutputs, publish } from "./output.ts";

/** A comparison expects races, so it fails only by being incomplete. */
function exitCode(result: Result | TuneResult): number {
  if (result.command !== "compare") return EXIT_CODES[result.verdict];
  return isUnfinished(result) ? EXIT_CODES.inconclusive : EXIT_CODES.safe;
}

/** Does the work of a command that ends in a verdict, puts out its result, and gives the exit code. */
export async function conclude(
  args: Args,
  work: (activity: Activity) => Promise<Result | TuneResult>,
): Promise<number> {
  checkOutputs(args);
  const { value: result, stoppedCode } = await withActivity(work);
  await publish(args, result, {
    text: async (colour) => (await import("../reports/text.ts")).renderText(result, { colour }),
    html: async () => (await import("../reports/html.ts")).renderHtml(result),
    junit: async () => (await import("../reports/junit.ts")).renderJunit(result),
  });
  return stoppedCode ?? exitCode(result);
}
