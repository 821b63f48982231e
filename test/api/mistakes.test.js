// Slips that would otherwise buy a pass, or a result about something else.
import { rejects } from "node:assert";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { save, uncached } from "../commands/sim.js";

const small = { readers: 1, writers: 1, replicas: 0 };
const strategy = (name, from, to) => save(name, uncached().replace(from, to));

test("a write that changes another column than the one that is judged is refused", () =>
  rejects(
    check(strategy("column.mjs", "SET value = ? WHERE id = ?", "SET version = LENGTH(?) WHERE id = ?"), small),
    /still v0/,
  ));

test("a misspelt field of a strategy is refused, and a field of its own is not", async () => {
  await rejects(check(strategy("typo.mjs", "create:", "workers() {}, create:"), small), /misspelling of "worker"/);
  assert.is((await check(strategy("named.mjs", "create:", 'name: "mine", create:'), small)).verdict, "safe");
});

test("a Map is not taken for an empty object", async () => {
  await rejects(check("lease", { ...small, invariants: new Map([["never", () => false]]) }), /plain object/);
  await rejects(check("lease", { ...small, params: new Map([["lease", 1]]) }), /plain object/);
  await rejects(check("lease", new Map()), /plain object/);
});

test("an accept entry that would match every finding is refused", async () => {
  for (const entry of [{}, { reason: "Known" }, { read: undefined, cause: undefined }])
    await rejects(check("delete-after", { ...small, accept: [entry] }), /must name a read, a write or a cause/);
  await rejects(check("delete-after", { ...small, accept: [{ read: null }] }), /must be of type string/);
});

test("an empty list of reads or writes is refused", async () => {
  const named = { create: () => ({ reads: { one: () => 1 }, writes: { nothing() {} } }) };
  for (const name of ["reads", "writes"]) await rejects(check(named, { [name]: [] }), /is empty/);
});

test("a huge value is refused", () =>
  rejects(
    check(save("huge.mjs", uncached('await primary.query("SELECT ?", ["x".repeat(3e6)]);')), small),
    /over 2 MB/,
  ));

test("a race keeps the scenario's own values", async () => {
  const scenario = { clients: [["read"], ["read"], [{ op: "write", value: "alice" }]] };
  const { results } = await check("delete-after", { scenario });
  assert.match(results[0].races[0].harm, "alice");
});

test("a replay says where the code leaves the saved schedule, and keeps to the limits", async () => {
  const replay = await check("delete-after", small);
  const { results } = await check("lease", { replay });
  assert.match(results[0].caveats[0], `leaves a saved schedule at reader 1's "GET item:1"`);
  replay.results[0].races[0].witness.scenario.keys = 99_999;
  await rejects(check("delete-after", { replay }), /keys must be a whole number from 0 to 32/);
});

test("an error names the option that was passed, and not a flag", async () => {
  const cases = [
    [{ readers: -1 }, /^`readers` must be a whole number/],
    [{ dbLatency: "--seed" }, /^`dbLatency` must be .*, not "--seed"/],
    [{ nodeDown: 1 }, /needs `topology: "cluster"`/],
    [{ localSize: 5 }, /^`localSize` needs `topology: "local"`/],
    [{ scenario: "busy", keys: 2 }, /^`keys` cannot be used with `scenario`/],
  ];
  for (const [options, message] of cases) await rejects(check("lease", options), { name: "LabError", message });
});

test("a value that is nested without end is refused like any other", async () => {
  let deep = [];
  for (let level = 0; level < 100_000; level++) deep = [deep];
  for (const scenario of [{ name: deep }, { clients: [[{ op: deep }]] }, { clients: [[{ op: "read", id: deep }]] }])
    await rejects(check("lease", { scenario }), { name: "LabError" });
  await rejects(check("lease", { replay: { check: "converges", witness: deep } }), /neither a result nor a race/);
});

test.run();
