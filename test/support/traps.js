import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import * as assert from "uvu/assert";
import { check, LabError } from "cache-race-lab";
import { optionOf } from "#lab/sim/names";

const pathOf = (file) => fileURLToPath(new URL(`../traps/${file}`, import.meta.url));

function optionsOf(flags) {
  const args = flags.split(" ").filter(Boolean);
  const names = args.filter((word) => word.startsWith("--")).map((word) => [word.slice(2), { type: "string" }]);
  const { check: checks, param, scenario, ...rest } = parseArgs({ args, options: Object.fromEntries(names) }).values;
  return {
    ...Object.fromEntries(Object.entries(rest).map(([name, value]) => [optionOf(name), value])),
    ...(checks && { checks: [checks] }),
    ...(param && { params: Object.fromEntries([param.split("=")]) }),
    ...(scenario && { scenario: scenario.endsWith(".json") ? pathOf(scenario) : scenario }),
  };
}

const EXPECTATIONS = {
  race: ({ verdict }) => assert.is(verdict, "race"),
  pass: ({ verdict }) => assert.ok(verdict === "safe" || verdict === "no-race-found", verdict),
  "no-pass": (result) => assert.ok(result instanceof LabError || result.verdict === "race", result.verdict),
  "race-without-faults": ({ results }) =>
    assert.ok(results.some(({ races }) => races.some(({ steps }) => steps.every(({ fault }) => !fault)))),
};

/** Adds a test for each row of those groups in traps.tsv. SEED picks the seed. */
export function testTraps(test, ...groups) {
  const rows = readFileSync(pathOf("traps.tsv"), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split("\t"));
  for (const [group, file, flags, expected] of rows.filter(([it]) => groups.includes(it))) {
    test(`${file} ${flags}: ${expected}`, async () => {
      const checked = check(pathOf(file), { ...optionsOf(flags), seed: process.env.SEED ?? 1 });
      const result = await (expected === "no-pass" ? checked.catch((error) => error) : checked);
      const causes = new Set(result.results?.flatMap(({ races }) => races.map(({ cause }) => cause)));
      if (group === "causes") assert.equal(causes, new Set([expected]));
      else EXPECTATIONS[expected](result);
      assert.not.ok(causes.has("other"), "every race has a cause");
    });
  }
}
