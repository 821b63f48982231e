import { accessSync, constants, existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { writeAtomically } from "../reports/saved.ts";
import { present } from "../sim/assert.ts";
import { LabError } from "../sim/errors.ts";
import type { MeasureResult } from "../sim/load/result.ts";
import { write } from "./exit.ts";
import type { Args } from "./flags.ts";

const FILE_FLAGS = ["html", "junit"] as const;

/** The forms of one result. Only those that were asked for are rendered. */
interface Renderers {
  text(colour: boolean): string | Promise<string>;
  html?: () => Promise<string>;
  junit?: () => Promise<string>;
}

/** Makes missing folders. Call it before the work, so that a mistyped path neither wastes a long search nor replaces an input. */
export function checkOutputs(args: Args): void {
  for (const flag of FILE_FLAGS) {
    const path = args[flag] as string | undefined;
    if (path === undefined) continue;
    const reject = (problem: string) => new LabError(`Cannot write --${flag} ${path}: ${problem}.`);
    if (/\.(json|[cm]?[jt]s)$/i.test(path)) throw reject("that is the name of a saved result or of source code");
    const earlier = existsSync(path) ? statSync(path) : undefined;
    if (earlier?.isDirectory() || /[/\\]$/.test(path)) throw reject("it is a folder");
    if (flag === "junit" && args.html !== undefined && resolve(path) === resolve(args.html as string))
      throw reject("--html names the same file");
    try {
      mkdirSync(dirname(path), { recursive: true });
      accessSync(earlier && !earlier.isFile() ? path : dirname(path), constants.W_OK);
    } catch (error) {
      throw reject((error as Error).message);
    }
  }
}

/** Node's own rule, which follows NO_COLOR, FORCE_COLOR and TERM. */
const inColour = (): boolean => process.stdout.isTTY && process.stdout.hasColors();

/** Prints the result, as JSON or as text, and then writes the files that were asked for. */
export async function publish(args: Args, document: object, renderers: Renderers): Promise<void> {
  const text = args.json ? JSON.stringify(document, null, 2) : await renderers.text(inColour() === true);
  await write(process.stdout, `${text.trimEnd()}\n`);
  for (const flag of FILE_FLAGS) {
    if (args[flag] === undefined) continue;
    const render = present(renderers[flag], `a renderer for --${flag}`);
    await writeAtomically(args[flag] as string, await render());
  }
}

export function publishMeasurement(args: Args, result: MeasureResult): Promise<void> {
  return publish(args, result, {
    text: async (colour) => (await import("../reports/measure-text.ts")).renderMeasurement(result, { colour }),
    html: async () => (await import("../reports/html.ts")).renderHtml(result),
  });
}
