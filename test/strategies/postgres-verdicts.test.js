import { test } from "uvu";
import * as assert from "uvu/assert";
import { search } from "../support/lab.js";
import { KNOWN_VERDICTS } from "../support/tables.js";

/** Every row runs with CONFORMANCE=full. The stride shares no factor with the number of rows for each strategy. */
const STRIDE = process.env.CONFORMANCE === "full" ? 1 : 7;

for (const { strategy, flags, verdict, options } of KNOWN_VERDICTS.filter((_, at) => at % STRIDE === 0)) {
  test(`${strategy} ${flags} is ${verdict} on PostgreSQL`, async () => {
    assert.is((await search(strategy, { ...options, database: "postgres" })).verdict, verdict);
  });
}

test.run();
