import { hash } from "node:crypto";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { NO_TIERS, Rig } from "./rig.js";

const holders = (rig, key) => rig.places(key).map((place) => place.replace(/\d+/, "N"));
const command = (words) => ({ store: "cache", calls: [words.split(" ")] });

test("an entry goes to two nodes, and the second keeps it half as long", () => {
  const rig = new Rig();
  rig.call("set k v px 1000");
  const lifetimes = rig.cache
    .entries()
    .map(({ place, expiry }) => [/second/.test(place), rig.tasks.get(expiry).expiresInMs]);
  assert.equal(Object.fromEntries(lifetimes), { false: 1000, true: 500 });
});

test("a GET fills the tiers that it passes, and a write empties only those", () => {
  const rig = new Rig({ copies: 1 });
  rig.call("set k old");
  rig.call("get k");
  assert.equal(holders(rig, "k"), ["node N", "proxy N", "a's client tier"]);
  rig.call("set k new", { from: "b/0", proxy: 1 });
  assert.is(rig.call("get k", { proxy: 1 }), "old");
  assert.is(rig.call("get k", { from: "c/0" }), "old");
  assert.is(rig.call("get k", { from: "d/0", proxy: 1 }), "new");
  rig.call("del k");
  assert.is(rig.call("get k"), null);
});

test("a client's tier is lost with its connection, and the proxy still finishes its write", () => {
  const rig = new Rig({ proxySize: 0 });
  rig.call("set k v");
  rig.call("get k");
  rig.cache.execute("a/0", command("set other v"), 0);
  rig.replies.clear();
  rig.cache.disconnect("a/0");
  rig.finish("round-trip");
  assert.equal([rig.places("k").length, rig.places("other").length, rig.replies.size, rig.tasks.size], [2, 2, 0, 0]);
});

test("each of the three tiers evicts the key that was used longest ago", () => {
  for (const [size, place] of [
    ["clientSize", /client/],
    ["proxySize", /proxy/],
    ["nodeSize", /node/],
  ]) {
    const rig = new Rig({ nodes: 1, ...NO_TIERS, [size]: 2 });
    for (const words of ["set a 1", "get a", "set b 1", "get b", "get a", "set c 1", "get c"]) rig.call(words);
    const kept = rig.cache.entries().filter((entry) => place.test(entry.place));
    assert.equal(
      kept.map(({ key }) => key),
      ["a", "c"],
      size,
    );
  }
});

test("reads use the second copy while the first node is down, and fail when both are", () => {
  const rig = new Rig({ nodes: 2, ...NO_TIERS });
  rig.call("set k v");
  const first = rig.ownerOf("k");
  rig.strike(`${first} goes down`);
  assert.is(rig.call("get k"), "v");
  rig.strike(`${first === "node 1" ? "node 2" : "node 1"} goes down`);
  assert.match(rig.call("get k").error, "no node");
});

test("a node returns with its data or without", () => {
  for (const [how, value] of [
    ["with its data", "v"],
    ["empty", null],
  ]) {
    const rig = new Rig({ nodes: 1, ...NO_TIERS });
    rig.call("set k v");
    rig.strike("node 1 goes down");
    rig.strike(`node 1 returns ${how}`);
    assert.is(rig.call("get k"), value);
  }
});

test("a stopped manager leaves a dead node in the ring, and takes it out once it starts", () => {
  const rig = new Rig({ copies: 1, ...NO_TIERS });
  rig.call("set k v");
  rig.strike("the manager stops");
  rig.strike(`${rig.ownerOf("k")} goes down`);
  rig.finish("queue");
  assert.match(rig.call("set k w").error, "no node");
  assert.not(rig.cache.faults().some(({ budget }) => budget === "node-add" || budget === "node-remove"));
  rig.strike("the manager starts");
  rig.finish("queue");
  assert.is(rig.call("set k w"), "OK");
});

test("for any key, one of the new nodes on offer would own it", () => {
  for (const key of ["item:1", "user:7", "x"]) {
    const rig = new Rig(NO_TIERS);
    rig.call(`set ${key} v`);
    const saved = rig.cache.snapshot();
    const answers = rig.cache
      .faults()
      .filter(({ budget }) => budget === "node-add")
      .map(({ task }) => {
        rig.cache.restore(saved);
        rig.run(task);
        rig.finish("queue");
        return rig.call(`get ${key}`);
      });
    assert.ok(answers.includes(null), key);
  }
});

test("a wrong or missing password gives Redis's error", () => {
  assert.equal(new Rig({ password: "missing" }).call("get k"), { error: "NOAUTH Authentication required." });
  assert.match(new Rig({ password: "wrong" }).call("del a b").error, /^WRONGPASS invalid username-password pair/);
});

test("scripts and transactions go to the owner of their key or tag", () => {
  const rig = new Rig();
  const body = "redis.call('SET', KEYS[1], 'x') return redis.call('INCR', KEYS[2])";
  assert.is(rig.call([["eval", body, "2", "{u}a", "{u}b"]]), 1);
  assert.equal(rig.places("{u}a"), rig.places("{u}b"));
  assert.match(rig.call([["evalsha", "0".repeat(40), "1", "k"]]).error, /^NOSCRIPT/);
  const sha = rig.call([["script", "load", body]]);
  assert.equal(rig.call([["script", "exists", sha, "0".repeat(40)]]), [1, 0]);
  assert.is(rig.call([["evalsha", sha, "2", "{u}a", "{u}b"]], { proxy: 1 }), 2);
  assert.equal(rig.call([["multi"], ["incr", "n"], ["get", "n"], ["exec"]]), [1, "1"]);
});

test("what a cluster cannot carry is refused by name", () => {
  const refusals = [
    ["subscribe news", /SUBSCRIBE in a cluster/],
    ["publish news x", /PUBLISH in a cluster/],
    ["keys *", /KEYS in a cluster/],
    ["watch k", /WATCH in a cluster/],
    ["rename a b", /RENAME over several keys/],
    [[["multi"], ["del", "a"], ["del", "b"], ["exec"]], /MULTI over several keys/],
    [[["eval", "return 1", "0"]], /EVAL in a cluster/],
    [[["eval", "return redis.call('GET', 'other')", "1", "k"]], /undeclared key other/],
  ];
  for (const [words, message] of refusals) assert.throws(() => new Rig().call(words), message);
  assert.throws(() => new Rig({ backend: "memcached" }).call("hget k f"), /HGET on a memcached back end/);
  assert.throws(() => new Rig({ backend: "memcached" }).call("set k v get"), /GET option of SET on a memcached/);
});

const key = fc.constantFrom("a", "b", "c|d");
const value = fc.constantFrom("1", "2", "3");
const basicCall = fc.oneof(
  fc.tuple(fc.constantFrom("get", "del"), key),
  fc.tuple(fc.constant("set"), key, value),
  fc.tuple(fc.constant("setex"), key, fc.constant("5"), value),
  fc.tuple(fc.constant("setnx"), key, value),
  fc.tuple(fc.constantFrom("mget", "del"), key, key),
  fc.tuple(fc.constant("mset"), key, value, key, value),
);
const many = (item) => fc.array(item, { maxLength: 40, size: "max" });

test("one client cannot tell either back end from one Redis", () => {
  const property = fc.property(many(basicCall), fc.constantFrom("redis", "memcached"), (calls, backend) => {
    const [cluster, single] = [new Rig({ backend, proxies: 1 }), new Rig({ topology: "single" })];
    for (const call of calls) assert.equal(cluster.call([call]), single.call([call]));
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

/** Each pick starts a command on a free connection, or runs a pending task or a fault. */
function walk(rig, [call, pick], busy) {
  const from = `p${pick % 3}/0`;
  const tasks = [...rig.tasks.keys(), ...(pick % 4 === 0 ? rig.cache.faults().map(({ task }) => task) : [])];
  if (pick % 5 < 3 && tasks.length > 0) return rig.run(tasks[(pick >> 3) % tasks.length]);
  if (busy.has(from) && !rig.replies.delete(from)) return;
  busy.add(from);
  rig.cache.execute(from, { store: "cache", calls: [call] }, (pick >> 3) % rig.cache.routes());
}

const SCRIPT = "return redis.call('INCR', KEYS[1])";
const anyCall = fc.oneof(
  { arbitrary: basicCall, weight: 3 },
  fc.oneof(
    fc.tuple(fc.constant("pexpire"), key, value),
    fc.tuple(fc.constant("hset"), key, value, value),
    fc.tuple(fc.constant("hdel"), key, value),
    fc.tuple(fc.constant("evalsha"), fc.constant(hash("sha1", SCRIPT)), fc.constant("1"), key),
    fc.constantFrom(["script", "load", SCRIPT], ["script", "flush"]),
  ),
);

/** Gives a way back to this moment, in which the cache has only its snapshot to go by. */
function bookmark(rig, busy) {
  const [saved, tasks, replies, connections] = [rig.cache.snapshot(), [...rig.tasks], [...rig.replies], [...busy]];
  return () => {
    rig.cache.restore(saved);
    Object.assign(rig, { tasks: new Map(tasks), replies: new Map(replies), log: [] });
    return new Set(connections);
  };
}

test("a cache that comes back from a detour by its snapshot behaves like one that never left", () => {
  const options = fc.constantFrom(
    {},
    { harden: "all" },
    { clientSize: 1, proxySize: 2, nodeSize: 2 },
    { topology: "local", localSize: 2 },
  );
  const step = fc.tuple(anyCall, fc.noBias(fc.nat()));
  const property = fc.property(options, many(fc.tuple(step, fc.array(step, { maxLength: 4 }))), (given, steps) => {
    const rigs = [new Rig(given), new Rig(given)];
    const busy = [new Set(), new Set()];
    const bookmarks = [];
    for (const [taken, others] of steps) {
      // As in a search, the detour sets out from any state that has been seen.
      bookmarks.push(bookmark(rigs[1], busy[1]));
      const elsewhere = bookmarks[taken[1] % bookmarks.length]();
      for (const other of others) walk(rigs[1], other, elsewhere);
      bookmarks.at(-1)();
      rigs.forEach((rig, at) => walk(rig, taken, busy[at]));
      const [live, restored] = rigs.map(({ cache, log }) => [
        cache.entries(),
        cache.faults(),
        new Set(log.splice(0).map((entry) => JSON.stringify(entry))),
      ]);
      assert.equal(restored, live);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test("whatever strikes a hardened cluster, it never gives a value that a finished command replaced", () => {
  const call = fc.tuple(fc.constantFrom("get", "get", "set", "del"), fc.noBias(fc.nat()), fc.noBias(fc.nat()));
  const holds = (harden) =>
    fc.property(many(call), (steps) => {
      const rig = new Rig({ harden });
      let latest = null;
      steps.forEach(([name, pick, mishap], at) => {
        const from = `p${pick % 3}/0`;
        rig.cache.execute(from, command(name === "set" ? `set k v${at}` : `${name} k`), (pick >> 2) % 2);
        const faults = rig.cache.faults().map(({ task }) => task);
        const choices = mishap % 2 ? faults : [...rig.tasks.keys()];
        if (choices.length > 0) rig.run(choices[(mishap >> 1) % choices.length]);
        rig.finish("round-trip");
        const [answer] = rig.replies.get(from);
        if (answer?.error) return;
        if (name !== "get") latest = name === "set" ? `v${at}` : null;
        else if (answer !== null) assert.is(answer, latest);
      });
    });
  fc.assert(holds("all"), { seed: 1, numRuns: 200 });
  assert.ok(fc.check(holds("none"), { seed: 1, endOnFailure: true }).failed);
});

test("a local cache is its process's own, outlives its connections, and goes with the process", () => {
  const rig = new Rig({ topology: "local" });
  rig.call("set k v px 100");
  assert.is(rig.call("get k", { from: "b/0" }), null);
  assert.is(rig.call("get k", { from: "a/1" }), "v");
  rig.cache.disconnect("a/0");
  rig.cache.disconnect("a/1");
  assert.equal(rig.places("k"), ["a's own cache"]);
  rig.cache.forget("a");
  assert.equal([rig.places("k"), rig.tasks.size], [[], 0]);
});

test("a snapshot takes the keys that match a pattern from another, and leaves the upper tiers empty", () => {
  const rig = new Rig();
  rig.call("set item:1 seeded");
  const base = rig.cache.snapshot();
  for (const call of ["set item:1 later", "get item:1", "set item:2 later", "set views:1 7"]) rig.call(call);
  rig.cache.restore(rig.cache.withKeys(base, rig.cache.snapshot(), ["views:*"]));
  assert.equal(rig.call("mget item:1 item:2 views:1"), ["seeded", null, "7"]);
});

test("other topologies refuse a numbered database, and a command that has to wait", () => {
  for (const topology of ["cluster", "local"]) {
    const rig = new Rig({ topology });
    assert.throws(() => rig.cache.execute("a/0", { ...command("get k"), db: 1 }, 0), /database 1 .* is not modelled/);
    assert.throws(() => rig.call("blpop k 0"), /BLPOP in .* is not modelled/);
  }
});

test.run();
