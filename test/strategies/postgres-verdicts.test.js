import { test } from "uvu";
import * as assert from "uvu/assert";
import { BUILT_IN } from "#lab/strategies/catalogue";
import { search } from "../support/lab.js";
import { KNOWN_VERDICTS } from "../support/tables.js";

/** Every row runs with CONFORMANCE=full. */
const STRIDE = process.env.CONFORMANCE === "full" ? 1 : 13;
const rows = KNOWN_VERDICTS.filter(({ strategy }, at) => BUILT_IN.includes(strategy) && at % STRIDE === 0);

for (const { strategy, flags, verdict, options } of rows) {
  test(`${strategy} ${flags} is ${verdict} on PostgreSQL`, async () => {
    assert.is((await search(strategy, { ...options, database: "postgres" })).verdict, verdict);
  });
}

test.run();
