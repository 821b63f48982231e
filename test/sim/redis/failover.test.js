import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { EPOCH_MS } from "#lab/sim/store";
import { Model } from "./harness.js";

const failovers = (model) => model.server.faults().filter(({ budget }) => budget === "failover");

test("the promoted replica lacks the writes since it stopped following, and has no clients or scripts", () => {
  const model = new Model();
  const sha = model.send("set a old", "hset h f old", ["script", "load", "return 1"]);
  const [{ task }] = failovers(model);
  model.run(task);
  assert.equal([failovers(model), model.resets], [[], 0]);
  model.send("del a", "set b new", "hset h f new", "watch a");
  model.sendAs("worker/0", "subscribe c");
  model.sendAs("worker/1", "blpop jobs 5");
  model.run("failover:promote");
  const expected = new Model();
  expected.send("set a old", "hset h f old");
  assert.is(model.server.snapshot(), expected.server.snapshot());
  assert.equal([model.resets, model.tasks.size, failovers(model).length], [1, 0, 1]);
  assert.match(model.send(`evalsha ${sha} 0`).error, "NOSCRIPT");
});

test("each server keeps its own deadlines, whatever is lost in between", () => {
  const call = fc.constantFrom(
    ...["a", "b"].flatMap((k) => [`set ${k} 1`, `set ${k} 2 px 3`, `pexpire ${k} 5`, `persist ${k}`, `del ${k}`]),
    "rename a b",
    "flushall",
  );
  const steps = fc.array(fc.oneof(call, fc.constant("tick")), { maxLength: 10 });
  const property = fc.property(steps, steps, (kept, lost) => {
    let nowMs = EPOCH_MS;
    const models = Array.from({ length: 3 }, () => new Model({ clock: () => nowMs }));
    const [model, primary, replica] = models;
    const apply = (step, servers) => {
      if (step !== "tick") return servers.forEach((it) => it.send(step));
      nowMs++;
      for (const it of models) {
        it.server.restore(it.server.snapshot());
        for (const [task, dueMs] of it.tasks) if (dueMs <= nowMs) it.run(task);
      }
    };
    const view = (it) =>
      it.execute("app/0", [
        ["mget", "a", "b"],
        ["pttl", "a"],
        ["pttl", "b"],
      ]);
    for (const step of kept) apply(step, models);
    model.run("failover:lag");
    for (const step of lost) apply(step, [model, primary]);
    assert.equal(view(model), view(primary));
    model.run("failover:promote");
    assert.is(model.server.snapshot(), replica.server.snapshot());
    assert.equal(Object.fromEntries(model.tasks), Object.fromEntries(replica.tasks));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.run();
