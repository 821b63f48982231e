import { test } from "uvu";
import * as assert from "uvu/assert";
import { EPOCH_MS } from "#lab/sim/store";
import { Model } from "./harness.js";

test("a timeout is a task, which data or a lost connection cancels", () => {
  const blocked = () => {
    const model = new Model();
    assert.is(model.sendAs("worker/0", "bzpopmin z 0.25"), undefined);
    assert.equal([...model.tasks], [["timeout:worker/0", EPOCH_MS + 250]]);
    return model;
  };
  const after = (act) => {
    const model = blocked();
    act(model);
    assert.equal([model.tasks.size, model.server.snapshot()], [0, new Model().server.snapshot()]);
    return model.take("worker/0");
  };
  assert.equal(
    after((model) => model.send("zadd z 1 a")),
    [["z", "a", "1"]],
  );
  assert.equal(
    after((model) => model.run("timeout:worker/0")),
    [null],
  );
  assert.is(
    after((model) => model.run(model.server.faults()[0].task)),
    undefined,
  );
});

test("the order of waiters is part of the state only where they share a key", () => {
  const snapshot = (...waits) => {
    const model = new Model();
    for (const [connection, key] of waits) model.sendAs(connection, `blpop ${key} 0`);
    return model.server.snapshot();
  };
  assert.is(snapshot(["a/0", "k"], ["b/0", "j"]), snapshot(["b/0", "j"], ["a/0", "k"]));
  assert.is.not(snapshot(["a/0", "k"], ["b/0", "k"]), snapshot(["b/0", "k"], ["a/0", "k"]));
});

test("a script does not wait, and a server that cannot wait refuses to", () => {
  assert.is(new Model().eval("return redis.call('blpop', 'k', 0)"), null);
  assert.throws(() => new Model({ cannotWait: "node 1" }).send("blpop k 0"), /BLPOP in node 1 is not modelled/);
});

test("a stream's ids follow the clock, and never go back", () => {
  const model = new Model();
  const ids = ["*", "*", `${EPOCH_MS + 5}-*`, "*"].map((id) => model.send(`xadd x ${id} f v`));
  assert.equal(ids, [`${EPOCH_MS}-0`, `${EPOCH_MS}-1`, `${EPOCH_MS + 5}-0`, `${EPOCH_MS + 5}-1`]);
  assert.is(model.clockReadings, 3);
});

test.run();
