import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModule, loadProgram, programOf } from "#lab/sim/process/load";
import { failureOf, runRead } from "./drive.js";
import { project, returning } from "./project.js";

const read = async (files) => (await runRead(await loadProgram(project(files)))).value;

test("each kind of file loads, also with a BOM, CRLF and a shebang", async () => {
  const esm = `export default ${returning('"v0"')};`;
  const files = {
    "a.ts": `import { defineStrategy, type Context } from "cache-race-lab";\nexport default defineStrategy(${returning('"v0" as string')});`,
    "a.mts": `\uFEFFimport.meta.url;\r\n${esm}\r\n`,
    "a.mjs": `#!/usr/bin/env node\nimport.meta.url;\n${esm}`,
    "a.js": esm,
    "a.cjs": `module.exports = require("cache-race-lab").defineStrategy(${returning('"v0"')});`,
    "compiled.js": `Object.defineProperty(exports, "__esModule", { value: true });\nexports.default = ${returning('"v0"')};`,
  };
  for (const [name, text] of Object.entries(files)) assert.is(await read({ [name]: text }), "v0", name);
});

test("top-level await, import.meta, JSON, tsconfig paths and files read at the top level work", async () => {
  const value = await read({
    "main.ts": `
      import { readFileSync } from "node:fs";
      import { readFile } from "node:fs/promises";
      import { createRequire } from "node:module";
      import * as path from "node:path";
      import data from "./data.json" with { type: "json" };
      import { folder } from "@lib/folder";
      const require = createRequire(import.meta.url);
      await new Promise((resolve) => process.nextTick(resolve));
      const texts = [readFileSync(new URL("a.sql", import.meta.url), "utf8"), await readFile(folder + "/../a.sql", "utf8")];
      const quoted = \`
import x from "y";\`;
      export default ${returning(`[data.n, path.basename(folder), ...texts, quoted.length, require("./data.json").n,
        (await import("./lib/folder.js")).folder === folder, typeof (await import("node:os")).EOL]`)};`,
    "lib/folder.ts": "export const folder: string = import.meta.dirname;",
    "data.json": '{ "n": 1 }',
    "a.sql": "SQL",
    "tsconfig.json": '{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
  });
  assert.equal(value, [1, "lib", "SQL", "SQL", 19, 1, true, "string"]);
});

test("each process has module-level state of its own", async () => {
  const program = await loadProgram(
    project({
      "main.mjs": `import { next } from "./count.cjs"; import { nanoid } from "nanoid"; let own = 0;
        export default ${returning("[++own, next(), nanoid()]")};`,
      "count.cjs": "let count = 0; exports.next = () => ++count;",
      "node_modules/nanoid/index.js": "let offset = 0; exports.nanoid = () => ++offset;",
    }),
  );
  for (let replay = 0; replay < 2; replay++) assert.equal((await runRead(program)).value, [1, 1, 1]);
});

test("a library whose module-level state shows is copied for each process, and no other is", async () => {
  const strategy = `import { work } from "library"; export default ${returning("work(context.redis)")};`;
  const libraries = {
    counter: "let count = 0; exports.work = async () => ++count;",
    "in-flight load": "let load; exports.work = (redis) => (load ??= redis.get('a').then(() => ((load = null), 1)));",
    "lazy import": "exports.work = async () => (await import('./one.mjs')).default;",
    memo: "let held; exports.work = async (redis) => (held ??= (await redis.get('a')) ?? 1);",
    stateless: "exports.work = async () => 1;",
  };
  for (const [kind, source] of Object.entries(libraries)) {
    const program = await loadProgram(
      project({
        "main.mjs": strategy,
        "node_modules/library/index.js": `globalThis.evaluations++; ${source}`,
        "node_modules/library/one.mjs": "export default 1;",
      }),
    );
    globalThis.evaluations = 0;
    for (let replay = 0; replay < 2; replay++)
      assert.is((await runRead(program, () => ({ values: [null] }))).value, "1");
    assert.is(globalThis.evaluations, /stateless|lazy/.test(kind) ? 0 : 2, kind);
  }
});

test("a library's large dependencies are copied only if they need to be, and may be optional", async () => {
  for (const [body, evaluations] of [
    ["1", 0],
    ["++count", 2],
  ]) {
    const program = await loadProgram(
      project({
        "main.mjs": `import { work } from "library"; export default ${returning("work()")};`,
        "node_modules/library/index.js": `const inner = require("inner"); let count = 0;
          exports.work = () => ++count * inner(); exports.other = () => require("absent");`,
        "node_modules/inner/index.js": `globalThis.evaluations++; let count = 0; module.exports = () => ${body};
          module.exports.table = "${"x".repeat(400_000)}";`,
      }),
    );
    globalThis.evaluations = 0;
    for (let replay = 0; replay < 2; replay++) assert.is((await runRead(program)).value, "1");
    assert.is(globalThis.evaluations, evaluations);
  }
});

test("what a library captures at import stays under control", async () => {
  const program = await loadProgram(
    project({
      "main.mjs": `import old, { stamp } from "old"; import { sleep } from "modern";
        export default ${returning("(await sleep(5000), [stamp(), old.token()])")};`,
      "node_modules/old/index.js": `const { now } = Date, { randomUUID } = require("crypto");
        module.exports = (() => ({ stamp: () => now(), token: () => randomUUID() }))();`,
      "node_modules/modern/package.json": '{ "type": "module", "exports": { "import": "./index.js" } }',
      "node_modules/modern/index.js": `import { setTimeout } from "node:timers/promises"; export const sleep = setTimeout;`,
    }),
  );
  const { value } = await runRead(program);
  assert.is(value[0], Date.UTC(2030, 0, 1, 0, 0, 5));
  assert.equal((await runRead(program)).value, value);
});

test("a site is the user's own line, also when a library sends after awaits", async () => {
  const path = project({
    "main.ts": `import { later } from "library"; import { select } from "cache-race-lab/parts";
      interface Gone {}
      export default { create: ({ redis, primary }) => ({
        async read() {
          await redis.get("a");
          later(redis);
          setTimeout(() => {}, 1);
          void select(primary, 1).catch(() => {});
        }, write() {} }) };`,
    "node_modules/library/index.js": "exports.later = async (redis) => { await 0; await 0; await redis.get('b'); };",
  });
  const { reactions } = await runRead(await loadProgram(path), () => ({ values: [null] }), { watch: "traced" });
  const sites = reactions.flatMap(({ outputs, sites }) => sites.filter((_, index) => "op" in outputs[index]));
  assert.equal(sites[0], { file: path, line: 5, code: 'await redis.get("a");' });
  assert.equal(
    sites.map(({ line }) => line),
    [5, 7, 6, 8],
  );
});

test("a file that cannot be used gets one message that says why", async () => {
  const dial = 'require("net").connect(__dirname + "/none.sock");';
  const cases = [
    [{ "a.ts": "\nexport default {{" }, /a\.ts:2: export default \{\{/],
    [{ "a.ts": 'import "absent";' }, /Could not resolve "absent"/],
    [{ "a.ts": 'import { nope } from "node:os"; nope();' }, /"node:os" has no export named nope/],
    [{ "a.ts": "export const a = 1;" }, /no default export/],
    [{ "a.ts": '\n\nthrow new Error("boom");' }, /Error: boom\n {2}at .*a\.ts:3/],
    [{ "a.ts": "await new Promise(() => {});" }, /never ends/],
    [{ "a.ts": 'import "dials";', "node_modules/dials/index.js": dial }, /connects to .*none\.sock as it is imported/],
    [
      {
        "a.ts": `import "library"; export default ${returning("(JSON.n = (JSON.n ?? 0) + 1)")}`,
        "node_modules/library/index.js": "",
      },
      /same thing twice/,
    ],
    [{ "a.txt": "" }, /must be a \.ts/],
    [{ "a.ts": "export default {};" }, /not a strategy.*create\(\)/],
    [{ "a.ts": "export default { create() {}, schema: 1 };" }, /schema must be SQL text/],
    [{ "a.ts": "export default { create() {}, params: { a: [] } };" }, /parameter a must be/],
  ];
  for (const [files, message] of cases) {
    const error = await failureOf(loadProgram(project(files)));
    assert.is(error.name, "LabError");
    assert.match(error.message, message);
  }
  assert.match((await failureOf(loadProgram("absent.ts"))).message, "Cannot load absent.ts: there is no such file");
  assert.throws(() => programOf(null, "x"), /x is not a strategy/);
});

test("loadModule gives any default export", async () => {
  assert.equal(await loadModule(project({ "scenario.ts": "export default { readers: 3 as number };" })), {
    readers: 3,
  });
});

test.run();
