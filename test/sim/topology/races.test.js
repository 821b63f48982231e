import { test } from "uvu";
import * as assert from "uvu/assert";
import getThenLease from "./get-then-lease.mjs";
import { NO_TIERS } from "./rig.js";
import { search } from "./search.js";

const SMALL = { nodes: 2, proxies: 1, copies: 1, ...NO_TIERS };

/** Each runs on the least cluster that has its race, so that no other race hides what the hardening does. */
const RACES = [
  ["upper-tiers", "fenced-tiers", { nodes: 1, proxies: 1, proxySize: 0 }, /client tier/, []],
  ["upper-tiers", "fenced-tiers", { nodes: 1, clientSize: 0 }, /proxy \d/, []],
  ["node-returns", "flush-on-rejoin", SMALL, /node \d/, [/goes down/, /returns with its data/]],
  ["key-moves-back", "drop-moved-keys", SMALL, /node \d/, [/is added/, /is removed/]],
  ["copy-left-behind", "both-copies", { ...SMALL, copies: 2 }, /node \d/, [/is lost on its way/, /goes down/]],
  ["rings-disagree", "ring-epochs", { ...SMALL, proxies: 2 }, /node \d/, [/is added/, /learns the ring/]],
];

for (const [scenario, harden, cluster, place, events] of RACES) {
  test(`${scenario} leaves an old value in a ${place.source.replace(" \\d", "")}, unless ${harden} is on`, async () => {
    const { races } = await search(getThenLease, { scenario, ...cluster });
    const shows = ({ steps }) => events.every((event) => steps.some(({ text }) => event.test(text)));
    const race = races.find(shows);
    assert.match(race.harm, place);
    assert.ok(race.steps.length <= 14, `${race.steps.length} steps`);
    assert.is((await search(getThenLease, { scenario, ...cluster, harden })).verdict, "safe");
  });
}

test("the strategy of those races is safe on one Redis, and stale with a cache in each process", async () => {
  const options = { scenario: "upper-tiers", evict: 1 };
  assert.is((await search(getThenLease, { ...options, topology: "single" })).verdict, "safe");
  const { races } = await search(getThenLease, { scenario: "read-write", topology: "local" });
  assert.match(races[0].harm, "reader-1's own cache");
});

const KEPT = ["converges", "committed-reads", "completes", "fresh-reads", "durable"];

for (const faults of [
  { nodeDown: 1 },
  { nodeAdd: 1 },
  { nodeRemove: 1, managerStop: 1, managerStart: 0 },
  { lostCopy: 1, evict: 1 },
]) {
  test(`the hardened cluster keeps five checks under ${Object.keys(faults).join(", ")}`, async () => {
    const row = await search(getThenLease, { scenario: "read-write", harden: "all", checks: KEPT, ...faults });
    assert.is(row.verdict, "safe");
  });
}

test("no hardening saves a strategy that an eviction breaks, or a delete that never arrives", async () => {
  const hardened = { ...SMALL, scenario: "read-write", harden: "all" };
  assert.is((await search("versioned", hardened)).verdict, "safe");
  assert.is((await search("versioned", { ...hardened, nodeAdd: 1 })).verdict, "race");
  assert.is((await search("lease", { ...hardened, fail: 1 })).verdict, "race");
});

test("one node with one copy and no upper tiers gives the verdicts of one Redis", async () => {
  const verdicts = new Set();
  for (const strategy of ["delete-before", "update-cache", "retry-queue", "lease", "versioned"]) {
    for (const scenario of ["two-writers", "replica", "cache-failure", "eviction", "crash"]) {
      const options = { scenario, checks: ["converges", "fresh-reads"] };
      const single = await search(strategy, { ...options, topology: "single" });
      const cluster = await search(strategy, { ...options, ...SMALL, nodes: 1 });
      assert.equal(cluster.checks, single.checks, `${strategy} in ${scenario}`);
      verdicts.add(single.verdict);
    }
  }
  assert.equal(verdicts, new Set(["safe", "race"]));
});

test.run();
