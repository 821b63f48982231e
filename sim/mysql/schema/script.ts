/** Reads a schema as people write it, and as SHOW CREATE TABLE, mysqldump and migration tools print it. */
import { LabError, refuse } from "../../errors.ts";
import type { SchemaScript } from "../../process/types.ts";
import { fail, SqlError } from "../errors.ts";
import { Cursor } from "../syntax/cursor.ts";
import { lift, splitScript } from "../syntax/lexer.ts";
import { alter } from "./alter.ts";
import { takeEncoding, type Encoding } from "./column.ts";
import { Draft } from "./draft.ts";
import type { Table } from "./table.ts";

const DATA = /^(insert|replace|update|delete)\b/i;
const IGNORED =
  /^(set(?! +(global|persist|@@global(?!\.gtid_purged))| .*isolation)|use|lock tables?|unlock tables?|begin|start transaction|commit|drop (database|schema))\b/i;

export type Schema = readonly SchemaScript[];

export const isWrite = (sql: string): boolean => DATA.test(lift(sql).shape.trimStart());

/** Gives whatever goes wrong in `action` as a LabError that quotes the SQL. */
export function explaining<T>(what: string, sql: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw explained(what, sql, error);
  }
}

/** A fault of the lab's own stays as it is. */
export function explained(what: string, sql: string, error: unknown): unknown {
  const isTooLarge = error instanceof RangeError && /call stack|string length/.test(error.message);
  if (!(error instanceof LabError || error instanceof SqlError || isTooLarge)) return error;
  const message = isTooLarge ? "An expression that is nested this deeply is not modelled." : error.message;
  const line = sql.replace(/\s+/g, " ");
  return new LabError(`${message}\n  in ${what}: ${line.length > 200 ? `${line.slice(0, 200)}...` : line}`);
}

/** The statements that define and fill the tables. */
export function statementsOf(script: string): string[] {
  // Drizzle's migration files mark the end of each statement with a comment of their own kind.
  return splitScript(script.replace(/--> statement-breakpoint/g, "")).filter((sql) => !IGNORED.test(sql));
}

function tableOf(data: string): string {
  // A dump's rows can run to megabytes, and the name comes before them.
  const cursor = new Cursor(lift(data.split("(", 1)[0]));
  cursor.next();
  cursor.take("ignore");
  cursor.take("into", "from");
  return cursor.tableName();
}

/** The tables, and the statements that fill them. */
export function readSchema(schema: Schema): { tables: Table[]; data: SchemaScript[] } {
  const drafts = new Map<string, Draft>();
  const database: Encoding = {};
  const data: SchemaScript[] = [];
  const filled = new Set<string>();
  const find = (name: string): Draft => drafts.get(name) ?? fail("ER_NO_SUCH_TABLE", name);

  function fill(name: string, sql: string): void {
    data.push({ name, sql });
    filled.add(tableOf(sql));
  }

  function define(sql: string): void {
    const lifted = lift(sql);
    const cursor = new Cursor(lifted);
    const verb = cursor.take(
      "create table",
      "alter table",
      "create index",
      "create unique index",
      "drop index",
      "drop table",
      "create database",
      "create schema",
    );
    if (!verb) refuse(`${cursor.text(0, 2).toUpperCase()} in a schema`);
    const guarded = cursor.take("if not exists", "if exists");
    const name = cursor.tableName();
    if (verb === "create table") {
      if (drafts.has(name) && guarded) return;
      if (drafts.has(name)) throw new LabError(`Table '${name}' already exists`);
      const draft = new Draft(drafts.size, name);
      drafts.set(name, draft);
      cursor.parenthesised(() => draft.element(cursor, lifted.literals));
      draft.options(cursor);
    } else if (verb === "alter table") {
      cursor.list(() => alter(find(name), cursor, lifted.literals, filled.has(name)));
    } else if (verb === "drop table") {
      const names = [name, ...(cursor.take(",") ? cursor.list(() => cursor.tableName()) : [])];
      if (names.some((table) => drafts.has(table))) refuse("Dropping a table that the schema has created");
    } else if (verb.endsWith("index")) {
      cursor.expect("on");
      const draft = find(cursor.tableName());
      if (verb === "drop index") draft.dropKey(name);
      else draft.index(cursor, name, verb.includes("unique"));
    } else while (takeEncoding(cursor, database));
    cursor.end();
  }

  for (const { name, sql: script } of schema)
    for (const sql of statementsOf(script))
      explaining(name, sql, () => (DATA.test(sql) ? fill(name, sql) : define(sql)));
  for (const [name, draft] of drafts) explaining("the table", name, () => draft.finish(database));
  for (const [name, draft] of drafts) explaining("the table", name, () => draft.link((parent) => find(parent).table));
  return { tables: [...drafts.values()].map((draft) => draft.table), data };
}
