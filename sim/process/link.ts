import { createRequire, isBuiltin } from "node:module";
import { pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import { LabError } from "../errors.ts";
import { bundle, type Contents, type Library } from "./bundle.ts";
import { callerFile } from "./caller.ts";
import { envHint } from "./controls/env.ts";
import { importing, NeedsCopy } from "./importing.ts";
import { importComputed, provideFiles, requireComputed } from "./late-files.ts";
import { registerCode } from "./log-only.ts";
import { isAlwaysShared, LAB, packageOf } from "./packages.ts";
import { describeError, Sandbox } from "./sandbox.ts";
import { located, siteOfStack } from "./sites.ts";
import { synchronously, takeTurn, unwind } from "./turn.ts";
import { pulse } from "./watchdog.ts";

type Evaluate = () => Promise<unknown>;

export interface LoadedFile {
  /** The default export, from one evaluation. */
  exported: unknown;
  /** Evaluates the files afresh and gives their default export. */
  evaluate: Evaluate;
  /** The folders of the packages that they import and all processes share, apart from drivers and loggers. */
  sharedPackages: string[];
  computesNames: boolean;
  sources: string[];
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

async function link(path: string, contents: Contents, sandbox: Sandbox): Promise<Omit<LoadedFile, "exported">> {
  const { code, script, libraries, computesNames, sources } = await bundle(path, contents);
  registerCode(
    script,
    code,
    libraries.map(({ specifier }) => specifier),
  );
  const modules: unknown[] = [];
  await importing(sandbox, async () => {
    for (const library of libraries) {
      pulse();
      modules.push(await importLibrary(library).finally(pulse));
    }
  }).catch((cause) => {
    if (cause instanceof LabError) throw cause;
    // It may need the strategy's variables, which only a process has.
    throw new NeedsCopy(located(describeError(cause), siteOfStack(cause?.stack)), { cause });
  });
  if (sandbox.failure) throw new NeedsCopy(sandbox.failure.message);
  const indexOf = (name: unknown) => Number(/^lab-library:(\d+)$/.exec(String(name))?.[1]);
  const importLater = async (name: unknown) => modules[indexOf(name)] ?? importComputed(name, path);
  const ownRequire = createRequire(path);
  const requireLater = Object.assign((name: string) => {
    const library: Library | undefined = libraries[indexOf(name)];
    return library ? ownRequire(library.target) : requireComputed(name, callerFile() ?? path);
  }, ownRequire);
  const run = runInThisContext(code, { filename: script });
  const evaluate = async () => {
    const exported = await run(modules, importLater, requireLater, provideFiles);
    return exported?.__esModule ? exported.default : exported;
  };
  const folders = libraries.flatMap(({ specifier, target }) => (LAB.test(specifier) ? [] : (packageOf(target) ?? [])));
  return {
    evaluate,
    computesNames,
    sources,
    sharedPackages: [...new Set(folders)].filter((it) => !isAlwaysShared(it)),
  };
}

/** Even the first evaluation is in a simulated process, so that it opens no socket and leaves no timer. */
function evaluateOnce(evaluate: Evaluate, sandbox: Sandbox): unknown {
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
  if (outcome.status === "fulfilled") return outcome.value;
  const { reason: cause } = outcome;
  const text = describeError(cause);
  const hint = envHint(sandbox, text).replace(
    /(?<=.)$/,
    ", and load the application with await import() inside create().",
  );
  throw new LabError(located(text, siteOfStack(cause?.stack)) + hint, { cause });
}

/** For use inside `withRuntime`, so that whatever libraries capture as they are imported is the lab's. */
export async function loadFile(path: string, contents: Contents): Promise<LoadedFile> {
  const sandbox = new Sandbox({ name: "load", role: "app", params: {}, entropy: 0, watch: "traced" });
  const linked = await link(path, contents, sandbox);
  const exported = await synchronously(() => evaluateOnce(linked.evaluate, sandbox));
  if (exported === undefined) throw new LabError("it has no default export.");
  return { ...linked, exported };
}
