import { statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import { LabError } from "../errors.ts";
import type { Strategy } from "../strategy.ts";
import { bundle, LAB, type Library } from "./bundle.ts";
import { importing } from "./importing.ts";
import { withRuntime } from "./runtime.ts";
import { describeError, Sandbox } from "./sandbox.ts";
import { located, siteOfStack } from "./sites.ts";
import { takeTurn, unwind } from "./turn.ts";
import type { Program } from "./types.ts";
import { ownsProcess, pulse } from "./watchdog.ts";

type Evaluate = () => Promise<unknown>;
type Linked = { evaluate: Evaluate; usesPackages: boolean };

const require = createRequire(import.meta.url);
/** How many sleeps the top level of a module may wait for. */
const MAX_TOP_LEVEL_TIMERS = 1000;

async function importLibrary({ specifier, target, kind, names }: Library): Promise<unknown> {
  if (kind === "require") return undefined;
  if (target.endsWith(".json")) return { default: require(target) };
  const namespace = await import(isBuiltin(target) ? target : pathToFileURL(target).href);
  // TypeScript that is compiled to CommonJS may import any property of a CommonJS package by name.
  const exports = names.every((name) => name in namespace) ? namespace : { ...namespace.default, ...namespace };
  const missing = names.find((name) => !(name in exports));
  if (missing) throw new LabError(`"${specifier}" has no export named ${missing}.`);
  return exports;
}

async function link(path: string, sandbox: Sandbox): Promise<Linked> {
  const { code, script, libraries } = await bundle(path);
  const modules: unknown[] = [];
  await importing(sandbox, async () => {
    for (const library of libraries) {
      pulse();
      modules.push(await importLibrary(library).finally(pulse));
    }
  });
  if (sandbox.failure) throw sandbox.failure;
  const indexOf = (name: string) => Number(/^lab-library:(\d+)$/.exec(name)?.[1]);
  const importLater = async (name: string) => modules[indexOf(name)];
  const ownRequire = createRequire(path);
  const requireLater = Object.assign(
    (name: string) => ownRequire(libraries[indexOf(name)]?.target ?? name),
    ownRequire,
  );
  const run = runInThisContext(code, { filename: script });
  const evaluate = async () => {
    const exported = await run(modules, importLater, requireLater);
    return exported?.__esModule ? exported.default : exported;
  };
  return { evaluate, usesPackages: libraries.some(({ specifier }) => !isBuiltin(specifier) && !LAB.test(specifier)) };
}

/** Even the first evaluation is in a simulated process, so that it opens no socket and leaves no timer. */
async function evaluateOnce(evaluate: Evaluate, sandbox: Sandbox): Promise<unknown> {
  sandbox.evaluating = true;
  let outcome: PromiseSettledResult<unknown> | undefined;
  try {
    await takeTurn(sandbox, () => void Promise.allSettled([evaluate()]).then(([settled]) => (outcome = settled)));
    for (let fired = 0; !outcome && fired < MAX_TOP_LEVEL_TIMERS; fired++) {
      await takeTurn(sandbox, () => sandbox.timers.values().next().value?.fire());
    }
  } finally {
    await unwind(sandbox);
  }
  if (!outcome) throw new LabError("its top-level await never ends.");
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}

async function load(path: string): Promise<Linked & { exported: unknown }> {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new LabError("there is no such file.");
    if (!/\.[cm]?[jt]s$/.test(path)) throw new LabError("it must be a .ts, .mts, .cts, .js, .mjs or .cjs file.");
    return await withRuntime(async () => {
      const sandbox = new Sandbox({ name: "load", role: "app", params: {}, entropy: 0, watch: "traced" });
      const linked = await link(resolve(path), sandbox);
      const exported = await evaluateOnce(linked.evaluate, sandbox);
      if (exported === undefined) throw new LabError("it has no default export.");
      return { ...linked, exported };
    });
  } catch (error) {
    const reason =
      error instanceof LabError ? error.message : located(describeError(error), siteOfStack((error as Error)?.stack));
    throw new LabError(`Cannot load ${path}: ${reason}`, { cause: error });
  }
}

function validate(candidate: unknown, name: string): Strategy {
  const reject = (problem: string) => new LabError(`${name} is not a strategy: ${problem}.`);
  const strategy = candidate as Strategy | null;
  if (typeof strategy?.create !== "function") {
    throw reject("it must be an object with a create() function that returns { read, write }");
  }
  const types = { worker: "function", schema: "string", truth: "string", description: "string", params: "object" };
  for (const [field, type] of Object.entries(types)) {
    const value = (candidate as Record<string, unknown>)[field];
    if (value !== undefined && typeof value !== type) throw reject(`its ${field} must be of type ${type}`);
  }
  for (const [param, value] of Object.entries(strategy.params ?? {})) {
    if (!["number", "string", "boolean"].includes(typeof value)) {
      throw reject(`its parameter ${param} must be a number, a string or a boolean`);
    }
  }
  return strategy;
}

/** The default export of a file. Not for use inside `withRuntime`. */
export async function loadModule(path: string): Promise<unknown> {
  return (await load(path)).exported;
}

/** Not for use inside `withRuntime`. */
export async function loadProgram(path: string): Promise<Program> {
  const { exported, evaluate, usesPackages } = await load(path);
  const instantiate = evaluate as Program["instantiate"];
  return {
    name: path,
    strategy: validate(exported, path),
    instantiate,
    directory: dirname(resolve(path)),
    preloaded: usesPackages && !ownsProcess,
  };
}

/** A strategy that is already an object. Its processes share whatever it keeps outside `create`. */
export function programOf(candidate: unknown, name: string): Program {
  const strategy = validate(candidate, name);
  return { name, strategy, instantiate: () => strategy, directory: process.cwd(), preloaded: !ownsProcess };
}
