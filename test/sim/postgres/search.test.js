/** PostgreSQL's own events, as the search meets them. */
import pg from "pg";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";

const UPDATE = "UPDATE items SET value = $1 WHERE id = $2";
const select = async (db, id) => (await db.query("SELECT value FROM items WHERE id = $1", [id])).rows[0].value;
const textsOf = ({ results }) => results[0].races.flatMap(({ steps }) => steps.map(({ text }) => text)).join("\n");

async function inTransaction(pool, work) {
  const client = await pool.connect();
  try {
    await client.query("BEGIN");
    await work(client);
    await client.query("COMMIT");
  } finally {
    client.release(true);
  }
}

test("two writers that lock rows in opposite orders deadlock", async () => {
  const strategy = {
    database: "postgres",
    create: ({ primary }) => ({
      read: (id) => select(primary, id),
      write: (id, value) =>
        inTransaction(primary, async (client) => {
          await client.query(UPDATE, [value, id]);
          await client.query("SELECT FROM items WHERE id <> $1 FOR UPDATE", [id]);
        }),
    }),
  };
  const result = await check(strategy, { readers: 0, writers: 2, keys: 2, replicas: 0, checks: ["completes"] });
  assert.is(result.verdict, "race");
  assert.match(textsOf(result), "deadlock");
});

test("a wait longer than lock_timeout fails its request", async () => {
  const strategy = {
    database: "postgres",
    create: ({ primary }) => ({
      read: (id) => select(primary, id),
      write: (id, value) =>
        inTransaction(primary, async (client) => {
          await client.query("SET LOCAL lock_timeout = 100");
          await client.query(UPDATE, [value, id]);
        }),
    }),
  };
  const result = await check(strategy, { readers: 0, writers: 2, replicas: 0, checks: ["completes"] });
  assert.match(textsOf(result), "times out");
});

test("a listener that invalidates misses the notification when its connection drops", async () => {
  const strategy = {
    database: "postgres",
    create: ({ primary, redis }) => ({
      async read(id) {
        const hit = await redis.get("item");
        return hit ?? select(primary, id).then((value) => redis.set("item", value).then(() => value));
      },
      write: (id, value) =>
        primary.query(`WITH it AS (${UPDATE} RETURNING id) SELECT pg_notify('items', '') FROM it`, [value, id]),
    }),
    async worker({ redis }) {
      async function listen() {
        const client = new pg.Client({ host: "primary", user: "app" });
        client.on("error", () => {}).on("end", () => listen().catch(() => {}));
        client.on("notification", () => redis.del("item"));
        await client.connect();
        await client.query("LISTEN items");
      }
      await listen();
      // A write may have come before the worker was listening.
      await redis.del("item");
    },
  };
  const options = { readers: 0, writers: 1, replicas: 0, checks: ["converges"] };
  const [calm, dropped] = [await check(strategy, options), await check(strategy, { ...options, dbFail: 1 })];
  assert.equal([calm.verdict, dropped.verdict], ["safe", "race"]);
});

test("--database cannot contradict the strategy", async () => {
  const strategy = { database: "mysql", create: () => ({ read() {}, write() {} }) };
  const error = await check(strategy, { database: "postgres" }).catch((thrown) => thrown);
  assert.match(error.message, "is written for mysql");
});

test.run();
