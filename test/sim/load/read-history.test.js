import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Arrival } from "#lab/sim/load/call";
import { ReadHistory } from "#lab/sim/load/read-history";

function row() {
  const spells = [];
  const history = new ReadHistory({ op: "read", id: 1 }, "v0", { staleRead() {}, spellEnded: (it) => spells.push(it) });
  let count = 0;
  const startRead = (nowMs) => {
    const call = new Arrival(0, history.read, nowMs);
    history.startRead(call);
    return call;
  };
  const isStale = (value, call) => (history.endRead(call, value), call.stale);
  return {
    spells: () => (history.endSpells(), spells),
    write: (nowMs) => {
      const call = new Arrival(0, { op: "write", id: 1, value: `v${++count}` }, nowMs);
      history.startWrite(call);
      return call;
    },
    commit: (call, nowMs) => history.commit(call.request.value, nowMs, false, call),
    acknowledge: (call, endedMs) => history.acknowledge(Object.assign(call, { endedMs }), true),
    startRead,
    isStale,
    staleAt: (nowMs, ...values) => values.map((value) => isStale(value, startRead(nowMs))),
  };
}

test("a read is stale exactly when it returns a commit before that of a write acknowledged before its start", () => {
  const step = fc.tuple(fc.constantFrom("begin", "commit", "ack", "start", "read"), fc.nat(20));
  const property = fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
    const { write, commit, acknowledge, startRead, isStale } = row();
    const [begun, committed, reads, acks, commits] = [[], [], [], [], ["v0"]];
    steps.forEach(([kind, pick], nowMs) => {
      const take = (list) => list.splice(pick % list.length, 1)[0];
      if (kind === "begin") begun.push(write(nowMs));
      else if (kind === "start") reads.push(startRead(nowMs));
      else if (kind === "commit" && begun.length > 0) {
        committed.push(take(begun));
        commit(committed.at(-1), nowMs);
        commits.push(committed.at(-1).request.value);
      } else if (kind === "ack" && committed.length > 0) {
        const call = take(committed);
        acknowledge(call, nowMs);
        acks.push([nowMs, commits.indexOf(call.request.value)]);
      } else if (kind === "read" && reads.length > 0) {
        const [position, call] = [pick % commits.length, take(reads)];
        const expected = acks.some(([ackedMs, newer]) => ackedMs < call.startedMs && newer > position);
        assert.is(isStale(commits[position], call), expected);
      }
    });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a write that is acknowledged before it commits outdates the committed value at once", () => {
  const { write, commit, acknowledge, staleAt, spells } = row();
  const call = write(1);
  acknowledge(call, 2);
  assert.equal(staleAt(3, "v0", "v1"), [true, false]);
  commit(call, 4);
  assert.equal(staleAt(5, "v0", "v1"), [true, false]);
  assert.equal(spells(), [{ outdatedMs: 2, lastReadMs: 5, reads: 2 }]);
});

test("a batch that commits only the last of its writes leaves that value fresh", () => {
  const { write, commit, acknowledge, staleAt } = row();
  acknowledge(write(1), 2);
  const last = write(3);
  acknowledge(last, 4);
  commit(last, 5);
  assert.equal(staleAt(6, "v0", "v1", "v2"), [true, true, false]);
});

test("a value that was forgotten long ago is still stale", () => {
  const { write, commit, acknowledge, staleAt, startRead, isStale } = row();
  let slow;
  for (let nowMs = 1; nowMs < 7000; nowMs++) {
    const call = write(nowMs);
    commit(call, nowMs);
    acknowledge(call, nowMs);
    if (nowMs === 100) slow = startRead(nowMs);
  }
  assert.equal(staleAt(8000, "v0", "v5", "v6998", "v6999"), [true, true, true, false]);
  assert.is(isStale("v100", slow), false);
});

test.run();
