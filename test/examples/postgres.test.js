import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { assertConsistent, check } from "cache-race-lab";
import { ROOT } from "../commands/sim.js";

const example = (folder) => join(ROOT, "examples", folder, "strategy.ts");

execFileSync("npm", ["run", "--silent", "example:prisma"], { cwd: ROOT });

for (const [folder, verdict] of [
  ["prisma", "no-race-found"],
  ["drizzle-postgres", "safe"],
]) {
  test(`${folder} caches the old row before the commit, and does not once corrected`, async () => {
    const { results } = await check(example(folder), { scenario: "read-write" });
    assert.ok(results[0].races.some(({ cause }) => cause === "fill-before-commit"));
    const corrected = await assertConsistent(example(folder), { scenario: "read-write", params: { corrected: true } });
    assert.is(corrected.verdict, verdict);
  });
}

test.run();
