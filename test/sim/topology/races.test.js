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
    cause: "stale-local-copy",
    place: "in reader-1's client tier",
    why: "reader-1's client tier is not among them",
    steps: 5,
  },
  {
    scenario: "upper-tiers",
    harden: "fenced-tiers",
    cluster: { nodes: 1, proxies: 1, clientSize: 0 },
    cause: "stale-local-copy",
    place: "on proxy 1",
    why: "fills proxy 1 afterwards",
    steps: 5,
  },
  {
    scenario: "node-returns",
    harden: "flush-on-rejoin",
    cluster: SMALL,
    cause: "missed-while-down",
    place: "on node 2",
    why: "misses node 2, which is down",
    steps: 5,
  },
  {
    scenario: "key-moves-back",
    harden: "drop-moved-keys",
    cluster: SMALL,
    cause: "moved-key",
    place: "on node 2",
    why: "does not own the key at that moment",
    steps: 7,
  },
  {
    scenario: "copy-left-behind",
    harden: "both-copies",
    cluster: { ...SMALL, copies: 2 },
    cause: "lost-copy",
    place: "on node 1",
    why: "lost on its way to the copy on node 1",
    steps: 7,
  },
  {
    scenario: "rings-disagree",
    harden: "ring-epochs",
    cluster: { ...SMALL, proxies: 2 },
    cause: "stale-ring",
    place: "on node 3",
    why: "still has an old ring",
    steps: 10,
  },
  {
    scenario: "manager-down",
    harden: "ring-epochs",
    cluster: { ...SMALL, proxies: 2 },
    cause: "stale-ring",
    place: "on node 2",
    why: "still has an old ring",
    steps: 6,
  },
];

const sentences = ({ argument }) => argument.map(({ text }) => text).join(" ");

for (const { scenario, harden, cluster, cause, place, why, steps } of RACES) {
  test(`${scenario} leaves an old value ${place}, unless ${harden} is on`, async () => {
    const { races } = await search(getThenLease, { scenario, ...cluster });
    const race = races.find((it) => it.cause === cause);
    assert.match(race.harm, place);
    assert.match(sentences(race), why);
    assert.is(race.steps.length, steps);
    assert.is((await search(getThenLease, { scenario, ...cluster, harden })).verdict, "safe");
  });
}

test("a cluster is not blamed for a race that one Redis has too", async () => {
  const causes = async (strategy, options) => (await search(strategy, options)).races.map(({ cause }) => cause);
  assert.equal(await causes("lease", { scenario: "replica" }), ["replica-lag"]);
  assert.equal(await causes("delete-after", { scenario: "read-write", ...NO_TIERS }), ["stale-fill"]);
  assert.equal(await causes("update-cache", { scenario: "two-writers", ...NO_TIERS }), ["reordered-writes"]);
});

test("a worker's delete is not called late if it would never reach the copy", async () => {
  const options = { scenario: "read-write", checks: ["fresh-reads"] };
  const { races } = await search("binlog", { ...options, topology: "local" });
  assert.equal(
    races.map(({ cause }) => cause),
    ["stale-local-copy"],
  );
});

test("a delete that overtakes a fill on the way to the second copy is named, and both-copies stops it", async () => {
  const options = { ...SMALL, copies: 2, scenario: "read-write", nodeDown: 1, nodeReturn: 0 };
  const { races } = await search("delete-after", options);
  assert.match(sentences(races.find(({ cause }) => cause === "reordered-copies")), /DEL overtakes reader 1's SET/);
  const ordered = await search("delete-after", { ...options, harden: "both-copies" });
  assert.equal(
    ordered.races.map(({ cause }) => cause),
    ["stale-fill"],
  );
});

test("a stale proxy tier is said to outlast its own TTL in the clients", async () => {
  const witness = { scenario: scenarioOf({}), start: "warm-everywhere", entropy: 0, schedule: ["writer 1 starts"] };
  witness.schedule.push("writer-1 #0 runs", "writer-1 #0 replies", "writer-1 #0 runs by route 1");
  const [{ harm }] = await inCluster("delete-after", { clientTtl: "30s" }, (lab) => lab.replay(witness));
  assert.match(harm, /on proxy 1 .* up to 90 s/);
});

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

test("one node with one copy and no upper tiers gives the verdicts of one Redis", async () => {
  const verdicts = new Set();
  for (const strategy of ["delete-before", "update-cache", "retry-queue", "lease", "versioned"]) {
    for (const scenario of ["two-writers", "replica", "cache-failure", "eviction", "crash"]) {
      const options = { scenario, checks: ["converges", "fresh-reads"] };
      const single = await search(strategy, { ...options, topology: "single" });
      const cluster = await search(strategy, { ...options, ...SMALL, nodes: 1 });
      assert.equal(cluster.checks, single.checks, `${strategy} in ${scenario}`);
      assert.equal(new Set(cluster.races.map(({ cause }) => cause)), new Set(single.races.map(({ cause }) => cause)));
      verdicts.add(single.verdict);
    }
  }
  assert.equal(verdicts, new Set(["safe", "race"]));
});

test.run();
