/** Reads a schema as people write it, and as SHOW CREATE TABLE, mysqldump and migration tools print it. */
import { LabError, refuse } from "../../errors.ts";
import { fail, SqlError } from "../errors.ts";
import { Cursor } from "../syntax/cursor.ts";
import { lift, splitScript } from "../syntax/lexer.ts";
import { takeEncoding, type Encoding } from "./column.ts";
import { Draft } from "./draft.ts";
import type { Table } from "./table.ts";

const DATA = /^(insert|replace|update|delete)\b/i;
const IGNORED =
  /^(set(?! +(global|persist|@@global)| .*isolation)|use|lock tables?|unlock tables?|begin|start transaction|commit|drop (database|schema))\b/i;

/** Gives whatever goes wrong in `action` as a LabError that quotes the SQL. */
export function explaining<T>(what: string, sql: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof LabError || error instanceof SqlError ? explained(what, sql, error) : error;
  }
}

export function explained(what: string, sql: string, error: Error): LabError {
  const line = sql.replace(/\s+/g, " ");
  return new LabError(`${error.message}\n  in ${what}: ${line.length > 200 ? `${line.slice(0, 200)}...` : line}`);
}

/** The statements that define and fill the tables. */
export function statementsOf(script: string): string[] {
  // Drizzle's migration files mark the end of each statement with a comment of their own kind.
  return splitScript(script.replace(/--> statement-breakpoint/g, "")).filter((sql) => !IGNORED.test(sql));
}

/** The tables, and the statements that fill them. */
export function readSchema(script: string): { tables: Table[]; data: string[] } {
  const drafts = new Map<string, Draft>();
  const database: Encoding = {};
  const find = (name: string): Draft => drafts.get(name) ?? fail("ER_NO_SUCH_TABLE", name);

  function define(sql: string): void {
    const lifted = lift(sql);
    const cursor = new Cursor(lifted);
    const verb = cursor.take(
      "create table",
      "alter table",
      "create index",
      "create unique index",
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
      cursor.list(() => (cursor.expect("add column", "add"), find(name).element(cursor, lifted.literals)));
    } else if (verb === "drop table") {
      const names = [name, ...(cursor.take(",") ? cursor.list(() => cursor.tableName()) : [])];
      if (names.some((table) => drafts.has(table))) refuse("Dropping a table that the schema has created");
    } else if (verb.endsWith("index")) {
      cursor.expect("on");
      find(cursor.tableName()).index(cursor, name, verb.includes("unique"));
    } else while (takeEncoding(cursor, database));
    cursor.end();
  }

  const statements = statementsOf(script);
  for (const sql of statements) if (!DATA.test(sql)) explaining("the schema", sql, () => define(sql));
  if (drafts.size === 0) throw new LabError("The schema has no CREATE TABLE statement.");
  for (const [name, draft] of drafts) explaining("the table", name, () => draft.finish(database));
  for (const [name, draft] of drafts) explaining("the table", name, () => draft.link((parent) => find(parent).table));
  return { tables: [...drafts.values()].map((draft) => draft.table), data: statements.filter((sql) => DATA.test(sql)) };
}
