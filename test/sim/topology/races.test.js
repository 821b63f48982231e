import { test } from "uvu";
import * as assert from "uvu/assert";
import { scenarioOf } from "../../support/lab.js";
import getThenLease from "./get-then-lease.mjs";
import { NO_TIERS } from "./rig.js";
import { inCluster, search } from "./search.js";

const SMALL = { nodes: 2, proxies: 1, copies: 1, ...NO_TIERS };

/** Each runs on the least cluster that has its race, so that no other race hides what the hardening does. */
const RACES = [
  {
    scenario: "upper-tiers",
    harden: "fenced-tiers",
    cluster: { nodes: 1, proxies: 1, proxySize: 0 },
    place: /client tier/,
    events: [],
  },
  {
    scenario: "upper-tiers",
    harden: "fenced-tiers",
    cluster: { nodes: 1, clientSize: 0 },
    place: /proxy \d/,
    events: [],
  },
  {
    scenario: "node-returns",
    harden: "flush-on-rejoin",
    cluster: SMALL,
    place: /node \d/,
    events: [/goes down/, /returns with its data/],
  },
  {
    scenario: "key-moves-back",
    harden: "drop-moved-keys",
    cluster: SMALL,
    place: /node \d/,
    events: [/is added/, /is removed/],
  },
  {
    scenario: "copy-left-behind",
    harden: "both-copies",
    cluster: { ...SMALL, copies: 2 },
    place: /node \d/,
    events: [/is lost on its way/, /goes down/],
  },
  {
    scenario: "rings-disagree",
    harden: "ring-epochs",
    cluster: { ...SMALL, proxies: 2 },
    place: /node \d/,
    events: [/is added/, /learns the ring/],
  },
];

for (const { scenario, harden, cluster, place, events } of RACES) {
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

test("a probe finds a value that only the second proxy holds", async () => {
  const schedule = ["reader 1 starts", "reader-1 #0 runs by route 1", "cache hop|reader-1/cache0|"];
  const witness = { scenario: scenarioOf({}), start: "warm", entropy: 0, schedule };
  const [race] = await inCluster("delete-after", { nodes: 1, clientSize: 0 }, (lab) => lab.replay(witness));
  assert.is(race.steps.at(-1).text, "read(1) via proxy 2 → v0");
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
