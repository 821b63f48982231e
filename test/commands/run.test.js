import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { unpack } from "#lab/reports/payload";
import { SCENARIOS } from "#lab/scenarios/catalogue";
import { CLI, execute, folder, json, ROOT, save, sim, uncached } from "./sim.js";

const names = SCENARIOS.map(({ name }) => name);

test("With no scope, sim run searches each named scenario that the strategy can run, then generated workloads", async () => {
  const { code, result } = await json(`run --strategy ${save("uncached.mjs", uncached())} --runs 200`);
  const expected = names
    .filter((name) => !["insert", "remove", "two-workers"].includes(name))
    .map((name) => [name, "safe"]);
  assert.equal(
    result.results.map(({ scenario, verdict }) => [scenario, verdict]),
    [...expected, ["generated", "no-race-found"]],
  );
  assert.equal([code, result.verdict], [0, "no-race-found"]);
});

test("The bundled command proves as much about an application's memory as the API does", async () => {
  const shop = join(ROOT, "test/apps/shop/fixed.mjs");
  const { result } = await json(`run --strategy ${shop} --scenario in-turn --read profile --write rename`);
  const { results } = await check(shop, { scenario: "in-turn", reads: ["profile"], writes: ["rename"] });
  assert.is(result.results[0].states, results[0].states);
});

test("A spent budget is inconclusive, with exit code 3", async () => {
  const { code, result } = await json("run --strategy lease --replicas 0 --search exhaustive --budget 10");
  assert.equal([code, result.verdict], [3, "inconclusive"]);
});

test("A saved race replays with exit code 1, and with 0 once the code is fixed", async () => {
  const found = await json("run --strategy delete-after --scenario read-write");
  assert.equal([found.code, found.result.verdict], [1, "race"]);
  const again = await json(`replay ${save("race.json", found.result)}`);
  assert.is(again.code, 1);
  assert.equal(again.result.results[0].races[0].steps, found.result.results[0].races[0].steps);
  const fixed = await json("replay race.json --strategy lease");
  assert.equal([fixed.code, fixed.result.verdict], [0, "safe"]);
});

test("A scenario file may be code, or JSON with a byte order mark, CRLF and comments", async () => {
  const scenario = JSON.stringify({ clients: [["write", "read"]] });
  save("own.json", `\uFEFF// Mine\r\n${scenario} /* ends */\r\n`);
  save("own.ts", `import { defineScenario } from "cache-race-lab"; export default defineScenario(${scenario});`);
  const { result } = await json(
    "run --strategy lease --scenario own.json --scenario own.ts,replicas=0 --check fresh-reads",
  );
  assert.equal(
    result.results.map(({ scenario, verdict }) => [scenario, verdict]),
    [
      ["own.json", "race"],
      ["own.ts,replicas=0", "safe"],
    ],
  );
});

test("sim compare exits with 0, makes all seven checks and counts round trips", async () => {
  const { code, result } = await json("compare --strategy delete-after --strategy lease --scenario read-write");
  assert.equal([code, ...result.results.map(({ checks }) => checks.converges)], [0, "race", "safe"]);
  assert.is(Object.keys(result.results[0].checks).length, 7);
  assert.equal(result.costs["delete-after"].miss, { cache: 2, database: 1, replica: 1, queue: 0, background: 0 });
});

test("--html and --junit hold the result that --json prints", async () => {
  const { result } = await json("run --strategy delete-after --scenario replica --html out/a.html --junit out/a.xml");
  const [, payload] = /id="result">(.*)<\/script>/.exec(readFileSync(join(folder, "out/a.html"), "utf8"));
  assert.equal(unpack(payload), result);
  assert.match(readFileSync(join(folder, "out/a.xml"), "utf8"), "<failure");
});

test("A result larger than a pipe reaches a slow reader whole, and one that leaves causes no error", async () => {
  const race = JSON.parse(readFileSync(join(folder, "race.json"), "utf8"));
  const results = Array.from({ length: 60 }, (_, at) => ({ ...race.results[0], scenario: `copy ${at}` }));
  const report = `"${process.execPath}" "${CLI}" report ${save("many.json", { ...race, results })} --json`;
  const slow = await execute("sh", ["-c", `${report} | (sleep 1; cat)`]);
  assert.ok(slow.stdout.length > 2 ** 17);
  assert.is(JSON.parse(slow.stdout).results.length, 60);
  assert.is((await execute("sh", ["-c", `${report} | true`])).stderr, "");
});

test("Text that goes to a pipe has no colour and no progress", async () => {
  const { stdout, stderr } = await sim("report race.json");
  assert.match(stdout, "stale-fill");
  assert.not.match(stdout + stderr, "\x1b");
});

test("A search that outgrows the heap ends as inconclusive", async () => {
  const line =
    "run --strategy test/cases/joined-load.mjs --readers 3 --writers 3 --processes 1 --search exhaustive --json";
  const { code, stdout } = await execute(process.execPath, ["--max-old-space-size=192", CLI, ...line.split(" ")], {
    cwd: ROOT,
  });
  assert.is(code, 3);
  assert.match(JSON.parse(stdout).results[0].caveats.join(), "memory ran short");
});

test("Ctrl-C prints what was found so far, which is never a pass", async () => {
  // On a slow machine the signal may come before the command listens for it, and is then tried later.
  const args = "run --strategy lease --replicas 0 --search random --runs 1000000000 --json".split(" ");
  let output = "";
  let code;
  for (let waitMs = 1500; output === ""; waitMs *= 2) {
    const child = spawn(process.execPath, [CLI, ...args], { stdio: ["ignore", "pipe", "inherit"] });
    const ended = Promise.all([text(child.stdout), once(child, "exit")]);
    await sleep(waitMs);
    child.kill("SIGINT");
    [output, [code]] = await ended;
    assert.ok(waitMs < 30_000);
  }
  const { verdict, interrupted } = JSON.parse(output);
  assert.equal([code, verdict, interrupted], [130, "inconclusive", true]);
});

test.run();
