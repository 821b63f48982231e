import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { json, ROOT } from "../commands/sim.js";

const page = readFileSync(`${ROOT}docs/strategies.md`, "utf8");
const tables = [...page.matchAll(/```sh\nsim (compare [^`]+)```\n\n((?:\|.*\n)+)/g)];

function cellOf({ verdict, checks }) {
  if (verdict === "safe") return "**fresh**";
  if (checks.converges === "race") return "stale";
  if (checks["fresh-reads"] !== "race") return "unknown";
  return checks.converges === "safe" ? "converges" : "unfinished";
}

test("the page has a table without bounds and one with", () => assert.is(tables.length, 2));

for (const [, command, table] of tables) {
  test(`the table under sim ${command.slice(0, 60)} is what that command finds`, async () => {
    const { results } = (await json(command.replaceAll(/\\?\n/g, " "))).result;
    const found = [...new Set(results.map(({ strategy }) => strategy))].map((name) =>
      [`\`${name}\``, ...results.filter(({ strategy }) => strategy === name).map(cellOf)].join(" | "),
    );
    const rows = table.trim().split("\n").slice(2);
    assert.equal(
      rows.map((row) => row.slice(1, -1).trim().replaceAll(/ +/g, " ")),
      found,
    );
  });
}

test.run();
