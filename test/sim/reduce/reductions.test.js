// Each reduction on its own. test/sim/search/agreement.test.js holds all of them together to the plain search.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { coverReduced } from "#lab/sim/search/cover";
import { Meter } from "#lab/sim/search/meter";
import { inLab, range, scenarioOf } from "../../support/lab.js";

const NONE = { fuse: false, merge: false, symmetry: false, inert: false, inclusion: false, dropReplicas: false };
const LIMITS = { states: 1e6, processStates: Infinity, timeShare: 1 };

/** How many states a search with those reductions has, and what it breaks. */
const searched = (strategy, options, ...sets) =>
  inLab(strategy, options, (lab) =>
    lab.attempt(async ({ system }) => {
      const results = [];
      for (const set of sets) {
        const reductions = { ...NONE, ...Object.fromEntries(set.map((name) => [name, true])) };
        const { states, failures } = await coverReduced(
          system,
          scenarioOf(options),
          reductions,
          LIMITS,
          new Meter({ budget: {} }),
        );
        results.push({ states, broken: [...new Set(failures.map(({ goal }) => goal))] });
      }
      return results;
    }),
  );

const bounds = { cache: range(5), database: range(50) };

for (const [name, base, strategy, options, broken] of [
  ["fuse", [], "lease.mjs", { readers: 2 }, []],
  ["merge", ["fuse"], "lease.mjs", { readers: 2, writers: 2 }, []],
  ["symmetry", ["fuse", "merge"], "lease.mjs", { readers: 2, writers: 2 }, []],
  ["inert", ["fuse", "merge"], "lease.mjs", { readers: 3, writers: 2 }, []],
  ["inclusion", ["fuse"], "double-delete", { readers: 2, bounds }, []],
  ["dropReplicas", ["fuse"], "lease.mjs", { replicas: 1 }, []],
  ["merge", ["fuse"], "constant-token.mjs", { readers: 2 }, ["converges"]],
]) {
  test(`${name} leaves out states of ${strategy}, and finds the same`, async () => {
    const [plain, reduced] = await searched(strategy, options, base, base.concat(name));
    assert.equal([plain.broken, reduced.broken], [broken, broken]);
    assert.ok(reduced.states < plain.states, `${reduced.states} of ${plain.states}`);
  });
}

test("symmetry is dropped for code that tells the values apart", async () => {
  const [{ broken }] = await searched("value-order.mjs", { readers: 0, writers: 2 }, ["fuse", "symmetry"]);
  assert.equal(broken, ["converges"]);
});

const KEEP_LONGER = `
  if #ARGV[1] > #(redis.call('HGET', KEYS[1], 'log') or '') then
    redis.call('HSET', KEYS[1], 'log', ARGV[1], 'value', ARGV[2])
  end`;

/** The cache keeps the last value, but the right answer is the greatest, which only the oracle ever works out. */
const keepingLast = (database, truth) => ({
  database,
  truth,
  schema: "CREATE TABLE t (id INT PRIMARY KEY, log VARCHAR(20)); INSERT INTO t VALUES (1, 'v0')",
  create({ redis, primary }) {
    const logOf = async () => {
      const reply = await primary.query("SELECT log FROM t");
      return (reply.rows ?? reply[0])[0].log;
    };
    return {
      read: async () => (await redis.hget("k", "value")) ?? (await logOf()).split(",").toSorted().at(-1),
      async write(_, value) {
        await primary.query(`UPDATE t SET log = CONCAT(log, ',${value}')`);
        const log = await logOf();
        await redis.eval(KEEP_LONGER, 1, "k", log, log.split(",").at(-1));
      },
    };
  },
});

for (const [name, database, truth] of [
  ["a read on MySQL", "mysql"],
  ["a read on PostgreSQL", "postgres"],
  ["a truth query", "postgres", "SELECT max(it) FROM t, unnest(string_to_array(log, ',')) it WHERE id = $1"],
]) {
  test(`symmetry is dropped where only the right answer, from ${name}, tells the values apart`, async () => {
    const options = { readers: 0, writers: 2, database };
    const [{ broken }] = await searched(keepingLast(database, truth), options, ["fuse", "symmetry"]);
    assert.equal(broken, ["converges"]);
  });
}

test("replicas come back for code that reads one", async () => {
  const [{ broken }] = await searched("lease", { replicas: 1 }, ["fuse", "dropReplicas"]);
  assert.equal(broken, ["converges"]);
});

test.run();
