// Applications whose right verdict is easy to get wrong. Each file says what happens in it.
import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";

const pathOf = (file) => fileURLToPath(new URL(`../traps/operations/${file}`, import.meta.url));

const IN_TURN = { scenario: "in-turn" };
const OVERLAP = { scenario: "overlap", processes: 2 };

/** The file, its options, and the checks that it breaks. */
const CASES = [
  ["accept-hides-longer", { ...IN_TURN, maxStale: "2m" }, "converges"],
  ["accept-hides-other-write", IN_TURN, "converges"],
  ["aged-and-rare", { scenario: "read-write", params: { how: "chance" } }, "converges"],
  ["arrow-fields", { scenario: "read-write" }, "converges"],
  ["flush-on-reconnect", { readers: 1, writers: 1, replicas: 0, failover: 1 }],
  ["lock-deadline", { readers: 2, writers: 1, replicas: 0 }, "converges"],
  ["lock-deadline", { readers: 2, writers: 1, replicas: 0, params: { waitMs: 100 } }, "converges"],
  ["rare-draws", { readers: 2, writers: 1, replicas: 0, params: { how: "busy", n: 100 } }, "converges"],
  ["rare-draws", { readers: 2, writers: 1, replicas: 0, params: { how: "one", n: 100 } }, "converges"],
  ["rare-draws", { scenario: "read-write", params: { how: "two" } }, "converges"],
  ["statement-name", { readers: 1, writers: 1, processes: 1, checks: ["completes"] }, "completes"],
  ["silent-monitor", { readers: 0, writers: 1, replicas: 0, failover: 1 }, "durable"],
  ["slow-reconnect", { readers: 0, writers: 1, replicas: 0, fail: 1 }, "converges"],
  ["flags-in-memory", { ...OVERLAP, checks: ["converges"] }, "converges"],
  ["forgot-ttl60", { ...OVERLAP, maxStale: "2m" }, "converges"],
  ["forgot-ttl60", { scenario: "generated", maxStale: "2m", runs: 400 }, "converges"],
  ["insert-throws", IN_TURN, "completes"],
  ["keep-warm", { scenario: "read-write" }, "converges"],
  ["list-primes-item", OVERLAP, "converges"],
  ["lock-expires", IN_TURN],
  ["lock-leak", IN_TURN, "completes"],
  [
    "memory-ttl-beside-ticks",
    { scenario: "one-writer", maxStale: "15m", accept: ["never-invalidated", "stale-local-copy"] },
  ],
  ["memory-ttl-timeout", IN_TURN, "converges"],
  ["mutated-in-memory", IN_TURN, "converges"],
  ["pause-in-startup", { scenario: "read-write", cacheLatency: "5ms", dbLatency: "50ms", pause: "1s" }, "converges"],
  ["placeholder", { scenario: pathOf("two-items.json"), checks: ["committed-reads"] }, "committed-reads"],
  ["published-now", IN_TURN, "converges"],
  ["published-now", { ...IN_TURN, params: { fixed: true } }],
  ["rare-order", { scenario: "read-write" }, "converges"],
  ["rare-refresh", { scenario: "read-write" }, "converges"],
  ["renewed-beside-ticks", { scenario: "read-write", maxStale: "15m" }, "converges"],
  ["renewed-by-other-read", { ...OVERLAP, maxStale: "2m" }, "converges"],
  ["setup-warms", IN_TURN, "converges"],
  ["setup-warms", { ...IN_TURN, params: { fixed: true } }],
  ["shared-flight", { scenario: "overlap" }, "committed-reads"],
  ["subscription-active", IN_TURN, "converges"],
  ["swallowed-deadlock", OVERLAP, "durable"],
  ["third-hit", IN_TURN, "converges"],
  ["throttled-del", { scenario: pathOf("write-read-write.json"), maxStale: "2m" }, "converges"],
  ["two-polls", IN_TURN],
  ["version-per-process", IN_TURN, "converges"],
  ["view-counter", IN_TURN],
  ["view-counter", OVERLAP],
  ["write-behind", OVERLAP, "converges"],
];

for (const [file, options, ...broken] of CASES) {
  test(`${file} with ${JSON.stringify(options)} breaks ${broken.join(" and ") || "nothing"}`, async () => {
    const { verdict, results } = await check(pathOf(`${file}.mjs`), { ...options, seed: 1, repairs: false });
    assert.equal([...new Set(results.flatMap(({ races }) => races.map((race) => race.check)))], broken);
    assert.is.not(verdict, "inconclusive");
  });
}

test("an interval that a request starts, and whose ticks pile up behind a stall, does not hang the search", async () => {
  const options = { readers: 1, writers: 0, replicas: 0, runs: 20, budget: 500 };
  assert.is((await check(pathOf("keep-warm.mjs"), options)).verdict, "no-race-found");
});

test("after replies to two requests have come in one chunk, each command is still shown as its own request's", async () => {
  const { results } = await check(pathOf("epoch-too-early.mjs"), { scenario: "overlap", processes: 1, repairs: false });
  const [{ steps }] = results[0].races;
  assert.is(steps.find(({ text }) => text.startsWith("UPDATE")).actor, "writer 1");
});

test("a time budget that leaves operations unsearched gives no pass", async () => {
  const [row] = (await check(pathOf("view-counter.mjs"), { scenario: "overlap", budget: "1ms" })).results;
  assert.is(row.verdict, "inconclusive");
  assert.match(row.caveats.join(), "not searched together");
  assert.is(row.operations.related.length, row.operations.reads.length * row.operations.writes.length);
});

test("a pattern of data keys that covers a cache entry is refused", async () => {
  const error = await check(pathOf("wide-data-keys.mjs"), IN_TURN).catch((it) => it);
  assert.match(error.message, /dataKeys covers .*post:1.*cache entry/);
});

test.run();
