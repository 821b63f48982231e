import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { renderHtml } from "#lab/reports/html";
import { pack, unpack } from "#lab/reports/payload";
import { regressionTest } from "#lab/reports/wording/regression";
import { sim } from "./real.js";

const result = sim("run --strategy double-delete --scenario replica --param delay=20 --lag 50ms --db-latency 1ms..5ms");

test("the page of one race is under 300 KB, and its policy allows nothing from outside", async () => {
  const html = await renderHtml(result);
  assert.ok(Buffer.byteLength(html) < 300_000);
  assert.match(html, /content="default-src 'none'; script-src 'sha256-[^' ]+'; style-src 'sha256-[^' ]+';/);
});

test("any JSON comes out of the payload as it went in", () => {
  fc.assert(
    fc.property(fc.json(), (json) => {
      const document = { first: JSON.parse(json), second: JSON.parse(json) };
      assert.is(JSON.stringify(unpack(pack(document))), JSON.stringify(document));
    }),
    { seed: 1 },
  );
});

test("the regression test fails on its race, and passes once the strategy is fixed", () => {
  const [row] = result.results;
  const run = (tested) =>
    spawnSync(process.execPath, ["--input-type=module", "-e", regressionTest(tested, row.races[0])], {
      encoding: "utf8",
    });
  const racing = run(row);
  assert.is(racing.status, 1);
  assert.match(racing.stdout, `Cause: ${row.races[0].cause}`);
  assert.is(run({ ...row, repeat: { strategy: "versioned" }, settings: { ...row.settings, params: {} } }).status, 0);
});

test.run();
