import { devNull } from "node:os";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { renderHtml } from "#lab/reports/html";
import { sim } from "../reports/real.js";

test("the whole catalogue is under 2 MB", async () => {
  assert.ok(Buffer.byteLength(await renderHtml(sim(`compare --html ${devNull}`))) < 2_000_000);
});

test.run();
