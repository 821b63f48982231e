import pg from "pg";
import postgres from "postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { runInLab, sends } from "./rig.js";

const run = (script) => runInLab(script, { strategy: { database: "postgres" } });

test("both drivers connect with TLS", async () => {
  const { value } = await run(async () => {
    const url = "postgres://app:secret@primary/app";
    const pool = new pg.Pool({ connectionString: url, ssl: { rejectUnauthorized: true } });
    const sql = postgres(url, { ssl: "require" });
    return [(await pool.query("SELECT 1 AS n")).rows[0].n, (await sql`SELECT 2 AS n`)[0].n];
  });
  assert.equal(value, [1, 2]);
});

test("a prepared statement is one command, whatever its name", async () => {
  const outcome = await run(async ({ primary }) => {
    for (const name of ["one", "one", undefined]) await primary.query({ name, text: "SELECT $1::int", values: [1] });
  });
  const commands = sends(outcome).map(({ command }) => JSON.stringify(command));
  assert.equal([commands.length, new Set(commands).size], [3, 1]);
});

test("a pool's own queries may reach any replica, and a client that it lends stays on one", async () => {
  const outcome = await run(async ({ replica }) => {
    await replica.query("SELECT 1");
    const client = await replica.connect();
    await client.query("SELECT 2");
    await client.query("SELECT 3");
  });
  assert.equal(
    sends(outcome).map(({ command }) => command.held),
    [undefined, "first", "later"],
  );
});

test.run();
