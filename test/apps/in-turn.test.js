import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { APPLICATIONS, expectedOf, findingsOf, pathOf } from "./findings.js";

for (const file of APPLICATIONS) {
  test(`${file} has the findings that real servers give`, async () => {
    assert.ok(expectedOf(file).length > 0);
    assert.equal(await findingsOf(pathOf(file)), expectedOf(file));
  });
}

for (const file of ["shop/fixed.mjs", "shop-postgres/fixed.mjs"]) {
  test(`${file} passes in turn, with its random TTL sampled`, async () => {
    assert.is((await check(pathOf(file), { scenario: "in-turn" })).verdict, "no-race-found");
  });
}

test.run();
