/** Expressions and SELECT, which contain each other. */
import {
  call,
  isCall,
  type Call,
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
  const left = sum(cursor);
  const phrase = cursor.take("in", "between", "like", "not in", "not between", "not like");
  if (!phrase) return left;
  let result: Expression;
  if (phrase.endsWith("like"))
    result = call("like", left, sum(cursor), ...(cursor.take("escape") ? [unary(cursor)] : []));
  else if (phrase.endsWith("between")) result = call("between", left, sum(cursor), (cursor.expect("and"), sum(cursor)));
  else if (cursor.peek(1) === "select") result = { kind: "subquery", use: "in", select: nested(cursor), operand: left };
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
  if (cursor.take("_binary")) return binaryString(cursor);
  const literal = cursor.literal();
  if (literal) return cursor.peek()[0] === "\0" ? cursor.stuck() : literal;
  if (cursor.take("exists")) return { kind: "subquery", use: "exists", select: nested(cursor) };
  if (cursor.peek() === "(") {
    if (cursor.peek(1) === "select") return { kind: "subquery", use: "scalar", select: nested(cursor) };
    const items = cursor.parenthesised(() => expression(cursor));
    return items.length > 1 ? call("row", ...items) : (items[0] ?? cursor.stuck());
  }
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
  const lateral = cursor.take("lateral") !== undefined;
  if (lateral || cursor.peek() === "(")
    return { from: nested(cursor), lateral, alias: alias(cursor) ?? cursor.stuck() };
  const isQualified = cursor.peek(1) === ".";
  const name = cursor.tableName();
  return { from: (!isQualified && cursor.queries.get(name)) || name, alias: alias(cursor) ?? name };
}

function tables(cursor: Cursor): TableReference[] {
  const found = [tableReference(cursor)];
  for (let join; (join = cursor.take(",", "join", "inner join", "cross join", "left join", "left outer join"));) {
    const [table, left] = [tableReference(cursor), join.startsWith("left")];
    const hasCondition = left ? cursor.expect("on") : join !== "," && cursor.take("on");
    found.push({ ...table, left, on: hasCondition ? expression(cursor) : undefined });
  }
  return found;
}

export const where = (cursor: Cursor): Expression | undefined =>
  cursor.take("where") ? expression(cursor) : undefined;

const ordering = (cursor: Cursor): Filter["order"] =>
  cursor.list(() => ({ by: expression(cursor), descending: cursor.take("asc", "desc") === "desc" }));

export function orderAndLimit(cursor: Cursor): Filter {
  const count = (): Literal => (["\0i", "\0d0\0"].includes(cursor.peek()) ? cursor.literal()! : cursor.stuck());
  const order = cursor.take("order by") ? ordering(cursor) : [];
  if (!cursor.take("limit")) return { order };
  const first = count();
  if (cursor.take(",")) return { order, offset: first, limit: count() };
  return { order, limit: first, offset: cursor.take("offset") && count() };
}

/** Reads what follows the word WITH. Each use of a name becomes a derived table. */
export function withQueries(cursor: Cursor): Select {
  if (cursor.peek() === "recursive") cursor.stuck();
  do {
    const name = cursor.name();
    cursor.expect("as");
    cursor.queries.set(name, nested(cursor));
  } while (cursor.take(","));
  cursor.expect("select");
  return select(cursor);
}

/** Reads what follows the word SELECT. */
export function select(cursor: Cursor): Select {
  const distinct = cursor.take("distinct", "all") === "distinct";
  const start = cursor.position;
  const numbering = cursor.take("* , row_number ( ) over ( order by") && {
    order: ordering(cursor),
    name: (cursor.expect(")"), alias(cursor) ?? cursor.text(start + 2)),
  };
  const result: Select = {
    kind: "select",
    distinct,
    items: numbering ? [{ all: true }] : cursor.list(() => item(cursor)),
    numbering,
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
