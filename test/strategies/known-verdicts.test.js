import { test } from "uvu";
import * as assert from "uvu/assert";
import { search } from "../support/lab.js";
import { KNOWN_VERDICTS } from "../support/tables.js";

for (const { strategy, flags, verdict, options } of KNOWN_VERDICTS) {
  test(`${strategy} ${flags} is ${verdict}`, async () => {
    assert.is((await search(strategy, options)).verdict, verdict);
  });
}

test.run();
