import { basename, dirname, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { resolveSchema } from "#lab/sim/process/schema";
import { project } from "./project.js";

const folderOf = (files) => dirname(project({ ".keep": "", ...files }));

test("migrations run in name order, without what undoes them", () => {
  const layouts = {
    numbered: [["1_a.sql", "2_shut_down.sql", "10_c.sql"], ["README.md"]],
    prisma: [["0_init/migration.sql", "20240101120000_a/migration.sql", "20240102_b/migration.sql"], ["lock.toml"]],
    drizzle: [
      ["0000_a.sql", "0001_b.sql"],
      ["meta/_journal.json", "meta/0000_snapshot.json", "schema.ts"],
    ],
    migrate: [["1_a.up.sql"], ["1_a.down.sql"]],
    diesel: [["2024-01-01_a/up.sql"], ["2024-01-01_a/down.sql"]],
    flyway: [["V1__a.sql", "V1.1__b.sql", "V2__c.sql", "R__view.sql"], ["U2__c.sql"]],
    "db-migrate": [["sqls/2024-a-up.sql"], ["sqls/2024-a-down.sql", "2024-a.js"]],
    sqitch: [["deploy/a.sql"], ["revert/a.sql", "verify/a.sql"]],
  };
  for (const [tool, [forward, others]] of Object.entries(layouts)) {
    const folder = folderOf(Object.fromEntries([...others, ...forward.toReversed()].map((name) => [name, ""])));
    const names = resolveSchema(pathToFileURL(folder), ".").map(({ name }) => relative(folder, name));
    assert.equal(names, forward, tool);
  }
});

test("a script is cleaned, and its lines keep their numbers", () => {
  const text = "\uFEFF-- migrate:up\r\nA;--> statement-breakpoint\r\n-- migrate:down\r\nB;\r\n-- Up Migration\r\nC;";
  const folder = folderOf({ "my schema.sql": text });
  const sql = "-- migrate:up\nA;\n\n\n-- Up Migration\nC;";
  assert.equal(resolveSchema(text, folder), [{ name: "the schema", sql }]);
  const [script] = resolveSchema("my schema.sql", folder);
  assert.equal([basename(script.name), script.sql], ["my schema.sql", sql]);
});

test("a schema that cannot be read is named, with the reason", () => {
  const folder = folderOf({
    "code/1_a.sql": "",
    "code/2_b.ts": "",
    "none/a.txt": "",
    "wide.sql": Buffer.from([255, 254]),
  });
  for (const [schema, message] of [
    ["absent.sql", /absent\.sql: there is no such file/],
    ["code", /2_b\.ts is a migration in code.*setup\(\)/],
    ["none", /none has no \.sql file/],
    ["wide.sql", /wide\.sql is not UTF-8/],
    [new URL("data://x/a.sql"), /is none of these/],
  ]) {
    assert.throws(() => resolveSchema(schema, folder), message);
  }
});

test.run();
