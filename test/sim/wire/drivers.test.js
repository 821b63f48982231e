// Applications that open their own connections, searched with each driver.
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "#lab/index";
import { project } from "../process/project.js";

const NODE_MODULES = fileURLToPath(new URL("../../../node_modules", import.meta.url));

const ioredis = (name) => `import { Redis } from "${name}"; const redis = new Redis(process.env.REDIS_URL);`;
const nodeRedis = (name) =>
  `import { createClient } from "${name}"; const redis = await createClient({ url: process.env.REDIS_URL, pingInterval: 1000 }).on("error", () => {}).connect();`;
const MYSQL2 = `import mysql from "mysql2/promise"; const pool = mysql.createPool({ uri: process.env.DATABASE_URL, maxIdle: 1 }); const run = async (sql, values) => (await pool.execute(sql, values))[0];`;
const MARIADB = `import mariadb from "mariadb"; const pool = mariadb.createPool({ host: "primary" }); const run = (sql, values) => pool.query(sql, values);`;

// It keeps a count of its reads, so that it is searched in full whichever driver it has.
const application = (cache, database) => `${cache}
  ${database} let reads = 0;
  export async function read(id) { if (++reads > 99) return null;
    const hit = await redis.get("item:" + id);
    if (hit !== null) return hit;
    const [{ value }] = await run("SELECT value FROM items WHERE id = ?", [id]);
    await redis.set("item:" + id, value);
    return value;
  }
  export async function write(id, value) {
    await run("UPDATE items SET value = ? WHERE id = ?", [value, id]);
    await redis.del("item:" + id);
  }`;

function strategyFor(source, create = '() => import("./application.mjs")') {
  const path = project({
    "strategy.mjs": `export default {
      env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app:secret@primary/shop" },
      create: ${create},
    };`,
    "application.mjs": source,
  });
  symlinkSync(NODE_MODULES, join(dirname(path), "node_modules"));
  return path;
}

const summary = ({ verdict, states, caveats, races }) => ({
  verdict,
  states,
  caveats,
  steps: races.map(({ steps }) => steps.map(({ text }) => text)),
});

const scenario = ["one-writer", "read-write"];
const reference = await check(strategyFor(application(ioredis("ioredis"), MYSQL2)), { scenario });

test("an application with its own ioredis and mysql2 is safe alone, and has the race of cache-aside", () => {
  const [alone, together] = reference.results;
  assert.equal([alone.verdict, alone.caveats], ["safe", []]);
  assert.equal(
    together.races.map(({ cause }) => cause),
    ["stale-fill"],
  );
});

for (const [name, cache, database] of [
  ["ioredis 6", ioredis("ioredis6"), MYSQL2],
  ["iovalkey", ioredis("iovalkey"), MYSQL2],
  ["redis 4", nodeRedis("redis4"), MYSQL2],
  ["redis 5", nodeRedis("redis5"), MYSQL2],
  ["redis 6 and mariadb", nodeRedis("redis"), MARIADB],
]) {
  test(`with ${name} it has the same states and steps, each at its own line`, async () => {
    const { results } = await check(strategyFor(application(cache, database)), { scenario });
    assert.equal(results.map(summary), reference.results.map(summary));
    const lines = results[1].races[0].steps.filter(({ store }) => store === "cache").map(({ site }) => site?.line);
    assert.equal(lines, [4, 12, 7]);
  });
}

const SELECT = "SELECT value FROM items WHERE id = 1";
const UPDATE = "UPDATE items SET value = ? WHERE id = 1";

for (const [name, imports, setUp, select, update] of [
  [
    "Knex",
    'import knex from "knex";',
    'const db = knex({ client: "mysql2", connectionPool: primary.pool });',
    'db("items").where({ id })',
    'db.transaction((it) => it("items").where({ id }).update({ value }))',
  ],
  [
    "Sequelize",
    'import { Sequelize } from "sequelize";',
    'const db = new Sequelize({ dialect: "mysql", dialectModule: mysql2, host: "primary" });',
    `db.query("${SELECT}", { type: "SELECT" })`,
    `db.transaction((transaction) => db.query("${UPDATE}", { replacements: [value], transaction }))`,
  ],
  [
    "TypeORM",
    'import { DataSource } from "typeorm";',
    'const db = await new DataSource({ type: "mysql", driver: mysql2, host: "primary", database: "lab" }).initialize();',
    `db.query("${SELECT}")`,
    `db.transaction((it) => it.query("${UPDATE}", [value]))`,
  ],
]) {
  test(`${name} runs on the clients that create is given`, async () => {
    const path = strategyFor(
      `${imports}
      export async function create({ primary, mysql2 }) {
        ${setUp}
        return { read: async (id) => (await ${select})[0].value, write: (id, value) => ${update} };
      }`,
      "async (context) => (await import('./application.mjs')).create(context)",
    );
    const { verdict, results } = await check(path, { scenario: "read-write" });
    assert.is(verdict, "safe", results[0].caveats.join());
  });
}

test("an address that is not modelled is refused at the line that dialled it", async () => {
  for (const dial of [ioredis("ioredis"), nodeRedis("redis")]) {
    const source = application(`\n${dial.replace("process.env.REDIS_URL", '"redis://other.invalid"')}`, MYSQL2);
    const { message } = await check(strategyFor(source), { scenario }).catch((error) => error);
    assert.match(message, /other\.invalid:6379[^]*application\.mjs:2:/);
  }
});

test.run();
