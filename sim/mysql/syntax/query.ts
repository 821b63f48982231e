/** Expressions and SELECT, which contain each other. */
import { refuse } from "../../errors.ts";
import {
  call,
  isCall,
  selectAll,
  type Call,
  type ColumnName,
  type Expression,
  type Filter,
  type Literal,
  type Ordering,
  type Recursion,
  type Select,
  type TableReference,
} from "./ast.ts";
import type { Cursor } from "./cursor.ts";

const BARE_CALLS = ["null", "true", "false", "default", "current_timestamp", "current_date", "utc_timestamp"];
const JOINS = [
  ",",
  "join",
  "inner join",
  "cross join",
  "left join",
  "left outer join",
  "right join",
  "right outer join",
];

function chain(cursor: Cursor, operators: string[], operand: (cursor: Cursor) => Expression): Expression {
  let left = operand(cursor);
  for (let name; (name = cursor.take(...operators));) left = call(name, left, operand(cursor));
  return left;
}

export const expression = (cursor: Cursor): Expression => chain(cursor, ["or"], conjunction);
const conjunction = (cursor: Cursor): Expression => chain(cursor, ["and"], negation);
const negation = (cursor: Cursor): Expression =>
  cursor.take("not") ? call("not", negation(cursor)) : comparison(cursor);
const bitOr = (cursor: Cursor): Expression => chain(cursor, ["|"], bitAnd);
const bitAnd = (cursor: Cursor): Expression => chain(cursor, ["&"], sum);
const sum = (cursor: Cursor): Expression => chain(cursor, ["+", "-"], product);
const product = (cursor: Cursor): Expression => chain(cursor, ["*", "/", "%", "div", "mod"], unary);

/**
 * `(a, b) = (1, 2)` and `(a, b) IN (...)`, part by part. Any other use of a row is refused when it is compiled. The
 * FALSE hides the parts from lookups by key, since the optimiser may scan the table for them.
 */
function matchRows(row: Call, candidates: Expression[]): Expression {
  const equal = (other: Expression): Expression =>
    isCall(other, "row") && other.args.length === row.args.length
      ? row.args.map((part, at) => call("=", part, other.args[at])).reduce((a, b) => call("and", a, b))
      : call("=", row, other);
  return candidates.reduce((others, candidate) => call("or", others, equal(candidate)), call("false"));
}

function among(cursor: Cursor, value: Expression): Expression {
  const list = cursor.parenthesised(() => expression(cursor));
  if (isCall(value, "row") && list.length > 0) return matchRows(value, list);
  return { kind: "call", name: "in", args: [value, ...list] };
}

function comparison(cursor: Cursor): Expression {
  let left = predicate(cursor);
  for (let name; (name = cursor.take("=", "<>", "!=", "<", "<=", ">", ">=", "<=>", "is not", "is"));) {
    if (name.startsWith("is")) left = call(`is ${cursor.expect("null", "true", "false")}`, left);
    else if (name === "=" && isCall(left, "row")) left = matchRows(left, [predicate(cursor)]);
    else left = call(name, left, predicate(cursor));
    if (name === "is not") left = call("not", left);
  }
  return left;
}

function predicate(cursor: Cursor): Expression {
  const left = bitOr(cursor);
  const phrase = cursor.take("in", "between", "like", "not in", "not between", "not like");
  if (!phrase) return left;
  let result: Expression;
  if (phrase.endsWith("like"))
    result = call("like", left, sum(cursor), ...(cursor.take("escape") ? [unary(cursor)] : []));
  else if (phrase.endsWith("between")) result = call("between", left, sum(cursor), (cursor.expect("and"), sum(cursor)));
  else if (opensQuery(cursor)) result = { kind: "subquery", use: "in", select: nested(cursor), operand: left };
  else result = among(cursor, left);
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
  if (cursor.take("b \0s")) return call("b'...'");
  if (cursor.take("_binary")) return binaryString(cursor);
  const literal = cursor.literal();
  if (literal) return cursor.peek()[0] === "\0" ? cursor.stuck() : literal;
  if (cursor.take("exists")) return { kind: "subquery", use: "exists", select: nested(cursor) };
  if (cursor.peek() === "(") {
    if (opensQuery(cursor)) return { kind: "subquery", use: "scalar", select: nested(cursor) };
    const items = cursor.parenthesised(() => expression(cursor));
    return items.length > 1 ? call("row", ...items) : (items[0] ?? cursor.stuck());
  }
  if (cursor.take("@@"))
    return { ...call("@@"), option: (cursor.take("session .", "global .", "local ."), cursor.next()) };
  if (cursor.peek() === "@") refuse("A user variable");
  if (cursor.take("case")) return caseExpression(cursor);
  if (cursor.take("interval")) return { ...call("interval", expression(cursor)), option: cursor.next() };
  if (/^\w/.test(cursor.peek()) && cursor.peek(1) === "(") return functionCall(cursor);
  const bare = cursor.take(...BARE_CALLS);
  return bare ? call(bare) : columnName(cursor);
}

function binaryString(cursor: Cursor): Expression {
  const literal = cursor.literal() ?? cursor.stuck();
  return literal.type.kind === "text" ? { ...call("cast", literal), option: "binary" } : literal;
}

export function columnName(cursor: Cursor): ColumnName {
  const names = [cursor.name()];
  while (cursor.take(".")) names.push(cursor.name());
  return { kind: "column", table: names.at(-2), name: names[names.length - 1] };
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
  if (result.name === "count" && cursor.take("*")) result.args = [call("true")];
  else if (result.name === "timestampdiff") result.option = [cursor.next(), cursor.expect(",")][0];
  else result.option = cursor.take("distinct");
  if (cursor.peek() !== ")") result.args = cursor.list(() => expression(cursor));
  if (result.name === "cast" && cursor.take("as")) {
    result.option = cursor.next();
    cursor.take("integer");
    if (cursor.peek() === "(") result.args.push(...cursor.parenthesised(() => unary(cursor)));
  }
  if (result.name === "group_concat") {
    if (cursor.take("order by")) result.order = ordering(cursor);
    const value = result.args.length === 1 ? result.args[0] : call("concat", ...result.args);
    result.args = [value, ...(cursor.take("separator") ? [primary(cursor)] : [])];
  }
  cursor.expect(")");
  if (cursor.take("over")) {
    cursor.expect("(");
    const partition = cursor.take("partition by") ? cursor.list(() => expression(cursor)) : [];
    result.over = { partition, order: cursor.take("order by") ? ordering(cursor) : [] };
    cursor.expect(")");
  }
  return result;
}

/** Whether a query in parentheses comes next, and not an expression or a join that only begins with one. */
export function opensQuery(cursor: Cursor, ahead = 0): boolean {
  if (cursor.peek(ahead) !== "(") return false;
  if (["select", "with"].includes(cursor.peek(ahead + 1))) return true;
  return (
    opensQuery(cursor, ahead + 1) &&
    ["union", ")", "order", "limit"].includes(cursor.peek(cursor.closing(ahead + 1) + 1))
  );
}

function nested(cursor: Cursor): Select {
  cursor.expect("(");
  const result = queryExpression(cursor);
  cursor.expect(")");
  return result;
}

function alias(cursor: Cursor): string | undefined {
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
  const lateral = cursor.take("lateral") !== undefined;
  if (lateral || opensQuery(cursor)) return { from: nested(cursor), lateral, alias: alias(cursor) ?? cursor.stuck() };
  if (cursor.take("(")) {
    const from = tables(cursor);
    cursor.expect(")");
    return { from, alias: "" };
  }
  const isQualified = cursor.peek(1) === ".";
  if (isQualified && cursor.peekName().toLowerCase() === "information_schema") {
    const [, , name] = [cursor.name(), cursor.expect("."), cursor.name()];
    return { from: { kind: "listing", name: name.toLowerCase() }, alias: alias(cursor) ?? name };
  }
  const name = cursor.tableName();
  const defined = isQualified ? undefined : cursor.queries.get(name);
  if (typeof defined?.from === "object" && "isUsed" in defined.from) defined.from.isUsed = true;
  return { from: name, ...defined, alias: alias(cursor) ?? name };
}

export function tables(cursor: Cursor): TableReference[] {
  const found = [tableReference(cursor)];
  for (let join: string | undefined; (join = cursor.take(...JOINS));) {
    const table = tableReference(cursor);
    table.outer = join.startsWith("left") ? "left" : join.startsWith("right") ? "right" : undefined;
    const clause = table.outer ? cursor.expect("on", "using") : join !== "," && cursor.take("on", "using");
    if (clause === "on") table.on = expression(cursor);
    if (clause === "using") table.using = cursor.parenthesised(() => cursor.name());
    found.push(table);
  }
  return found;
}

export const where = (cursor: Cursor): Expression | undefined =>
  cursor.take("where") ? expression(cursor) : undefined;

const ordering = (cursor: Cursor): Ordering =>
  cursor.list(() => ({ by: expression(cursor), descending: cursor.take("asc", "desc") === "desc" }));

export function orderAndLimit(cursor: Cursor): Filter {
  const count = (): Literal =>
    (["\0i", "\0d0\0"].includes(cursor.peek()) ? cursor.literal() : undefined) ?? cursor.stuck();
  const order = cursor.take("order by") ? ordering(cursor) : [];
  if (!cursor.take("limit")) return { order };
  const first = count();
  if (cursor.take(",")) return { order, offset: first, limit: count() };
  return { order, limit: first, offset: cursor.take("offset") && count() };
}

/** Reads what follows the word WITH. Each use of a name becomes a derived table. */
export function withQueries(cursor: Cursor): void {
  const mayRecur = cursor.take("recursive");
  cursor.queries = new Map(cursor.queries);
  do {
    const name = cursor.name();
    const names = cursor.peek() === "(" ? cursor.parenthesised(() => cursor.name()) : undefined;
    const self: Recursion = { kind: "recursion", isUsed: false };
    if (mayRecur) cursor.queries.set(name, { from: self, names });
    cursor.expect("as");
    const query = nested(cursor);
    cursor.queries.set(name, { from: self.isUsed ? recursive(query, self) : query, names });
  } while (cursor.take(","));
}

function recursive({ tables: [table], order, limit }: Select, self: Recursion): TableReference["from"] {
  const from = table?.from;
  if (typeof from !== "object" || !("parts" in from) || order.length > 0 || limit)
    refuse("A recursive query other than a UNION with no ORDER BY or LIMIT");
  return { ...from, self };
}

/** A SELECT or a UNION of several, with any WITH before it. A UNION becomes a SELECT from a derived table. */
export function queryExpression(cursor: Cursor): Select {
  const { queries } = cursor;
  if (cursor.take("with")) withQueries(cursor);
  const parts: Select[] = [];
  let [distinctParts, isEnclosed] = [0, false];
  for (
    let operator: string | undefined = "first";
    operator;
    operator = cursor.take("union all", "union distinct", "union")
  ) {
    isEnclosed = cursor.peek() === "(";
    parts.push(isEnclosed ? nested(cursor) : (cursor.expect("select"), select(cursor)));
    if (operator === "union" || operator === "union distinct") distinctParts = parts.length;
  }
  if (["intersect", "except"].includes(cursor.peek())) refuse(cursor.peek().toUpperCase());
  const last = parts[parts.length - 1];
  const { order, limit, offset } = isEnclosed ? orderAndLimit(cursor) : last;
  cursor.queries = queries;
  if (parts.length === 1 && (!isEnclosed || (order.length === 0 && !limit))) return last;
  if (!isEnclosed) Object.assign(last, { order: [], limit: undefined, offset: undefined });
  return { ...selectAll({ kind: "union", parts, distinctParts }), order, limit, offset };
}

/** Reads what follows the word SELECT. */
function select(cursor: Cursor): Select {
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
  if (!lock) return result;
  const of = cursor.take("of") && cursor.list(() => cursor.name());
  return {
    ...result,
    locking: { mode: lock === "for update" ? "X" : "S", of, busy: cursor.take("nowait", "skip locked") },
  };
}
