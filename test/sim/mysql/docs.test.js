import { readFileSync } from "node:fs";
import { AGGREGATES, FUNCTIONS } from "#lab/sim/mysql/query/functions";
import { COLUMN_TYPES } from "#lab/sim/mysql/schema/column";
import { COLLATIONS } from "#lab/sim/mysql/values/collation";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openLab } from "./lab.js";

const page = readFileSync(new URL("../../../docs/mysql.md", import.meta.url), "utf8");

/** The code spans in the last column of the table under a heading. */
function listed(heading) {
  const rows = page.split(`# ${heading}\n`)[1].split("\n#")[0].match(/^\|.*/gm);
  return rows.flatMap((row) =>
    [
      ...row
        .split(/(?<!\\)\|/)
        .at(-2)
        .matchAll(/`([^`]+)`/g),
    ].map(([, code]) => code.replace("\\|", "|")),
  );
}

const same = (names, table) =>
  assert.equal(new Set(names.map((name) => name.toLowerCase())), new Set(Object.keys(table)));

test("the page lists exactly the functions, column types and collations of the code", () => {
  // These two are rewritten before the table is consulted, and a minus sign goes by another name.
  const functions = listed("Functions and operators").filter((name) => !/^DATE_(ADD|SUB)$/.test(name));
  same([...functions, "negate"], { ...FUNCTIONS, ...AGGREGATES });
  same(listed("Column types"), COLUMN_TYPES);
  same(listed("Collations"), COLLATIONS);
});

test("every example of a statement runs", () => {
  assert.ok(listed("Statements").length > 10);
  for (const sql of [...listed("Statements"), ...listed("Migrations")])
    assert.ok(openLab().send("a/0", sql).result, sql);
});

test("every example of a refusal is refused", () => {
  assert.ok(listed("Refused").length > 10);
  for (const sql of listed("Refused")) assert.throws(() => openLab().send("a/0", sql), /is not modelled/, sql);
});

test.run();
