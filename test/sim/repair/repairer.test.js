import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { LIMITS } from "#lab/sim/limits";
import { LEASE, racesOf, run, UPDATE } from "./app.js";

const READ_WRITE = { scenario: "read-write" };
const without = (result, ...fields) =>
  JSON.stringify(result, (name, value) => (["ms", ...fields].includes(name) ? undefined : value));

async function withLimits(limits, work) {
  const usual = { ...LIMITS.repairs };
  Object.assign(LIMITS.repairs, limits);
  return work().finally(() => Object.assign(LIMITS.repairs, usual));
}

test("each finding of the shop gets a repair that names its operation, its key or field, and its line", async () => {
  const shop = fileURLToPath(new URL("../../apps/shop/broken.mjs", import.meta.url));
  const races = racesOf(await check(shop, { scenario: "in-turn" }));
  const expected = {
    "byEmail rename": [/rename.* delete email:one@example\.test/, "SET name"],
    "byEmail changeEmail": [/changeEmail.* delete email:one@example\.test/, "SET email"],
    "count cancelOrder": [/cancelOrder.* delete count:1/, "SET status"],
    "orders retitle": [/retitle.* delete orders:1/, "SET title"],
    northTheme: [/northTheme .* in place of theme /, "redis.get"],
    southTheme: [/southTheme .* in place of theme /, "redis.get"],
    sale: [/sale:1.* ends_at back into a Date/, "redis.get"],
  };
  assert.is(races.length, Object.keys(expected).length);
  for (const { read, writes, repairs } of races) {
    const [text, code] = expected[[read, ...writes].join(" ")];
    assert.match(repairs[0].text, text);
    assert.match(repairs[0].site.code, code);
    // The shop draws its TTLs at random.
    assert.is(repairs[0].verdict, "no-race-found");
  }
});

test("repairs change nothing else in a result, and a row has the same ones alone as beside others", async () => {
  const scenario = ["read-write", "replica"];
  const both = await check("delete-after", { scenario });
  assert.is(without(both, "repairs"), without(await check("delete-after", { scenario, repairs: false })));
  assert.is(without(both.results[1]), without((await check("delete-after", { scenario: "replica" })).results[0]));
  const lag = both.results[1].races.find(({ cause }) => cause === "replica-lag");
  assert.equal(
    lag.repairs.map(({ text }) => text.match(/TTL|primary|lease/g)),
    [["TTL"], ["primary", "lease"]],
  );
});

test("a change that only moves a race is no repair, and is listed as tried", async () => {
  // Its process keeps the value in memory too, where no delete reaches it.
  const parts = {
    client: `const redis = new (await import("ioredis")).Redis("redis://cache"); let kept;`,
    write: UPDATE,
  };
  const get = `const hit = kept ?? (kept = await redis.get("item"));`;
  const races = racesOf(await run({ ...parts, get }, { scenario: "in-turn" }));
  const { repairs, tried } = races.find(({ cause }) => cause === "never-invalidated");
  assert.equal(
    repairs.filter(({ verdict }) => verdict !== "race"),
    [],
  );
  assert.match([...repairs.map(({ text }) => text), ...(tried ?? [])].join(), /also delete item.*stale-local-copy/);
});

test("a retry is not promised where a crash loses the delete too", async () => {
  const [{ repairs, tried }] = racesOf(
    await run(LEASE, { scenario: "faults", processes: 2, settle: "0s", fail: 1, crash: 1 }),
  );
  assert.equal(repairs, []);
  assert.match(tried.join(), /send it again .* That leaves a race: lost-invalidation/);
});

test("a tolerated race gets no repairs", async () => {
  const { results } = await check("delete-after", { ...READ_WRITE, params: { ttl: 60_000 }, maxStale: "2m" });
  assert.equal(
    results[0].tolerated.map(({ repairs }) => repairs),
    [undefined],
  );
});

for (const [limits, said] of [
  [{ inputsPerTrial: 1 }, "ran out of budget"],
  [{ inputsPerRow: 0 }, "budget was spent"],
  [{ trials: 0 }, "left untried"],
]) {
  test(`a race says so when ${Object.keys(limits).join()} has cut its repairs short`, async () => {
    const result = await withLimits(limits, () => check("delete-after", READ_WRITE));
    const [{ repairs, tried }] = racesOf(result);
    assert.equal([result.verdict, repairs], ["race", []]);
    assert.match(tried.join(), said);
  });
}

test("past its share of the budget, a finding's repair is searched only where the race was, and says so", async () => {
  const [{ repairs }] = racesOf(
    await withLimits({ sharedInputs: 0 }, () => run({}, { scenario: "overlap", processes: 2 })),
  );
  assert.is(repairs[0].verdict, "inconclusive");
  assert.match(repairs[0].text, /with a lease.* the rest of the scenario unsearched/);
});

test("an error that only a change leads to does not end the run", async () => {
  const fill = `await redis.set("item", row.value); if ((await redis.ttl("item")) > 0) await redis.call("OBJECT", "HELP");`;
  const result = await run({ fill }, { scenario: "faults", processes: 2, crash: 1 });
  assert.is(result.verdict, "race");
  assert.match(
    racesOf(result)
      .flatMap(({ tried = [] }) => tried)
      .join(),
    /TTL.* Its search failed/,
  );
});

test("Ctrl-C during the repairs keeps the race, and promises nothing", async () => {
  const stop = new AbortController();
  // This limit is first read as a trial takes a lease.
  const { leaseMs } = LIMITS.repairs;
  Object.defineProperty(LIMITS.repairs, "leaseMs", { get: () => (stop.abort(), leaseMs), configurable: true });
  const result = await check("delete-after", { scenario: "cache-failure", signal: stop.signal });
  Object.defineProperty(LIMITS.repairs, "leaseMs", { value: leaseMs, writable: true });
  assert.equal([stop.signal.aborted, result.verdict], [true, "race"]);
  assert.is(racesOf(result).at(-1).repairs, undefined);
});

test.run();
