// Separate processes stand in for a shared one. These hold that to the search which runs the shared process.
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Lab } from "#lab/sim/lab";
import { CHECKS } from "#lab/sim/settings";
import { key, leasedRead, select, update } from "../../cases/lease.mjs";
import { inLab, scenarioOf, search, searchOptions } from "../../support/lab.js";

const STRATEGIES = [
  "lease.mjs",
  "delete-after",
  "delete-before",
  "update-cache",
  "versioned",
  "retry-queue",
  "lease-binlog",
  "constant-token.mjs",
];
const request = fc.record({ op: fc.constantFrom("read", "write"), id: fc.constant(1) });
const scope = fc.record({
  clients: fc.tuple(fc.tuple(request), fc.tuple(request)),
  processes: fc.constantFrom(1, undefined),
  replicas: fc.nat(1),
  fault: fc.constantFrom("none", "evict", "crash", "fail", "dbFail", "failover"),
});

test("each check has the same verdict with and without the proof that memory is not shared", () =>
  fc.assert(
    fc.asyncProperty(fc.constantFrom(...STRATEGIES), scope, (strategy, { fault, ...rest }) =>
      inLab(strategy, { checks: CHECKS }, async (lab) => {
        assert.ok(lab.alone.stateless);
        const isCostly = rest.processes === 1 && fault !== "evict";
        const scenario = scenarioOf({ ...rest, ...(!isCostly && { [fault]: 1 }) });
        const memo = await lab.attempt(async ({ system }) => system.memo);
        const plain = new Lab(memo, {}, { ...lab.alone, stateless: false });
        const options = { ...searchOptions({}), everyCheck: true };
        assert.equal((await lab.search(scenario, options)).checks, (await plain.search(scenario, options)).checks);
      }),
    ),
    { seed: 1, numRuns: 24 },
  ));

test("two readers and two writers in one process are proved", async () => {
  assert.is((await search("lease", { readers: 2, writers: 2, processes: 1 })).verdict, "safe");
});

test("a WATCH on a shared connection is searched in the shared process", async () => {
  const strategy = {
    create: ({ redis, primary }) => ({
      async read(id) {
        const hit = await redis.get(key(id));
        if (hit !== null) return hit;
        // Any request's EXEC ends the WATCH of every other.
        await redis.watch(`version:${id}`);
        const value = await select(primary, id);
        await redis.multi().set(key(id), value).exec();
        return value;
      },
      async write(id, value) {
        await update(primary, id, value);
        await redis.multi().incr(`version:${id}`).del(key(id)).exec();
      },
    }),
  };
  assert.is((await search(strategy)).verdict, "safe");
  assert.is((await search(strategy, { processes: 1 })).verdict, "race");
});

test("a write may come before start-up has connected the client that it would invalidate with", async () => {
  const create = ({ redis, primary }) => {
    let cache;
    const own = redis.duplicate({ lazyConnect: true });
    own.connect().then(() => (cache = own));
    setInterval(() => {}, 60_000);
    return {
      read: (id) => leasedRead(redis, primary, id),
      async write(id, value) {
        await update(primary, id, value);
        await cache?.del(key(id));
      },
    };
  };
  assert.is((await search({ create })).verdict, "race");
});

test("a scope that is too large says how many stalls it covered", async () => {
  const options = { readers: 2, writers: 1, processes: 1, search: "auto", runs: 20, budget: { states: 3000 } };
  const { verdict, caveats } = await search("joined-load.mjs", options);
  assert.is(verdict, "no-race-found");
  assert.match(caveats.join(), /Every schedule with no fault and (no|up to \d) stalls? was searched/);
});

test.run();
