// Holds each expected.tsv to real servers, through a script that shares no code with the lab.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { APPLICATIONS, expectedOf, linesOf, pathOf } from "../apps/findings.js";

const SCRIPT = fileURLToPath(new URL("on-real-servers.mjs", import.meta.url));

for (const file of APPLICATIONS) {
  test(`${file} has its expected findings on real servers`, async () => {
    const { stdout } = await promisify(execFile)(process.execPath, [SCRIPT, pathOf(file)]);
    assert.equal(linesOf(stdout), expectedOf(file));
  });
}

test.run();
