/** Chooses between MySQL and PostgreSQL. PGlite is large, so it is imported only for a strategy that needs it. */
import assert from "node:assert/strict";
import { LabError } from "./errors.ts";
import { Database as MysqlDatabase, loadMysql } from "./mysql/database.ts";
import type { Program } from "./process/types.ts";
import type { DatabaseStore, Port } from "./store.ts";
import type { DatabaseName } from "./strategy.ts";

export const DATABASES = ["mysql", "postgres"] as const satisfies DatabaseName[];

export interface Database extends DatabaseStore {
  follow(): void;
}

let postgres: typeof import("./postgres/database.ts") | undefined;

/** The program on the database that `--database` names, if it names one. */
export function onDatabase(program: Program, database: DatabaseName | undefined): Program {
  const { strategy, name } = program;
  if (database === undefined || database === strategy.database) return program;
  if (strategy.database) {
    throw new LabError(`--database is ${database}, but ${name} is written for ${strategy.database}.`);
  }
  const recover = async (): Promise<Program | undefined> => {
    const next = await program.afterDivergence?.();
    return next && onDatabase(next, database);
  };
  return {
    ...program,
    strategy: Object.create(strategy, { database: { value: database, enumerable: true } }),
    afterDivergence: program.afterDivergence && recover,
  };
}

/** Must have resolved before `createDatabase`, and is not for use inside `withRuntime`. */
export async function loadDatabase({ strategy }: Program): Promise<void> {
  if (strategy.database !== "postgres") return loadMysql();
  postgres = await import("./postgres/database.ts");
  await postgres.loadPostgres();
}

export function createDatabase(port: Port, program: Program, size: { keys: number; replicas: number }): Database {
  const { schema, strategy } = program;
  const options = { schema, truth: strategy.truth, keys: size.keys, replicas: size.replicas };
  if (strategy.database !== "postgres") return new MysqlDatabase(port, options);
  assert.ok(postgres, "loadDatabase has resolved");
  return new postgres.PostgresDatabase(port, options);
}
