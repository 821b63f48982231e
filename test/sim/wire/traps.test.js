// Strategies whose verdict depends on how a driver, a connection or a server really behaves.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { ROOT, sim } from "../../commands/sim.js";

const cwd = join(ROOT, "test/traps");
const rows = readFileSync(join(cwd, "traps.tsv"), "utf8")
  .split("\n")
  .map((line) => line.split("\t"));

for (const [, file, flags, expected] of rows.filter(([group]) => group === "drivers")) {
  test(`${file} ${flags} is ${expected}`, async () => {
    const { code, stderr } = await sim(`run --strategy ${file} ${flags}`, { cwd });
    assert.is(code, expected === "pass" ? 0 : 1, stderr);
  });
}

test.run();
