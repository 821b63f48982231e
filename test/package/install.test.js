// Installs the package into a new project outside the checkout, as users do. It needs the npm registry.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { suite } from "uvu";
import * as assert from "uvu/assert";
import { execute, folder, ROOT } from "../commands/sim.js";
import { blocksOf, runBlock } from "../docs/pages.js";

async function shell(cwd, line, expected = 0) {
  const { code, stdout, stderr } = await execute("sh", ["-c", line], { cwd });
  assert.is(code, expected, `${line}\n${stdout}${stderr}`);
  return stdout;
}

/** A repository of the checkout's files as they stand, with nothing built or installed. */
async function repository() {
  const source = join(folder, "source");
  const files = (await shell(ROOT, "git ls-files -z --cached --others --exclude-standard")).split("\0");
  for (const file of files.filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(source, file));
  await shell(
    source,
    "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test",
  );
  return `git+${pathToFileURL(source).href}`;
}

async function tarball() {
  const output = await shell(ROOT, `npm pack --silent --pack-destination "${folder}"`);
  return join(folder, output.trim().split("\n").at(-1));
}

/** Each refuses a package whose engines do not fit. */
const MANAGERS = {
  npm: "npm install --engine-strict --prefer-offline --no-audit --no-fund",
  pnpm: "npx --yes pnpm@10 add --config.engine-strict=true",
  Yarn: 'npx --yes yarn@1 add --registry "$(npm config get registry)"',
};

const FILES = {
  "package.json": '{ "private": true }',
  "required.test.cjs": `
    const assert = require("node:assert");
    const { test } = require("node:test");
    const { assertConsistent } = require("cache-race-lab");
    const { workloads } = require("cache-race-lab/arbitraries");
    test("finds a race", () => assert.rejects(assertConsistent("delete-after", { readers: 1 }), /stale-fill/));
    test("has arbitraries", () => assert.ok(workloads().generate));`,
  "concurrent.spec.mjs": `
    import { expect, test } from "vitest";
    import { assertConsistent, check } from "cache-race-lab";
    import strategy from "./cache.strategy.mjs";
    test.concurrent("passes an object", () => assertConsistent(strategy, { readers: 1 }));
    test.concurrent("passes a file", () => assertConsistent(new URL("./cache.strategy.mjs", import.meta.url), { readers: 1 }));
    test.concurrent("finds a race", async () => expect((await check(strategy, { readers: 0, writers: 1, crash: 1 })).verdict).toBe("race"));`,
  "orms.mjs": `
    import knex from "knex";
    import { DataTypes, Sequelize } from "sequelize";
    import { DataSource, EntitySchema } from "typeorm";
    const ORMS = {
      knex({ primary }) {
        const db = knex({ client: "mysql2", connectionPool: primary.pool });
        return [(id) => db("items").where({ id }).first(), (id, value) => db.transaction((tx) => tx("items").where({ id }).update({ value }))];
      },
      sequelize({ mysql2 }) {
        const db = new Sequelize({ dialect: "mysql", dialectModule: mysql2, host: "primary" });
        const items = db.define("item", { value: DataTypes.STRING }, { timestamps: false });
        return [(id) => items.findByPk(id), (id, value) => items.update({ value }, { where: { id } })];
      },
      async typeorm({ mysql2 }) {
        const entities = [new EntitySchema({ name: "items", columns: { id: { type: "int", primary: true }, value: { type: "varchar" } } })];
        const db = await new DataSource({ type: "mysql", driver: mysql2, host: "primary", database: "lab", entities }).initialize();
        return [(id) => db.manager.findOneBy("items", { id }), (id, value) => db.manager.save("items", { id, value })];
      },
    };
    export default {
      params: { orm: "" },
      async create(context) {
        const [find, save] = await ORMS[context.params.orm](context);
        const { redis } = context;
        return {
          read: async (id) => (await redis.get("key")) ?? find(id).then(async ({ value }) => (await redis.set("key", value), value)),
          write: (id, value) => save(id, value).then(() => redis.del("key")),
        };
      },
    };`,
  "typed.mts": `
    import { check, defineScenario, defineStrategy, type Result } from "cache-race-lab";
    import { workloads } from "cache-race-lab/arbitraries";
    import { cacheAside } from "cache-race-lab/parts";
    const strategy = defineStrategy({
      params: { delay: 5 },
      create: (context) => ({
        read: (id) => cacheAside(context, id),
        write: (id) => context.redis.pexpire(String(id), context.params.delay),
      }),
    });
    export const result: Result = await check(strategy, { scenario: defineScenario({ clients: [["read"]] }) });
    workloads().map((scenario) => check(strategy, { scenario }));
    // @ts-expect-error
    await check(strategy, { checks: ["converge"] });`,
  "typed.cts": 'import lab = require("cache-race-lab"); export const result: Promise<lab.Result> = lab.check("lease");',
};

for (const [name, pack] of Object.entries({ tarball, repository })) {
  const test = suite(`Installed from a ${name}`);
  const project = join(folder, `from-${name}`);
  let source;

  test("It installs beside Vitest", async () => {
    mkdirSync(project);
    for (const [file, text] of Object.entries(FILES)) writeFileSync(join(project, file), text);
    source = await pack();
    await shell(project, `npm install --prefer-offline --no-audit --no-fund "${source}" vitest@4 @types/node@20`);
  });

  test("sim run explains a race and writes its report", async () => {
    assert.match(await shell(project, "npx --no sim run --strategy delete-after --jobs 2", 1), "stale-fill");
    const text = await shell(
      project,
      "npx --no sim run --strategy delete-after --scenario read-write --html race.html",
      1,
    );
    assert.match(text, "node_modules/cache-race-lab/strategies/parts.ts");
    assert.match(readFileSync(join(project, "race.html"), "utf8"), "<!doctype html>");
  });

  test("The test that sim init writes passes, and so does one in CommonJS", async () => {
    await shell(project, "npx --no sim init");
    assert.match(await shell(project, "node --test --test-reporter tap"), "# pass 3");
  });

  test("It works in Vitest, with concurrent tests", async () => {
    assert.match(await shell(project, "NO_COLOR=1 npx --no vitest run concurrent"), "3 passed");
  });

  test("The tutorial runs in a new project", async () => {
    const fresh = join(folder, `tutorial-from-${name}`);
    mkdirSync(fresh);
    writeFileSync(join(fresh, "package.json"), '{ "private": true, "type": "module" }');
    await shell(fresh, `npm install --prefer-offline --no-audit --no-fund "${source}" express@5 ioredis@5 mysql2@3`);
    const blocks = blocksOf(readFileSync(join(ROOT, "docs/tutorial.md"), "utf8")).filter(
      (it) => it.language !== "text",
    );
    // The last block repeats the gate as a test. A race exits with 1, and each block's excerpt says whether one is due.
    for (const block of blocks.slice(0, -1))
      await runBlock(fresh, { ...block, code: block.code.replaceAll(/^npx sim run .*/gm, "$& || [ $? = 1 ]") });
  });

  if (pack === tarball) {
    for (const [manager, install] of Object.entries(MANAGERS)) {
      test(`${manager} accepts its engines, and it runs Lua`, async () => {
        const fresh = join(folder, `with-${manager}`);
        mkdirSync(fresh);
        writeFileSync(join(fresh, "package.json"), '{ "private": true }');
        assert.not.match(
          await shell(fresh, `${install} "cache-race-lab@file:${source}" 2>&1`),
          /incompatible|unsupported engine/i,
        );
        assert.match(await shell(fresh, "node_modules/.bin/sim run --strategy lease --scenario read-write"), "SAFE");
      });
    }

    test("It finds a race through ORMs that are not among the examples", async () => {
      await shell(project, "npm install --prefer-offline --no-audit --no-fund knex@3 sequelize@6 typeorm@1");
      for (const orm of ["knex", "sequelize", "typeorm"]) {
        const flags = `--param orm=${orm} --scenario read-write --db-latency 50ms --cache-latency 5ms --check converges`;
        assert.match(await shell(project, `npx --no sim run --strategy orms.mjs ${flags}`, 1), "stale-fill");
      }
    });
  }

  test("Its types resolve from ESM and from CommonJS", async () => {
    const tsc = join(ROOT, "node_modules/.bin/tsc");
    await shell(project, `"${tsc}" --noEmit --strict --module nodenext --types node typed.mts typed.cts`);
  });

  test.run();
}
