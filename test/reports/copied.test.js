// Runs what the reports offer to be copied, from another folder than the one in which the report was made.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shlex";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { runCommand } from "#lab/reports/wording/command";
import { regressionTest } from "#lab/reports/wording/regression";
import { CLI, execute, folder, sim } from "../commands/sim.js";
import { projectFor } from "../docs/pages.js";

const project = projectFor("shop");
const [source, elsewhere] = ["src/my cache", "test"].map((name) => join(project, name));
for (const path of [source, elsewhere]) mkdirSync(path, { recursive: true });
writeFileSync(join(project, "node_modules/.bin/sim"), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`);
writeFileSync(
  join(source, "cache.mjs"),
  `import { cacheAside, writes } from "cache-race-lab/parts";
  export default {
    params: { ttl: 0 },
    create: (context) => ({ read: (id) => cacheAside(context, id), ...writes(context, (_id, commit) => commit()) }),
  };`,
);
writeFileSync(join(source, "two.json"), JSON.stringify({ clients: [["read"], ["write"]] }));

const found = async (line) =>
  JSON.parse((await sim(`${line} --json${line.startsWith("run") ? " --no-repairs" : ""}`, { cwd: source })).stdout);
const shell = (line) => execute("sh", ["-c", line], { cwd: elsewhere });
const kindOf = ({ cause, check }) => `${cause} ${check}`;

async function again(row, race) {
  const line = runCommand(row, race).flat().map(quote).join(" ");
  const { code, stdout, stderr } = await shell(`${line} --json --no-repairs`);
  assert.is(code, 1, `${line}: ${stderr}`);
  const [repeated] = JSON.parse(stdout).results;
  assert.ok(repeated.races.map(kindOf).includes(kindOf(race)), line);
  return { line, repeated };
}

const own = await found("run --strategy cache.mjs --scenario two.json,replicas=0");

test("a command finds the strategy's file and the scenario's", () => again(own.results[0], own.results[0].races[0]));

test("so do a regression test and the replay of a saved result", async () => {
  const [row] = own.results;
  writeFileSync(join(elsewhere, "race.test.mjs"), regressionTest(row, row.races[0]));
  const { code, stdout } = await shell("node race.test.mjs");
  assert.equal([code, stdout.includes(`Cause: ${row.races[0].cause}`)], [1, true]);
  writeFileSync(join(folder, "own.json"), JSON.stringify(own));
  assert.is((await sim(`replay ${join(folder, "own.json")}`, { cwd: elsewhere })).code, 1);
});

test("a command repeats the seed and the runs, and so the very schedule", async () => {
  for (const flags of [
    "--scenario generated --seed 7 --runs 300",
    "--scenario busy --search random --seed 5 --runs 200",
  ]) {
    const [row] = (await found(`run --strategy delete-after ${flags}`)).results;
    const { repeated } = await again(row, row.races[0]);
    assert.equal([repeated.runs, repeated.races], [row.runs, row.races]);
  }
});

test("a search that fell back on sampling is not repeated as a random one", async () => {
  const [row] = (await found("run --strategy lease --scenario read-write --budget 5 --runs 50")).results;
  assert.is(row.search, "random");
  assert.match(runCommand(row).flat().join(" "), /--param ttl=0 --runs 50 --budget 5$/);
});

test("each race of a comparison, and that of a tuning, is found by its command", async () => {
  const compared = await found("compare --strategy lease --scenario replica");
  const tuned = await found(
    "tune --strategy double-delete --find delay --readers 1 --writers 1 --lag 9ms --db-latency 5ms --cache-latency 1ms",
  );
  for (const row of [...compared.results, ...tuned.results]) for (const race of row.races) await again(row, race);
});

test.run();
