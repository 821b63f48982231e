import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";

const file = (name) => new URL(`shop-postgres/${name}`, import.meta.url);

async function findings(name) {
  const { results } = await check(file(name), { scenario: "in-turn" });
  return results.flatMap(({ races }) => races.map(({ read, writes }) => `${read}\t${writes.join()}`)).toSorted();
}

test("the shop has the same seven findings on PostgreSQL", async () => {
  const expected = readFileSync(file("expected.tsv"), "utf8").split("\n").slice(1, -1);
  assert.is(expected.length, 7);
  assert.equal(await findings("broken.mjs"), expected.toSorted());
});

test("it has none once they are fixed", async () => {
  assert.equal(await findings("fixed.mjs"), []);
});

test.run();
