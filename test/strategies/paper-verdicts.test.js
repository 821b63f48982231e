// The strategies that SPIN's table lacks. Each verdict was worked out from the strategy's steps, and gives its reason.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { range, search } from "../support/lab.js";

const bounds = { cache: range(5), database: range(50) };
const alone = { readers: 0 };
const check = (name) => ({ checks: [name] });

const EXPECTED = {
  "ttl-only": [
    ["race", "a warm entry outlives the settle time", alone],
    ["safe", "any fill expires within the settle time", { readers: 2, params: { ttl: 5000 } }],
    ["race", "a short TTL does not help the next read", { params: { ttl: 5000 }, ...check("fresh-reads") }],
    ["safe", "only selected rows are cached", { readers: 2, ...check("committed-reads") }],
    ["safe", "the first read to return has filled or hit", { readers: 2, ...check("monotonic-reads") }],
    ["race", "a third, stalled read overwrites the newer fill", { readers: 3, ...check("monotonic-reads") }],
  ],
  "double-delete-async": [
    ["safe", "nothing fills", { ...alone, writers: 2 }],
    ["race", "a reader stalls past the delay", {}],
    ["safe", "1 s outlasts a query and a SET", { readers: 2, bounds }],
    ["race", "the replica lags past the delay", { replicas: 1, bounds: { ...bounds, lag: range(1000) } }],
    ["race", "a crash loses the timer", { bounds, crash: 1 }],
    ["race", "the last DEL fails", { bounds, fail: 1 }],
    ["safe", "a lone reader that starts after the write misses", check("fresh-reads")],
    [
      "race",
      "a fill from before the commit is served until the timer",
      { readers: 2, bounds, ...check("fresh-reads") },
    ],
  ],
  "delete-after-delayed": [
    ["race", "a reader stalls past the delay", {}],
    ["safe", "1 s outlasts a query and a SET", { readers: 2, bounds }],
    ["race", "a pause outlasts the delay", { bounds: { ...bounds, pauseMs: 1000 } }],
    ["safe", "one of two DELs gets through", { ...alone, fail: 1 }],
    ["race", "both DELs fail", { ...alone, fail: 2 }],
    ["race", "the process dies after its commit", { ...alone, crash: 1 }],
    ["race", "a late fill is served until the timer", { readers: 2, bounds, ...check("fresh-reads") }],
  ],
  "retry-timer": [
    ["safe", "the DEL is retried until it gets through", { ...alone, fail: 3 }],
    ["race", "the process dies after its commit", { ...alone, crash: 1 }],
    ["race", "the fill race remains", {}],
    ["safe", "the DEL comes before the acknowledgement", check("fresh-reads")],
    ["race", "the retry comes after the acknowledgement", { fail: 1, ...check("fresh-reads") }],
  ],
  "write-behind": [
    ["safe", "the worker commits what was cached", alone],
    ["safe", "an evicted entry is refilled after the commit", { ...alone, evict: 1 }],
    ["race", "the queue reorders two writes", { ...alone, writers: 2 }],
    ["race", "the SET fails", { ...alone, fail: 1 }],
    ["race", "the process dies between its SET and its message", { ...alone, crash: 1 }],
    ["race", "a stalled fill overwrites the SET", {}],
    ["race", "a value is served before its commit", check("committed-reads")],
    ["safe", "a message outlives any process", { ...alone, writers: 2, crash: 1, ...check("durable") }],
  ],
};

for (const [strategy, rows] of Object.entries(EXPECTED)) {
  for (const [verdict, reason, options] of rows) {
    test(`${strategy} is ${verdict} where ${reason}`, async () => {
      assert.is((await search(strategy, options)).verdict, verdict);
    });
  }
}

test.run();
