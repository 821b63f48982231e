// What applications bring with them: variables, globals, decorators, loggers and metrics.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { startProcess } from "#lab/sim/process/live";
import { loadProgram } from "#lab/sim/process/load";
import { withRuntime } from "#lab/sim/process/runtime";
import { synchronously } from "#lab/sim/process/turn";
import { drive, failureOf, OPTIONS, READ, runRead } from "./drive.js";
import { application, project } from "./project.js";

/** A strategy that imports `./app.js` in `create`, and whose read is that file's. */
const main = (fields = "", file = "./app.js") =>
  `export default { ${fields} async create() { return { read: (await import("${file}")).read }; } };`;

/** The read's value, which must be the same in a second process. */
async function valueOf(path) {
  const program = await loadProgram(path);
  const { value, error } = await runRead(program);
  assert.is(error, undefined);
  assert.equal((await runRead(program)).value, value);
  return value;
}

test("each process has the strategy's variables and its own writes, and the real process has neither", async () => {
  const path = application({
    "main.mjs": main('env: { LAB_GIVEN: "given", LAB_PORT: 80 },'),
    "app.js": `import dotenv from "dotenv"; import { env } from "node:process";
      dotenv.config({ path: new URL(".env", import.meta.url) });
      process.env.LAB_COUNT = Number(process.env.LAB_COUNT ?? 0) + 1;
      process.env = { ...process.env, LAB_SPREAD: "yes" };
      delete process.env.PATH;
      export const read = () => [Object.entries(env).filter(([name]) => name.startsWith("LAB_")), "PATH" in env];`,
    ".env": "LAB_GIVEN=file\nLAB_FILE=file\n",
  });
  const [entries, hasPath] = await valueOf(path);
  const expected = { LAB_GIVEN: "given", LAB_PORT: "80", LAB_FILE: "file", LAB_COUNT: "1", LAB_SPREAD: "yes" };
  assert.equal([Object.fromEntries(entries), hasPath], [expected, false]);
  assert.equal([Object.keys(process.env).filter((name) => name in expected), "PATH" in process.env], [[], true]);
});

test("a package that uses the variables as it is imported sees the strategy's", async () => {
  for (const source of ["exports.url = process.env.LAB_URL;", 'process.env.LAB_URL2 = "a";']) {
    const path = project({
      "main.mjs": main('env: { LAB_URL: "a" },'),
      "app.js": 'import settings from "settings"; export const read = () => process.env.LAB_URL2 ?? settings.url;',
      "node_modules/settings/index.js": source,
    });
    assert.is(await valueOf(path), "a");
  }
});

test("a package that connects or needs a variable as it is imported is copied for each process", async () => {
  const sources = [
    "exports.url = new URL(process.env.LAB_URL).protocol;",
    'require("net").connect(6379, "cache"); exports.url = "a:";',
  ];
  for (const source of sources) {
    const path = project({
      "main.mjs": main('env: { LAB_URL: "a:1" },'),
      "app.js": 'import settings from "settings"; export const read = () => settings.url;',
      "node_modules/settings/index.js": source,
    });
    assert.is(await valueOf(path), "a:");
  }
});

test("a package's state is found behind a start-up that needs real answers", async () => {
  const path = project({
    "main.mjs": `import { memo } from "memo";
      export default { schema: "CREATE TABLE a (id INT PRIMARY KEY)", setup: ({ primary }) => primary.query("INSERT INTO a VALUES (7)"),
        async create({ primary, redis }) {
          const [[{ id }]] = await primary.query("SELECT id FROM a");
          if (id !== 7 || (await redis.incr("n")) !== 1) throw new Error("made up");
          return { reads: { a: () => memo(() => redis.get("a")) } };
        } };`,
    "node_modules/memo/index.js": "globalThis.labEvaluations++; let held; exports.memo = (load) => (held ??= load());",
  });
  globalThis.labEvaluations = 0;
  const program = await loadProgram(path);
  const before = globalThis.labEvaluations;
  await drive(program, () => {});
  assert.is(globalThis.labEvaluations, before + 1);
});

test("a missing variable gets a message that says what to add", async () => {
  const hint = /LAB_URL is not set.*env: \{ LAB_URL: "\.\.\." \}/;
  const load = (source) => loadProgram(project({ "main.mjs": main(), "app.js": source }));
  const [{ error }] = await drive(await load("new URL(process.env.LAB_URL);"), (_, boot) => boot.outputs);
  assert.match(error, hint);
  assert.match((await failureOf(runRead(await load("if (!process.env.LAB_URL) process.exit(1);")))).message, hint);
  const early = await failureOf(loadProgram(project({ "main.mjs": "new URL(process.env.LAB_URL);" })));
  assert.match(early.message, /LAB_URL is not set.*await import\(\) inside create/);
});

test("a time zone that dates would not follow is refused", async () => {
  const load = (zone) =>
    loadProgram(project({ "main.mjs": main(`env: { TZ: "${zone}" },`), "app.js": "export const read = () => 1;" }));
  assert.is((await runRead(await load(new Intl.DateTimeFormat().resolvedOptions().timeZone))).value, "1");
  assert.match(
    (await failureOf(runRead(await load("Pacific/Chatham")))).message,
    "run the lab with TZ=Pacific/Chatham",
  );
});

test("each process has the globals that it adds", async () => {
  const app = "globalThis.labCount ??= 0; export const read = () => [++labCount, typeof labOther];";
  assert.equal(await valueOf(project({ "main.mjs": main(), "app.js": app })), [1, "undefined"]);
  assert.not("labCount" in globalThis);
});

test("decorators get their metadata, for classes, enums and mere types", async () => {
  const path = application({
    "main.mjs": main("", "./app.ts"),
    "tsconfig.json": '\uFEFF{ "extends": "./base.json", // A comment\n}',
    "base.json": '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
    "parts.ts": 'export class User {}\nexport interface Options {}\nexport enum Role { Admin = "admin" }',
    "app.ts": `import "reflect-metadata"; import { Injectable, OnModuleInit } from "@nestjs/common";
      import { Options, Role, User as Other } from "./parts";
      enum Size { Small }
      class User {}
      @Injectable()
      class Service { constructor(a: Other, b: Options, c: Role, d: Size, e: Date, f: OnModuleInit, g: User) {} }
      export const read = () => (Date.now(), Reflect.getMetadata("design:paramtypes", Service).map((it) => it.name));`,
  });
  const { value, reactions } = await runRead(await loadProgram(path), null, { watch: "traced" });
  assert.equal(value, ["User", "Object", "String", "Number", "Date", "Object", "User"]);
  assert.equal([reactions[0].clockSite.file, reactions[0].clockSite.line], [join(dirname(path), "app.ts"), 7]);
});

test("a file that is loaded by a computed name is the process's own copy", async () => {
  const loaders = {
    "the application's import": "(await import(file)).next",
    "the application's require": "createRequire(import.meta.url)(file).next",
    "a library's require": "loader.byRequire(file).next",
    "a library's import": "(await loader.byImport(file)).next",
    "an ES module's import": "(await (await import('modern')).load(file)).next",
    "a library's hidden import": "(await loader.byFunction(file)).next",
  };
  for (const [how, expression] of Object.entries(loaders)) {
    const path = project({
      "main.mjs": main(),
      "app.js": `import { createRequire } from "node:module"; import loader from "loader"; import { next } from "./count.js";
        const file = import.meta.dirname + "/models/a.${how.includes("ES") ? "mjs" : "ts"}";
        const late = ${expression};
        export const read = () => [next(), late()];`,
      "count.js": "let count = 0; export const next = () => ++count;",
      "models/a.mjs": 'export { next } from "../count.js";',
      "models/a.ts": 'export { next } from "../count.js";',
      "node_modules/modern/package.json": '{ "type": "module", "main": "index.js" }',
      "node_modules/modern/index.js": "export const load = (file) => import(file);",
      "models/broken.ts": "{{",
      "node_modules/loader/index.js": `exports.byRequire = (file) => require(file); exports.byImport = (file) => import(file);
        exports.byFunction = Function("return (file) => import(file)")();`,
    });
    assert.equal(await valueOf(path), [1, 2], how);
  }
});

const COSTS_NOTHING = {
  pino: `import pino from "pino";
    const logs = [
      pino({ timestamp: () => ',"time":' + Date.now() }),
      pino(pino.destination({ dest: import.meta.dirname + "/logs/a.log", mkdir: true, sync: false })),
      pino({ transport: { target: "pino/file" } }),
    ];
    export const read = () => logs.forEach((log) => log.child({ a: 1 }).error(new Error("a")));`,
  winston: `import winston from "winston"; const { format, transports } = winston;
    const log = winston.createLogger({
      format: format.combine(format.timestamp(), format.ms(), format.printf((it) => new Date() + it.message)),
      transports: [new transports.Console(), new transports.File({ filename: import.meta.dirname + "/logs/a.log" })],
    });
    export const read = () => void log.info("a").warn("b");`,
  "prom-client": `import client from "prom-client";
    client.collectDefaultMetrics();
    const seconds = new client.Summary({ name: "seconds", help: "a", maxAgeSeconds: 60, ageBuckets: 5 });
    export const read = () => void seconds.startTimer()();`,
  "crypto.subtle.digest": `export async function read() {
      const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode("a"));
      if (Buffer.from(hash).toString("hex", 0, 4) !== "ca978112") throw new Error("wrong");
    }`,
  WebAssembly: `import "pg"; await WebAssembly.instantiate(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0));
    export const read = () => {};`,
};

for (const [name, app] of Object.entries(COSTS_NOTHING)) {
  test(`${name} sets no timer and counts as no clock reading`, async () => {
    const path = application({ "main.mjs": main(), "app.js": app });
    const program = await loadProgram(path);
    const quiet = { readClock: false, readRandom: false, drewToken: false };
    for (let replay = 0; replay < 2; replay++) {
      assert.equal(await drive(program, async (deliver, boot) => [boot, await deliver(READ)]), [
        { outputs: [{ kind: "ready", ops: ["read"] }], ...quiet },
        { outputs: [{ kind: "end", request: 0, value: null }], ...quiet },
      ]);
    }
    assert.not(existsSync(join(dirname(path), "logs")));
  });
}

test("what the application takes from such a library still counts", async () => {
  const app = `import { uid } from "uid"; export const read = () => uid();`;
  const program = await loadProgram(application({ "main.mjs": main(), "app.js": app }));
  const [first, second] = [await runRead(program), await runRead(program, null, { name: "other" })];
  assert.ok(first.reactions[0].readRandom);
  assert.is.not(first.value, second.value);
});

test("a digest is an event when something else in the process could come first", async () => {
  const { outputs } = await runRead(() => (setTimeout(() => {}, 5), crypto.subtle.digest("SHA-1", Buffer.of(1))));
  assert.ok(outputs.some((output) => output.immediate));
});

test("the first clock reading and random draw have their lines", async () => {
  const app = "export function read() {\nMath.random();\nDate.now();\nMath.random() + Date.now(); }";
  const program = await loadProgram(project({ "main.mjs": main(), "app.js": app }));
  const [{ clockSite, randomSite }] = (await runRead(program, null, { watch: "traced" })).reactions;
  assert.equal([randomSite.line, clockSite.line, clockSite.code], [2, 3, "Date.now();"]);
});

test("a store that a request enters is gone in the next", async () => {
  const app = `import { AsyncLocalStorage } from "node:async_hooks"; const storage = new AsyncLocalStorage();
    export async function read() { const seen = storage.getStore(); storage.enterWith("a"); await 0; return [seen, storage.getStore()]; }`;
  const program = await loadProgram(project({ "main.mjs": main(), "app.js": app }));
  const values = await withRuntime(() =>
    synchronously(() => {
      const process = startProcess(program, OPTIONS);
      const reactions = [{ kind: "boot" }, READ, READ].map((input) => process.react(input, 0));
      process.end();
      return reactions.slice(1).map(({ outputs }) => outputs[0].value);
    }),
  );
  assert.equal(values, ['[null,"a"]', '[null,"a"]']);
});

test.run();
