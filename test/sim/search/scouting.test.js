import { test } from "uvu";
import * as assert from "uvu/assert";
import { search } from "../../support/lab.js";

test("a race that needs a fault is found in a scope whose fault-free states outlast the search", async () => {
  const row = await search("lease", { readers: 7, writers: 5, fail: 1, search: "auto" });
  assert.is(row.verdict, "race");
  assert.is(row.races[0].cause, "lost-invalidation");
  assert.ok(row.states < 110_000, `${row.states} states`);
});

test("a race of three clients is found in a scope too large to search or sample well", async () => {
  const row = await search("constant-token.mjs", {
    readers: 8,
    writers: 8,
    search: "auto",
    runs: 1,
    budget: { states: 50 },
  });
  assert.is(row.verdict, "race");
});

test("a large scope without a race is still searched to its end", async () => {
  const row = await search("lease", { readers: 5, writers: 3, search: "auto" });
  assert.equal([row.verdict, row.search], ["safe", "exhaustive"]);
});

test.run();
