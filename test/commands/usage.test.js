import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { OPTIONS } from "#lab/api/options";
import { optionsOf, readArgs } from "#lab/commands/args";
import * as flags from "#lab/commands/flags";
import { BUILT_IN } from "#lab/strategies/catalogue";
import { folder, json, save, sim } from "./sim.js";

test("Bad input gets a message that names the cause, no stack trace, and exit code 2", async () => {
  save("broken.mjs", "export default {");
  save("cut.json", '{"format": 1, "resul');
  writeFileSync("wide.mjs", "\ufeffexport default {};", "utf16le");
  const run = "run --strategy lease";
  const cases = {
    rnu: 'Did you mean "run"',
    run: "--strategy is missing",
    replay: "Not enough non-option arguments",
    "run lease": 'Unexpected argument "lease"',
    "run --strategy delete-aftr": 'Did you mean "delete-after"',
    "run --strategy \x1b[2J": '"\\x1b[2J"',
    "run --strategy broken.mjs": "Cannot load broken.mjs",
    [`${run} --reader 1`]: 'Did you mean "--readers"',
    [`${run} --readers`]: "--readers needs a value",
    [`${run} --readers -1`]: "--readers must be a whole number from 0 to 32",
    [`${run} --readers 1 --readers 2`]: "only once",
    [`${run} --readers 20 --writers 20`]: "from 1 to 32",
    [`${run} --param ttl`]: "NAME=VALUE",
    [`${run} --scenario busy --readers 1`]: "cannot be used with --scenario",
    [`${run} --shard 0/2`]: "--shard must be I/N",
    "run --strategy write-behind --scenario insert": "has no insert()",
    "report --html cut.json broken.mjs": "name of a saved result",
    "replay cut.json": "cut short",
    "report cut.json -": '"-" is not a file',
    "run --strategy wide.mjs": "wide.mjs is not UTF-8 text",
    [`${run} --html new/`]: "it is a folder",
  };
  const refused = async ([line, expected]) => {
    const { code, stdout, stderr } = await sim(line);
    assert.equal([code, stdout, /^\s+at .*\/dist\//m.test(stderr)], [2, "", false], `${line}: ${stderr}`);
    assert.match(stderr, expected, `${line}: ${stderr}`);
  };
  await Promise.all(Object.entries(cases).map(refused));
});

test("Every flag of a search is an option of the API", () => {
  const { scopeFlags, topologyFlags, checkFlags, boundFlags, searchFlags } = flags;
  const shared = { ...scopeFlags, ...topologyFlags, ...checkFlags, ...boundFlags, ...searchFlags };
  const args = readArgs({ _: [], ...Object.fromEntries(Object.keys(shared).map((name) => [name, "1"])) }, shared);
  const unmatched = Object.keys(optionsOf(args)).filter((name) => !OPTIONS.includes(name));
  assert.equal(unmatched, ["files", "read", "write", "check"]);
});

test("sim list names every built-in strategy with its parameters", async () => {
  const { result } = await json("list");
  assert.equal(
    result.strategies.map(({ name }) => name),
    BUILT_IN,
  );
  assert.is(result.strategies.find(({ name }) => name === "double-delete").params.delay, 1000);
});

test("sim init writes a strategy that is safe, and never overwrites", async () => {
  assert.is((await sim("init")).code, 0);
  assert.is((await json("run --strategy cache.strategy.mjs --readers 2")).result.verdict, "safe");
  rmSync(join(folder, "cache.strategy.mjs"));
  save("cache.test.mjs", "mine");
  assert.is((await sim("init")).code, 2);
  assert.is(readFileSync(join(folder, "cache.test.mjs"), "utf8"), "mine");
  assert.not.ok(existsSync(join(folder, "cache.strategy.mjs")));
});

test.run();
