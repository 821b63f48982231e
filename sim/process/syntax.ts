/** The few changes that the lab makes to JavaScript text. None of them moves a line. */
import type { AnyNode, Program } from "acorn";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
/** `import(` with anything but a string after it. It also matches comments and methods, so it only saves parsing. */
const COMPUTED_IMPORT = /(?<![.\w$])import\((?!\s*["'])/;

export function parse(source: string): Program {
  const acorn = require("acorn") as typeof import("acorn");
  return acorn.parse(source, {
    ecmaVersion: "latest",
    allowReturnOutsideFunction: true,
    allowAwaitOutsideFunction: true,
  });
}

/** Visits every node with its ancestors, of which the last is the node itself. */
export function walk(root: AnyNode, visit: (node: AnyNode, ancestors: AnyNode[]) => void): void {
  const { fullAncestor } = require("acorn-walk") as typeof import("acorn-walk");
  fullAncestor(root, (node, _, ancestors) => visit(node, ancestors));
}

/** The name under which code that Node loaded finds the lab's `import`. Outside a check there is none. */
export const IMPORT_HOOK = "__cacheRaceLabImport";
/** It starts with a name, as `import` does: a parenthesis would continue a line that has no semicolon. */
const HOOKED = `Array.of(process.${IMPORT_HOOK} ?? ((native) => native))[0]((name, options) => import(name, options))`;

/** Makes each `import()` of a computed name a call of the hook, or of `local` wherever that is in scope. */
export function redirectImports(source: string, local = HOOKED): string {
  if (!COMPUTED_IMPORT.test(source)) return source;
  const starts: [start: number, callee: string][] = [];
  walk(parse(source), (node) => {
    if (node.type === "ImportExpression" && node.source.type !== "Literal") starts.push([node.start, local]);
    // Libraries that are compiled to CommonJS hide the call from their compiler in `Function("...")`.
    if (node.type !== "CallExpression" && node.type !== "NewExpression") return;
    const body = node.callee.type === "Identifier" && node.callee.name === "Function" && node.arguments.at(-1);
    const offset = body ? source.slice(body.start, body.end).search(COMPUTED_IMPORT) : -1;
    if (body && body.type === "Literal" && offset >= 0) starts.push([body.start + offset, HOOKED]);
  });
  return starts
    .toSorted(([a], [b]) => b - a)
    .reduce((text, [start, callee]) => text.slice(0, start) + callee + text.slice(start + "import".length), source);
}
