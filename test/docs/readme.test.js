import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { ROOT } from "../commands/sim.js";
import { blocksOf } from "./pages.js";

test("the strategy that the README shows is the one that it runs", () => {
  const shown = blocksOf(readFileSync(`${ROOT}README.md`, "utf8")).find(({ language }) => language === "javascript");
  assert.is(shown.code, readFileSync(`${ROOT}examples/express/strategy.mjs`, "utf8"));
});

test.run();
