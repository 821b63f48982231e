import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { LabError } from "#lab/sim/errors";
import { FAMILIES } from "#lab/sim/redis/table";
import { Model } from "./harness.js";

const page = readFileSync(new URL("../../../docs/redis.md", import.meta.url), "utf8");

/** The rows of the table under a heading, each as its first cell and the code in its second. */
function rows(heading) {
  const lines = page.split(`## ${heading}\n`)[1].split("\n## ")[0].split("\n");
  const cells = lines.filter((line) => line.startsWith("|")).map((line) => line.split("|"));
  return cells
    .slice(2)
    .map(([, label, code]) => [label.trim(), [...code.matchAll(/`(.+?)`/g)].map(([, text]) => text)]);
}

const refusal = (error) => error instanceof LabError && error.message.includes("is not modelled");

test("the page lists exactly the modelled commands", () => {
  const names = (family) => Object.keys(family).map((name) => name.replace("|", " ").toUpperCase());
  assert.equal(
    rows("Modelled commands").map(([label, listed]) => [label, listed.toSorted()]),
    Object.entries(FAMILIES).map(([label, family]) => [label, names(family).toSorted()]),
  );
});

test("each command that the page calls refused is refused by name", () => {
  const calls = rows("Refused commands").flatMap(([, listed]) => listed);
  assert.ok(calls.length > 20);
  for (const call of calls) {
    assert.throws(
      () => new Model().send(call),
      (error) => refusal(error) && error.message.includes(call.split(" ")[0]),
      call,
    );
  }
});

test("each piece of Lua that the page calls refused is refused", () => {
  const scripts = rows("Refused in Lua").flatMap(([, listed]) => listed);
  assert.ok(scripts.length > 10);
  for (const script of scripts) assert.throws(() => new Model().eval(script), refusal, script);
});

test.run();
