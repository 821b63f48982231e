import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { threshold } from "#lab/sim/tune/threshold";
import { tune } from "#lab/sim/tune/tune";
import { sleep } from "#lab/strategies/parts";
import { select, update } from "../../cases/lease.mjs";
import { runs } from "../../support/generated.js";
import { programFor, range, scenarioOf, searchOptions, settingsOf } from "../../support/lab.js";

async function tuned(strategy, options, param = "delay") {
  const program = await programFor(strategy);
  return tune(program, settingsOf(program, options), scenarioOf(options), param, searchOptions(options));
}

const ranges = (max) => fc.tuple(fc.nat(max), fc.nat(max)).map(([a, b]) => range(Math.max(a, b, 1), a > b ? 0 : a));
const usual = { lag: range(500), database: range(50), cache: range(5) };

test("the least safe delay is one more than lag, latencies and pause together", async () => {
  const strategies = fc.constantFrom("double-delete", "double-delete-async", "delete-after-delayed", "slow-delete.mjs");
  const bounds = fc.record({
    lag: ranges(20_000),
    database: ranges(300),
    cache: ranges(30),
    pauseMs: fc.option(fc.integer({ min: 1, max: 2000 }), { nil: undefined, freq: 2 }),
  });
  const property = fc.asyncProperty(strategies, bounds, fc.nat(1), async (strategy, bounds, replicas) => {
    const { lag, database, cache, pauseMs = 0 } = bounds;
    const headStartMs = strategy === "delete-after-delayed" ? cache.minMs : 0;
    const windowMs = replicas * lag.maxMs + database.maxMs + cache.maxMs + pauseMs - headStartMs;
    const { value, terms } = await tuned(strategy, { bounds, replicas }, strategy.endsWith(".mjs") ? "wait" : "delay");
    assert.is(value, windowMs + 1);
    assert.is(
      terms.reduce((sum, { ms }) => sum + ms, 0),
      windowMs,
    );
  });
  await fc.assert(property, runs(16));
});

test("two readers and two writers race at 555 ms and are safe at 556 ms", async () => {
  const { value, results } = await tuned("double-delete", { readers: 2, writers: 2, replicas: 1, bounds: usual });
  assert.is(value, 556);
  assert.equal(
    results.map(({ settings, verdict }) => [settings.params.delay, verdict]),
    [
      [555, "race"],
      [556, "safe"],
    ],
  );
});

test("no delay makes up for a failed delete", async () => {
  const { value, summary, results } = await tuned("double-delete", { replicas: 1, fail: 1, bounds: usual });
  assert.is(value, null);
  assert.match(summary, "No value of delay is safe");
  assert.equal(
    results[0].races.map(({ cause }) => cause),
    ["lost-invalidation"],
  );
});

test("a missing bound is named", async () => {
  const { value, summary } = await tuned("double-delete", { replicas: 1, bounds: { ...usual, lag: undefined } });
  assert.is(value, null);
  assert.match(summary, /A bound is missing.* Give --lag\./);
});

test("a threshold of hundreds of laps is found, and is no proof", async () => {
  const waiting = {
    params: { tries: 10 },
    create: ({ redis, primary, params }) => ({
      async read(id) {
        const hit = await redis.get(id);
        if (hit !== null || !(await redis.set("lock", "1", "NX"))) return hit ?? select(primary, id);
        const value = await select(primary, id);
        await redis.set(id, value);
        await redis.del("lock");
        return value;
      },
      async write(id, value) {
        await update(primary, id, value);
        for (let tries = 0; tries < params.tries && (await redis.exists("lock")); tries++) await sleep(10);
        await redis.del(id);
      },
    }),
  };
  const under = (ms) => tuned(waiting, { bounds: { database: range(ms), cache: range(5) } }, "tries");
  const [near, far] = [await under(200), await under(3000)];
  assert.equal([near.value, near.verdict, far.value, far.verdict], [21, "safe", 301, "no-race-found"]);
});

test("a TTL is unsafe once it passes the settle time, though the least one is safe", async () => {
  const { value, unsafeFrom, verdict, results } = await tuned("ttl-only", { bounds: usual }, "ttl");
  assert.equal([value, verdict], [null, "race"]);
  assert.ok(Math.abs(unsafeFrom - 10_000) <= 1);
  assert.equal(
    results.map(({ settings, verdict }) => [settings.params.ttl, settings.settleMs, verdict]),
    [
      [unsafeFrom, 10_000, "race"],
      [unsafeFrom - 1, 10_000, "safe"],
    ],
  );
});

test("a wait that is safe only within a range has no least safe value", async () => {
  const { default: doubleDelete } = await import("#lab/strategies/double-delete");
  const ranged = {
    params: { delay: 100 },
    create: (context) => {
      const { delay } = context.params;
      return doubleDelete.create({ ...context, params: { delay: delay > 3000 ? 1 : delay, ttl: 0 } });
    },
  };
  const { value, unsafeFrom } = await tuned(ranged, { replicas: 1, bounds: usual });
  assert.equal([value, unsafeFrom], [null, 3001]);
});

test("a race at one of the values tried rules out an answer, even if larger values pass", async () => {
  const { default: lease } = await import("#lab/strategies/lease");
  const { default: deleteAfter } = await import("#lab/strategies/delete-after");
  const banded = {
    params: { level: 1 },
    create: (context) => {
      const { level } = context.params;
      const chosen = (level >= 8 && level <= 600) || level > 2000 ? lease : deleteAfter;
      return chosen.create({ ...context, params: chosen.params });
    },
  };
  const { value, unsafeFrom } = await tuned(banded, { bounds: { database: range(50), cache: range(5) } }, "level");
  assert.equal([value, unsafeFrom], [null, 601]);
});

test("the threshold is found from any guess", () =>
  fc.assert(
    fc.asyncProperty(fc.nat(1200), fc.nat(1000), async (least, guess) => {
      assert.is(await threshold(async (value) => value >= least, guess, 1000), least > 1000 ? null : least);
    }),
    runs(200),
  ));

test.run();
