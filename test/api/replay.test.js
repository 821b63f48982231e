import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { json, save } from "../commands/sim.js";

/** Cache-aside, which has a race, with `extra` at the start of each read. */
const cacheAside = (extra) => `export default {
  create: ({ redis, primary }) => ({
    async read(id) {
      ${extra}
      const cached = await redis.get("key");
      if (cached !== null) return cached;
      const [[{ value }]] = await primary.query("SELECT value FROM items WHERE id = ?", [id]);
      await redis.set("key", value);
      return value;
    },
    async write(id, value) {
      await primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
      await redis.del("key");
    },
  }),
};`;

const found = await check(save("before.mjs", cacheAside("")), { scenario: "busy" });
const [{ check: broken, witness }] = found.results[0].races;
const edited = save("after.mjs", cacheAside('await redis.get("flag"); await redis.get("other flag");'));

test("an unrelated command does not hide a saved race from sim replay", async () => {
  const { code, result } = await json(`replay ${save("race.json", found)} --strategy ${edited}`);
  assert.equal([code, result.results[0].races[0].cause], [1, "stale-fill"]);
});

test("nor from a regression test, which holds only a witness", async () => {
  const { verdict, results } = await check(edited, { replay: { check: broken, witness } });
  assert.equal([verdict, results[0].races[0].cause], ["race", "stale-fill"]);
});

test("a schedule that still gives its race is not searched", async () => {
  const { results } = await check("before.mjs", { replay: found });
  assert.equal([results[0].states, results[0].replayed], [0, { schedules: 1, searched: [] }]);
});

test("a replay that searched has that search's verdict, and claims only its scope", async () => {
  const replayed = (options) => check("lease", { replay: found, ...options });
  const { verdict, results } = await replayed({});
  assert.equal([verdict, results[0].scope], ["safe", witness.scenario]);
  assert.is((await replayed({ search: "random", runs: 10 })).verdict, "no-race-found");
  assert.is((await replayed({ search: "exhaustive", budget: 2 })).verdict, "inconclusive");
});

test.run();
