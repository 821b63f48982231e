import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";

function exitCodeOf(body) {
  const folder = mkdtempSync(join(tmpdir(), "cache-race-lab-"));
  try {
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    writeFileSync(
      join(folder, "one.test.js"),
      `import { test } from "${import.meta.resolve("uvu")}"; ${body}; test.run();`,
    );
    return spawnSync(process.execPath, [fileURLToPath(new URL("run.js", import.meta.url)), folder]).status;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const passing = 'test("passes", () => {})';

test("the test command passes when every test does", () => assert.is(exitCodeOf(passing), 0));

for (const hook of ["before", "before.each", "after", "after.each"]) {
  test(`the test command fails when a ${hook} hook throws`, () => {
    assert.is(exitCodeOf(`test.${hook}(() => { throw new Error("broken"); }); ${passing}`), 1);
  });
}

test("the test command fails when a test throws a string, and when no test runs", () => {
  assert.is(exitCodeOf('test("throws", () => { throw "broken"; })'), 1);
  assert.is(exitCodeOf(""), 1);
});

test.run();
