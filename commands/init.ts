import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { Screen } from "../reports/terminal/screen.ts";
import { LabError } from "../sim/errors.ts";
import { write } from "./exit.ts";
import type { Args } from "./flags.ts";
import { type Project, starterFor } from "./starter.ts";

const TEST = new URL("starter/cache.test.mjs", import.meta.resolve("cache-race-lab/package.json"));
const USUAL_SCHEMAS = ["prisma/migrations", "drizzle", "schema.sql", "db/schema.sql", "db/migrations", "migrations"];

function dependenciesIn(path: string): string[] {
  try {
    const { dependencies, devDependencies, optionalDependencies } = JSON.parse(
      readFileSync(path, "utf8").replace(/^\uFEFF/, ""),
    );
    return Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies });
  } catch (cause) {
    throw new Error(`${path} cannot be read: ${(cause as Error).message}`, { cause });
  }
}

/** The project is that of the nearest package.json. */
function projectOf(folder: string, root = resolve(folder)): Project {
  const manifest = join(root, "package.json");
  if (!existsSync(manifest)) {
    return dirname(root) === root ? { dependencies: [], schema: undefined } : projectOf(folder, dirname(root));
  }
  const schema = USUAL_SCHEMAS.map((path) => join(root, path)).find((path) => existsSync(path));
  return { dependencies: dependenciesIn(manifest), schema: schema && relative(folder, schema).replaceAll(sep, "/") };
}

/** The test names the strategy, so either both are written or neither is. Gives the drivers that were found. */
function writeStarter(folder: string, strategyPath: string, testPath: string): string[] {
  const taken = [strategyPath, testPath].find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken) throw new Error(`${taken} already exists. Nothing was changed; sim init FOLDER writes elsewhere.`);
  const { strategy, drivers } = starterFor(projectOf(folder));
  mkdirSync(folder, { recursive: true });
  writeFileSync(strategyPath, strategy, { flag: "wx" });
  writeFileSync(testPath, readFileSync(TEST), { flag: "wx" });
  return drivers;
}

export default async function init({ files: [folder = "."] }: Args): Promise<number> {
  const [strategy, test] = [join(folder, "cache.strategy.mjs"), join(folder, "cache.test.mjs")];
  let drivers: string[];
  try {
    drivers = writeStarter(folder, strategy, test);
  } catch (cause) {
    throw new LabError(`Cannot write the starter: ${(cause as Error).message}`, { cause });
  }
  const uses = drivers.length > 0 ? drivers.join(" and ") : "the lab's own clients, as package.json names no driver";
  const screen = new Screen(false);
  screen.paragraph(`Wrote ${strategy} and ${test}, for ${uses}. Run the test, or search with faults as well:`);
  screen.command([["node", "--test", test]]);
  screen.command([["npx", "sim", "run", "--strategy", strategy, "--processes", "2"]]);
  await write(process.stdout, screen.toString());
  return 0;
}
