import { constants, copyFileSync, lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { Screen } from "../reports/terminal/screen.ts";
import { LabError } from "../sim/errors.ts";
import { write } from "./exit.ts";
import type { Args } from "./flags.ts";

const STARTER = new URL("starter/", import.meta.resolve("cache-race-lab/package.json"));
const FILES = ["cache.strategy.mjs", "cache.test.mjs"];

/** The test imports the strategy, so either both are written or neither is. */
function copyStarter(folder: string): void {
  const taken = FILES.map((file) => join(folder, file)).find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken) throw new Error(`${taken} already exists. Nothing was changed; sim init FOLDER writes elsewhere.`);
  mkdirSync(folder, { recursive: true });
  for (const file of FILES) copyFileSync(new URL(file, STARTER), join(folder, file), constants.COPYFILE_EXCL);
}

export default async function init({ files: [folder = "."] }: Args): Promise<number> {
  try {
    copyStarter(folder);
  } catch (cause) {
    throw new LabError(`Cannot write the starter: ${(cause as Error).message}`, { cause });
  }
  const [strategy, test] = FILES.map((file) => join(folder, file));
  const screen = new Screen(false);
  screen.paragraph(`Wrote ${strategy} and ${test}. Run the test, or search every named scenario:`);
  screen.command([["node", "--test", test]]);
  screen.command([["npx", "sim", "run", "--strategy", strategy]]);
  await write(process.stdout, screen.toString());
  return 0;
}
