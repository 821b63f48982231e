import { test } from "uvu";
import * as assert from "uvu/assert";
import { search } from "../support/lab.js";
import { KNOWN_VERDICTS } from "../support/tables.js";

/** A proof under three faults at once takes minutes, and runs with CONFORMANCE=full. */
const isLong = ({ verdict, options: { fail, evict, crash } }) => verdict === "safe" && fail && evict && crash;
const rows = KNOWN_VERDICTS.filter((row) => process.env.CONFORMANCE === "full" || !isLong(row));

for (const { strategy, flags, verdict, options } of rows) {
  test(`${strategy} ${flags} is ${verdict}`, async () => {
    assert.is((await search(strategy, options)).verdict, verdict);
  });
}

test.run();
