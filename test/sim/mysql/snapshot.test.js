// The search merges databases whose snapshots are equal, so a snapshot must decide all that happens from then on.
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { crowds, interleavings, joinedInterleavings, valueStatements } from "../../real/mysql-generators.js";
import { openLab } from "./lab.js";

const extras = fc.infiniteStream(
  fc.record({
    restore: fc.boolean(),
    event: fc.oneof({ weight: 12, arbitrary: fc.constant("none") }, fc.constantFrom("replica", "apply", "disconnect")),
  }),
);

/** All that a database tells its port, and each snapshot. With `restores`, two databases take turns through snapshots. */
function play({ schema, steps }, choices, restores) {
  const open = () => openLab({ schema, truth: "SELECT ?", replicas: 1, restores: false });
  let [lab, spare] = [open(), open()];
  const [seen, tasks, waiting] = [[], [], new Set()];
  for (const [at, [name, sql]] of steps.entries()) {
    const { restore, event } = choices[at];
    if (restores && restore) {
      spare.database.restore(lab.database.snapshot());
      [lab, spare] = [spare, lab];
    }
    Object.assign(lab, { replies: new Map(), blocked: [], commits: [], tasks: [], clockReads: 0 });
    lab.nowMs = spare.nowMs += 1000;
    try {
      if (event === "apply" && tasks.length > 0) lab.database.run(tasks.shift().task);
      if (event === "disconnect") {
        lab.database.disconnect(name);
        waiting.delete(name);
      } else if (event === "replica" && !waiting.has("r")) lab.send("r", sql, "replica");
      else if (!waiting.has(name)) lab.send(name, sql);
    } catch (error) {
      assert.match(error.message, "is not modelled");
      return [...seen, error.message];
    }
    for (const connection of lab.blocked) waiting.add(connection);
    for (const connection of lab.replies.keys()) waiting.delete(connection);
    tasks.push(...lab.tasks);
    seen.push([[...lab.replies], lab.blocked, lab.commits, lab.tasks, lab.clockReads, lab.database.snapshot()]);
  }
  return seen;
}

function survivesSnapshots(cases, numRuns) {
  const property = fc.property(cases, extras, (run, stream) => {
    const choices = [...stream.take(run.steps.length)];
    assert.equal(play(run, choices, true), play(run, choices, false));
  });
  return fc.assert(property, { seed: 1, numRuns, endOnFailure: true, includeErrorInReport: true });
}

test("transactions that move between databases by snapshots run as unbroken ones do", () =>
  survivesSnapshots(interleavings, 50));
test("so do joins and subqueries that lock", () => survivesSnapshots(joinedInterleavings, 40));
test("so do crowds of waiters", () => survivesSnapshots(crowds, 200));
test("so do values and counters", () => survivesSnapshots(valueStatements, 8));

test.run();
