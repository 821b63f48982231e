import { test } from "uvu";
import * as assert from "uvu/assert";
import { select } from "cache-race-lab/parts";
import { gapMs, lagSampler, randomStream } from "#lab/sim/load/random";
import { INSTANT, near, run } from "./run.js";

const update = (primary, id, value) => primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
const uncached = {
  create: ({ primary, replica }) => ({
    read: (id) => select(replica, id),
    write: (id, value) => update(primary, id, value),
  }),
};
const quickToReconnect = {
  create({ primary, redis: given }) {
    const redis = given.duplicate({ retryStrategy: () => 1 }).on("error", () => {});
    const fill = (id, value) => redis.set(id, value).catch(() => {});
    return {
      async read(id) {
        const cached = await redis.get(id).catch(() => null);
        if (cached !== null) return cached;
        const value = await select(primary, id);
        await fill(id, value);
        return value;
      },
      write: (id, value) => update(primary, id, value).then(() => redis.del(id).catch(() => {})),
    };
  },
};
const rejects = (promise, message) =>
  promise.then(
    () => assert.unreachable(),
    (error) => assert.match(error.message, message),
  );

test("a TTL of T gives the hit ratio and the stale share that renewal theory does", async () => {
  // For each row, r = 20 reads and w = 1 write a second. A cycle is T = 1 s in the cache and then 1/r without.
  const row = await run("ttl-only", {
    ...INSTANT,
    params: { ttl: 1000 },
    keys: 10,
    reads: 200,
    writes: 10,
    replicas: 0,
    duration: "150s",
  });
  const staleSeconds = 1 - (1 - Math.exp(-1));
  near(row.hitRatio, 20 / 21, 0.002);
  near(row.staleRatio.value, staleSeconds / (1 + 1 / 20), 0.025);
  near(row.reads, 30_000, 600);
  near(row.writes, 1500, 130);
  near(row.staleSpells.maxMs, 970, 30);
});

test("the interval holds the true share about 19 times in 20, although stale reads come in bursts", async () => {
  // A read of a replica that lags by D is stale if any write came in the last D.
  const expected = 1 - Math.exp(-2 * 0.2);
  let covered = 0;
  let naive = 0;
  for (let seed = 1; seed <= 20; seed++) {
    const flags = { ...INSTANT, keys: 1, reads: 50, writes: 2, lag: "200..200ms", duration: "20s", processes: 1, seed };
    const { staleRatio, reads } = await run(uncached, flags);
    if (staleRatio.low <= expected && expected <= staleRatio.high) covered++;
    if (Math.abs(staleRatio.value - expected) <= 1.96 * Math.sqrt((expected * (1 - expected)) / reads)) naive++;
  }
  assert.ok(covered >= 18 && naive <= 14, `${covered} and ${naive} of 20`);
});

test("with reads a quarter of the requests, delete-after hits a quarter and update-cache wastes three", async () => {
  const flags = { ...INSTANT, keys: 5, reads: 25, writes: 75, replicas: 0, duration: "40s", computeCost: "3ms" };
  const [deleting, updating] = [await run("delete-after", flags), await run("update-cache", flags)];
  near(deleting.hitRatio, 0.25, 0.04);
  assert.is(deleting.staleReads, 0);
  assert.is(deleting.queries.primary, deleting.writes + deleting.cacheWrites.total);
  near(updating.cacheWrites.neverRead / updating.cacheWrites.total, 0.75, 0.03);
  assert.is(updating.cacheWrites.wastedMs, 3 * updating.cacheWrites.neverRead);
  // Neither a lease nor the look that a script takes at the old value counts.
  assert.equal((await run("lease", flags)).cacheWrites, deleting.cacheWrites);
  assert.equal((await run("versioned", flags)).cacheWrites, updating.cacheWrites);
});

test("latencies have the percentiles that were asked for", async () => {
  const flags = { keys: 1, reads: 100, writes: 0, duration: "60s" };
  const { readLatency: skewed } = await run(uncached, { ...flags, dbLatency: "2ms/20ms" });
  near(skewed.p50Ms, 2, 0.1);
  near(skewed.p99Ms, 20, 3);
  const { readLatency: flat } = await run(uncached, { ...flags, dbLatency: "10ms..30ms" });
  near(flat.meanMs, 20, 0.3);
  near(flat.maxMs, 30, 0.1);
});

test("a replica's lag keeps its percentiles and its order, however often the primary commits", () => {
  for (const perSecond of [1, 100, 1000]) {
    const random = randomStream(1, "lag");
    const lagAt = lagSampler(random, { p50Ms: 10, p99Ms: 100 });
    let [nowMs, appliedMs] = [0, 0];
    const lags = Float64Array.from({ length: 200 * Math.max(100, perSecond) }, () => {
      const lagMs = lagAt((nowMs += gapMs(random, perSecond)));
      assert.ok(nowMs + lagMs >= appliedMs - 1e-6);
      appliedMs = nowMs + lagMs;
      return lagMs;
    }).sort();
    near(lags[lags.length / 2], 10, 0.5);
    near(lags[lags.length * 0.99], 100, 15);
  }
});

test("other rows' writes do not make a replica staler", async () => {
  // With w = 5 writes a second to a row, a read is stale with the mean of 1 - exp(-w * lag), which is 1/e.
  const flags = { ...INSTANT, keys: 20, reads: 200, writes: 100, lag: "200ms", duration: "20s" };
  near((await run(uncached, flags)).staleRatio.value, Math.exp(-1), 0.03);
});

test("Zipf popularity gives row k a weight of 1/k", async () => {
  const counts = [0, 0, 0];
  await run(
    { create: () => ({ read: (id) => (counts[id - 1]++, "v0"), write() {} }) },
    { keys: 3, zipf: 1, writes: 0, duration: "11s" },
  );
  counts.forEach((count, at) => near(count, 6000 / (at + 1), 200));
});

test("a database that runs one query at a time queues as M/D/1 does, and times out when overloaded", async () => {
  const flags = { keys: 1, writes: 0, dbLatency: "10..10ms", dbConcurrency: 1 };
  near((await run(uncached, { ...flags, reads: 50, duration: "120s" })).readLatency.meanMs, 15, 0.7);
  const row = await run(uncached, { ...flags, reads: 200, duration: "10s", dbTimeout: "100ms" });
  near(row.reads - row.failedRequests, 1010, 5);
  assert.is(row.queries.timedOut, row.failedRequests);
  near(row.readLatency.maxMs, 110, 0.2);
});

test("a read that joins another's load is a miss, and one that refreshes in the background a hit", async () => {
  const joined = {
    create({ replica }) {
      let load;
      return { read: (id) => (load ??= select(replica, id).finally(() => (load = undefined))), write() {} };
    },
  };
  const refreshing = {
    create: ({ redis, replica }) => ({ read: (id) => (void select(replica, id), redis.echo("v0")), write() {} }),
  };
  const flags = { keys: 1, writes: 0, processes: 1, duration: "1s", cacheLatency: "1ms", dbLatency: "20..30ms" };
  assert.is((await run(joined, flags)).hitRatio, 0);
  assert.is((await run(refreshing, flags)).hitRatio, 1);
});

test("each fault rate takes its toll", async () => {
  const flags = { ...INSTANT, keys: 5, reads: 100, writes: 10, replicas: 0, duration: "30s" };
  // ioredis resends what a drop has cut off, so of the commands that are answered, 0.1 / 0.7 get an error.
  const lost = 1 / 7;
  // A row goes stale at each lost delete, and is repaired by any other, or by a fill after a failed GET.
  const stale = (2 * lost) / (2 + 20 * lost * (1 - lost));
  const failing = await run(quickToReconnect, { ...flags, failRate: "40%" });
  near(failing.staleRatio.value, stale * (1 - lost), 0.025);
  near((await run("delete-after", { ...flags, duration: "2s", outageRate: 1 })).readLatency.maxMs, 15_000, 8000);
  const evicted = await run("update-cache", { ...flags, evictRate: 10 });
  near(1 - evicted.hitRatio, 10 / 110, 0.015);
  const crashing = await run("double-delete", { ...flags, crashRate: 8 });
  near(crashing.failedRequests / crashing.writes, 1 - Math.exp(-1), 0.08);
});

test("a worker that keeps dying resumes the binlog where it left off", async () => {
  const flags = {
    keys: 3,
    reads: 200,
    writes: 3,
    replicas: 0,
    processes: 1,
    crashRate: 20,
    duration: "10s",
    dbLatency: "1ms",
  };
  const { staleSpells } = await run("binlog", flags);
  assert.ok(staleSpells.count > 0 && staleSpells.maxMs < 100, JSON.stringify(staleSpells));
});

test("reads that run ahead of the database are fresh", async () => {
  const deferred = {
    create({ primary }) {
      let held = "v0";
      return {
        read: () => held,
        write: (id, value) => setTimeout(() => update(primary, id, value), 300, (held = value)),
      };
    },
  };
  const flags = { ...INSTANT, keys: 1, reads: 100, writes: 10, duration: "10s" };
  assert.is((await run(deferred, { ...flags, processes: 1 })).staleReads, 0);
  near((await run(deferred, { ...flags, processes: 2 })).staleRatio.value, 0.5, 0.05);
});

test("a seed repeats its figures, and another seed gives others", async () => {
  const figures = async (seed) => ({
    ...(await run("lease-binlog", { keys: 5, duration: "1s", failRate: 0.05, seed })),
    ms: 0,
  });
  assert.equal(await figures(3), await figures(3));
  assert.not.equal(await figures(3), await figures(4));
});

test("a strategy that cannot work is an error and not a row of zeros", async () => {
  const flags = { keys: 1, duration: "1s" };
  const reading = (read) => ({ create: (context) => ({ ...uncached.create(context), read }) });
  await rejects(
    run(
      reading(() => Promise.reject(new Error("oops"))),
      flags,
    ),
    /fails when run alone: read\(1\) threw.*oops/,
  );
  await rejects(
    run(
      reading(() => new Promise(() => {})),
      flags,
    ),
    /never ended/,
  );
  await rejects(run({ create: () => Promise.reject(new Error("oops")) }, { ...flags, failRate: 0.1 }), /oops/);
  await rejects(run({ create: () => new Promise(() => {}) }, flags), /never resolved/);
  await rejects(
    run(
      reading(() => ({ value: "v0" })),
      flags,
    ),
    /but the row's value is v0/,
  );
});

test.run();
