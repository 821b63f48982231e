import type { BuildFailure, Loader, Plugin } from "esbuild";
import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { LabError } from "../errors.ts";
import { withMetadata } from "./decorators.ts";
import { keyOf, type LateFile } from "./late-files.ts";
import { isAlwaysShared, keepsState, LAB, packageOf, type Packages, packagesToCopy } from "./packages.ts";
import { located, registerBundle, siteAt } from "./sites.ts";
import { redirectImports } from "./syntax.ts";

/** What goes into a bundle, besides the files that the strategy imports. */
export interface Contents {
  packages: Packages;
  /** The folders of more packages that keep state. */
  stateful: string[];
  lateFiles: LateFile[];
}

/** A package or built-in module that the user's files import. It is loaded once, by Node. */
export interface Library {
  /** As the user wrote it. */
  specifier: string;
  /** A path, or the name of a built-in module. */
  target: string;
  kind: "static" | "dynamic" | "require";
  /** The exports that are imported by name. */
  names: string[];
}

export interface Bundle {
  /** An async function expression. Given the libraries, it evaluates the files and returns the default export. */
  code: string;
  script: string;
  libraries: Library[];
  /** Whether it may load a file by a computed name. */
  computesNames: boolean;
  /** The paths of the user's own files in it. */
  sources: string[];
}

const require = createRequire(import.meta.url);
const IMPORT = /^import (?:([^;]*?) from )?"lab-library:(\d+)"[^;\n]*;/gm;

function linkLibraries(libraries: Library[], isCopied: (folder: string) => boolean): Plugin {
  return {
    name: "libraries",
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, importer, pluginData }) => {
        if (pluginData) return undefined;
        let target = LAB.test(path) ? require.resolve(path) : path;
        if (!LAB.test(path) && !isBuiltin(path)) {
          const found = await build.resolve(path, { kind, resolveDir, importer, pluginData: true });
          // A package may name an optional one that is not installed. As in Node, that fails only if the line runs.
          if (!found.path && kind !== "import-statement" && packageOf(importer)) return { path, external: true };
          const folder = packageOf(found.path);
          if (!folder || (isCopied(folder) && !isAlwaysShared(folder))) return undefined;
          target = found.path;
        }
        const how = kind === "require-call" ? "require" : kind === "dynamic-import" ? "dynamic" : "static";
        const index = libraries.push({ specifier: path, target, kind: how, names: [] }) - 1;
        return { path: `lab-library:${index}`, external: true };
      });
    },
  };
}

const prepareFiles: Plugin = {
  name: "files",
  setup(build) {
    const configs = new Map<string, unknown>();
    build.onLoad({ filter: /\.[cm]?[jt]sx?$/ }, ({ path }) => {
      const source = readFileSync(path, "utf8");
      const text = withMetadata(path, source, configs) ?? source;
      const loader = extname(path).replace(/^\.[cm]?/, "") as Loader;
      if (!/import\.meta|__dirname|__filename/.test(text))
        return text === source ? undefined : { contents: text, loader };
      // In one bundle, each file still has to see its own location.
      const meta = JSON.stringify({ url: pathToFileURL(path).href, filename: path, dirname: dirname(path) });
      return { contents: `var __labMeta = ${meta};${text.replace(/^\uFEFF?#!/, "//")}`, loader };
    });
  },
};

/** Turns esbuild's import statements into declarations on the first line, so that no other line moves. */
function toFunction(esm: string, libraries: Library[]): string {
  let declarations = "";
  const body = esm.replace(IMPORT, (statement, clause: string | undefined, index: string) => {
    const declare = (pattern: string) => (declarations += `const ${pattern} = __labModules[${index}];`);
    const [, first, namespace, named] = /^([^\s,{*]+)?(?:, )?(?:\* as (\S+)|\{([^}]*)\})?$/.exec(clause ?? "") ?? [];
    if (namespace) declare(namespace);
    for (const binding of [...(first ? [`default as ${first}`] : []), ...(named?.split(",") ?? [])]) {
      const [name, local = name] = binding.trim().split(" as ");
      if (!name) continue;
      libraries[Number(index)].names.push(name);
      declare(`{ ${name}: ${local} }`);
    }
    return statement.replace(/[^\n]/g, "");
  });
  const linked = body.replace(/\bimport\((\s*(?:\/\*[^]*?\*\/\s*)*"lab-library:)/g, "__labI($1");
  const head = `(async (__labModules, __labI, require, __labFiles) => {"use strict"; let __labDefault; ${declarations}`;
  return redirectImports(`${head}${linked}\nreturn __labDefault;})`, "__labI");
}

function entryOf(path: string, lateFiles: LateFile[]): string {
  const table = lateFiles.map(
    (file) => `${JSON.stringify(keyOf(file))}: () => ${file.by}(${JSON.stringify(file.path)})`,
  );
  return `__labFiles({ ${table.join(", ")} }); __labDefault = (await import(${JSON.stringify(path)})).default;`;
}

async function compile(path: string, lateFiles: LateFile[], isCopied: (folder: string) => boolean) {
  const { build } = require("esbuild") as typeof import("esbuild");
  const directory = dirname(path);
  const libraries: Library[] = [];
  const { outputFiles, metafile } = await build({
    stdin: { contents: entryOf(path, lateFiles), resolveDir: directory },
    absWorkingDir: directory,
    outfile: "bundle.js",
    bundle: true,
    write: false,
    metafile: true,
    format: "esm",
    platform: "node",
    target: `node${process.versions.node}`,
    // Resolve packages as Node does, without the bundlers' "module" condition.
    conditions: [],
    // The first line is left for the function's head.
    banner: { js: ";" },
    // ORMs name tables after classes, which the bundler would else rename when two files use one name.
    keepNames: true,
    sourcemap: "external",
    sourcesContent: false,
    define: { "import.meta": "__labMeta", __dirname: "__labMeta.dirname", __filename: "__labMeta.filename" },
    logLevel: "silent",
    plugins: [linkLibraries(libraries, isCopied), prepareFiles],
  }).catch((failure: BuildFailure) => {
    if (!failure.errors) throw failure;
    const { text, location, detail } = failure.errors[0];
    if (detail instanceof LabError) throw detail;
    const inFile = location && location.file !== "<stdin>";
    if (inFile && !isUtf8(readFileSync(resolve(directory, location.file)))) {
      throw new LabError(`${location.file} is not UTF-8 text. Save it as UTF-8.`);
    }
    throw new LabError(located(text, inFile ? siteAt(resolve(directory, location.file), location.line) : undefined));
  });
  return { outputFiles, metafile, libraries };
}

/** Joins a file and the user's other files that it imports into one function, which each process evaluates anew. */
export async function bundle(path: string, { packages, stateful, lateFiles }: Contents): Promise<Bundle> {
  const directory = dirname(path);
  let compiled = await compile(path, lateFiles, packages === "shared" ? keepsState : () => true);
  if (packages === "small" || packages === "nearest") {
    const copied = packagesToCopy(compiled.metafile, directory, packages, stateful);
    compiled = await compile(path, lateFiles, (folder) => copied.has(folder) || keepsState(folder));
  }
  const { outputFiles, libraries, metafile } = compiled;
  const inputs = Object.keys(metafile.inputs).map((file) => resolve(directory, file));
  const sources = inputs.filter((file) => !packageOf(file) && existsSync(file));
  const [map, { text }] = outputFiles;
  const code = toFunction(text, libraries);
  const computesNames = /createRequire|(__require|__labI)\((?!")/.test(code);
  return { code, script: registerBundle(map.text, directory), libraries, computesNames, sources };
}
