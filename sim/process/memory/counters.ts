/** Finds counters in a function's text: numbers that it updates and never reads, such as `hits++` or `stats.ms += a - b`. */
import type { AnyNode, Identifier } from "acorn";
import { walk } from "../syntax.ts";

export interface Counter {
  /** What is updated: the variable, or a property of its object. */
  target: AnyNode;
  variable: Identifier;
  property?: string;
}

const ARITHMETIC = /^[-*/%]$/;

/** Whether it leaves a number a number, so that whether a later update throws does not depend on this one. */
function keepsNumber(operator: string, value: AnyNode): boolean {
  if (value.type === "Literal") return typeof value.value === "number" && /^[-+]?=$/.test(operator);
  return value.type === "BinaryExpression" && ARITHMETIC.test(value.operator) && /^[-+]=$/.test(operator);
}

/** The counters in an expression whose value is thrown away. */
function countersOf(node: AnyNode): Counter[] {
  if (node.type === "SequenceExpression") return node.expressions.flatMap(countersOf);
  if (node.type === "ConditionalExpression") return [node.consequent, node.alternate].flatMap(countersOf);
  if (node.type === "LogicalExpression") return countersOf(node.right);
  const isAssigned = node.type === "AssignmentExpression" && keepsNumber(node.operator, node.right);
  const target = node.type === "UpdateExpression" ? node.argument : isAssigned ? node.left : undefined;
  if (target?.type === "Identifier") return [{ target, variable: target }];
  if (target?.type !== "MemberExpression" || target.computed) return [];
  const { object, property } = target;
  return object.type === "Identifier" && property.type === "Identifier"
    ? [{ target, variable: object, property: property.name }]
    : [];
}

/** With `isResultUnused`, the outermost function may also end in an update, as `() => (hits = 0)` does. */
export function countersIn(root: AnyNode, isResultUnused: boolean): Counter[] {
  const counters: Counter[] = [];
  walk(root, (node, ancestors) => {
    if (node.type === "ExpressionStatement") counters.push(...countersOf(node.expression));
    if (isResultUnused && node.type === "ArrowFunctionExpression" && ancestors.filter(isFunction).length === 1)
      counters.push(...countersOf(node.body));
  });
  return counters;
}

const isFunction = (node: AnyNode): boolean => "params" in node;

const STRAIGHT =
  /^(Program|Identifier|(Template)?Literal|TemplateElement|Property|(Expression|Block)Statement|(Binary|Object|Sequence|Update|Assignment)Expression)$/;
const LOG_LEVEL = /^(trace|debug|log|info|warn|error)$/;

/** Whether a function has no branch, and calls nothing but a logger. It then throws either every time or never. */
export function isStraight(root: AnyNode): boolean {
  let holds = true;
  walk(root, (node, ancestors) => {
    if ("params" in node) holds &&= node.params.length === 0 && ancestors.filter(isFunction).length === 1;
    else if (node.type === "MemberExpression") holds &&= !node.computed;
    else if (node.type === "CallExpression") {
      const method = node.callee.type === "MemberExpression" && node.callee.property;
      holds &&= method !== false && method.type === "Identifier" && LOG_LEVEL.test(method.name);
    } else holds &&= STRAIGHT.test(node.type);
  });
  return holds;
}
