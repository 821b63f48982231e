import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { assertConsistent, check } from "cache-race-lab";
import { ROOT } from "../commands/sim.js";
import { inLab, scenarioOf, searchOptions } from "../support/lab.js";

const example = (file) => join(ROOT, "examples", file);

const RACY = [
  { file: "bentocache.mjs", options: { processes: 1 }, cause: /stale-(local-copy|fill)/ },
  {
    file: "bentocache.mjs",
    options: { params: { bus: true }, checks: ["converges"] },
    cause: /stale-(local-copy|fill)/,
  },
  { file: "cache-manager.mjs", options: {}, cause: /stale-fill/ },
  { file: "async-cache-dedupe.mjs", options: {}, cause: /stale-fill/ },
  { file: "kysely/strategy.ts", options: {}, cause: /fill-before-commit/ },
  { file: "drizzle/strategy.ts", options: {}, cause: /stale-fill/ },
  { file: "bullmq/strategy.mjs", options: {}, cause: /stale-fill/ },
];

for (const { file, options, cause } of RACY) {
  test(`${file} goes stale when a read overlaps a write, given ${JSON.stringify(options)}`, async () => {
    const { results } = await check(example(file), { scenario: "read-write", ...options });
    const race = results[0].races.find((it) => cause.test(it.cause));
    assert.is(race?.check, "converges");
    const requests = race.witness.scenario.clients.flat();
    assert.equal(requests.map(({ op }) => op).toSorted(), ["read", "write"]);
    const statements = race.steps.filter(({ text }) => /^(select|update) /i.test(text));
    assert.ok(statements.length > 0);
    for (const { site } of statements) assert.match(site.file, join("examples", file.split("/")[0]));
  });
}

test("a library's state does not outlive a check", async () => {
  const options = { scenario: "read-write", params: { bus: true }, checks: ["converges"] };
  const statesOf = async () => (await check(example("bentocache.mjs"), options)).results[0].states;
  assert.is(await statesOf(), await statesOf());
});

test("a search ends though each of a library's many pipelined commands may fail", async () => {
  const { verdict } = await check(example("async-cache-dedupe.mjs"), { scenario: "cache-failure" });
  assert.is(verdict, "race");
});

for (const file of ["kysely/strategy.ts", "drizzle/strategy.ts"]) {
  test(`${file} is safe once corrected, under each fault too`, async () => {
    const scenario = ["busy", "cache-failure", "eviction", "crash"];
    const { verdict } = await assertConsistent(example(file), { scenario, params: { corrected: true } });
    assert.is(verdict, "safe");
  });
}

test("the BullMQ example has no race once corrected, in a search that covers every order", async () => {
  const options = { scenario: "read-write", params: { corrected: true } };
  const [row] = (await check(example("bullmq/strategy.mjs"), options)).results;
  assert.equal([row.verdict, row.search], ["no-race-found", "exhaustive"]);
});

test("BullMQ loses an invalidation whose job id is still in use", () => {
  const clients = [["write", "read", "write"].map((op) => ({ op, id: 1 }))];
  const params = { corrected: true, oneJobPerUser: true };
  return inLab("../../examples/bullmq/strategy.mjs", { params }, async (lab) => {
    const { violation } = await lab.firstRace(scenarioOf({ clients }), searchOptions({}));
    assert.equal([violation.check, violation.value, violation.expected], ["converges", "v1", "v2"]);
  });
});

test.run();
