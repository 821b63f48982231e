/** Values that the database draws at random. */
import { test } from "uvu";
import * as assert from "uvu/assert";
import { randomUUID } from "node:crypto";
import { check } from "cache-race-lab";

const rowsOf = (reply) => reply.rows ?? reply[0];

/** The read caches the rows of `select`. The write deletes them if `condition` holds. */
async function inTurn(database, select, condition) {
  const create = ({ redis, primary }) => ({
    reads: {
      async count() {
        const hit = await redis.get("count");
        if (hit) return JSON.parse(hit);
        const rows = rowsOf(await primary.query(select));
        await redis.set("count", JSON.stringify(rows));
        return rows;
      },
    },
    writes: {
      async add() {
        await primary.query("UPDATE t SET n = n + 1");
        if (rowsOf(await primary.query(`SELECT ${condition} AS ok`))[0].ok) await redis.del("count");
      },
    },
  });
  const schema = "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)";
  const result = await check({ database, schema, create }, { scenario: "in-turn", repairs: false });
  return { verdict: result.verdict, text: JSON.stringify(result.results) };
}

test("a branch on the database's random number is never proved", async () => {
  const { verdict, text } = await inTurn("postgres", "SELECT n FROM t", "random() < 0.999");
  assert.is(verdict, "no-race-found");
  assert.match(text, "A query draws a random number");
});

for (const [database, uuid] of [
  ["postgres", "gen_random_uuid()"],
  ["mysql", "UUID()"],
]) {
  const select = `SELECT n, ${uuid} AS trace FROM t`;

  test(`a field from ${uuid} is left out of the comparison`, async () => {
    const { verdict, text } = await inTurn(database, select, "1 = 1");
    assert.is.not(verdict, "race");
    assert.match(text, /trace differs between two uncached reads/);
  });

  test(`the fields beside one from ${uuid} are still compared`, async () => {
    assert.is((await inTurn(database, select, "1 = 0")).verdict, "race");
  });
}

test("rows in a random order are not compared by their places", async () => {
  const select = "SELECT n, it FROM t, generate_series(1, 3) it ORDER BY random()";
  assert.is((await inTurn("postgres", select, "1 = 1")).verdict, "no-race-found");
});

test("TABLESAMPLE is refused by name", async () => {
  const error = await inTurn("postgres", "SELECT n FROM t TABLESAMPLE BERNOULLI (99)", "1 = 1").catch((it) => it);
  assert.match(error.message, "TABLESAMPLE is not");
});

/** The read makes a token if there is none. The write revokes it. */
async function revoking(database, draw, invalidates) {
  const create = ({ redis, primary }) => ({
    reads: {
      async key() {
        const hit = await redis.get("key");
        if (hit) return JSON.parse(hit);
        const find = async () => rowsOf(await primary.query("SELECT id, token FROM t"))[0];
        if (!(await find())) await primary.query(`INSERT INTO t VALUES (1, ${draw()})`);
        const row = await find();
        await redis.set("key", JSON.stringify(row));
        return row;
      },
    },
    writes: {
      async revoke() {
        await primary.query("DELETE FROM t");
        if (invalidates) await redis.del("key");
      },
    },
  });
  const schema = "CREATE TABLE t (id INT PRIMARY KEY, token VARCHAR(36)); INSERT INTO t VALUES (1, 'first')";
  return (await check({ database, schema, create }, { scenario: "in-turn", repairs: false })).verdict;
}

for (const [name, database, draw] of [
  ["PostgreSQL", "postgres", () => "gen_random_uuid()"],
  ["MySQL", "mysql", () => "UUID()"],
  ["the code", "mysql", () => `'${randomUUID()}'`],
]) {
  test(`a token that ${name} draws and a read stores is compared`, async () => {
    assert.equal([await revoking(database, draw, false), await revoking(database, draw, true)], ["race", "safe"]);
  });
}

test.run();
