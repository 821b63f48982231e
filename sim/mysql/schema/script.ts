/** Reads a schema as people write it, and as SHOW CREATE TABLE, mysqldump and migration tools print it. */
import { LabError, refuse } from "../../errors.ts";
import { SqlError } from "../errors.ts";
import { lift, splitScript } from "../syntax/lexer.ts";

const DATA = /^(insert|replace|update|delete)\b/i;
const IGNORED =
  /^(set(?! +(global|persist|@@global(?!\.gtid_purged))| .*isolation)|use|lock tables?|unlock tables?|begin|start transaction|commit|delimiter$|drop (database|schema))\b/i;
/** A dump wraps each of these words in a versioned comment. */
const STORED_PROGRAM =
  /^(?:delimiter\s+\S+\s+)?(?:create|drop)\s+(?:or\s+replace\s+)?(?:definer\s*=\s*\S+\s+)?(trigger|procedure|function|event)\b/i;

export const isWrite = (sql: string): boolean => DATA.test(lift(sql).shape.trimStart());

/** Gives whatever goes wrong in `action` as a LabError that quotes the SQL. */
export function explaining<T>(what: string, sql: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw explained(what, sql, error);
  }
}

/** The error as a LabError that quotes the SQL. A fault in the lab itself is returned unchanged. */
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

export function refuseStoredProgram(sql: string): void {
  const kind = STORED_PROGRAM.exec(
    sql
      .slice(0, 300)
      .replace(/\/\*M?!\d*|\*\//g, " ")
      .trim(),
  )?.[1];
  if (kind)
    refuse(`A stored ${kind.toLowerCase()}`, "leave it out of the schema if the code under test does not rely on it");
}
