import { test } from "uvu";
import * as assert from "uvu/assert";
import { Ledger } from "#lab/sim/checks/ledger";
import { CHECKS } from "#lab/sim/settings";

const specification = {
  checks: CHECKS,
  reads: [{ op: "read", id: 1 }],
  inTurn: false,
  writesShow: true,
  runsCode: false,
  shapeOf: () => undefined,
};

/**
 * The checks that a history breaks. `r1` starts a read and `r1=v0` ends it; `v1` and `v1=` do so for a write, and `v1'`
 * is a second write of that value. `+v1` is a commit by nobody in particular, and `v1+` the write's own.
 */
function broken(history, changes = {}) {
  const ledger = new Ledger({ ...specification, ...changes });
  const names = [];
  const found = [];
  let id = ledger.initial(0, ["v0"]);
  for (const word of history.split(" ")) {
    const [, before, name, after, value] = /^(\+?)([^+=]+)([+=]?)(.*)$/.exec(word);
    if (!names.includes(name)) names.push(name);
    const written = name.replace("'", "");
    const request = name[0] === "r" ? { op: "read", id: 1 } : { op: "write", id: 1, value: written };
    const call = { index: names.indexOf(name), request };
    const commit = { kind: "commit", data: 0, answers: [written], by: after === "+" ? call : undefined };
    const entry = before || after === "+" ? commit : after ? { kind: "end", call, value } : { kind: "start", call };
    const next = ledger.after(id, ledger.entry(entry), false);
    found.push(...next.violations);
    ({ id } = next);
  }
  return [...found, ...ledger.lostWrites(id, false)].map(({ check }) => check).join(" ");
}

for (const [history, expected] of [
  ["r1 v1 +v1 v1= r1=v0", ""],
  ["v1 +v1 r1 v1= r1=v0", ""],
  ["v1 +v1 v1= r1 r1=v0", "fresh-reads"],
  ["v1 v2 +v1 +v2 v2= v1= r1 r1=v2", ""],
  ["v1 v2 +v1 +v2 v2= v1= r1 r1=v1", "fresh-reads"],
  ["v1 +v1 r1 r2 r1=v1 r2=v0 v1=", ""],
  ["v1 +v1 r1 r1=v1 r2 r2=v0 v1=", "monotonic-reads"],
  ["v1 r1 r1=v1 +v1 v1=", "committed-reads"],
  ["v1 v1= r1 r1=v0 +v1", "fresh-reads"],
  ["v1 v1= +v1", ""],
  ["v1 v1=", "durable"],
  ["v0 v0=", ""],
  ["v0 v1 v1+ v0+ v0= v1= r1 r1=v0", ""],
  ["v0 v1 v1+ v0+ v0= r1 r1=v1 v1=", "fresh-reads"],
  ["v1 v1+ v1= v2 v2+ v2= v1' v1'=", "durable"],
]) {
  test(`${history} breaks ${expected || "nothing"}`, () => assert.is(broken(history), expected));
}

test("a write whose value cannot be looked for is known by its own commit", () => {
  assert.is(broken("v1 v1+ v1= r1 r1=v0", { writesShow: false }), "fresh-reads");
  assert.is(broken("v1 v2 v1+ v2= r1 r1=v0 v1=", { writesShow: false }), "");
});

test("where requests take turns, every read must give the latest answer", () => {
  assert.is(broken("v1 v1+ v1= r1 r1=v0", { inTurn: true }), "converges");
});

test.run();
