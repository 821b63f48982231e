import { refuse } from "../../errors.ts";
import type { Assignment, Characteristics, Control, Insert, Isolation, Modify, Statement } from "./ast.ts";
import type { Cursor } from "./cursor.ts";
import { alias, columnName, expression, orderAndLimit, select, where, withQueries } from "./query.ts";

const LEVELS: Isolation[] = ["read uncommitted", "read committed", "repeatable read", "serializable"];

export function parseStatement(cursor: Cursor): Statement {
  const verb = cursor.take("select", "with", "insert", "replace", "update", "delete from");
  let statement: Statement;
  if (verb === "select") statement = select(cursor);
  else if (verb === "with") statement = withQueries(cursor);
  else if (verb === "insert" || verb === "replace") statement = insert(cursor, verb === "replace");
  else statement = verb ? modify(cursor, verb === "update") : control(cursor);
  if (cursor.peek() === ";") refuse("More than one statement in a query");
  cursor.end();
  return statement;
}

function assignments(cursor: Cursor): Assignment[] {
  return cursor.list(() => ({ column: columnName(cursor), value: (cursor.expect("="), expression(cursor)) }));
}

function insert(cursor: Cursor, replace: boolean): Insert {
  const ignore = !replace && cursor.take("ignore") !== undefined;
  cursor.take("into");
  const result: Insert = { kind: "insert", table: cursor.tableName(), rows: [], replace, ignore };
  if (cursor.take("set")) {
    const pairs = assignments(cursor);
    result.columns = pairs.map(({ column }) => column.name);
    result.rows = [pairs.map(({ value }) => value)];
  } else {
    if (cursor.peek() === "(") result.columns = cursor.parenthesised(() => columnName(cursor).name);
    if (cursor.peek() === "select") refuse("INSERT ... SELECT");
    cursor.expect("values", "value");
    result.rows = cursor.list(() => cursor.parenthesised(() => expression(cursor)));
  }
  if (cursor.take("as")) result.alias = cursor.name();
  if (!replace && cursor.take("on duplicate key update")) result.updates = assignments(cursor);
  return result;
}

function modify(cursor: Cursor, isUpdate: boolean): Modify {
  const table = cursor.tableName();
  const result: Modify = {
    kind: "modify",
    table,
    alias: alias(cursor) ?? table,
    assignments: isUpdate ? (cursor.expect("set"), assignments(cursor)) : undefined,
    where: where(cursor),
    ...orderAndLimit(cursor),
  };
  return result.offset ? refuse("An offset in UPDATE or DELETE") : result;
}

function control(cursor: Cursor): Control {
  const kind = "control";
  if (cursor.take("begin work", "begin")) return { kind, action: "begin" };
  if (cursor.take("start transaction")) {
    const options = cursor.peek()
      ? cursor.list(() => cursor.expect("read only", "read write", "with consistent snapshot"))
      : [];
    const readOnly = options.includes("read only") || (options.includes("read write") ? false : undefined);
    return { kind, action: "begin", readOnly, snapshot: options.includes("with consistent snapshot") };
  }
  if (cursor.take("savepoint")) return { kind, action: "savepoint", name: cursor.name() };
  if (cursor.take("release savepoint")) return { kind, action: "release", name: cursor.name() };
  if (cursor.take("set")) return set(cursor);
  const action = cursor.expect("commit", "rollback");
  cursor.take("work");
  const partial = action === "rollback" && cursor.take("to savepoint", "to");
  return partial ? { kind, action: "rollback to", name: cursor.name() } : { kind, action };
}

function set(cursor: Cursor): Control {
  const base = { kind: "control", action: "set" } as const;
  const scope = cursor.take("session", "local", "@@ session .", "@@");
  if (cursor.take("transaction")) return { ...base, [scope ? "session" : "next"]: characteristics(cursor) };
  const name = cursor.next();
  if (name !== "names") cursor.take("=");
  const value = String(cursor.peek()[0] === "\0" ? cursor.value() : cursor.next()).toLowerCase();
  if (name === "autocommit" && /^(0|1|on|off|true|false)$/.test(value))
    return { ...base, autocommit: /1|on|true/.test(value) };
  const isolation = LEVELS.find((level) => level.replace(" ", "-") === value);
  if (/^(transaction|tx)_isolation$/.test(name) && isolation && scope !== "@@")
    return { ...base, session: { isolation } };
  // These restate what the model assumes.
  if ((name === "names" && value === "utf8mb4") || (name === "time_zone" && /^(\+00:00|utc)$/.test(value))) return base;
  return refuse(`SET ${name} ${value}`);
}

function characteristics(cursor: Cursor): Characteristics {
  const result: Characteristics = {};
  do {
    if (cursor.take("isolation level")) result.isolation = cursor.expect(...LEVELS);
    else result.readOnly = cursor.expect("read only", "read write") === "read only";
  } while (cursor.take(","));
  return result;
}
