import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { enabledMoves } from "#lab/sim/world/enabled";
import { applyMove } from "#lab/sim/world/next";
import { StateTable } from "#lab/sim/world/state-table";
import { select, update } from "../../cases/lease.mjs";
import { plans, runs, strategyOf } from "../../support/generated.js";
import { after, labelsOf, onModel } from "../../support/model.js";

const reading = (read) => ({
  create: (context) => ({
    read: async (id) => (await read(context), select(context.primary, id)),
    write: (id, value) => update(context.primary, id, value),
  }),
});
const ONE_READER = { readers: 1, writers: 0 };

test("listing and making moves depends on the state alone, whatever was listed or made in between", async () => {
  const faults = fc.constantFrom("fail", "evict", "crash", "dbFail", "failover");
  const property = fc.asyncProperty(
    plans,
    faults,
    fc.array(fc.nat(), { minLength: 30, maxLength: 30 }),
    (plan, fault, picks) =>
      onModel(strategyOf(plan), { [fault]: 1, world: { fuse: picks[0] % 2 === 0 } }, (model) => {
        const steps = [];
        let state = model.start("cold");
        for (const pick of picks) {
          const { moves } = enabledMoves(model.world, state);
          if (moves.length === 0) break;
          const [before, move] = [state, moves[pick % moves.length]];
          applyMove(model.world, (state = state.slice()), move);
          steps.push({ before, labels: moves.map(({ label }) => label), label: move.label, state });
        }
        for (const step of steps.toReversed()) {
          assert.equal(labelsOf(model, step.before), step.labels);
          assert.equal(after(model, step.before, step.label), step.state);
          assert.is(new Set(step.labels).size, step.labels.length, "a label names one move");
        }
      }),
  );
  await fc.assert(property, runs(15));
});

test("a cache command can be rejected, or lose its connection before or after its effect, once for each --fail", () =>
  onModel(
    reading(({ redis }) => redis.get("a").catch(() => {})),
    { ...ONE_READER, fail: 1 },
    (model) => {
      const sent = after(model, model.start("cold"), "reader 1 starts");
      const ways = ["runs", "runs and fails", "runs and drops", "fails", "is cut off", "drops"];
      assert.equal(
        labelsOf(model, sent),
        ways.map((way) => `reader-1 #0 ${way}`),
      );
      const resent = after(model, sent, "reader-1 #0 drops", "reader-1/cache0 receives", "reader-1 #0 fires");
      assert.equal(labelsOf(model, resent), ["reader-1 #0 runs"]);
    },
  ));

test("replies that are ready on one connection arrive apart or in one chunk, and in order", () =>
  onModel(
    reading(({ redis }) => Promise.all([redis.get("a"), redis.get("b")])),
    ONE_READER,
    (model) => {
      const ready = after(model, model.start("cold"), "reader 1 starts", "reader-1 #0 runs", "reader-1 #1 runs");
      assert.equal(labelsOf(model, ready), ["reader-1 #0 replies", "reader-1 #0 replies with 1 more"]);
    },
  ));

test("timers fire in the order in which they are due, and an immediate on either side of them", () => {
  const sleeps = () =>
    Promise.all([5, 2].map((ms) => new Promise((wake) => setTimeout(wake, ms))).concat(new Promise(setImmediate)));
  return onModel(reading(sleeps), ONE_READER, (model) => {
    assert.equal(labelsOf(model, after(model, model.start("cold"), "reader 1 starts")), [
      "reader-1 #1 fires",
      "reader-1 #2 fires",
    ]);
  });
});

test("a state table gives equal states one id, and keeps the first parent", () => {
  const property = fc.property(
    fc.array(fc.int32Array({ minLength: 3, maxLength: 3, min: 0, max: 9 }), { size: "large" }),
    (states) => {
      const [table, known] = [new StateTable(3), new Map()];
      states.forEach((state, at) => {
        if (!known.has(state.join())) known.set(state.join(), [known.size, at]);
        const id = table.add(state, at);
        assert.equal([id, table.parent(id)], known.get(state.join()));
      });
    },
  );
  fc.assert(property, runs(20));
});

test.run();
