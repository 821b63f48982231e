import { test } from "uvu";
import * as assert from "uvu/assert";
import { near, run } from "./run.js";

const CLUSTER = { topology: "cluster", clientSize: 0, proxySize: 0, writes: 0, keys: 300, duration: "6s" };

/** The reads that missed in the last two seconds. Each slice is 0.1 s. */
const lateMisses = ({ series }) =>
  series.reads.slice(40).reduce((sum, reads, at) => sum + reads - series.hits[40 + at], 0);

test("a fifth node takes about a fifth of the keys, against four fifths with modulo placement", async () => {
  const flags = { ...CLUSTER, nodes: 4, keys: 1000, duration: "3s", event: ["2s:node-add"] };
  near((await run("delete-after", flags)).events[0].keysMoved, 0.2, 0.05);
  near((await run("delete-after", { ...flags, placement: "modulo" })).events[0].keysMoved, 0.8, 0.05);
});

test("virtual nodes even out the keys", async () => {
  const spread = async (virtualNodes) => {
    const { nodes } = await run("delete-after", {
      ...CLUSTER,
      nodes: 5,
      copies: 1,
      keys: 1000,
      duration: "2s",
      virtualNodes,
    });
    return Math.max(...nodes.map(({ keys }) => keys)) / Math.min(...nodes.map(({ keys }) => keys));
  };
  assert.ok((await spread(160)) < 1.5 && (await spread(1)) > 3);
});

test("losing a node sends its keys to the database with one copy, and none with two", async () => {
  const flags = { ...CLUSTER, event: ["4s:node-down"] };
  near(lateMisses(await run("delete-after", { ...flags, copies: 1 })), 100, 25);
  assert.is(lateMisses(await run("delete-after", flags)), 0);
});

test("traffic goes on while the manager is down, even when a node is too", async () => {
  const row = await run("delete-after", { ...CLUSTER, event: ["1s:manager-stop", "4s:node-down=2"] });
  assert.equal([row.failedRequests, lateMisses(row)], [0, 0]);
  assert.is(row.nodes[1].name, "node 2 (down)");
  assert.equal(row.events, [
    { atMs: 1000, text: "the manager stops" },
    { atMs: 4000, text: "node 2 goes down" },
  ]);
});

test("a restart empties local caches, and leaves a server's alone", async () => {
  const flags = { writes: 0, keys: 50, processes: 2, duration: "6s", event: ["4s:restart"], dbLatency: "1ms" };
  near(lateMisses(await run("delete-after", { ...flags, topology: "local" })), 100, 3);
  near(lateMisses(await run("delete-after", flags)), 0, 2);
});

test("each tier is asked for what the one above it missed", async () => {
  const { tiers, reads } = await run("delete-after", { ...CLUSTER, clientSize: 30, proxySize: 100, processes: 2 });
  assert.equal(
    tiers.map(({ lookups }) => lookups),
    [reads, reads - tiers[0].hits, tiers[1].lookups - tiers[1].hits],
  );
  near(tiers[0].hits / reads, 0.1, 0.02);
});

test("an eviction takes one key from one server, in any topology", async () => {
  const flags = { writes: 0, keys: 20, processes: 2, duration: "6s", evictRate: 20, dbLatency: "0.1ms" };
  const misses = async (options) => (await run("delete-after", { ...flags, ...options })).queries.replica;
  const single = await misses({});
  near(single, 20 + 120, 25);
  near(await misses({ topology: "local" }), single + 20, 5);
  near(await misses({ ...CLUSTER, keys: 20, copies: 1 }), single, 5);
});

test("an event that cannot happen says what it needs", async () => {
  const error = await run("delete-after", { ...CLUSTER, event: ["0s:node-return=2"] }).catch((thrown) => thrown);
  assert.match(error.message, "node-return=2 cannot happen at 0 s: it needs a node that is down");
});

test.run();
