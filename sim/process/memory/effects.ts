/** Reads a function's text, to show that it changes nothing but counters and what it has made itself. Any doubt counts as a change. */
import type { AnyNode, Identifier, MemberExpression, Pattern } from "acorn";
import { parse, walk } from "../syntax.ts";
import { type Counter, countersIn, isStraight } from "./counters.ts";

/** The names that a function uses, inner functions included. */
export interface Uses {
  /** The variables that it reads. */
  variables: Set<string>;
  /** The updates of variables that it does not declare, and of their objects. */
  counters: Counter[];
  /** The variables that it assigns, or whose objects it changes. It declares each of them. */
  changed: Set<string>;
  /** The properties that it reads or calls, and those of the objects that it makes. */
  properties: Set<string>;
  keys: Set<string>;
  /** Its strings, any of which may name a property if some function computes a property's name. */
  strings: Set<string>;
  computesName: boolean;
  /** Whether it lists some object's keys, and whether it lists some object's values. */
  listsKeys: boolean;
  listsValues: boolean;
  /** Whether it uses the object that it is called on. */
  usesThis: boolean;
  /** For a tick: whether it has no branch, and calls nothing but a logger. */
  isStraight: boolean;
}

/** They change the array or the logger that they are called on. */
const MUTATORS = new Set("push pop shift unshift splice sort reverse fill copyWithin setBindings".split(" "));
/** They lead to code, or to a receiver, that the text does not show. */
const REFLECTIVE = /^(call|apply|bind|constructor|prototype|compile|captureStackTrace|__.*__)$/;
/** These globals may be used only for these properties. */
const PARTLY_PURE = new Map([
  ["Object", ["keys", "values", "entries", "fromEntries", "hasOwn", "is"]],
  ["process", ["env", "nextTick"]],
  ["crypto", ["randomUUID"]],
]);
const PURE = new Set(
  (
    "undefined NaN Infinity JSON Math Promise Number String Boolean BigInt Array Map Set Date RegExp Buffer URL " +
    "URLSearchParams Error TypeError RangeError parseInt parseFloat isNaN isFinite encodeURIComponent " +
    "decodeURIComponent structuredClone queueMicrotask setTimeout clearTimeout setImmediate console"
  ).split(" "),
);

/** Whether a global holds nothing that code which has passed `usesOf` could change. */
export const isPureGlobal = (name: string): boolean => PURE.has(name) || PARTLY_PURE.has(name);

const nameOf = ({ computed, property }: MemberExpression): string | undefined =>
  !computed && property.type === "Identifier" ? property.name : undefined;

/** A method's text is no expression. Text that is neither, such as one that uses `super`, gives undefined. */
function parseFunction(source: string): AnyNode | undefined {
  for (const text of [`(${source})`, `({${source}})`]) {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  return undefined;
}

/** The variables and properties that a pattern gives values to. */
function targetsOf(node: Pattern | AnyNode | null): AnyNode[] {
  if (node?.type === "ArrayPattern") return node.elements.flatMap(targetsOf);
  if (node?.type === "ObjectPattern") return node.properties.flatMap(targetsOf);
  if (node?.type === "Property") return targetsOf(node.value);
  if (node?.type === "RestElement") return targetsOf(node.argument);
  if (node?.type === "AssignmentPattern") return targetsOf(node.left);
  return node ? [node] : [];
}

function declaredBy(node: AnyNode): AnyNode[] {
  if (node.type === "VariableDeclarator") return targetsOf(node.id);
  if (node.type === "CatchClause") return targetsOf(node.param ?? null);
  return "params" in node ? [...node.params, node.id ?? null].flatMap(targetsOf) : [];
}

function assignedBy(node: AnyNode): AnyNode[] {
  if (node.type === "AssignmentExpression") return targetsOf(node.left);
  if (node.type === "UpdateExpression") return [node.argument];
  if (node.type === "UnaryExpression" && node.operator === "delete") return [node.argument];
  if (node.type === "ForInStatement" || node.type === "ForOfStatement")
    return node.left.type === "VariableDeclaration" ? [] : targetsOf(node.left);
  return node.type === "MemberExpression" && MUTATORS.has(nameOf(node) ?? "") ? [node] : [];
}

/** The method of `Object` that a node names. A `for...in` loop counts as `keys`. */
function objectMethodOf(node: AnyNode): string | undefined {
  if (node.type === "ForInStatement") return "keys";
  const isMethod =
    node.type === "MemberExpression" && node.object.type === "Identifier" && node.object.name === "Object";
  return isMethod ? nameOf(node) : undefined;
}

/** Whether it hides what it does: a computed call, a private field, a class, an import, or a global used too freely. */
function isObscure(node: AnyNode, parent: AnyNode | undefined): boolean {
  if (node.type === "Identifier") {
    const allowed = PARTLY_PURE.get(node.name);
    return allowed !== undefined && !(parent?.type === "MemberExpression" && allowed.includes(nameOf(parent) ?? ""));
  }
  if (node.type === "MemberExpression") {
    const { computed, property } = node;
    const isCalled = parent?.type === "CallExpression" && parent.callee === node;
    const isSpelled = property.type === "Literal" && typeof property.value === "string";
    return property.type === "PrivateIdentifier" || (computed && (isCalled || isSpelled));
  }
  return /^(Class|Import|With|Meta)/.test(node.type);
}

/** Undefined if the function may change anything else. A tick is an interval's callback, whose result nothing sees. */
export function usesOf(source: string, isTick = false): Uses | undefined {
  const root = parseFunction(source);
  if (!root) return undefined;
  const uses: Uses = {
    variables: new Set(),
    counters: [],
    changed: new Set(),
    properties: new Set(),
    keys: new Set(),
    strings: new Set(),
    computesName: false,
    listsKeys: false,
    listsValues: false,
    usesThis: false,
    isStraight: isTick && isStraight(root),
  };
  /** For each name, whether it always stands for an object or array that is made on the spot. */
  const declared = new Map<string, boolean>();
  const assigned: AnyNode[] = [];
  const identifiers: Identifier[] = [];
  let isClear = true;
  walk(root, (node, ancestors) => {
    const parent = ancestors.at(-2);
    isClear &&= !isObscure(node, parent);
    if (node.type === "ThisExpression" || (node.type === "Identifier" && node.name === "arguments")) {
      uses.usesThis = true;
      // An arrow function has those of the function around it, which its scopes do not show.
      isClear &&= ancestors.some(({ type }) => type === "FunctionExpression" || type === "FunctionDeclaration");
    }
    if (node.type === "Property" && node.key.type === "Identifier") uses.keys.add(node.key.name);
    if (node.type === "Property" && node.key.type === "Literal") uses.keys.add(String(node.key.value));
    if (node.type === "Identifier") identifiers.push(node);
    if (node.type === "Literal" && typeof node.value === "string") uses.strings.add(node.value);
    if (node.type === "TemplateElement" && node.value.cooked) uses.strings.add(node.value.cooked);
    if (node.type === "MemberExpression") uses.computesName ||= node.computed && node.property.type !== "Literal";
    const method = objectMethodOf(node);
    uses.listsKeys ||= method === "keys";
    uses.listsValues ||= method === "values" || method === "entries";
    if (node.type === "MemberExpression") uses.properties.add(nameOf(node) ?? "");
    for (const it of node.type === "ObjectPattern" ? node.properties : []) {
      if (it.type === "Property" && !it.computed && it.key.type === "Identifier") uses.properties.add(it.key.name);
      else if (it.type === "Property") isClear = false;
    }
    const isFresh =
      node.type === "VariableDeclarator" &&
      node.id.type === "Identifier" &&
      parent?.type === "VariableDeclaration" &&
      parent.kind === "const" &&
      (node.init?.type === "ObjectExpression" || node.init?.type === "ArrayExpression");
    for (const it of declaredBy(node))
      if (it.type === "Identifier") declared.set(it.name, isFresh && declared.get(it.name) !== false);
    assigned.push(...assignedBy(node));
  });
  if (!isClear || [...uses.properties].some((name) => REFLECTIVE.test(name))) return undefined;
  const counters = (uses.counters = countersIn(root, isTick).filter(({ variable }) => !declared.has(variable.name)));
  for (const node of identifiers)
    if (counters.every(({ variable }) => variable !== node)) uses.variables.add(node.name);
  for (const target of assigned.filter((node) => counters.every((it) => it.target !== node))) {
    const variable = target.type === "MemberExpression" ? target.object : target;
    if (variable.type !== "Identifier" || !declared.has(variable.name)) return undefined;
    if (variable !== target && !declared.get(variable.name)) return undefined;
    uses.changed.add(variable.name);
  }
  return uses;
}
