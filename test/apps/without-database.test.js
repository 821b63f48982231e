import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";

const counter = (add) => ({ create: ({ redis }) => ({ writes: { add: () => add(redis) } }) });
const options = {
  scenario: { clients: [["add"], ["add"]] },
  checks: [],
  invariants: { "no count is lost": ({ cache }) => cache.get("count") === "2" },
};

test("code with no database is checked by its invariants alone", async () => {
  const lossy = counter(async (redis) => redis.set("count", Number(await redis.get("count")) + 1));
  const { results } = await check(lossy, options);
  assert.equal(
    results[0].races.map((race) => race.check),
    ["no count is lost"],
  );
  assert.is(
    (
      await check(
        counter((redis) => redis.incr("count")),
        options,
      )
    ).verdict,
    "safe",
  );
});

test.run();
