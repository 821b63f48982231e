import { refuse } from "../../errors.ts";
import { isAssumed } from "../variables.ts";
import type {
  Assignment,
  Characteristics,
  Control,
  Insert,
  Isolation,
  JoinedModify,
  Modify,
  Settings,
  Statement,
} from "./ast.ts";
import type { Cursor } from "./cursor.ts";
import {
  columnName,
  expression,
  opensQuery,
  orderAndLimit,
  queryExpression,
  tables,
  where,
  withQueries,
} from "./query.ts";
import { describeTable, show } from "./show.ts";

const LEVELS: Isolation[] = ["read uncommitted", "read committed", "repeatable read", "serializable"];

export function parseStatement(cursor: Cursor): Statement {
  if (cursor.take("create", "alter", "drop", "rename", "truncate")) return { kind: "ddl" };
  const statement = read(cursor);
  cursor.end();
  return statement;
}

function read(cursor: Cursor): Statement {
  if (cursor.take("with")) withQueries(cursor);
  if (["select", "("].includes(cursor.peek())) return queryExpression(cursor);
  if (cursor.take("show")) return show(cursor);
  if (cursor.take("describe", "desc")) return describeTable(cursor);
  const verb = cursor.take("insert", "replace", "update", "delete");
  if (verb === "insert" || verb === "replace") return insert(cursor, verb === "replace");
  return verb ? modify(cursor, verb === "update") : control(cursor);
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
    if (cursor.peek() === "(" && !opensQuery(cursor))
      result.columns = cursor.parenthesised(() => columnName(cursor).name);
    if (cursor.take("values", "value")) result.rows = cursor.list(() => cursor.parenthesised(() => expression(cursor)));
    else result.select = queryExpression(cursor);
  }
  if (cursor.take("as")) result.alias = cursor.name();
  if (!replace && cursor.take("on duplicate key update")) result.updates = assignments(cursor);
  return result;
}

/** The tables that a DELETE with a join deletes from. */
function deleteTargets(cursor: Cursor): string[] {
  const start = cursor.position;
  const closer = cursor.take("from") ? "using" : "from";
  const targets = cursor.list(() => {
    const name = cursor.name();
    cursor.take(". *");
    return name;
  });
  if (cursor.take(closer)) return targets;
  cursor.position = start;
  cursor.expect("from");
  return [];
}

function modify(cursor: Cursor, isUpdate: boolean): Modify | JoinedModify {
  const targets = isUpdate ? [] : deleteTargets(cursor);
  const joined = tables(cursor);
  const common = {
    assignments: isUpdate ? (cursor.expect("set"), assignments(cursor)) : undefined,
    where: where(cursor),
  };
  const [{ from, alias }] = joined;
  if (joined.length > 1 || targets.length > 0 || typeof from !== "string")
    return { kind: "joined modify", tables: joined, targets, ...common };
  const result: Modify = { kind: "modify", table: from, alias, ...common, ...orderAndLimit(cursor) };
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
  if (cursor.take("set")) return { kind, action: "set", ...settings(cursor) };
  // There is one database, whatever it is called.
  if (cursor.take("use")) return (cursor.name(), { kind, action: "set" });
  const action = cursor.expect("commit", "rollback");
  cursor.take("work");
  const partial = action === "rollback" && cursor.take("to savepoint", "to");
  return partial ? { kind, action: "rollback to", name: cursor.name() } : { kind, action };
}

function settings(cursor: Cursor): Settings {
  const scope = cursor.take("session transaction", "local transaction", "transaction");
  if (scope) return { [scope === "transaction" ? "next" : "session"]: characteristics(cursor) };
  return Object.assign({}, ...cursor.list(() => setting(cursor))) as Settings;
}

function setting(cursor: Cursor): Settings {
  const scope = cursor.take("session", "local", "@@ session .", "@@");
  if (cursor.peek() === "@") refuse("A user variable");
  const name = cursor.next();
  if (name !== "names") cursor.take("=");
  const value = String(cursor.peek()[0] === "\0" ? cursor.value() : cursor.next()).toLowerCase();
  const flag = /^(0|1|on|off|true|false)$/.test(value) ? /1|on|true/.test(value) : undefined;
  if (name === "autocommit" && flag !== undefined) return { autocommit: flag };
  if (name === "foreign_key_checks" && flag !== undefined) return { foreignKeyChecks: flag };
  const isolation = LEVELS.find((level) => level.replace(" ", "-") === value);
  if (/^(transaction|tx)_isolation$/.test(name) && isolation && scope !== "@@") return { session: { isolation } };
  return isAssumed(name, value) ? {} : refuse(`SET ${name} ${value}`);
}

function characteristics(cursor: Cursor): Characteristics {
  const result: Characteristics = {};
  do {
    if (cursor.take("isolation level")) result.isolation = cursor.expect(...LEVELS);
    else result.readOnly = cursor.expect("read only", "read write") === "read only";
  } while (cursor.take(","));
  return result;
}
