import { readFileSync } from "node:fs";
import { join } from "node:path";
import { rejects } from "node:assert";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { assertConsistent, check, ConsistencyError, LabError } from "cache-race-lab";
import deleteAfter from "#lab/strategies/delete-after";
import { folder, json, ROOT, save, timeless, uncached } from "../commands/sim.js";
import { project } from "../sim/process/project.js";

const small = { readers: 1, writers: 1, replicas: 0 };
const labError = (message) => (error) => error instanceof LabError && message.test(error.message);

test("check gives the result that sim run prints", async () => {
  const options = { ...small, params: { delay: 5 }, checks: ["fresh-reads"], dbLatency: "1ms..9ms", settle: 500 };
  const flags =
    "--readers 1 --writers 1 --replicas 0 --param delay=5 --check fresh-reads --db-latency 1..9 --settle 0.5s";
  const [mine, { result }] = await Promise.all([
    check("double-delete", options),
    json(`run --strategy double-delete ${flags}`),
  ]);
  assert.equal(timeless(JSON.parse(JSON.stringify(mine))), timeless(result));
});

test("A strategy may be an object, a name, a path or a URL, and calls may overlap", async () => {
  const globals = () => [setTimeout, Date, Date.now, Math.random, Reflect.get(process, "nextTick"), console.log];
  const before = globals();
  const path = join(folder, save("uncached.mjs", uncached()));
  const results = await Promise.all([deleteAfter, "lease", path, pathToFileURL(path)].map((it) => check(it, small)));
  assert.equal(
    results.map(({ verdict }) => verdict),
    ["race", "safe", "safe", "safe"],
  );
  globals().forEach((value, index) => assert.is(value, before[index]));
});

test("assertConsistent throws the explained schedule, and also rejects an unfinished search", async () => {
  const error = await assertConsistent(deleteAfter, small).catch((thrown) => thrown);
  assert.instance(error, ConsistencyError);
  for (const part of ["stale-fill", "DEL item:1", "reader 1"]) assert.match(error.message, part);
  assert.is(error.result.verdict, "race");
  await rejects(assertConsistent("lease", { replicas: 0, search: "exhaustive", budget: 10 }), /INCONCLUSIVE/);
  await rejects(assertConsistent("lease", { ...small, signal: AbortSignal.abort() }), /INCONCLUSIVE/);
});

test("Options that would test less than they seem to are refused", async () => {
  await rejects(check("lease", { reader: 1 }), labError(/Did you mean "readers"/));
  await rejects(check("lease", { checks: [] }), labError(/nothing to check/));
  await rejects(check("lease", { scenario: [] }), labError(/empty/));
  await rejects(check("lease", { invariants: { mine: true } }), labError(/must be a function/));
  await rejects(check("lease", { replay: await check("lease", small) }), labError(/holds no race/));
  await rejects(check("lease", { replay: {} }), labError(/neither a result nor a race/));
  await rejects(check("lease", { replay: "race.json", readers: 1 }), labError(/cannot be used with replay/));
});

test("An invariant is judged in every settled state, and its race replays only with it", async () => {
  const invariants = { uncached: ({ cache }) => cache.size === 0, written: ({ value }) => value(1) === "v1" };
  const found = await check("lease", { ...small, checks: [], invariants });
  assert.equal(found.results[0].checks, { uncached: "race", written: "safe" });
  assert.is((await check("lease", { replay: found, invariants })).verdict, "race");
  await rejects(check("lease", { replay: found }), labError(/"uncached", which is not being checked/));
});

test("A race can be pinned as a file, a result or by itself", async () => {
  const found = await check(deleteAfter, small);
  const path = join(folder, save("race.json", found));
  for (const replay of [path, pathToFileURL(path), JSON.parse(readFileSync(path, "utf8")), found.results[0].races[0]]) {
    await rejects(assertConsistent(deleteAfter, { replay }), /stale-fill/);
    assert.is((await assertConsistent("lease", { replay })).verdict, "safe");
  }
});

test("Scenarios fit the rows that a strategy's own schema has", async () => {
  const withRows = (rows) => ({
    schema: `CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(64)); INSERT INTO users VALUES ${rows}`,
    truth: "SELECT name FROM users WHERE id = ?",
    create: ({ primary }) => ({
      read: async (id) => (await primary.query("SELECT name FROM users WHERE id = ?", [id]))[0][0]?.name ?? null,
      write: (id, name) => primary.query("UPDATE users SET name = ? WHERE id = ?", [name, id]),
      insert: (id, name) => primary.query("INSERT INTO users VALUES (?, ?)", [id, name]),
    }),
  });
  const three = withRows("(1, 'a'), (2, 'b'), (3, 'c')");
  const { results } = await assertConsistent(three, { scenario: ["insert", "generated"], runs: 500 });
  assert.equal(
    results[0].scope.clients.flat().map(({ id }) => id),
    [4, 4],
  );
  await rejects(check(withRows("(1, 'a')"), { keys: 2 }), labError(/no row 2 in its schema/));
});

/** Cache-aside, which has a race, unless `state.bypass` is set. `onWrite` and `onFailure` may set it. */
const bypassing = (state, { onWrite, onFailure }) => ({
  create: ({ redis, primary }) => ({
    async read(id) {
      const cached = state.bypass ? null : await redis.get("key");
      if (cached !== null) return cached;
      const [[{ value }]] = await primary.query("SELECT value FROM items WHERE id = ?", [id]);
      if (!state.bypass) await redis.set("key", value);
      return value;
    },
    async write(id, value) {
      await primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
      if (onWrite) state.bypass = true;
      await redis.del("key").catch(() => (state.bypass ||= onFailure));
    },
  }),
});

test("An object with state outside create is refused, even once that state has settled", async () => {
  for (const when of [{ onWrite: true }, { onFailure: true }]) {
    const strategy = bypassing({}, when);
    for (let attempt = 0; attempt < 2; attempt++)
      await rejects(check(strategy, { ...small, fail: 1 }), labError(/file/));
  }
});

test("A package whose state shows only during the search is then copied for each process", async () => {
  const path = project({
    "main.mjs": `import { state } from "breaker"; export default (${bypassing.toString()})(state, { onFailure: true });`,
    "node_modules/breaker/index.js": "exports.state = {};",
  });
  const { results } = await check(path, { scenario: ["read-write", "cache-failure"] });
  assert.equal(
    results.map(({ races }) => races[0].cause),
    ["stale-fill", "stale-fill"],
  );
});

test("A built-in strategy's steps point at its TypeScript", async () => {
  const { results } = await check("delete-after", small);
  const sites = results[0].races[0].steps.flatMap(({ site }) => site ?? []);
  assert.ok(sites.some(({ code }) => code.includes("db.query<RowDataPacket[]>(")));
  for (const { file } of sites) assert.is(file, join(ROOT, "strategies/parts.ts"));
});

test.run();
