import { Tinypool } from "tinypool";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { planJob } from "#lab/api/job";
import { resolveProgram } from "#lab/api/programs";
import { assemble } from "#lab/api/results";
import { claimsFor, work } from "#lab/api/work";
import { identify, merge, shardResult, shareOf } from "#lab/commands/shards";
import { json, save, sim, timeless } from "./sim.js";

const COMPARE =
  "compare --strategy delete-after --strategy lease --scenario read-write --scenario crash --scenario remove";
const shardOf = async (line, shard) => (await json(`${line} --shard ${shard}`)).result;
const [whole, ...shards] = await Promise.all([
  json(`${COMPARE} --jobs 1`).then(({ result }) => timeless(result)),
  shardOf(COMPARE, "1/2"),
  shardOf(COMPARE, "2/2"),
]);

async function plan(command, names, options) {
  const programs = await Promise.all(names.map(resolveProgram));
  const alone = (job) =>
    work(job, { id: 1, claims: claimsFor(job), program: (strategyIndex) => programs[strategyIndex] });
  return { job: await planJob(command, programs, options), alone };
}

test("Shards merge, in any order, into the result of one machine", async () => {
  const { code, result } = await json(`report ${save("2.json", shards[1])} ${save("1.json", shards[0])}`);
  assert.equal(timeless(result), whole);
  assert.is(code, 0);
});

test("Threads give the result of one thread", async () => {
  assert.equal(timeless((await json(`${COMPARE} --jobs 2`)).result), whole);
});

test("A worker thread can do a whole job", async () => {
  const { job, alone } = await plan("compare", ["delete-after", "lease"], {
    scenario: ["read-write", "crash", "remove"],
  });
  const pool = new Tinypool({ filename: import.meta.resolve("#lab/commands/thread"), minThreads: 1, maxThreads: 1 });
  const signals = new Int32Array(new SharedArrayBuffer(12));
  const part = await pool.run({ job, id: 2, claims: claimsFor(job), signals }).finally(() => pool.destroy());
  assert.equal(timeless(assemble("compare", [part], true)), timeless(assemble("compare", [await alone(job)], true)));
});

test("A missing shard is never a pass", async () => {
  const shard = await shardOf("run --strategy lease --scenario read-write --scenario one-writer", "1/2");
  assert.is(shard.verdict, "safe");
  const { code, result, stderr } = await json(`report ${save("half.json", shard)}`);
  assert.equal([code, result.verdict], [3, "inconclusive"]);
  assert.match(stderr, "Missing shards: 2/2");
  assert.is((await sim("report 1.json")).code, 3);
});

test("Part of a comparison names the shards and the rows that it lacks", async () => {
  const { result } = await json("report 1.json");
  assert.equal(result.missingShards, ["2/2"]);
  assert.equal(
    result.notRun,
    shards[1].results.map(({ strategy, scenario }) => ({ strategy, scenario })),
  );
});

test("A comparison that ran out of budget exits with 3, and so does its replay", async () => {
  const { code, result } = await json("compare --strategy lease --scenario busy --search exhaustive --budget 10");
  assert.is(code, 3);
  const replayed = await json(`replay ${save("unfinished.json", result)}`);
  assert.equal([replayed.code, replayed.result.verdict], [3, "inconclusive"]);
  assert.is((await sim(`report ${save("replayed.json", replayed.result)}`)).code, 3);
});

test("A row counts once, however many of the files hold it", async () => {
  const files = `${save("whole.json", whole)} ./whole.json ${save("copy.json", whole)} 1.json 2.json`;
  assert.equal(timeless((await json(`report ${files}`)).result), whole);
});

test("A shard of another run, or the same shard twice, is refused", () => {
  const file = (result) => ({ path: "a.json", result });
  const foreign = { ...shards[1], shard: { ...shards[1].shard, job: "other" } };
  assert.throws(() => merge([shards[0], foreign].map(file)), /not a shard of the same run/);
  assert.throws(() => merge([shards[0], shards[0], shards[1]].map(file)), /both shard 1\/2/);
});

test("Shards do not merge once a file that the strategy imports has changed", async () => {
  save("entry.mjs", 'export { default } from "./inner.mjs";');
  const withAnswer = (text, shard) => {
    save("inner.mjs", `export default { create: () => ({ reads: { fixed: () => "${text}" } }) };`);
    return shardOf("run --strategy entry.mjs", shard);
  };
  const halves = [await withAnswer("one", "1/2"), await withAnswer("other", "2/2")];
  assert.throws(() => merge(halves.map((result) => ({ path: "a.json", result }))), /not a shard of the same run/);
});

test("Other flags make another run", async () => {
  const identity = async (seed) => {
    const { job } = await plan("run", ["lease"], { seed });
    return identify(job, []);
  };
  assert.is(await identity(1), await identity(1));
  assert.is.not(await identity(1), await identity(2));
});

test("A long random search is cut into batches that add up, however they are shared out", async () => {
  const { job, alone } = await plan("run", ["lease"], { scenario: "read-write", search: "random", runs: 750_001 });
  assert.equal(
    job.tasks.map(({ search }) => search.runs),
    [250_000, 250_000, 250_001],
  );
  assert.is(new Set(job.tasks.map(({ search }) => search.seed)).size, 3);
  for (const { search } of job.tasks) search.runs = 100;
  const files = [];
  for (const index of [2, 1]) {
    const shard = { index, count: 2, job: "same" };
    files.push({ path: "", result: shardResult(job, shard, [await alone(shareOf(job, shard))], true) });
  }
  const { result } = merge(files);
  assert.equal(timeless(result), timeless(assemble("run", [await alone(job)], true)));
  assert.match(result.results[0].caveats.join(), "Only 300 random");
  assert.equal(
    result.results.map(({ runs }) => runs),
    [300],
  );
});

test("A row does not depend on the rows searched before it", async () => {
  const scenario = ["read-write", "replica", "crash", "generated"];
  const { job, alone } = await plan("run", ["retry-queue"], { scenario, runs: 200 });
  const backwards = await alone({ ...job, tasks: job.tasks.toReversed() });
  assert.equal(timeless(assemble("run", [backwards], true)), timeless(assemble("run", [await alone(job)], true)));
});

test.run();
