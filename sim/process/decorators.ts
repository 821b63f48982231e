/** TypeScript's `emitDecoratorMetadata`, which NestJS and TypeORM need. esbuild lacks it, so swc compiles those files. */
import { createRequire } from "node:module";
import { LabError } from "../errors.ts";
import { shortPath } from "./sites.ts";

const require = createRequire(import.meta.url);
const DECORATOR = /^\s*@[\w$]|\(\s*@[\w$]/m;
/** How swc refers to a type by name. It cannot tell whether an imported name is a class, an enum or only a type. */
const TYPE_REFERENCE =
  /typeof ([\w$]+) === "undefined"(?: \|\| typeof [\w$.]+ === "undefined")* \? Object : \1\b([\w$.]*)/g;
const NAMED_IMPORTS = /^import (?:[\w$]+, )?\{([^}]*)\} from (["'].*["'])/gm;
/** Gives what tsc would have written for the type, now that its value is known. */
const TYPE_OF = `function __labType(it) {
  if (typeof it === "function") return it;
  const values = Object.values(it ?? {});
  if (values.length === 0 || values.some((value) => typeof value === "object")) return Object;
  return values.some((value) => typeof value === "number") ? Number : String;
}`;

/** Reads imported types through a namespace, where a name that is only a type is undefined and not an error. */
function resolveTypesLate(code: string): string {
  const imported = new Map<string, [name: string, from: string]>();
  for (const [, bindings, from] of code.matchAll(NAMED_IMPORTS)) {
    for (const binding of bindings.split(",")) {
      const [name, local = name] = binding.trim().split(" as ");
      imported.set(local, [name, from]);
    }
  }
  const namespaces: string[] = [];
  const body = code.replace(TYPE_REFERENCE, (reference, local: string, members: string) => {
    const [name, from] = imported.get(local) ?? [];
    if (!from) return `__labType(${reference})`;
    const namespace = `__labTypes${namespaces.length}`;
    namespaces.push(`import * as ${namespace} from ${from};`);
    return `__labType(${namespace}.${name}${members.replaceAll(".", "?.")})`;
  });
  return [body, ...namespaces, TYPE_OF].join("\n");
}

/** Gives JavaScript with an inline source map, or nothing if the file needs no metadata. */
export function withMetadata(path: string, source: string, configs: Map<string, unknown>): string | undefined {
  if (!/\.[cm]?ts$/.test(path) || !DECORATOR.test(source)) return undefined;
  const { getTsconfig } = require("get-tsconfig") as typeof import("get-tsconfig");
  const options = getTsconfig(path, "tsconfig.json", configs)?.config.compilerOptions;
  if (!options?.emitDecoratorMetadata) return undefined;
  const swc = require("@swc/wasm") as typeof import("@swc/wasm");
  const useDefineForClassFields =
    options.useDefineForClassFields ?? /^es(next|202[2-9]|20[3-9])/i.test(options.target ?? "");
  try {
    const { code, map = "" } = swc.transformSync(source, {
      filename: path,
      sourceMaps: true,
      jsc: {
        target: "es2022",
        parser: { syntax: "typescript", decorators: true },
        transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields },
        experimental: { keepImportAssertions: true },
      },
    });
    const inline = `data:application/json;base64,${Buffer.from(map).toString("base64")}`;
    return `${resolveTypesLate(code)}\n//# sourceMappingURL=${inline}`;
  } catch (cause) {
    throw new LabError(`${shortPath(path)} does not compile: ${String(cause)}`, { cause });
  }
}
