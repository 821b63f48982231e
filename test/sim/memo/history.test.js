import { test } from "uvu";
import * as assert from "uvu/assert";
import { History } from "#lab/sim/memo/history";
import { select, update } from "../../cases/lease.mjs";
import { after, onModel } from "../../support/model.js";

const ready = { kind: "ready", ops: ["read"] };
const request = { kind: "request", request: 0, call: { op: "read", id: 1 } };
const reply = (op = 0) => ({ kind: "reply", op, reply: { values: [null] } });
const tick = (op = 0) => ({ kind: "timer", op });

/** A process that does as it is told, with its own numbers for its ops. */
function scripted() {
  let [history, ops] = [new History({ name: "p", role: "app", entropy: 0 }), 0];
  const outputOf = (it) =>
    typeof it === "string"
      ? { kind: "send", op: ops++, connection: 0, command: { store: "cache", calls: [it.split(" ")] } }
      : typeof it === "number"
        ? { kind: "timer", op: ops++, delayMs: it }
        : it;
  return (stimulus, ...outputs) =>
    (history = new History(history.identity, history, stimulus, 0, { outputs: outputs.map(outputOf) }));
}

test("a poll counts laps, and the count starts again when it does something new", () => {
  const next = scripted();
  next({ kind: "boot" }, ready);
  const laps = [next(request, "set lock")];
  for (let lap = 0; lap < 3; lap++) laps.push(next(reply(), 10), next(tick(), "set lock"));
  assert.equal(
    laps.map(({ added }) => added[0].lap),
    [1, 1, 2, 2, 3, 3, 4],
  );
  const [gaveUp] = next(reply(), "get item").added;
  assert.equal([gaveUp.lap, gaveUp.novel], [1, true]);
});

test("nothing that create awaits is a lap, of itself or of what comes after it", () => {
  const next = scripted();
  next({ kind: "boot" }, "get flag:0");
  for (let flag = 1; flag < 60; flag++) assert.is(next(reply(), `get flag:${flag}`).added[0].lap, 1);
  assert.is(next(reply(), ready, "get flag:0").added[0].lap, 1);
});

test("a dropped connection takes its unanswered commands with it, and frees its name", () => {
  const next = scripted();
  next({ kind: "boot" }, ready);
  next(request, "get a", "get b");
  const dropped = next({ kind: "push", connection: "p/cache0", push: { kind: "disconnected" } }, 50);
  assert.equal([dropped.cleared.length, dropped.ops.map(({ kind }) => kind)], [2, ["timer"]]);
  const resent = next(tick(), {
    kind: "send",
    op: 9,
    connection: 1,
    command: { store: "cache", calls: [["get", "a"]] },
  });
  assert.equal([resent.added[0].connection, resent.added[0].owner], ["p/cache0", 0]);
});

test("an error is a timeout's only if a timer overtook a command on the way to it", () => {
  const threw = { kind: "threw", request: 0, error: "Error" };
  const [overtaken, answered] = [scripted(), scripted()];
  for (const next of [overtaken, answered]) {
    next({ kind: "boot" }, ready);
    next(request, "get a", 100);
  }
  overtaken(tick(1), "del a");
  assert.is(overtaken(reply(1), threw).timedOut, true);
  assert.is(answered(reply(0), threw).timedOut, false);
});

test("real code runs once for each distinct history", () => {
  let reads = 0;
  const strategy = {
    create: ({ primary }) => ({
      read: (id) => (reads++, select(primary, id)),
      write: (id, value) => update(primary, id, value),
    }),
  };
  return onModel(strategy, {}, (model) => {
    const cold = model.start("cold");
    after(model, cold, "reader 1 starts");
    const known = reads;
    after(model, cold, "writer 1 starts", "reader 1 starts");
    assert.is(reads, known);
  });
});

test.run();
