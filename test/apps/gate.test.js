import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { findingsOf, pathOf } from "./findings.js";

const PAIR = { reads: "profile", writes: "rename", repairs: false };
const FIXED = pathOf("shop/fixed.mjs");

test("the fixed shop has a stale fill where requests overlap", async () => {
  const { results } = await check(FIXED, { ...PAIR, scenario: "overlap" });
  const found = results[0].races.map(({ read, writes, cause }) => [read, writes, cause]);
  assert.equal(found, [["profile", ["rename"], "stale-fill"]]);
});

test("maxStale tolerates it in every scenario, if the TTL is no longer", async () => {
  const { verdict, results } = await check(FIXED, { ...PAIR, maxStale: "2m" });
  assert.ok(verdict === "safe" || verdict === "no-race-found", verdict);
  assert.equal(
    results.map(({ scenario }) => scenario),
    ["in-turn", "overlap", "faults"],
  );
  assert.equal(
    results[1].tolerated.map(({ cause, staleMs }) => [cause, staleMs]),
    [["stale-fill", 59_000]],
  );
  assert.is((await check(FIXED, { ...PAIR, scenario: "overlap", maxStale: "20s" })).verdict, "race");
});

test("it tolerates nothing that happens every time", async () => {
  const options = { reads: "orders", writes: "retitle", maxStale: "2m" };
  assert.equal(await findingsOf(pathOf("shop/broken.mjs"), options), ["orders\tretitle"]);
});

test.run();
