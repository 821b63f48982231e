// A seeded share by default. CONFORMANCE=full runs at least 100,000 commands.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { Redis } from "ioredis";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { startRedis } from "#lab/sim/real/redis-server";
import { accessOf } from "#lab/sim/redis/server";
import { FAMILIES } from "#lab/sim/redis/table";
import { bullmqCalls, DUMP_ALL } from "./redis-bullmq.js";
import { steps } from "./redis-calls.js";
import { Comparison } from "./redis-comparison.js";
import { SCRIPTS } from "./redis-scripts.js";

const full = process.env.CONFORMANCE === "full";
const NEWER_THAN_THE_SERVER = ["delex", "delifeq"];
const COMMANDS = Object.values(FAMILIES)
  .flatMap((family) => Object.entries(family))
  .filter(([name]) => !NEWER_THAN_THE_SERVER.includes(name));
const SAMPLES = { xread: "streams a b 0 0", xreadgroup: "group g c streams a 0", zrank: "a b", zrevrank: "a b" };

async function withServer(body) {
  const server = await startRedis();
  const comparison = new Comparison(server.options);
  const client = new Redis(server.options);
  try {
    await body({ comparison, client, options: server.options });
  } finally {
    comparison.close();
    client.disconnect();
    await server.stop();
  }
}

test("generated commands get the real server's replies, and cover every modelled command", () =>
  withServer(async ({ comparison }) => {
    const property = fc.asyncProperty(steps, (generated) => comparison.check(generated));
    await fc.assert(property, { seed: 8, numRuns: full ? 10_000 : 1000, unbiased: true });
    const { calls, runs, woken, pushes, refusals, covered } = comparison;
    console.log(
      `${calls} commands in ${runs} runs agreed, with ${woken} blocked commands and ${pushes} messages; ${refusals.length} runs ended at a refusal`,
    );
    assert.equal(
      COMMANDS.map(([name]) => name).filter((name) => !covered.has(name)),
      [],
    );
    assert.ok(woken > 50 && pushes > 1000);
    assert.ok(calls >= (full ? 100_000 : 10_000));
    assert.ok(refusals.length < runs / 20, [...new Set(refusals)].join("\n"));
  }));

test("every Lua sample gives the real server's reply", () =>
  withServer(async ({ comparison }) => {
    const calls = SCRIPTS.flatMap((script) => ["s1", "l1"].map((key) => ["eval", script, "1", key, "7", "x"]));
    for (const call of calls) await comparison.check([{ connection: "a/0", calls: [["rpush", "l1", "a"], call] }]);
    assert.equal(comparison.refusals, []);
  }));

test("BullMQ's own scripts give the real server's replies, and leave the same data", () =>
  withServer(async ({ comparison, client, options }) => {
    // Otherwise a long value would put a hash's fields in no fixed order.
    await client.config("SET", "hash-max-listpack-value", 4096);
    const calls = await bullmqCalls(options);
    assert.ok(calls.filter(([name]) => name.startsWith("eval")).length > 30);
    // In a transaction, the worker's blocking pops cannot hold up the calls after them.
    const sent = calls.map((call) => [["multi"], call, ["eval", DUMP_ALL, "0"], ["exec"]]);
    await comparison.check(sent.map((each) => ({ connection: "a/0", calls: each })));
    assert.equal([comparison.refusals, comparison.calls], [[], 4 * calls.length]);
  }));

test("the table agrees with the real server on each command's keys and on whether it writes", () =>
  withServer(async ({ client }) => {
    for (const [name, { arity }] of COMMANDS) {
      const args = Array.from({ length: Math.min(arity[1], arity[0] + 2) }, (_, i) => String(i));
      const sample = SAMPLES[name];
      const call = [...name.split("|"), ...(sample?.split(" ") ?? args)];
      const [[, , flags]] = await client.call("command", "info", name);
      const keys = await client.call("command", "getkeys", ...call).catch(() => []);
      assert.equal(accessOf(call), { keys, writes: flags.includes("write") || /^eval(sha)?$/.test(name) }, name);
    }
  }));

test("the throwaway server wants a password, has no TCP port and leaves nothing behind", async () => {
  let pid, folder;
  await withServer(async ({ client, options }) => {
    folder = dirname(options.path);
    pid = Number(/process_id:(\d+)/.exec(await client.info("server"))[1]);
    assert.equal(await client.config("GET", "port"), ["port", "0"]);
    const stranger = new Redis({ path: options.path, enableReadyCheck: false });
    assert.match(await stranger.get("a").catch(String), "NOAUTH");
    stranger.disconnect();
  });
  assert.not(existsSync(folder));
  assert.throws(() => process.kill(pid, 0), /ESRCH/);
});

test("a missing redis-server gets the command that installs it", async () => {
  const { PATH } = process.env;
  process.env.PATH = "";
  const outcome = await startRedis().then((server) => server.stop(), String);
  process.env.PATH = PATH;
  assert.match(outcome, /LabError: redis-server was not found.*apt-get install redis-server/);
});

test.run();
