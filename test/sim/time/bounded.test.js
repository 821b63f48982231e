import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { runs } from "../../support/generated.js";
import { range, search } from "../../support/lab.js";
import { bruteForce } from "./whole-milliseconds.js";

const ranges = fc.tuple(fc.nat(2), fc.constantFrom(0, 0, 1)).map(([more, minMs]) => range(minMs + more, minMs));
const sleep = fc.integer({ min: 1, max: 8 });
const cases = fc.record({
  reader: fc.constantFrom(
    ["get", "select", "fill", "return"],
    ["get", "select", "fill", "return"],
    ["get", "select", 1, "fill", "return"],
  ),
  writer: sleep.chain((ms) =>
    fc.constantFrom(
      ["del", "update", ms, "del", "return"],
      ["del", "update", "return", ms, "del"],
      ["update", "del", "return", ms, "del"],
      ["update", "del", ms, "del", "return"],
      ["update", ms, "return"],
    ),
  ),
  readers: fc.constantFrom(1, 1, 2),
  replicas: fc.nat(1),
  ttl: fc.constantFrom(0, 0, 0, 1, 3),
  bounds: fc.record({
    cache: ranges,
    database: ranges,
    lag: ranges,
    pauseMs: fc.constantFrom(undefined, undefined, 2),
  }),
});

function strategyOf({ reader, writer, ttl }) {
  const create = ({ redis, primary, replica }) => {
    async function perform(program, id, written, resolve) {
      let value = null;
      for (const step of program) {
        if (typeof step === "number") await new Promise((wake) => setTimeout(wake, step));
        if (step === "get" && (value = await redis.get(id)) !== null) return resolve(value);
        if (step === "select") [[{ value }]] = await replica.query("SELECT value FROM items WHERE id = ?", [id]);
        if (step === "fill") await redis.set(id, value, ...(ttl ? ["PX", ttl] : []));
        if (step === "del") await redis.del(id);
        if (step === "update") await primary.query("UPDATE items SET value = ? WHERE id = ?", [written, id]);
        if (step === "return") resolve(value);
      }
    }
    const run = (program) => (id, written) => new Promise((resolve) => void perform(program, id, written, resolve));
    return { read: run(reader), write: run(writer) };
  };
  return { create };
}

test("the bounded search agrees with brute force over whole milliseconds", async () => {
  const outcomes = new Set();
  const property = fc.asyncProperty(cases, async (it) => {
    // Two readers with a pause are more than brute force can do in a test's time.
    fc.pre(it.readers === 1 || !it.bounds.pauseMs);
    const programs = [...Array.from({ length: it.readers }, () => it.reader), it.writer];
    const expected = bruteForce({ ...it, programs });
    const { checks } = await search(strategyOf(it), { ...it, checks: ["converges", "fresh-reads"] });
    for (const [check, verdict] of Object.entries(checks)) {
      assert.is(verdict, expected.has(check) ? "race" : "safe", check);
      outcomes.add(`${check} ${verdict}`);
    }
  });
  await fc.assert(property, runs(40));
  assert.is(outcomes.size, 4);
});

const bounds = { cache: range(5, 2), database: range(50, 10), lag: range(500) };

test("a race under bounds has times that respect them", async () => {
  const { races } = await search("double-delete", { replicas: 1, bounds, params: { delay: 555 } });
  const { steps } = races[0];
  const at = (pattern) => steps.findLast(({ actor, text }) => pattern.test(`${actor} ${text}`)).atMs;
  const times = steps.flatMap(({ atMs }) => atMs ?? []);
  assert.equal(
    times,
    times.toSorted((a, b) => a - b),
  );
  assert.is(at(/applies/) - at(/UPDATE/), 500);
  assert.is(at(/timer fires/) - at(/UPDATE/), 555);
  assert.is(at(/reader 1 SET/) - at(/SELECT/), 55);
});

test("random search finds a race that needs every bound at its end, and none just past it", async () => {
  const at = (delay) => search("double-delete", { search: "random", replicas: 1, bounds, params: { delay } });
  assert.is((await at(555)).verdict, "race");
  assert.is((await at(556)).verdict, "no-race-found");
});

test.run();
