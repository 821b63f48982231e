import { test } from "uvu";
import * as assert from "uvu/assert";
import { Model } from "./harness.js";

function heard(subscription, act) {
  const model = new Model();
  model.sendAs("worker/0", subscription);
  act(model);
  return model.pushes.map(([, { channel, message }]) => `${channel} ${message}`);
}

test("a client that subscribes to notifications gets them without any setting", () => {
  const act = (model) => {
    model.send("set k 1 ex 1");
    model.run("expire:k");
    model.send("set k 2", "del k", "set k 3");
    model.run("evict:k");
  };
  assert.equal(heard("subscribe __keyevent@0__:del", act), ["__keyevent@0__:del k"]);
  assert.equal(
    heard("psubscribe __keyspace@*", act).map((text) => text.split(" ")[1]),
    ["set", "expire", "expired", "set", "del", "set", "evicted"],
  );
  assert.equal(heard("psubscribe *", act), []);
});

test("flags that the code sets decide what is sent", () => {
  const act = (model) => model.send("config set notify-keyspace-events Eg", "set k 1", "del k");
  assert.equal(heard("psubscribe *", act), ["__keyevent@0__:del k"]);
});

test("the events that are not modelled are refused", () => {
  assert.throws(() => new Model().send("subscribe __keyevent@0__:new"), /__keyevent@0__:new is not modelled/);
  assert.throws(() => new Model().send("config set notify-keyspace-events Em"), /flag m of/);
});

test.run();
