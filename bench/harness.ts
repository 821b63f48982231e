/**
 * What a careful team would write without the lab: fast-check's scheduler over ioredis-mock and sql.js. It runs the
 * same strategy code, with one scheduled step for each start and each command, and reuses its stores between runs.
 */
import fc from "fast-check";
import { createRequire } from "node:module";
import initSqlJs from "sql.js";
import { cached } from "../sim/intern.ts";
import type { Context, Repository, Strategy } from "../sim/strategy.ts";

type Call = (...args: unknown[]) => unknown;

/** Makes the runs, each with two readers and two writers, and gives the number that ended stale. */
export async function harness(strategy: Strategy): Promise<(runs: number) => Promise<number>> {
  const cache: Record<string, Call> = new (createRequire(import.meta.url)("ioredis-mock"))();
  const database = new (await initSqlJs()).Database();
  database.run(
    "CREATE TABLE items (id INT PRIMARY KEY, value TEXT, version INT); INSERT INTO items VALUES (1, 'v0', 0)",
  );
  const statements = new Map<string, initSqlJs.Statement>();

  function query(sql: string, values: initSqlJs.SqlValue[] = []): [initSqlJs.ParamsObject[]] {
    const statement = cached(statements, sql, () => database.prepare(sql));
    statement.bind(values);
    const rows = statement.step() ? [statement.getAsObject()] : [];
    statement.reset();
    return [rows];
  }

  function contextWith(turn: () => Promise<unknown>): Context {
    const later =
      (call: Call): Call =>
      (...args) =>
        turn().then(() => call(...args));
    const redis = Object.fromEntries(
      ["get", "set", "del", "eval"].map((name) => [name, later(cache[name].bind(cache))]),
    );
    const pool = { query: later(query as Call) };
    return { redis, primary: pool, replica: pool, params: strategy.params } as unknown as Context;
  }

  const outsider = (await strategy.create(contextWith(() => Promise.resolve()))) as Repository;
  return async (runs) => {
    let stale = 0;
    const property = fc.asyncProperty(fc.scheduler(), fc.boolean(), async (scheduler, warm) => {
      await cache.flushall();
      query("UPDATE items SET value = 'v0', version = 0");
      if (warm) await outsider.read(1);
      const turn = (): Promise<void> => scheduler.schedule(Promise.resolve());
      const app = (await strategy.create(contextWith(turn))) as Repository;
      const requests = [() => app.read(1), () => app.read(1), () => app.write(1, "v1"), () => app.write(1, "v2")];
      await scheduler.waitFor(Promise.all(requests.map((request) => turn().then(request))));
      if ((await outsider.read(1)) !== query("SELECT value FROM items")[0][0].value) stale++;
    });
    await fc.assert(property, { numRuns: runs, seed: 1 });
    return stale;
  };
}
