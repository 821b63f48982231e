import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { application } from "../sim/process/project.js";
import { CLI, execute } from "./sim.js";

/** Runs `sim init` in a new project. */
async function init(files, ...args) {
  const cwd = dirname(application(files));
  const outcome = await execute(process.execPath, [CLI, "init", ...args], { cwd });
  return { ...outcome, path: join(cwd, ...args, "cache.strategy.mjs") };
}

const manifest = (...names) => JSON.stringify({ dependencies: Object.fromEntries(names.map((name) => [name, "*"])) });

for (const drivers of [
  ["ioredis", "mysql2"],
  ["redis", "pg"],
  ["iovalkey", "mariadb"],
  ["@keyv/redis", "postgres"],
  [],
]) {
  test(`the starter for ${drivers.join(" and ") || "no driver"} is safe`, async () => {
    const { path } = await init({ "package.json": manifest(...drivers) });
    for (const name of drivers) assert.match(readFileSync(path, "utf8"), `import("${name}`);
    assert.is((await check(path, { scenario: ["in-turn", "overlap"], processes: 2 })).verdict, "safe");
  });
}

test("the change that the starter suggests gives a finding", async () => {
  const { path } = await init({ "package.json": manifest() });
  writeFileSync(path, readFileSync(path, "utf8").replace('await redis.del("item:1");', ""));
  const [{ races }] = (await check(path, { scenario: "in-turn" })).results;
  assert.equal(
    races.map(({ read, writes }) => [read, writes]),
    [["item", ["rename"]]],
  );
});

test("the nearest package.json counts, also with a byte-order mark", async () => {
  const files = { "package.json": `\uFEFF${manifest("pg", "koa")}`, "prisma/migrations/0/migration.sql": "" };
  const text = readFileSync((await init(files, "test")).path, "utf8");
  for (const part of ['database: "postgres"', '"../prisma/migrations"', "context.fetch("]) assert.match(text, part);
});

test("a package.json that is not JSON is named, and nothing is written", async () => {
  const { code, stderr, path } = await init({ "package.json": "{" });
  assert.equal([code, existsSync(path)], [2, false]);
  assert.match(stderr, "package.json cannot be read");
});

test.run();
