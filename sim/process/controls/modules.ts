/** Node loads a library once, outside any process. A file of the application comes from the process's own bundle. */
import { isAbsolute } from "node:path";
import { cached } from "../../intern.ts";
import { requiring } from "../importing.ts";
import { locate, ownCopy, pathOf } from "../late-files.ts";
import { packageOf } from "../packages.ts";
import { running } from "../sandbox.ts";
import { IMPORT_HOOK, redirectImports } from "../syntax.ts";
import { replace, type Patch } from "./patch.ts";

/** What each module has required from a package. mysql2 requires a file each time that it makes a pool or a promise. */
const required = new WeakMap<object, Map<unknown, unknown>>();

const importer = (native: (...args: unknown[]) => Promise<unknown>) =>
  async function (specifier: unknown, options?: unknown) {
    const path = pathOf(String(specifier));
    const own = isAbsolute(path) ? ownCopy({ path, by: "import" }) : undefined;
    return own ? own() : native(specifier, options);
  };

function redirected(source: string): string {
  try {
    return redirectImports(source);
  } catch (error) {
    // It is an ES module, or else Node will say what is wrong with it.
    if (error instanceof SyntaxError) return source;
    throw error;
  }
}

export function modulePatches(): Patch[] {
  const { prototype } = process.getBuiltinModule("node:module");
  function install() {
    Object.defineProperty(process, IMPORT_HOOK, { value: importer, configurable: true });
    return () => Reflect.deleteProperty(process, IMPORT_HOOK);
  }
  return [
    { install },
    replace(
      prototype,
      "require",
      (real) =>
        function (name) {
          const load = () => real().call(this, name);
          if (!running) return load();
          const { filename } = this as NodeJS.Module;
          const known = required.get(this as object)?.get(name);
          if (known) return known;
          const byPath = typeof name === "string" && (isAbsolute(name) || name.startsWith("."));
          const path = byPath ? locate(name, filename) : undefined;
          const own = path && ownCopy({ path, by: "require" });
          if (own) return own();
          const exported = requiring(running, load);
          if (path && packageOf(path)) cached(required, this as object, () => new Map()).set(name, exported);
          return exported;
        },
    ),
    replace(
      prototype,
      "_compile",
      (real) =>
        function (source, filename, ...rest) {
          const isParser = /[\\/]acorn(-walk)?[\\/]/.test(String(filename));
          return real().call(this, isParser ? source : redirected(source as string), filename, ...rest);
        },
    ),
  ];
}
