import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { LabError } from "../errors.ts";
import type { Strategy } from "../strategy.ts";
import { type LoadedFile, loadFile } from "./link.ts";
import type { Packages } from "./packages.ts";
import { rehearse } from "./rehearsal.ts";
import { withRuntime } from "./runtime.ts";
import { describeError } from "./sandbox.ts";
import { resolveSchema } from "./schema.ts";
import { located, siteOfStack } from "./sites.ts";
import type { Program } from "./types.ts";
import { validate } from "./validate.ts";
import { ownsProcess } from "./watchdog.ts";

async function load(path: string, packages: Packages): Promise<LoadedFile> {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new LabError("there is no such file.");
    if (!/\.[cm]?[jt]s$/.test(path)) throw new LabError("it must be a .ts, .mts, .cts, .js, .mjs or .cjs file.");
    return await withRuntime(() => loadFile(resolve(path), packages));
  } catch (error) {
    const reason =
      error instanceof LabError ? error.message : located(describeError(error), siteOfStack((error as Error)?.stack));
    throw new LabError(`Cannot load ${path}: ${reason}`, { cause: error });
  }
}

/** The default export of a file. Not for use inside `withRuntime`. */
export async function loadModule(path: string): Promise<unknown> {
  return (await load(path, "shared")).exported;
}

function programFrom(path: string, { exported, evaluate, sharesPackages }: LoadedFile): Program {
  return {
    ...programOf(exported, path, dirname(resolve(path))),
    instantiate: evaluate as Program["instantiate"],
    preloaded: sharesPackages && !ownsProcess,
    afterDivergence: sharesPackages ? () => copying(path, "copied") : undefined,
  };
}

/** Gives nothing if a package cannot be bundled. */
function copying(path: string, packages: Packages): Promise<Program | undefined> {
  return load(path, packages).then(
    (file) => programFrom(path, file),
    () => undefined,
  );
}

/**
 * Not for use inside `withRuntime`. Packages are shared between processes, which makes a replay up to 15 times
 * cheaper, unless a rehearsal shows that they keep state and that a copy for each process cures it.
 */
export async function loadProgram(path: string): Promise<Program> {
  const file = await load(path, "shared");
  const shared = programFrom(path, file);
  const outcome = file.sharesPackages ? await rehearse(shared) : "repeats";
  if (outcome === "repeats") return shared;
  for (const packages of ["nearest", "copied"] as const) {
    const copied = await copying(path, packages);
    if (copied && (await rehearse(copied)) === "repeats") return copied;
  }
  // Made-up replies may have led to the refusal. If real ones do too, the search reports it.
  if (outcome === "refused") return shared;
  throw new LabError(
    `${path} does not do the same thing twice, given the same replies. It keeps state that outlives a process: ` +
      "on globalThis, or at the top level of a package that cannot be bundled. Keep that state inside create().",
  );
}

/** A strategy of the lab's own, which keeps nothing outside `create`. */
export function programOf(candidate: unknown, name: string, directory = process.cwd()): Program {
  const strategy = validate(candidate, name);
  const schema = strategy.schema === undefined ? undefined : resolveSchema(strategy.schema, directory);
  return { name, strategy, schema, instantiate: () => strategy, directory };
}

/** Objects that have shown state outside `create`. It may since have settled, and would then no longer show. */
const stateful = new WeakSet<Strategy>();

/**
 * A user's strategy that is already an object. Its processes cannot be given module-level state of their own, so it
 * must show none. Not for use inside `withRuntime`.
 */
export async function adoptProgram(candidate: unknown): Promise<Program> {
  const program: Program = { ...programOf(candidate, "strategy"), preloaded: true };
  const { strategy } = program;
  if (!stateful.has(strategy) && (await rehearse(program)) !== "differs") {
    return { ...program, afterDivergence: async () => void stateful.add(strategy) };
  }
  stateful.add(strategy);
  throw new LabError(
    "The strategy does not do the same thing twice, given the same replies: it keeps state outside create(), which " +
      "the processes of an object would share. Pass the path of its file, so that each process gets its own copy.",
  );
}
