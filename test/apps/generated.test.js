// Breaks one invalidation in an application that is right by construction.
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { findingsOf } from "./findings.js";

const TABLES = [0, 1, 2];

/** Each read adds up some tables, and each write changes some. `plan` has, for each write, its deletes. */
function applicationOf(reads, writes, plan) {
  const named = (prefix, all, make) => Object.fromEntries(all.map((it, at) => [`${prefix}${at}`, make(it, at)]));
  return {
    schema: TABLES.map(
      (it) => `CREATE TABLE t${it} (id INT PRIMARY KEY, n INT); INSERT INTO t${it} VALUES (1, 0);`,
    ).join(""),
    create: ({ redis, primary }) => ({
      reads: named("read", reads, (tables, at) => async () => {
        const hit = await redis.get(`key:${at}`);
        if (hit !== null) return Number(hit);
        let sum = 0;
        for (const table of tables) sum += (await primary.query(`SELECT n FROM t${table}`))[0][0].n;
        await redis.set(`key:${at}`, sum);
        return sum;
      }),
      writes: named("write", writes, (tables, at) => async (n) => {
        for (const table of tables) await primary.query(`UPDATE t${table} SET n = n + ?`, [n]);
        for (const key of plan[at]) await redis.del(key);
      }),
    }),
  };
}

const operations = fc.array(fc.subarray(TABLES, { minLength: 1 }), { minLength: 1, maxLength: 3 });
const mistakes = fc.constantFrom("none", "removed", "misspelt", "another key", "another write");

test("the findings are exactly the reads that a broken invalidation affects", async () => {
  const property = fc.asyncProperty(
    operations,
    operations,
    mistakes,
    fc.nat(),
    async (reads, writes, mistake, pick) => {
      const needed = writes.flatMap((changed, write) =>
        reads.flatMap((tables, read) => (tables.some((it) => changed.includes(it)) ? [{ read, write }] : [])),
      );
      fc.pre(needed.length > 0);
      const deletes = needed.map(({ read, write }) => ({ write, key: `key:${read}` }));
      const at = pick % needed.length;
      const { read, write } = needed[at];
      if (mistake === "removed") deletes.splice(at, 1);
      if (mistake === "misspelt") deletes[at].key = `keys:${read}`;
      if (mistake === "another key") deletes[at].key = `key:${read + 1}`;
      if (mistake === "another write") deletes[at].write = write + 1;
      const plan = writes.map((_, own) => deletes.flatMap((it) => (it.write === own ? [it.key] : [])));
      const expected = mistake === "none" ? [] : [`read${read}\twrite${write}`];
      assert.equal(await findingsOf(applicationOf(reads, writes, plan)), expected);
    },
  );
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 20) });
});

test("reads that overlap in one process do not make each other's tables their own", async () => {
  const own = TABLES.slice(0, 2).map((table) => [table]);
  const options = { scenario: "overlap", processes: 1, repairs: false };
  const { results } = await check(applicationOf(own, own, [["key:0"], ["key:1"]]), options);
  assert.equal(results[0].operations.related, [
    { read: "read0", write: "write0" },
    { read: "read1", write: "write1" },
  ]);
});

test.run();
