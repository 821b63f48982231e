import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadOf } from "#lab/api/load";
import { resolveScope } from "#lab/api/scope";
import { topologyOf } from "#lab/api/topology";
import { hitsOverTime } from "#lab/reports/wording/metrics";
import { folder, json, sim } from "./sim.js";

const SHORT = "--duration 2s --reads 200 --keys 5";

test("a sweep gives a row for each value to the strategies that have the parameter", async () => {
  const { code, result } = await json(
    `measure --strategy double-delete --strategy lease --sweep delay=0,0.5s ${SHORT}`,
  );
  const { format, reads, writes, staleReads, hitRatio, rows } = result;
  assert.equal([code, format], [0, 2]);
  assert.equal(
    [reads, writes, staleReads, hitRatio],
    [rows[0].reads, rows[0].writes, rows[0].staleReads, rows[0].hitRatio],
  );
  assert.equal(
    rows.map((row) => [row.strategy, row.swept, row.reads]),
    [
      ["double-delete", 0, reads],
      ["double-delete", 500, reads],
      ["lease", undefined, reads],
    ],
  );
  assert.ok(rows[0].writeLatency.p50Ms < 10 && rows[1].writeLatency.p50Ms > 500);
});

test("the text has the table, the events and the assumptions of each swept value", async () => {
  const flags = "--topology cluster --sweep copies=1,2 --event 1s:node-down=2 --html measured.html";
  const { stdout } = await sim(`measure --strategy delete-after ${flags} ${SHORT}`);
  for (const text of [
    /delete-after copies=2 +\d+/,
    /At 1 s +node 2 goes down/,
    /With copies=1: The cache is a cluster/,
  ]) {
    assert.match(stdout, text);
  }
  assert.match(readFileSync(join(folder, "measured.html"), "utf8"), "node 2 goes down");
});

test("a run in which requests failed says so first, and its hit ratio is the same over time as in all", async () => {
  const line = "measure --strategy lease --duration 1s --db-latency 20ms..30ms --db-concurrency 1 --db-timeout 50ms";
  assert.match((await sim(line)).stdout, /^[\d.]+% of requests failed\./);
  const [{ series, hitRatio, reads, failedRequests }] = (await json(line)).result.rows;
  assert.ok(failedRequests > reads / 2);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const hits = sum(hitsOverTime(series).map((share = 0, at) => share * series.returned[at]));
  assert.ok(Math.abs(hits / sum(series.returned) - hitRatio) < 1e-5);
});

test("a run without reads has no share of stale reads and no hit ratio", async () => {
  const { stdout } = await sim("measure --strategy lease --reads 0 --duration 1s");
  assert.match(stdout, /95% interval\n +lease +0 +0 +- +-\n[^]*never read\n +lease +- /);
});

test("latencies, shares and rates are read as people write them", () => {
  const { latency, failRate, readsPerSecond } = loadOf({
    dbLatency: "2/20ms",
    lag: "1s",
    cacheLatency: "0.2..1ms",
    failRate: "5%",
    reads: "2,000/s",
  });
  assert.equal(
    [latency.database, latency.lag, latency.cache],
    [
      { p50Ms: 2, p99Ms: 20 },
      { minMs: 0, maxMs: 1000 },
      { minMs: 0.2, maxMs: 1 },
    ],
  );
  assert.equal([failRate, readsPerSecond], [0.05, 2000]);
});

test("a load or a topology that makes no sense is refused with the flag's name", () => {
  const cases = [
    [{ dbLatency: "20ms/2ms" }, /--db-latency must be p50\/p99/],
    [{ lag: "0/5ms" }, /--lag must be p50\/p99/],
    [{ duration: "60" }, /--duration must be a time above 0 with its unit/],
    [{ failRate: "5" }, /--fail-rate must be a share/],
    [{ reads: "0", writes: "0" }, /nothing to measure/],
    [{ reads: "1e6", duration: "1d" }, /over a billion/],
    [{ dbTimeout: "1s" }, /--db-concurrency/],
    [{ event: ["1s:node-down"] }, /needs --topology cluster/],
    [{ event: ["61s:restart"] }, /after the run has ended/],
    [{ event: ["restart"] }, /TIME:EVENT/],
    [{ nodes: "3" }, /--nodes needs --topology cluster/],
    [{ topology: "cluster", harden: ["ring-epoch"] }, /Did you mean "ring-epochs"/],
  ];
  for (const [options, message] of cases) assert.throws(() => loadOf(options), message);
  assert.throws(
    () => topologyOf({ topology: "cluster", password: "hunter2" }),
    ({ message }) => !message.includes("hunter2"),
  );
});

test("a cluster's faults need a cluster, and what goes down may return", async () => {
  const error = await resolveScope({ scenario: "node-returns" }).catch((thrown) => thrown);
  assert.match(error.message, "needs --topology cluster");
  const faults = async (options) => (await resolveScope({ topology: "cluster", ...options }))[0].faults;
  assert.equal(await faults({ nodeDown: 2 }), { "node-down": 2, "node-return": 2 });
  assert.equal(await faults({ nodeDown: 1, nodeReturn: 0 }), { "node-down": 1 });
  assert.equal(await faults({ scenario: "copy-left-behind,fail=1" }), { fail: 1, "node-down": 1, "lost-copy": 1 });
});

test.run();
