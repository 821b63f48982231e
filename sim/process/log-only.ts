/**
 * Finds the application's clock readings that can reach nothing but a logger, as in `log.info({ ms: Date.now() - start })`.
 * It follows a value through expressions and local variables, and any use that it does not know counts as a real one.
 * Names stand for variables: that merges some, which can only add uses.
 */
import type { AnyNode } from "acorn";
import { cached } from "../intern.ts";
import type { Frame } from "./caller.ts";
import { parse, walk } from "./syntax.ts";

const LOGGERS = /^(pino|pino-http|winston|bunyan|debug)$/;
const NEST = "@nestjs/common";
const CLOCK = /^(Date\.now|performance\.now|process\.(hrtime|hrtime\.bigint|uptime)|Date)$/;
const PURE = /^(Number|String|BigInt|Date|Math\.(round|floor|ceil|trunc|abs|min|max)|JSON\.stringify|process\.hrtime)$/;
const PURE_METHOD = /^(to(ISO|UTC|Locale\w*|Date|Time)?String|toFixed|getTime|slice|padStart|padEnd)$/;
const LEVEL = /^(trace|debug|verbose|http|log|info|warn|error|fatal)$/;
/** Fastify and pino-http put a logger here. */
const REQUEST_LOG = /^(req|request|res|reply|ctx|app|fastify)\.log$/;
/** These only build a new value out of their parts. */
const CARRIERS = /^(Binary|Unary|Object|Array|Chain)Expression$|^(TemplateLiteral|Property|SpreadElement)$/;
const EFFECTS =
  /^(Await|Yield|Assignment|Update|TaggedTemplate)Expression$|^(Return|Throw|Break|Continue)Statement$|Declaration$/;

/** `a.b.c` for a chain of plain names, and else the empty string. */
function dotted(node: AnyNode): string {
  if (node.type === "Identifier") return node.name;
  const object = node.type === "MemberExpression" && dotted(node.object);
  return object ? `${object}.${nameOf(node)}` : "";
}

/** A variable's name, or a property's. */
function nameOf(node: AnyNode): string {
  if (node.type === "Identifier" || node.type === "PrivateIdentifier") return node.name;
  if (node.type === "Literal") return String(node.value);
  return node.type === "MemberExpression" && (!node.computed || node.property.type === "Literal")
    ? nameOf(node.property)
    : "";
}

const isCall = (node: AnyNode) => node.type === "CallExpression" || node.type === "NewExpression";

class Flows {
  readonly #parents = new Map<AnyNode, AnyNode>();
  readonly #uses = new Map<string, AnyNode[]>();
  /** All that is ever assigned to a variable, or to a property (`.name`). A parameter could be anything: undefined. */
  readonly #values = new Map<string, (AnyNode | undefined)[]>();
  readonly #nestLoggers = new Set<string>();
  readonly #readings: AnyNode[] = [];

  /** `libraries` has what each of the bundle's imports names. */
  constructor(
    code: string,
    readonly libraries: string[],
  ) {
    walk(parse(code), (node, ancestors) => {
      const parent = ancestors.at(-2);
      if (parent) this.#parents.set(node, parent);
      if (node.type === "Identifier") cached(this.#uses, node.name, () => []).push(node);
      if (isCall(node) && CLOCK.test(dotted(node.callee))) this.#readings.push(node);
      this.#noteValues(node);
    });
  }

  #noteValues(node: AnyNode): void {
    const note = (key: string, value: AnyNode | undefined) => cached(this.#values, key, () => []).push(value);
    const bind = (target: AnyNode, value: AnyNode | undefined): void => {
      if (target.type === "Identifier" || target.type === "MemberExpression") note(this.#keyOf(target), value);
      else walk(target, (part) => part.type === "Identifier" && note(part.name, undefined));
    };
    if (node.type === "VariableDeclarator" && node.init) {
      const { id, init } = node;
      // An import by name stands as `const { a: b } = __labModules[0]`.
      const [only] = id.type === "ObjectPattern" && this.#library(init) ? id.properties : [];
      if (only?.type !== "Property") bind(id, init);
      else if (this.#library(init) === NEST && nameOf(only.key) === "Logger") this.#nestLoggers.add(nameOf(only.value));
      else bind(only.value, init);
    }
    if (node.type === "ForOfStatement" || node.type === "ForInStatement") bind(node.left, undefined);
    if (node.type === "AssignmentExpression") bind(node.left, node.right);
    if (node.type === "Property" || node.type === "PropertyDefinition" || node.type === "MethodDefinition") {
      if (node.value) note(`.${nameOf(node.key)}`, node.value);
    }
    if ("params" in node) for (const param of node.params) bind(param, undefined);
    if ("id" in node && node.id && node.type !== "VariableDeclarator") bind(node.id, undefined);
  }

  #keyOf(node: AnyNode): string {
    return node.type === "Identifier" ? node.name : `.${nameOf(node)}`;
  }

  /** What the expression imports, if it is the bundle's own way to a library. */
  #library(node: AnyNode): string {
    if (node.type === "MemberExpression" && dotted(node.object) === "__labModules")
      return this.libraries[Number(nameOf(node))];
    const index =
      node.type === "CallExpression" && node.arguments[0] && /^lab-library:(\d+)$/.exec(nameOf(node.arguments[0]));
    return index ? this.libraries[Number(index[1])] : "";
  }

  /** Whether the expression is a logging library, or something that one made. */
  #isLogger(node: AnyNode | undefined, seen: string[] = []): boolean {
    if (!node) return false;
    if (LOGGERS.test(this.#library(node)) || this.#nestLoggers.has(dotted(node))) return true;
    if (node.type === "SequenceExpression") return this.#isLogger(node.expressions.at(-1), seen);
    if (isCall(node)) {
      const wraps = /^(__toESM|__importDefault|__importStar)\d*$/.test(dotted(node.callee));
      return this.#isLogger(wraps ? node.arguments[0] : node.callee, seen);
    }
    if (node.type === "MemberExpression" && this.#isLogger(node.object, seen)) return true;
    if (node.type !== "Identifier" && node.type !== "MemberExpression") return false;
    const key = this.#keyOf(node);
    if (seen.includes(key)) return false;
    const values = (this.#values.get(key) ?? []).filter(
      (it) => it?.type !== "Literal" && it?.type !== "UnaryExpression",
    );
    if (values.length === 0) return dotted(node) === "console" || REQUEST_LOG.test(dotted(node));
    return values.every((value) => this.#isLogger(value, [...seen, key]));
  }

  #logs(node: AnyNode): boolean {
    if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return false;
    return LEVEL.test(nameOf(node.callee)) && this.#isLogger(node.callee.object);
  }

  /** Whether a branch, such as the one that warns of a slow query, does nothing but log. */
  #onlyLogs(branch: AnyNode): boolean {
    let harmless = true;
    walk(branch, (node) => {
      const calls =
        isCall(node) && !this.#logs(node) && !PURE.test(dotted(node.callee)) && nameOf(node.callee) !== "toFixed";
      if (calls || EFFECTS.test(node.type) || (node.type === "UnaryExpression" && node.operator === "delete"))
        harmless = false;
    });
    return harmless;
  }

  #variableEndsInLog(id: AnyNode, seen: AnyNode[]): boolean {
    let scope: AnyNode | undefined = id;
    while (scope && !("params" in scope)) scope = this.#parents.get(scope);
    const { start, end } = scope ?? { start: 0, end: Infinity };
    const uses = (this.#uses.get(nameOf(id)) ?? []).filter((use) => use !== id && use.start >= start && use.end <= end);
    return seen.includes(id) || uses.every((use) => this.#endsInLog(use, [...seen, id]));
  }

  #endsInLog(node: AnyNode, seen: AnyNode[]): boolean {
    const parent = this.#parents.get(node);
    if (!parent) return false;
    // A method of the object would see the value as well.
    if (
      parent.type === "ObjectExpression" &&
      parent.properties.some((it) => it.type === "Property" && "params" in it.value)
    )
      return false;
    if (CARRIERS.test(parent.type)) return this.#endsInLog(parent, seen);
    if (parent.type === "MemberExpression") return parent.object === node && this.#endsInLog(parent, seen);
    if (parent.type === "VariableDeclarator")
      return parent.id.type === "Identifier" && this.#variableEndsInLog(parent.id, seen);
    if (parent.type === "IfStatement") return !parent.alternate && this.#onlyLogs(parent.consequent);
    if (!isCall(parent)) return false;
    if (parent.callee === node) return PURE_METHOD.test(nameOf(node)) && this.#endsInLog(parent, seen);
    return this.#logs(parent) || (PURE.test(dotted(parent.callee)) && this.#endsInLog(parent, seen));
  }

  /** V8 places a call at its `new`, or at the last name before its arguments. */
  isLogOnly(offset: number): boolean {
    const reading = this.#readings.find((node) => isCall(node) && node.start <= offset && offset <= node.callee.end);
    return reading !== undefined && this.#endsInLog(reading, []);
  }
}

interface Script {
  code: string;
  libraries: string[];
  flows?: Flows;
  /** By line and column. */
  verdicts: Map<string, boolean>;
}

const scripts = new Map<string, Script>();

/** Nothing is parsed until the script reads the clock. */
export function registerCode(script: string, code: string, libraries: string[]): void {
  const mayLog = /\bconsole\.|\.log\./.test(code) || libraries.some((it) => LOGGERS.test(it) || it === NEST);
  if (mayLog) scripts.set(script, { code, libraries, verdicts: new Map() });
}

export function reachesOnlyLog({ script, line, column }: Frame): boolean {
  const known = scripts.get(script);
  if (!known) return false;
  return cached(known.verdicts, `${line}:${column}`, () => {
    const { code, libraries } = known;
    const before = code.split("\n", line - 1).reduce((length, text) => length + text.length + 1, 0);
    return (known.flows ??= new Flows(code, libraries)).isLogOnly(before + column - 1);
  });
}
