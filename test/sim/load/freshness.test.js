import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Freshness } from "#lab/sim/load/freshness";

function row() {
  const state = { truth: "v0", freshness: new Freshness(() => state.truth) };
  state.commit = ({ value }, nowMs) => {
    state.truth = value;
    state.freshness.committed([{ after: { value } }], undefined, nowMs);
  };
  return state;
}

test("a read is stale exactly when it returns a commit before that of a write acknowledged before its start", () => {
  const step = fc.tuple(fc.constantFrom("begin", "commit", "ack", "read"), fc.nat(20), fc.nat(20));
  const property = fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
    const { freshness, commit } = row();
    const [begun, committed, acks, commits] = [[], [], [], ["v0"]];
    steps.forEach(([kind, pick, ago], nowMs) => {
      const take = (list) => list.splice(pick % list.length, 1)[0];
      if (kind === "begin") begun.push(freshness.write(1, nowMs));
      else if (kind === "commit" && begun.length > 0) {
        committed.push(take(begun));
        commit(committed.at(-1), nowMs);
        commits.push(committed.at(-1).value);
      } else if (kind === "ack" && committed.length > 0) {
        const write = take(committed);
        freshness.acknowledged(write, nowMs);
        acks.push([nowMs, commits.indexOf(write.value)]);
      } else if (kind === "read") {
        const [position, startedMs] = [pick % commits.length, nowMs - ago - 0.5];
        const expected = acks.some(([ackedMs, newer]) => ackedMs < startedMs && newer > position);
        assert.is(freshness.isStale(1, commits[position], startedMs), expected);
      }
    });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a write that is acknowledged before it commits outdates the committed value at once", () => {
  const { freshness, commit } = row();
  const write = freshness.write(1, 1);
  freshness.acknowledged(write, 2);
  assert.equal([freshness.isStale(1, "v0", 3), freshness.isStale(1, "v1", 3)], [true, false]);
  commit(write, 4);
  assert.equal([freshness.isStale(1, "v0", 5), freshness.isStale(1, "v1", 5)], [true, false]);
  assert.equal(freshness.spells(), { count: 1, meanMs: 3, p50Ms: 3, p99Ms: 3, maxMs: 3, unrepaired: 0 });
});

test("a value that was forgotten long ago is still stale", () => {
  const { freshness, commit } = row();
  for (let nowMs = 1; nowMs < 7000; nowMs++) {
    const write = freshness.write(1, nowMs);
    commit(write, nowMs);
    freshness.acknowledged(write, nowMs);
  }
  assert.equal(
    ["v0", "v5", "v6998", "v6999"].map((value) => freshness.isStale(1, value, 8000)),
    [true, true, true, false],
  );
});

test.run();
