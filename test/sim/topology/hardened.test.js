import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import getThenLease from "./get-then-lease.mjs";
import { search } from "./search.js";

const CHECKS = ["converges", "committed-reads", "completes", "fresh-reads", "durable"];

const page = readFileSync(new URL("../../../docs/topologies.md", import.meta.url), "utf8");
const rows = [...page.matchAll(/^\| `?(none|[\w=,-]+)`? +\| ((?:keeps|loses).*?) +\| (.*?) +\|$/gm)];

async function statement(strategy, faults) {
  const scenario = faults === "none" ? "upper-tiers" : `upper-tiers,${faults}`;
  const { checks } = await search(strategy, { scenario, harden: "all", checks: CHECKS });
  const lost = CHECKS.filter((check) => checks[check] !== "safe");
  for (const check of lost) assert.is(checks[check], "race");
  return lost.length === 0 ? "keeps all" : `loses ${lost.map((check) => `\`${check}\``).join(", ")}`;
}

test("the page states what the hardened cluster keeps", () => assert.is(rows.length, 8));

for (const [, faults, lease, versioned] of rows) {
  test(`with ${faults} as faults, the hardened cluster keeps what the page says`, async () => {
    assert.is(await statement("lease", faults), lease);
    assert.is(await statement(getThenLease, faults), lease);
    assert.is(await statement("versioned", faults), versioned);
  });
}

test.run();
