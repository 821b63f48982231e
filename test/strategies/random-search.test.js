import { test } from "uvu";
import * as assert from "uvu/assert";
import { inLab, scenarioOf, searchOptions } from "../support/lab.js";
import { KNOWN_VERDICTS } from "../support/tables.js";

for (const { strategy, flags, options } of KNOWN_VERDICTS.filter(({ verdict }) => verdict === "race")) {
  test(`random search finds the race of ${strategy} ${flags} on 20 of 20 seeds`, () =>
    inLab(strategy, options, async (lab) => {
      for (let seed = 1; seed <= 20; seed++) {
        const row = await lab.search(scenarioOf(options), searchOptions({ search: "random", seed }));
        assert.is(row.verdict, "race", `seed ${seed}`);
      }
    }));
}

test.run();
