import { AsyncLocalStorage } from "node:async_hooks";
import { getRandomValues, randomBytes, randomFillSync, randomInt, randomUUID, webcrypto } from "node:crypto";
import { setTimeout as namedSetTimeout } from "node:timers";
import timers from "node:timers/promises";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { drive, READ, reading, runRead } from "./drive.js";

const delays = ({ outputs }) => outputs.filter(({ kind }) => kind === "timer").map(({ delayMs }) => delayMs);
const flags = ({ reactions }) =>
  ["readClock", "readRandom", "drewToken"].filter((flag) => reactions.some((reaction) => reaction[flag]));

test("as in Node, a delay is at least 1 ms and loses its fraction", async () => {
  const run = await runRead(() => {
    for (const delay of [0, 2.9, "7", undefined, -5, 2 ** 31]) setTimeout(() => {}, delay);
    setInterval(() => {}, 0);
  });
  assert.equal(delays(run), [1, 2, 7, 1, 1, 1, 1]);
});

test("every way of sleeping takes virtual time", async () => {
  const run = await runRead(async () => {
    await new Promise((resolve) => namedSetTimeout(resolve, 1000));
    await promisify(setTimeout)(2000);
    await timers.scheduler.wait(3000);
    await new Promise((resolve) => AbortSignal.timeout(4000).addEventListener("abort", resolve));
    let ticks = 0;
    for await (const _ of timers.setInterval(5000)) if (++ticks === 2) break;
    return [await timers.setTimeout(6000, "a"), await timers.setImmediate("b"), await promisify(setImmediate)("c")];
  });
  assert.equal(run.value, ["a", "b", "c"]);
  assert.is(run.nowMs, 26_000);
  assert.equal(flags(run), []);
});

test("an aborted sleep rejects and clears its timer", async () => {
  const run = await runRead(() => timers.setTimeout(500, null, { signal: AbortSignal.timeout(100) }));
  assert.is(run.error, "AbortError: The operation was aborted");
  assert.equal(run.outputs.at(-2), { kind: "clear", op: 1 });
});

test("a handle can be refreshed, unreferenced and cleared by its number", async () => {
  const run = await runRead(() => {
    const timer = setTimeout(() => {}, 10);
    clearTimeout(Number(timer.unref().refresh()));
    return [timer.hasRef()];
  });
  assert.equal(
    run.outputs.map(({ kind, op }) => `${kind} ${op}`),
    ["timer 0", "clear 0", "timer 1", "clear 1", "end undefined"],
  );
  assert.equal(run.value, [false]);
});

test("a timer's callback keeps its arguments and its async context", async () => {
  const run = await runRead(() => {
    const storage = new AsyncLocalStorage();
    return new Promise((resolve) => storage.run("in", setTimeout, (arg) => resolve([arg, storage.getStore()]), 1, "x"));
  });
  assert.equal(run.value, ["x", "in"]);
});

test("all clocks show virtual time, and reading one is reported", async () => {
  const clocks = [
    () => Date.now(),
    () => new Date().getTime(),
    () => Date.parse(Date()),
    () => performance.now(),
    () => process.hrtime()[0] * 1000,
    () => Number(process.hrtime.bigint()) / 1e6,
    () => process.uptime() * 1000,
  ];
  for (const clock of clocks) {
    const run = await runRead(async () => {
      const start = clock();
      await timers.setTimeout(60_000);
      return clock() - start;
    });
    assert.equal([run.value, flags(run)], ["60000", ["readClock"]], String(clock));
  }
  assert.is((await runRead(() => new Date().toISOString())).value, "2030-01-01T00:00:00.000Z");
});

test("a date of a given time is an ordinary date and no clock reading", async () => {
  const run = await runRead(() => {
    class Day extends Date {}
    return [new Date(5).constructor === Date, new Day(5) instanceof Day, new Day(5) instanceof Date, Date.UTC(1970)];
  });
  assert.equal([run.value, flags(run)], [[true, true, true, 0], []]);
});

test("random numbers follow the name and the entropy", async () => {
  for (const draw of [() => Math.random(), () => randomInt(2 ** 40), () => promisify(randomInt)(5, 2 ** 40)]) {
    const runs = await Promise.all([{}, {}, { entropy: 1 }, { name: "q" }].map((it) => runRead(draw, null, it)));
    assert.is(runs[0].value, runs[1].value);
    assert.is(new Set(runs.map(({ value }) => value)).size, 3);
    assert.equal(flags(runs[0]), ["readRandom"]);
  }
});

test("tokens repeat on a replay and differ between draws and between processes", async () => {
  const draws = [
    () => randomUUID(),
    () => crypto.randomUUID(),
    () => randomBytes(8).toString("hex"),
    async () => (await promisify(randomBytes)(8)).toString("hex"),
    () => randomFillSync(Buffer.alloc(12), 4, 8).toString("hex"),
    () => getRandomValues(new Uint32Array(2)).join(),
    () => webcrypto.getRandomValues(new Uint8Array(8)).join(),
  ];
  for (const draw of draws) {
    const twice = async () => [await draw(), await draw()];
    const [first, again, other] = await Promise.all(["p", "p", "q"].map((name) => runRead(twice, null, { name })));
    assert.equal(first.value, again.value, String(draw));
    assert.is(new Set([...first.value, ...other.value]).size, 4);
    assert.equal(flags(first), ["drewToken"]);
  }
  assert.match((await runRead(draws[0])).value, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
});

test("compression answers through the scheduler", async () => {
  const run = await runRead(async () => String(zlib.gunzipSync(await promisify(zlib.gzip)("v0"))));
  assert.equal(run.outputs, [
    { kind: "timer", op: 0, delayMs: 0, immediate: true },
    { kind: "end", request: 0, value: "v0" },
  ]);
});

const real = { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, clearImmediate };

test("timer functions that were captured before the lab make virtual timers too", async () => {
  const program = reading(async () => {
    const fired = [];
    real.clearTimeout(real.setTimeout(() => fired.push("cleared at once"), 5));
    real.clearImmediate(real.setImmediate(() => fired.push("cleared immediate")));
    const later = real.setTimeout(() => fired.push("cleared later"), 50_000);
    const interval = real.setInterval(() => fired.push("tick"), 20_000);
    await new Promise((resolve) => real.setImmediate(resolve));
    await new Promise((resolve) => real.setTimeout(resolve, 45_000));
    real.clearTimeout(later);
    clearInterval(interval);
    await timers.setTimeout(60_000);
    return fired;
  });
  const run = await runRead(program);
  assert.equal([run.value, run.nowMs], [["tick", "tick"], 105_000]);
  const fast = await drive(program, (deliver) => deliver(READ), { watch: "fast" });
  assert.equal(fast.outputs, run.reactions[0].outputs);
});

test("a date formatter that is given no date reads the virtual clock", async () => {
  const formatter = new Intl.DateTimeFormat("en", { year: "numeric", timeZone: "UTC" });
  const { value } = await runRead(() => [formatter.format(), formatter.formatToParts()[0].value, formatter.format(0)]);
  assert.equal(value, ["2030", "2030", "1970"]);
});

test.run();
