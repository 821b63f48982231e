import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { LabError } from "#lab/sim/errors";
import { accessOf, wouldStore } from "#lab/sim/redis/server";
import { EPOCH_MS } from "#lab/sim/store";
import { steps, withLifetimes } from "../../real/redis-calls.js";
import { Model } from "./harness.js";

test("a TTL is a task, which an overwrite or a delete cancels and KEEPTTL or a counter keeps", () => {
  const after = (call) => {
    const model = new Model();
    model.send("set k 1 Px 250", call);
    return [...model.tasks];
  };
  for (const call of ["set k 2", "del k", "persist k", "getset k 2", "expire k 0", "flushdb"])
    assert.equal(after(call), []);
  for (const call of ["set k 2 keepttl", "incr k", "set k 2 nx ex 9"])
    assert.equal(after(call), [["expire:k", EPOCH_MS + 250]]);
  assert.equal(after("rename k j"), [["expire:j", EPOCH_MS + 250]]);
});

test("an expiry and an eviction each remove the key, and say so in words", () => {
  const model = new Model();
  model.send("set item:1 a ex 5", "set caf\xc3\xa9 b ex 5");
  assert.is(model.server.describe("expire:item:1"), "item:1 expires");
  model.run("expire:item:1");
  const [fault, ...others] = model.server.faults().filter(({ budget }) => budget !== "failover");
  assert.equal([fault.budget, model.server.describe(fault.task), others], ["evict", "café is evicted", []]);
  model.run(fault.task);
  assert.equal([model.server.entries(), model.tasks.size], [[], 0]);
});

test("the clock is read only when the answer depends on it", () => {
  const model = new Model();
  model.send("set a 1 ex 5", "set b 1", "ttl b", "pttl absent", "expire a 9 xx", "getex a px 5000", "expire b 9 gt");
  assert.is(model.clockReadings, 0);
  assert.equal([model.send("ttl a"), model.clockReadings], [5, 1]);
});

test("every access is reported, from scripts too", () => {
  const model = new Model();
  model.send("get a", "set a 1 nx", "set a 2 nx", "del b", "hdel h f", "hset h f 1", "hget h g");
  model.eval("redis.call('del', redis.call('get', 'a'))");
  assert.equal(model.touches, [
    "miss a",
    "store a",
    "hit a",
    "delete b",
    "delete h",
    "store h",
    "miss h",
    "hit a",
    "delete 1",
  ]);
});

test("a write, an expiry or an eviction of a watched key fails the transaction, and a write that does nothing does not", () => {
  const outcome = (disturb) => {
    const model = new Model();
    model.send("set k 1 ex 5", "watch k");
    disturb(model);
    for (const call of ["multi", "get k"]) model.send(call);
    return model.send("exec");
  };
  assert.is(
    outcome((model) => model.sendAs("other/0", "set k 1")),
    null,
  );
  assert.is(
    outcome((model) => model.run("expire:k")),
    null,
  );
  assert.is(
    outcome((model) => model.server.drop("k")),
    null,
  );
  assert.equal(
    outcome((model) => model.sendAs("other/0", "set k 2 nx")),
    ["1"],
  );
});

test("a subscriber that is disconnected hears of it, and misses later messages", () => {
  const model = new Model();
  model.sendAs("worker/1", "psubscribe item:*");
  assert.is(model.send("publish item:1 a"), 1);
  const [fault] = model.server.faults();
  assert.is(fault.budget, "fail");
  model.run(fault.task);
  assert.is(model.send("publish item:1 b"), 0);
  assert.equal(model.pushes, [
    ["worker/1", { kind: "message", channel: "item:1", message: "a", pattern: "item:*" }],
    ["worker/1", { kind: "disconnected" }],
  ]);
});

test("states that behave alike have one snapshot", () => {
  const snapshot = (...calls) => {
    const model = new Model();
    model.send(...calls);
    return model.server.snapshot();
  };
  assert.is(snapshot("sadd s a b", "zadd z 1 a 2 b"), snapshot("zadd z 2 b 1 a", "sadd s b a"));
  assert.is(snapshot("watch a b", "set a 1"), snapshot("watch a", "set a 2", "set a 1"));
  assert.is(snapshot("watch a", "multi", "exec", "subscribe c", "unsubscribe", "client setname x"), snapshot("ping"));
});

test("entries show every type as text", () => {
  const model = new Model();
  model.send("set a caf\xc3\xa9 ex 1", "hset b f 1", "rpush c y x", "sadd d y x", "zadd e 2 m");
  const entries = model.server.entries();
  assert.equal(
    entries.map(({ value }) => value),
    ["café", "{f: 1}", "[y, x]", "{x, y}", "{m: 2}"],
  );
  assert.equal(entries.map(({ expiry }) => expiry).filter(Boolean), ["expire:a"]);
});

test("a scan in pages returns each key that is there throughout, once", () => {
  const names = fc.uniqueArray(fc.string(), { maxLength: 60, size: "max" });
  const property = fc.property(names, fc.integer({ min: 1, max: 12 }), (keys, count) => {
    const model = new Model();
    for (const key of keys) model.send(["set", `k${key}`, "1"]);
    const seen = [];
    let cursor = "0";
    do {
      const [next, page] = model.send(`scan ${cursor} match k* count ${count}`);
      model.send(`set other${cursor} 1`, ["del", "absent", ...page]);
      seen.push(...page);
      cursor = next;
    } while (cursor !== "0");
    assert.equal([seen.length, new Set(seen)], [keys.length, new Set(keys.map((key) => `k${key}`))]);
  });
  fc.assert(property, { seed: 1 });
});

test("one shared server, restored before each command, behaves as a server that runs on", () => {
  const shared = new Model();
  const attempt = (model, connection, calls) => {
    try {
      return model.execute(connection, calls);
    } catch (error) {
      if (!(error instanceof LabError)) throw error;
      return error.message;
    }
  };
  const property = fc.property(steps, (generated) => {
    const live = new Model();
    const fill = withLifetimes(EPOCH_MS);
    for (const step of generated.filter(({ calls }) => calls)) {
      const calls = step.calls.map(fill);
      if (
        live.server
          .faults()
          .some(({ task }) => task === `disconnect:${step.connection}` && /^[ab]/.test(step.connection))
      )
        continue;
      shared.server.restore(live.server.snapshot());
      shared.tasks = new Map(live.tasks);
      const outcomes = [shared, live].map((model) => {
        Object.assign(model, { touches: [], pushes: [], replies: new Map() });
        return [
          attempt(model, step.connection, calls),
          model.server.snapshot(),
          model.touches,
          model.pushes,
          [...model.replies],
          [...model.tasks],
        ];
      });
      assert.equal(...outcomes);
      const expiries = live.server.entries().flatMap(({ expiry }) => expiry ?? []);
      assert.equal(new Set(expiries), new Set([...live.tasks.keys()].filter((task) => task.startsWith("expire"))));
    }
  });
  fc.assert(property, { seed: 2, numRuns: 150 });
});

test("a call's keys, and whether it writes, come from the command table", () => {
  assert.equal(accessOf(["mset", "a", "1", "b", "2"]), { keys: ["a", "b"], writes: true });
  assert.equal(accessOf(["eval_ro", "return 1", "1", "a", "b"]), { keys: ["a"], writes: false });
  assert.equal(accessOf(["publish", "a", "b"]), { keys: [], writes: false });
});

test("a key in another database has a name of its own for expiry, eviction and notifications", () => {
  const model = new Model();
  model.databases["other/0"] = 2;
  model.sendAs("worker/0", "subscribe __keyevent@2__:expired");
  model.send("set k zero");
  model.sendAs("other/0", "set k two ex 1");
  assert.equal(model.touches, ["store k", "store k (database 2)"]);
  model.run("expire:k (database 2)");
  assert.equal([model.send("get k"), model.sendAs("other/0", "get k")], ["zero", null]);
  assert.equal(model.pushes, [["worker/0", { kind: "message", channel: "__keyevent@2__:expired", message: "k" }]]);
});

test("a mistyped command is refused with the nearest name", () => {
  assert.throws(() => new Model().send("hgetal k"), /HGETAL is not modelled: the nearest modelled name is HGETALL/);
});

test("a call is known to store by its name alone", () => {
  assert.ok(wouldStore(["set", "k", "v", "[object Object]"]) && wouldStore(["hset"]) && wouldStore(["evalsha", "x"]));
  assert.not([["get", "k"], ["del", "k"], ["expire", "k", "1"], ["nonsense"]].some(wouldStore));
});

test("a snapshot can take the keys that match a pattern from another, and keeps nothing of connections", () => {
  const model = new Model();
  model.send("set item:1 seeded", "set views:1 0", "set views:2 0", "watch item:1", "subscribe c");
  const base = model.server.snapshot();
  model.sendAs("other/0", "set item:1 later", "set item:2 later", "set views:1 7 ex 5", "del views:2");
  model.sendAs("other/1", "blpop jobs 0");
  const mixed = model.server.withKeys(base, model.server.snapshot(), ["views:*"]);
  const expected = new Model();
  expected.send("set item:1 seeded", "set views:1 7 ex 5");
  assert.is(mixed, expected.server.snapshot());
});

test.run();
