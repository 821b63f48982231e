/**
 * Files of the application that are loaded by a computed name, as ORMs load entities and migrations. The bundler cannot
 * see these, so the first attempt fails, and the lab bundles again with the file added.
 */
import { readdirSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { types } from "node:util";
import { LabError } from "../errors.ts";
import { callerFile } from "./caller.ts";
import { packageOf } from "./packages.ts";
import { runAs, running, type Sandbox } from "./sandbox.ts";
import { ENGINE_URL, shortPath } from "./sites.ts";

export interface LateFile {
  path: string;
  by: "require" | "import";
}

export class MissingFile extends LabError {
  constructor(readonly file: LateFile) {
    super(
      `${shortPath(file.path)} is loaded by a computed name, on a path that the lab did not see at start-up. ` +
        "Load it in the same way during create().",
    );
  }
}

/** How to evaluate each late file within one process's copy of the bundle, by `keyOf`. */
const tables = new WeakMap<Sandbox, Record<string, () => unknown>>();
const ENGINE = fileURLToPath(ENGINE_URL);

export const keyOf = ({ path, by }: LateFile): string => `${by} ${path}`;

export function provideFiles(table: Record<string, () => unknown>): void {
  if (running) tables.set(running, table);
}

/** The way to the running process's own copy of a file, if the file is the application's. */
export function ownCopy(file: LateFile): (() => unknown) | undefined {
  const table = running && tables.get(running);
  const { path } = file;
  if (!running || !table || packageOf(path) || path.startsWith(ENGINE) || !/\.[cm]?[jt]s$/.test(path)) return undefined;
  const evaluate = table[keyOf(file)];
  if (evaluate) return evaluate;
  running.failureLocated = true;
  throw (running.failure ??= new MissingFile(file));
}

export const pathOf = (name: string): string => (name.startsWith("file:") ? fileURLToPath(name) : name);

/** As Node would find it, or else as TypeScript would: `./a.js` and `./a` may both mean `./a.ts`. */
export function locate(name: string, from: string): string {
  const { resolve: find } = createRequire(from);
  return runAs(undefined, () => {
    try {
      return find(pathOf(name));
    } catch (error) {
      try {
        return find(`${pathOf(name).replace(/\.js$/, "")}.ts`);
      } catch {
        throw error;
      }
    }
  });
}

/** `require` of a computed name, by code in a bundle. */
export function requireComputed(name: string, from: string): unknown {
  return createRequire(from)(isBuiltin(name) ? name : locate(name, from));
}

/** `import()` of a computed name, by code in a bundle. */
export async function importComputed(specifier: unknown, otherwise: string): Promise<unknown> {
  const [name, from] = [String(specifier), callerFile() ?? otherwise];
  const own = isBuiltin(name) ? undefined : ownCopy({ path: locate(name, from), by: "import" });
  if (own) return own();
  const exported = requireComputed(name, from) as object;
  return types.isModuleNamespaceObject(exported) ? exported : { ...exported, default: exported };
}

function filesLike(suffix: string, folder: string, depth: number): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name.startsWith(".") || entry.name === "node_modules") return [];
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return depth > 0 ? filesLike(suffix, path, depth - 1) : [];
    return entry.name.endsWith(suffix) && !/\.(d|test|spec)\./.test(entry.name) ? [path] : [];
  });
}

/** How far below the strategy's folder to look for more files of a kind. */
const DEPTH = 6;

/**
 * The files that will probably be asked for next: the rest of its folder, and every `x.entity.ts` after one of those.
 * A file is evaluated only when it is asked for, so a wrong guess costs nothing.
 */
export function likeliesAfter({ path, by }: LateFile, directory: string): LateFile[] {
  const suffix = /(\.[a-z]+)?\.\w+$/.exec(basename(path));
  const far = suffix?.[1] ? filesLike(suffix[0], resolve(directory), DEPTH) : [];
  return [...filesLike(suffix?.[0] ?? "", dirname(path), 0), ...far].map((other) => ({ path: other, by }));
}
