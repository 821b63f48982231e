import { test } from "uvu";
import * as assert from "uvu/assert";
import { Ledgers } from "#lab/sim/checks/ledger";
import { CHECKS } from "#lab/sim/settings";

/** The checks that a history breaks. `r1` starts a read and `r1=v0` ends it, `v1` and `v1=` a write; `+v1` commits. */
function broken(history) {
  const ledgers = new Ledgers(CHECKS, [1], ["v0"]);
  const names = [];
  const found = [];
  let [ledger] = ledgers.all;
  for (const word of history.split(" ")) {
    const [name, value] = word.split("=");
    if (!names.includes(name)) names.push(name);
    const request = name[0] === "r" ? { op: "read", id: 1 } : { op: "write", id: 1, value: name };
    const call = { index: names.indexOf(name), request };
    const event = value === undefined ? { kind: "start", call } : { kind: "end", call, value };
    const entry = ledger.after(ledgers.observe(name[0] === "+" ? { kind: "commit", values: [name.slice(1)] } : event));
    found.push(...entry.violations);
    ({ ledger } = entry);
  }
  return [...found, ...ledgers.lostWrites(ledger)].map(({ check }) => check).join(" ");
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
]) {
  test(`${history} breaks ${expected || "nothing"}`, () => assert.is(broken(history), expected));
}

test.run();
