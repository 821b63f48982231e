import { execSync, spawn } from "node:child_process";
import { pbkdf2, pbkdf2Sync, randomUUID } from "node:crypto";
import { lookup } from "node:dns/promises";
import fs from "node:fs";
import { open } from "node:fs/promises";
import { createRequire } from "node:module";
import { connect, createServer } from "node:net";
import { Worker } from "node:worker_threads";
import { createGzip } from "node:zlib";
import { Redis } from "ioredis";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adoptProgram } from "#lab/sim/process/load";
import { failureOf, runRead } from "./drive.js";

const here = import.meta.filename;
const early = { stat: fs.stat, pbkdf2, now: Date.now, random: Math.random, randomUUID, Date, exists: fs.existsSync };

/** The strategy swallows whatever `escape` throws, and the lab must report it all the same. */
async function assertRefused(escape, message, watch) {
  const swallowing = async () => {
    try {
      await escape();
    } catch {}
  };
  const error = await failureOf(runRead(swallowing, null, { watch: watch ?? "guarded" }));
  assert.is(error.name, "LabError", error.stack);
  assert.match(error.message, message);
  assert.match(error.message, /\n {2}at .*escapes\.test\.js:\d+: /);
  assert.ok(error.message.includes(String(escape)), error.message);
}

test("no socket is opened, and the error names the line that tried", async () => {
  let connections = 0;
  const server = createServer((socket) => (connections++, socket.destroy()));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await assertRefused(() => connect(port, "127.0.0.1"), /real socket/, "fast");
  await assertRefused(() => fetch(`http://127.0.0.1:${port}`), /real socket/);
  await assertRefused(() => new Redis(port, "127.0.0.1").get("a"), /real socket/);
  await new Promise((resolve) => setTimeout(resolve, 30));
  server.close();
  assert.is(connections, 0);
});

test("files, DNS, processes, threads and the thread pool are refused", async () => {
  await assertRefused(() => fs.openSync(here), /file system/);
  await assertRefused(() => open(here), /file system/);
  await assertRefused(() => lookup("localhost"), /DNS/);
  await assertRefused(() => spawn("true"), /child process/);
  await assertRefused(() => execSync("true"), /child process/);
  await assertRefused(() => new Worker("", { eval: true }), /Worker/);
  await assertRefused(() => new MessageChannel(), /MessageChannel/);
  await assertRefused(() => pbkdf2("a", "b", 1, 8, "sha1", () => {}), /thread pool/);
  await assertRefused(() => crypto.subtle.exportKey("raw", {}), /thread pool/);
  await assertRefused(() => createGzip().end("a"), /zlib stream/);
  await assertRefused(() => process.exit(0), /end a real process/);
});

test("work started through a function captured before the lab is noticed", async () => {
  await assertRefused(() => early.stat(here, () => {}), /real asynchronous work/);
  await assertRefused(() => early.pbkdf2("a", "b", 1, 8, "sha1", () => {}), /real asynchronous work/);
});

test("a clock, randomness or file function captured before the lab is an error, every time", async () => {
  const programs = {
    Date: { create: () => ({ read: () => new early.Date() > 0, write() {} }) },
    "fs.existsSync": { create: () => ({ read: () => early.exists(here), write() {} }) },
    "Date.now": { create: () => ({ read: () => early.now() > 0, write() {} }) },
    "Math.random": { create: () => ({ read: () => early.random() < 1, write() {} }) },
    "crypto.randomUUID": { create: () => ({ read: () => early.randomUUID().length, write() {} }) },
  };
  for (const name of [...Object.keys(programs), "Date.now"]) {
    const { message } = await failureOf(runRead(await adoptProgram(programs[name])));
    assert.match(message, `calls ${name} through a reference`);
    assert.match(message, "early.");
  }
  const harmless = { create: () => ({ read: () => +new early.Date(5) + (Date.now() - new Date()), write() {} }) };
  assert.is((await runRead(await adoptProgram(harmless))).value, "5");
});

test("synchronous work and a lazy require are not escapes", async () => {
  const run = await runRead(async () => [
    pbkdf2Sync("a", "b", 1, 8, "sha1").length,
    structuredClone({ a: 1 }).a,
    typeof createRequire(here)("async-cache-dedupe").createCache,
    typeof (await import("kysely")).Kysely,
  ]);
  assert.equal(run.value, [8, 1, "function", "function"]);
});

test("a loop that sends without waiting is stopped", async () => {
  const flood = () => {
    for (;;) setTimeout(() => {});
  };
  assert.match((await failureOf(runRead(flood))).message, /endless loop/);
});

test.run();
