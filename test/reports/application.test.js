// The reports of a real search of named operations, and what they offer to be copied.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { runCommand } from "#lab/reports/wording/command";
import { regressionTest } from "#lab/reports/wording/regression";
import { execute, json, save, sim } from "../commands/sim.js";
import { projectFor } from "../docs/pages.js";

const source = readFileSync(new URL("application.mjs", import.meta.url), "utf8");
const RUN = `run --strategy ${save("app.mjs", source)} --scenario in-turn --scenario overlap --no-repairs`;
const [{ result }, gated] = await Promise.all([json(RUN), json(`${RUN} --max-stale 2m --accept changed-shape`)]);
const { stdout: text } = await sim(`report ${save("result.json", result)}`);

const kindOf = ({ read, writes, cause }) => [read, ...writes, cause].join();
const argumentsOf = (row, race) => runCommand(row, race).flat().slice(2).join(" ") + " --no-repairs";

test("the terminal has the table, each finding with its field, and what was not tested", () => {
  assert.match(text, /value +∥ overlap +○\n +upper +✗ always +○\n +version +· +○\n/);
  assert.match(
    text,
    /upper is wrong after change[^]*Field +text\n +Got +"V0"\n +Expected +"V1"[^]*value is wrong after change/,
  );
  assert.match(text, /never served from a cache +version\n +Writes that changed nothing +ping/);
});

test("each finding's command searches only its own operations, and finds it", async () => {
  for (const row of result.results) {
    for (const race of row.races) {
      const [again] = (await json(argumentsOf(row, race))).result.results;
      assert.equal([again.operations.reads, again.operations.writes], [[race.read], ["change"]]);
      assert.ok(again.races.map(kindOf).includes(kindOf(race)));
    }
  }
});

test("a command keeps the gate, the conditions and the operations that were chosen", async () => {
  const [, row] = gated.result.results;
  assert.match(argumentsOf(row), "--max-stale 120000ms --accept changed-shape");
  const { code, result: again } = await json(argumentsOf(row, row.tolerated[0]));
  assert.equal([code, again.results[0].tolerated.map(kindOf)], [0, [kindOf(row.tolerated[0])]]);
  const [chosen] = (
    await json("run --strategy app.mjs --scenario in-turn,replicas=0 --processes 1 --read value --write ping")
  ).result.results;
  assert.match(argumentsOf(chosen), "--scenario in-turn,replicas=0,processes=1 --read value --write ping");
});

test("a tolerated finding is listed with its longest time", async () => {
  const { stdout } = await sim(`report ${save("gated.json", gated.result)}`);
  assert.match(stdout, /value +◇ tolerated[^]*Tolerated\n.*\n +value after change +stale-fill +overlap +up to 60 s/);
});

test("the accept entries, pasted in, let the run and the replay pass", async () => {
  const [entries] = /accept: \[[^]*\],/.exec(text);
  save("accepting.mjs", source.replace("params:", `${entries} params:`));
  assert.is((await sim("run --strategy accepting.mjs --scenario in-turn")).code, 0);
  assert.is((await sim("run --strategy accepting.mjs --scenario overlap --read value")).code, 0);
  assert.is((await sim("replay result.json --strategy accepting.mjs")).code, 0);
});

test("a replay and a regression test fail on each finding", async () => {
  const { code, result: replayed } = await json("replay result.json");
  const findings = ({ results }) => results.flatMap(({ races }) => races.map(kindOf));
  assert.equal([code, findings(replayed)], [1, findings(result)]);
  const project = projectFor("application");
  for (const row of result.results) {
    save("application/race.test.mjs", regressionTest(row, row.races[0]));
    const { code, stdout } = await execute(process.execPath, [join(project, "race.test.mjs")]);
    assert.equal([code, stdout.includes(`${row.races[0].read} is wrong after change`)], [1, true]);
  }
});

test("shards merge into the same findings", async () => {
  for (const index of [1, 2]) save(`${index}.json`, (await json(`${RUN} --shard ${index}/2`)).result);
  const findings = (it) => it.results.map(({ races }) => races.map(kindOf));
  assert.equal(findings((await json("report 1.json 2.json")).result), findings(result));
});

test("tune searches the overlaps of named operations", async () => {
  const { code, result: tuned } = await json(
    "tune --strategy app.mjs --find delay --read value --write change --processes 2 --db-latency 50ms --cache-latency 5ms",
  );
  assert.equal([code, tuned.value, tuned.results[0].repeat.scenario], [0, 56, "overlap,processes=2"]);
});

test.run();
