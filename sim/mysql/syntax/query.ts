/** Expressions and SELECT, which contain each other. */
import { refuse } from "../../errors.ts";
import {
  call,
  type ColumnName,
  type Expression,
  type Filter,
  type Literal,
  type Select,
  type TableReference,
} from "./ast.ts";
import type { Cursor } from "./cursor.ts";

const BARE_CALLS = ["null", "true", "false", "default", "current_timestamp", "current_date", "utc_timestamp"];

function chain(cursor: Cursor, operators: string[], operand: (cursor: Cursor) => Expression): Expression {
  let left = operand(cursor);
  for (let name; (name = cursor.take(...operators));) left = call(name, left, operand(cursor));
  return left;
}

export const expression = (cursor: Cursor): Expression => chain(cursor, ["or"], conjunction);
const conjunction = (cursor: Cursor): Expression => chain(cursor, ["and"], negation);
const negation = (cursor: Cursor): Expression =>
  cursor.take("not") ? call("not", negation(cursor)) : comparison(cursor);
const sum = (cursor: Cursor): Expression => chain(cursor, ["+", "-"], product);
const product = (cursor: Cursor): Expression => chain(cursor, ["*", "/", "%", "div", "mod"], unary);

function comparison(cursor: Cursor): Expression {
  let left = predicate(cursor);
  for (let name; (name = cursor.take("=", "<>", "!=", "<", "<=", ">", ">=", "<=>", "is not", "is"));) {
    if (name.startsWith("is")) left = call(`is ${cursor.expect("null", "true", "false")}`, left);
    else left = call(name, left, predicate(cursor));
    if (name === "is not") left = call("not", left);
  }
  return left;
}

function predicate(cursor: Cursor): Expression {
  const left = sum(cursor);
  const phrase = cursor.take("in", "between", "like", "not in", "not between", "not like");
  if (!phrase) return left;
  let result: Expression;
  if (phrase.endsWith("like"))
    result = call("like", left, sum(cursor), ...(cursor.take("escape") ? [unary(cursor)] : []));
  else if (phrase.endsWith("between")) result = call("between", left, sum(cursor), (cursor.expect("and"), sum(cursor)));
  else if (cursor.peek(1) === "select") result = { kind: "subquery", use: "in", select: nested(cursor), operand: left };
  else result = { kind: "call", name: "in", args: [left, ...cursor.parenthesised(() => expression(cursor))] };
  return phrase.startsWith("not") ? call("not", result) : result;
}

/** A column's DEFAULT or ON UPDATE value. A COLLATE after it belongs to the column. */
export const columnValue = (cursor: Cursor): Expression =>
  cursor.take("-") ? call("negate", primary(cursor)) : primary(cursor);

function unary(cursor: Cursor): Expression {
  if (cursor.take("-")) return call("negate", unary(cursor));
  if (cursor.take("+")) return unary(cursor);
  const value = primary(cursor);
  const arrow = cursor.take("->", "->>");
  if (arrow) {
    const found = call("json_extract", value, cursor.literal() ?? cursor.stuck());
    return arrow === "->" ? found : call("json_unquote", found);
  }
  return cursor.take("collate") ? { ...call("collate", value), option: cursor.nameOrString() } : value;
}

function primary(cursor: Cursor): Expression {
  cursor.take("_utf8mb4", "_utf8mb3", "_utf8");
  const literal = cursor.literal();
  if (literal) return cursor.peek()[0] === "\0" ? cursor.stuck() : literal;
  if (cursor.take("exists")) return { kind: "subquery", use: "exists", select: nested(cursor) };
  if (cursor.peek() === "(") {
    if (cursor.peek(1) === "select") return { kind: "subquery", use: "scalar", select: nested(cursor) };
    const items = cursor.parenthesised(() => expression(cursor));
    return items.length === 1 ? items[0] : refuse("A row constructor such as (a, b)");
  }
  if (cursor.take("case")) return caseExpression(cursor);
  if (cursor.take("interval")) return { ...call("interval", expression(cursor)), option: cursor.next() };
  if (/^\w/.test(cursor.peek()) && cursor.peek(1) === "(") return functionCall(cursor);
  const bare = cursor.take(...BARE_CALLS);
  return bare ? call(bare) : columnName(cursor);
}

export function columnName(cursor: Cursor): ColumnName {
  const names = [cursor.name()];
  while (cursor.take(".")) names.push(cursor.name());
  return { kind: "column", table: names.at(-2), name: names.at(-1)! };
}

/** The arguments are conditions and results in turn, then the ELSE. */
function caseExpression(cursor: Cursor): Expression {
  const subject = cursor.peek() === "when" ? undefined : expression(cursor);
  const args: Expression[] = [];
  while (cursor.take("when")) {
    args.push(subject ? call("=", subject, expression(cursor)) : expression(cursor));
    cursor.expect("then");
    args.push(expression(cursor));
  }
  args.push(cursor.take("else") ? expression(cursor) : call("null"));
  cursor.expect("end");
  return call("case", ...args);
}

function functionCall(cursor: Cursor): Expression {
  const result = call(cursor.next());
  cursor.expect("(");
  if (result.name === "count" && cursor.take("* )")) return call("count", call("true"));
  if (result.name === "timestampdiff") result.option = [cursor.next(), cursor.expect(",")][0];
  else result.option = cursor.take("distinct");
  if (cursor.peek() !== ")") result.args = cursor.list(() => expression(cursor));
  if (result.name === "cast" && cursor.take("as")) {
    result.option = cursor.next();
    cursor.take("integer");
    if (cursor.peek() === "(") result.args.push(...cursor.parenthesised(() => unary(cursor)));
  }
  cursor.expect(")");
  return result;
}

function nested(cursor: Cursor): Select {
  cursor.expect("( select");
  const result = select(cursor);
  cursor.expect(")");
  return result;
}

export function alias(cursor: Cursor): string | undefined {
  return cursor.take("as") || cursor.atName() ? cursor.nameOrString() : undefined;
}

function item(cursor: Cursor): Select["items"][number] {
  if (cursor.take("*")) return { all: true };
  if (cursor.peek(1) === "." && cursor.peek(2) === "*")
    return { all: true, table: [cursor.name(), cursor.expect(". *")][0] };
  const start = cursor.position;
  const value = expression(cursor);
  const name = alias(cursor) ?? (value.kind === "column" ? value.name : cursor.text(start));
  return { value, name: value.kind === "literal" ? name.replace(/^'(.*)'$/s, "$1") : name };
}

function tableReference(cursor: Cursor): TableReference {
  const from = cursor.peek() === "(" ? nested(cursor) : cursor.tableName();
  return { from, alias: alias(cursor) ?? (typeof from === "string" ? from : cursor.stuck()) };
}

function tables(cursor: Cursor): TableReference[] {
  const found = [tableReference(cursor)];
  for (let join; (join = cursor.take(",", "join", "inner join", "cross join", "left join", "left outer join"));) {
    const [table, left] = [tableReference(cursor), join.startsWith("left")];
    const joined = left ? cursor.expect("on") : join !== "," && cursor.take("on");
    found.push({ ...table, left, on: joined ? expression(cursor) : undefined });
  }
  return found;
}

export const where = (cursor: Cursor): Expression | undefined =>
  cursor.take("where") ? expression(cursor) : undefined;

export function orderAndLimit(cursor: Cursor): Filter {
  const term = (): Filter["order"][number] => ({
    by: expression(cursor),
    descending: cursor.take("asc", "desc") === "desc",
  });
  const count = (): Literal => (["\0i", "\0d0\0"].includes(cursor.peek()) ? cursor.literal()! : cursor.stuck());
  const order = cursor.take("order by") ? cursor.list(term) : [];
  if (!cursor.take("limit")) return { order };
  const first = count();
  if (cursor.take(",")) return { order, offset: first, limit: count() };
  return { order, limit: first, offset: cursor.take("offset") && count() };
}

/** Reads what follows the word SELECT. */
export function select(cursor: Cursor): Select {
  const result: Select = {
    kind: "select",
    distinct: cursor.take("distinct", "all") === "distinct",
    items: cursor.list(() => item(cursor)),
    tables: cursor.take("from dual", "from") === "from" ? tables(cursor) : [],
    where: where(cursor),
    group: cursor.take("group by") ? cursor.list(() => expression(cursor)) : [],
    having: cursor.take("having") && expression(cursor),
    ...orderAndLimit(cursor),
  };
  const lock = cursor.take("for update", "for share", "lock in share mode");
  if (lock) result.locking = { mode: lock === "for update" ? "X" : "S", busy: cursor.take("nowait", "skip locked") };
  return result;
}
