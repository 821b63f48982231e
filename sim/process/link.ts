import { createRequire, isBuiltin } from "node:module";
import { pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import { LabError } from "../errors.ts";
import { bundle, type Library } from "./bundle.ts";
import { importing } from "./importing.ts";
import { isAlwaysShared, type Packages } from "./packages.ts";
import { Sandbox } from "./sandbox.ts";
import { synchronously, takeTurn, unwind } from "./turn.ts";
import { pulse } from "./watchdog.ts";

type Evaluate = () => Promise<unknown>;

export interface LoadedFile {
  /** The default export, from one evaluation. */
  exported: unknown;
  /** Evaluates the files afresh and gives their default export. */
  evaluate: Evaluate;
  /** Whether they import a package that all processes share. */
  sharesPackages: boolean;
}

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

async function link(path: string, packages: Packages, sandbox: Sandbox): Promise<Omit<LoadedFile, "exported">> {
  const { code, script, libraries } = await bundle(path, packages);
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
  return { evaluate, sharesPackages: libraries.some(({ specifier }) => !isAlwaysShared(specifier)) };
}

/** Even the first evaluation is in a simulated process, so that it opens no socket and leaves no timer. */
function evaluateOnce(evaluate: Evaluate, sandbox: Sandbox): unknown {
  sandbox.evaluating = true;
  let outcome: PromiseSettledResult<unknown> | undefined;
  try {
    takeTurn(sandbox, () => void Promise.allSettled([evaluate()]).then(([settled]) => (outcome = settled)));
    for (let fired = 0; !outcome && fired < MAX_TOP_LEVEL_TIMERS; fired++) {
      takeTurn(sandbox, () => sandbox.timers.values().next().value?.fire());
    }
  } finally {
    unwind(sandbox);
  }
  if (!outcome) throw new LabError("its top-level await never ends.");
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}

/** For use inside `withRuntime`, so that whatever libraries capture as they are imported is the lab's. */
export async function loadFile(path: string, packages: Packages): Promise<LoadedFile> {
  const sandbox = new Sandbox({ name: "load", role: "app", params: {}, entropy: 0, watch: "traced" });
  const linked = await link(path, packages, sandbox);
  const exported = await synchronously(() => evaluateOnce(linked.evaluate, sandbox));
  if (exported === undefined) throw new LabError("it has no default export.");
  return { ...linked, exported };
}
