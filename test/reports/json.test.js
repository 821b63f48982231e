import { test } from "uvu";
import * as assert from "uvu/assert";
import { readJson } from "#lab/reports/json";
import { save, sim } from "../commands/sim.js";
import { resultOf, sampleRow } from "./samples.js";

const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);

test("a byte order mark, CRLF, comments and trailing commas change nothing, and text that looks like them stays", async () => {
  const saved =
    '\ufeff// Mine\r\n{\r\n  "url": "a//b /* c */,]", /* "gone": 1, */\r\n  "list": [1, 2,], // Two\r\n}\r\n';
  assert.equal(await readJson(save("saved.json", saved)), { url: "a//b /* c */,]", list: [1, 2] });
});

test("64 levels are read, and 65 are refused", async () => {
  assert.is(JSON.stringify(await readJson(save("64.json", nested(64)))), nested(64));
  assert.match((await readJson(save("65.json", nested(65))).catch((error) => error)).message, "limit of 64 levels");
});

test("deep nesting is refused by name in a scenario and in a saved result", async () => {
  save("scenario.json", `{ "clients": [["read"]], "name": ${nested(100_000)} }`);
  save("result.json", JSON.stringify(resultOf([sampleRow()], { extra: "DEEP" })).replace('"DEEP"', nested(100_000)));
  for (const line of [
    "run --strategy lease --scenario scenario.json",
    "report result.json --json",
    "replay result.json",
  ]) {
    const { code, stderr } = await sim(line);
    assert.is(code, 2);
    assert.match(stderr, /^sim: \w+\.json is nested deeper than the limit of 64 levels\.\n$/);
  }
});

test.run();
