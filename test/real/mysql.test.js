import { AGGREGATES, FUNCTIONS } from "#lab/sim/mysql/query/functions";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { interleavings, valueStatements } from "./mysql-generators.js";
import { startPair } from "./mysql-pair.js";

const full = process.env.CONFORMANCE === "full";
const seed = Number(process.env.SEED ?? 1);
const pair = await startPair();

async function agree(arbitrary, numRuns) {
  const before = { ...pair.counts };
  const property = fc.asyncProperty(arbitrary, ({ schema, steps }) => pair.compare(schema, steps));
  await fc.assert(property, { seed, numRuns, endOnFailure: true, includeErrorInReport: true });
  const counts = Object.fromEntries(Object.entries(pair.counts).map(([name, count]) => [name, count - before[name]]));
  console.log(counts);
  assert.ok(counts.refused < counts.compared / 5, "few statements are refused");
  return counts;
}

test("expressions, stored values, upserts and counts agree with MariaDB", () =>
  agree(valueStatements, full ? 200 : 25));

test("interleaved transactions read, wait and deadlock as in MariaDB", async () => {
  const { waited, deadlocks } = await agree(interleavings, full ? 300 : 40);
  assert.ok(waited > 0 && deadlocks > 0);
});

test("the generator uses every allowed function", () => {
  const text = JSON.stringify(fc.sample(valueStatements, { seed: 1, numRuns: 200 })).toLowerCase();
  const names = Object.keys({ ...FUNCTIONS, ...AGGREGATES }).filter((name) => name !== "negate");
  assert.equal(
    names.filter((name) => !text.includes(name)),
    [],
  );
});

test.after(() => pair.stop());
test.run();
