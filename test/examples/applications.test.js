// The examples that import a whole application and name its reads and writes.
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { assertConsistent, check } from "cache-race-lab";
import { ROOT } from "../commands/sim.js";

const apart = { scenario: ["in-turn", "overlap"], processes: 2 };
const EXAMPLES = {
  nestjs: { options: { scenario: "read-write" }, findings: [["read-write", "profile", ["rename"], "stale-fill"]] },
  typeorm: {
    options: apart,
    // Searching every overlap would take too long for a test.
    corrected: [{ scenario: "in-turn" }, { scenario: "read-write", reads: ["post"] }],
    findings: [
      ["in-turn", "list", ["retitle"], "never-invalidated"],
      ["overlap", "post", ["retitle"], "stale-fill"],
    ],
  },
  "drizzle-cache": {
    options: apart,
    findings: ["fill-before-commit", "stale-fill"].map((cause) => ["overlap", "product", ["retitle"], cause]),
  },
};

for (const [name, { options, findings, corrected = [options] }] of Object.entries(EXAMPLES)) {
  const file = join(ROOT, "examples", name, "strategy.ts");

  test(`${name} has its races`, async () => {
    const { results } = await check(file, { ...options, repairs: false });
    assert.equal(
      results.flatMap((row) => row.races.map(({ read, writes, cause }) => [row.scenario, read, writes, cause])),
      findings,
    );
  });

  test(`${name} has none once corrected`, async () => {
    for (const scope of corrected) {
      const { results } = await assertConsistent(file, { ...scope, params: { corrected: true } });
      for (const row of results) assert.is(row.search, "exhaustive");
    }
  });
}

test.run();
