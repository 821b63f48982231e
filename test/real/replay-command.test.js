import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { eventually } from "#lab/sim/real/waiting";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { CLI, folder, json, save, sim, uncached } from "../commands/sim.js";

const TMPDIR = join(folder, "t");
const env = { ...process.env, TMPDIR };
mkdirSync(TMPDIR);

const saved = async (name, flags) => save(name, (await json(`run ${flags}`)).result);
const race = await saved("race.json", "--strategy delete-after --scenario replica");
const real = (line, more) => sim(`replay ${line} --real`, { env: { ...env, ...more } });
const prose = (text) => text.replace(/\s+/g, " ");

/** The command runs in a process group of its own, as in a terminal, so that all it started can be listed. */
function start(file) {
  const child = spawn(process.execPath, [CLI, "replay", file, "--real", "--json"], { env, detached: true });
  const output = { stdout: "", stderr: "" };
  for (const name of Object.keys(output)) child[name].on("data", (text) => (output[name] += text));
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  const group = () =>
    execFileSync("ps", ["-A", "-o", "pgid=,stat="], { encoding: "utf8" })
      .split("\n")
      .filter((line) => Number.parseInt(line) === child.pid && !line.includes("Z"));
  return { pid: child.pid, ended, group };
}

const hasSockets = () => readdirSync(TMPDIR).filter((name) => existsSync(join(TMPDIR, name, "socket"))).length === 2;

test.after.each(() => assert.equal(readdirSync(TMPDIR), []));

test("a race is shown with what the real servers hold, and its saved result keeps that", async () => {
  const { ended, group } = start(race);
  const { code, stdout, stderr } = await ended;
  assert.equal([code, stderr, group()], [1, "", []]);
  const [row] = JSON.parse(stdout).results;
  assert.match(row.servers, /^Redis [\d.]+ and MariaDB [\d.]+$/);
  assert.equal(row.races.find(({ cause }) => cause === "replica-lag").real, {
    id: 1,
    returned: "v0",
    primary: "v1",
    replicas: ["v1"],
    cache: [{ key: "item:1", value: "v0" }],
  });
  const report = await sim(`report ${save("real.json", stdout)} --html real.html`);
  assert.match(
    prose(report.stdout),
    "read(1) returned v0. Redis holds item:1 = v0. Row 1 is v1 on the primary and v1 on",
  );
  assert.match(readFileSync("real.html", "utf8"), row.servers);
  assert.not.match((await sim("replay real.json")).stdout, "MariaDB");
});

test("a fixed strategy passes the same schedules on real servers", async () => {
  const { code, stdout } = await real(`${race} --strategy lease-binlog`);
  assert.is(code, 0);
  assert.match(prose(stdout), /SAFE.*on which every step matched the model/);
});

test("a difference from the model exits 2 with its step", async () => {
  const strategy = save("version.mjs", uncached('await primary.query("SELECT @@sql_mode");'));
  const { ended, group } = start(
    save("version.json", readFileSync(race, "utf8").replace('"delete-after"', `"${strategy}"`)),
  );
  const { code, stdout, stderr } = await ended;
  assert.equal([code, stdout, group()], [2, "", []]);
  assert.match(
    stderr,
    /^sim: In a schedule that version.mjs passes, .* at step \d \(reader 1: SELECT @@sql_mode.*\n.*\n.*\n +real: .*STRICT_TRANS/,
  );
});

test("a missing program gets its install command", async () => {
  const { code, stderr } = await real(race, { PATH: folder });
  assert.is(code, 2);
  assert.match(stderr, /^sim: redis-server was not found on PATH\. Install it with: .*apt-get install redis-server/);
});

test("a temporary folder that cannot hold a socket is named", async () => {
  const { code, stderr } = await real(race, { TMPDIR: join(folder, "long".repeat(20)) });
  assert.is(code, 2);
  assert.match(stderr, /^sim: The temporary folder .* Set TMPDIR to another\.\n$/);
});

test("another topology is refused by name", async () => {
  const { code, stderr } = await real(
    await saved("local.json", "--strategy lease --scenario read-write --topology local"),
  );
  assert.is(code, 2);
  assert.match(stderr, "The local topology cannot be replayed on real servers");
});

const result = JSON.parse(readFileSync(race, "utf8"));
const long = save("long.json", { ...result, results: Array(300).fill(result.results[0]) });

const INTERRUPTS = {
  "Ctrl-C while the servers start": { signal: "SIGINT", code: 130, toGroup: true, early: true },
  "Ctrl-C during a replay": { signal: "SIGINT", code: 130, toGroup: true },
  "SIGTERM to the command alone": { signal: "SIGTERM", code: 143 },
  "a hang-up": { signal: "SIGHUP", code: 129 },
};

for (const [name, { signal, code, toGroup, early }] of Object.entries(INTERRUPTS)) {
  test(`${name} leaves no process and no file`, async () => {
    const { pid, ended, group } = start(long);
    while (early ? readdirSync(TMPDIR).length < 3 : !hasSockets()) await sleep(5);
    if (!early) await sleep(1000);
    assert.ok(group().length > 1);
    process.kill((toGroup ? -1 : 1) * pid, signal);
    const outcome = await ended;
    assert.equal([outcome.code, outcome.stderr, group()], [code, "", []]);
    if (signal !== "SIGHUP") assert.is(JSON.parse(outcome.stdout).interrupted, true);
  });
}

for (const [name, early] of Object.entries({ "while the servers start": true, "during a replay": false })) {
  test(`SIGKILL ${name} leaves no process and no file`, async () => {
    const { pid, ended, group } = start(long);
    while (early ? readdirSync(TMPDIR).length < 3 : !hasSockets()) await sleep(5);
    assert.ok(group().length > 1);
    process.kill(pid, "SIGKILL");
    await ended;
    await eventually(() => group().length + readdirSync(TMPDIR).length === 0);
    assert.equal(group(), []);
  });
}

test("every finding on the shop happens on real servers, with the wrong answer beside the right one", async () => {
  const shop = fileURLToPath(new URL("../apps/shop/", import.meta.url));
  const findings = await saved("shop.json", `--strategy ${shop}broken.mjs --scenario in-turn`);
  const { code, stdout, stderr } = await real(`${findings} --json`);
  assert.equal([code, stderr], [1, ""]);
  const [{ races }] = JSON.parse(stdout).results;
  const nameOf = ({ read, writes }) => `${read}\t${writes.join()}`;
  assert.equal(races.map(nameOf), JSON.parse(readFileSync(findings, "utf8")).results[0].races.map(nameOf));
  const [, ...expected] = readFileSync(`${shop}expected.tsv`, "utf8").split("\n").filter(Boolean);
  assert.equal(
    races
      .filter(({ writes }) => writes.length < 2)
      .map(nameOf)
      .toSorted(),
    expected,
  );
  for (const { read, check, difference, real: shown } of races) {
    assert.equal([shown.read, shown.difference], [read, difference]);
    assert.is(shown.returned === shown.primary, check === "same-shape");
  }
  const report = await sim(`report ${save("shop-real.json", stdout)}`);
  assert.match(prose(report.stdout), /For real \w+ returned .*, and with nothing cached, /);
});

test.run();
