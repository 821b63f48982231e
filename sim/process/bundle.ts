import type { BuildFailure, Loader, Plugin } from "esbuild";
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { LabError } from "../errors.ts";
import { isAlwaysShared, LAB, makesTokens, nearestPackages, packageOf, type Packages } from "./packages.ts";
import { located, registerBundle, siteAt } from "./sites.ts";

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
          if (!folder || (isCopied(folder) && !isAlwaysShared(path))) return undefined;
          target = found.path;
        }
        const how = kind === "require-call" ? "require" : kind === "dynamic-import" ? "dynamic" : "static";
        const index = libraries.push({ specifier: path, target, kind: how, names: [] }) - 1;
        return { path: `lab-library:${index}`, external: true };
      });
      // In one bundle, each file still has to see its own location.
      build.onLoad({ filter: /\.[cm]?[jt]sx?$/ }, ({ path }) => {
        const text = readFileSync(path, "utf8");
        if (!/import\.meta|__dirname|__filename/.test(text)) return undefined;
        const meta = JSON.stringify({ url: pathToFileURL(path).href, filename: path, dirname: dirname(path) });
        const contents = `var __labMeta = ${meta};${text.replace(/^\uFEFF?#!/, "//")}`;
        return { contents, loader: extname(path).replace(/^\.[cm]?/, "") as Loader };
      });
    },
  };
}

/** Turns esbuild's import statements into declarations on the first line, so that no other line moves. */
function toFunction(esm: string, libraries: Library[]): string {
  let declarations = "";
  const body = esm.replace(IMPORT, (statement, clause: string | undefined, index: string) => {
    const declare = (pattern: string) => (declarations += `const ${pattern} = __labModules[${index}];`);
    const [, first, namespace, named] = /^([^\s,{*]+)?(?:, )?(?:\* as (\S+)|\{([^}]*)\})?$/.exec(clause ?? "")!;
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
  return `(async (__labModules, __labI, require) => {"use strict"; let __labDefault; ${declarations}${linked}\nreturn __labDefault;})`;
}

async function compile(path: string, isCopied: (folder: string) => boolean) {
  const { build } = require("esbuild") as typeof import("esbuild");
  const directory = dirname(path);
  const libraries: Library[] = [];
  const { outputFiles, metafile } = await build({
    stdin: {
      contents: `import * as all from ${JSON.stringify(path)}; __labDefault = all.default;`,
      resolveDir: directory,
    },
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
    sourcemap: "external",
    sourcesContent: false,
    define: { "import.meta": "__labMeta", __dirname: "__labMeta.dirname", __filename: "__labMeta.filename" },
    logLevel: "silent",
    plugins: [linkLibraries(libraries, isCopied)],
  }).catch((failure: BuildFailure) => {
    if (!failure.errors) throw failure;
    const { text, location } = failure.errors[0];
    const inFile = location && location.file !== "<stdin>";
    if (inFile && !isUtf8(readFileSync(resolve(directory, location.file)))) {
      throw new LabError(`${location.file} is not UTF-8 text. Save it as UTF-8.`);
    }
    throw new LabError(located(text, inFile ? siteAt(resolve(directory, location.file), location.line) : undefined));
  });
  return { outputFiles, metafile, libraries };
}

/** Joins a file and the user's other files that it imports into one function, which each process evaluates anew. */
export async function bundle(path: string, packages: Packages): Promise<Bundle> {
  const directory = dirname(path);
  let compiled = await compile(path, packages === "shared" ? makesTokens : () => true);
  if (packages === "nearest") {
    const nearest = nearestPackages(compiled.metafile, directory);
    compiled = await compile(path, (folder) => nearest.has(folder));
  }
  const { outputFiles, libraries } = compiled;
  const [map, code] = outputFiles;
  return { code: toFunction(code.text, libraries), script: registerBundle(map.text, directory), libraries };
}
