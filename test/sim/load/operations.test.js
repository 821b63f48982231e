import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { json, sim } from "../../commands/sim.js";
import { INSTANT, near, run } from "./run.js";

const SHOP = fileURLToPath(new URL("../../apps/shop/broken.mjs", import.meta.url));
const FLAGS = { ...INSTANT, reads: 200, writes: 5, duration: "4s", processes: 2, replicas: 0 };

const staleShares = ({ operations }) =>
  Object.fromEntries(operations.reads.map(({ name, count, stale }) => [name, stale / count]));

async function count(primary) {
  return (await primary.query("SELECT COUNT(*) AS n FROM notes"))[0][0].n;
}

async function through(redis, key, load) {
  const hit = await redis.get(key);
  if (hit !== null) return Number(hit);
  const value = await load();
  await redis.set(key, value);
  return value;
}

const notes = {
  dataKeys: ["views"],
  async setup({ primary, redis }) {
    await primary.query("CREATE TABLE notes (n INT PRIMARY KEY)");
    await redis.set("views", 7);
  },
  create: ({ primary, redis }) => ({
    reads: {
      kept: async () => ({ at: Date.now(), count: await through(redis, "kept", () => count(primary)) }),
      forgotten: () => through(redis, "forgotten", () => count(primary)),
      views: async () => Number(await redis.get("views")) - 7,
    },
    writes: {
      add: (n) => primary.query("INSERT INTO notes VALUES (?)", [n]).then(() => redis.del("kept")),
      view: () => redis.incr("views"),
    },
  }),
};

test("only the read that a write forgets is stale, after a setup and beside a data key and a field that varies", async () => {
  const row = await run(notes, FLAGS);
  const { kept, forgotten, views } = staleShares(row);
  assert.equal([kept, views, row.failedRequests, row.staleSpells.unrepaired], [0, 0, 0, 1]);
  assert.ok(forgotten > 0.7);
  near(row.staleSpells.maxMs, 4000 * forgotten, 400);
});

test("a read of two queries that a commit falls between is not stale, however many states the run has", async () => {
  const strategy = {
    create: ({ primary }) => {
      const version = async () => (await primary.query("SELECT version FROM items WHERE id = 1"))[0][0].version;
      return {
        reads: { twice: async () => [await version(), await version()] },
        writes: { bump: () => primary.query("UPDATE items SET version = version + 1 WHERE id = 1") },
      };
    },
  };
  const row = await run(strategy, { ...FLAGS, reads: 30, writes: 100, duration: "3s", dbLatency: "5ms" });
  assert.ok(row.writes > 256);
  assert.is(row.staleReads, 0);
});

test("--read and --write narrow the mix, and name what a strategy lacks", async () => {
  const flags = `measure --strategy ${SHOP} --duration 1s --reads 100 --writes 10 --processes 1`;
  const { result } = await json(`${flags} --read orders --read sale --write retitle`);
  assert.equal(result.rows[0].operations.writes, ["retitle"]);
  const { orders, ...others } = staleShares(result.rows[0]);
  assert.ok(orders > 0.5);
  assert.equal(others, { sale: 0 });
  assert.match((await sim(`${flags} --read order`)).stderr, /"order".*orders/);
  assert.match((await sim("measure --strategy lease --write a")).stderr, "need named operations, and lease has none");
});

test("a worker in a blocking command serves every job, and its dead self takes none", async () => {
  const strategy = {
    create: ({ primary, redis }) => ({
      read: async (id) =>
        `v${await through(redis, "row", async () => (await primary.query("SELECT value FROM items WHERE id = ?", [id]))[0][0].value.slice(1))}`,
      write: (id, value) =>
        primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]).then(() => redis.rpush("jobs", id)),
    }),
    async worker({ redis }) {
      for (;;) if (await redis.blpop("jobs", 0.1)) await redis.del("row");
    },
  };
  const row = await run(strategy, { ...FLAGS, keys: 1, crashRate: 10 });
  assert.ok(row.writes > 10 && row.hitRatio > 0.9);
  assert.is(row.staleReads, 0);
});

test("PostgreSQL gives the figures that MySQL does", async () => {
  const flags = { keys: 5, reads: 200, writes: 20, duration: "1s", processes: 2 };
  const [mysql, postgres] = [
    await run("delete-after", flags),
    await run("delete-after", { ...flags, database: "postgres" }),
  ];
  assert.ok(postgres.staleReads > 0);
  assert.equal([postgres.staleReads, postgres.queries], [mysql.staleReads, mysql.queries]);
});

test.run();
