import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";

test("tables that an ORM makes in setup are there for the search", async () => {
  const { results } = await check(new URL("typeorm-postgres/strategy.mjs", import.meta.url), { scenario: "in-turn" });
  assert.equal(
    results[0].races.map(({ read, writes }) => [read, writes]),
    [["person", ["forgetful"]]],
  );
});

test.run();
