import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { invalidate, leasedRead, select, writes } from "#lab/strategies/parts";
import { search } from "../../support/lab.js";
import { testTraps } from "../../support/traps.js";

const fresh = { checks: ["fresh-reads"] };
const alone = { readers: 0 };

/** A correct lease, but each read selects in a transaction whose snapshot is older than its lease. */
const snapshotReader = {
  params: { lease: 5000, ttl: 0 },
  create: (context) => ({
    async read(id) {
      const connection = await context.primary.getConnection();
      await connection.beginTransaction();
      await connection.query("SELECT version FROM items WHERE id = ?", [id]);
      const value = await leasedRead(context, connection, id);
      await connection.commit();
      connection.release();
      return value;
    },
    ...writes(context, async (id, commit) => {
      await commit();
      await invalidate(context, id);
    }),
  }),
};

/** A write never touches an entry, and moves reads on to another key. */
const generations = (early) => ({
  create: (context) => ({
    async read(id) {
      const key = `${id}:${await context.redis.get("generation")}`;
      const hit = await context.redis.get(key);
      if (hit !== null) return hit;
      const value = await select(context.primary, id);
      await context.redis.set(key, value);
      return value;
    },
    ...writes(context, async (_, commit) => {
      if (!early) await commit();
      await context.redis.incr("generation");
      if (early) await commit();
    }),
  }),
});

const CAUSES = [
  ["delete-after", {}, ["stale-fill"]],
  ["delete-after", { readers: 2, writers: 2, replicas: 1 }, ["replica-lag", "stale-fill"]],
  ["delete-after", { ...alone, fail: 1 }, ["lost-invalidation"]],
  ["delete-after", { ...alone, crash: 1 }, ["lost-invalidation"]],
  ["delete-before", { readers: 2, writers: 2 }, ["fill-before-commit"]],
  ["update-cache", { ...alone, writers: 2 }, ["reordered-writes"]],
  ["update-cache", { replicas: 1, evict: 1 }, ["replica-lag", "stale-fill"]],
  ["ttl-only", { readers: 2, writers: 2 }, ["never-invalidated"]],
  ["lease", { readers: 2, writers: 2, replicas: 1 }, ["replica-lag"]],
  ["lease", { fail: 1 }, ["lost-invalidation"]],
  ["versioned", { evict: 1 }, ["forgotten-version"]],
  ["versioned", { fail: 1 }, ["lost-invalidation"]],
  ["binlog", { crash: 1 }, ["stale-fill"]],
  ["write-behind", { evict: 1, ...fresh }, ["late-commit"]],
  ["binlog", fresh, ["late-invalidation"]],
  ["binlog", { readers: 2, checks: ["fresh-reads", "completes"] }, ["late-invalidation", "stale-fill"]],
  ["write-behind", { ...alone, writers: 2 }, ["reordered-writes"]],
  ["write-behind", { checks: ["committed-reads"] }, ["uncommitted-value"]],
  ["evict-before-commit.mjs", {}, ["fill-before-commit"]],
  ["rolled-back-value.mjs", { checks: ["committed-reads"] }, ["uncommitted-value"]],
  ["overtaken-reply.mjs", {}, ["stale-local-copy"]],
  ["joined-load.mjs", { readers: 2, processes: 1, ...fresh }, ["joined-load"]],
  [snapshotReader, {}, ["old-snapshot"]],
  [generations(true), {}, ["fill-before-commit"]],
  [generations(false), { evict: 1 }, ["forgotten-version"]],
];

for (const [strategy, options, causes] of CAUSES) {
  test(`${typeof strategy === "string" ? strategy : "a strategy"} with ${JSON.stringify(options)} shows ${causes.join(" and ")}`, async () => {
    const { races } = await search(strategy, options);
    assert.equal(races.map(({ cause }) => cause).toSorted(), causes);
  });
}

testTraps(test, "causes");

test("a delete that the binlog sets off before the commit is visible comes before the commit", async () => {
  const { races } = await search("../traps/binlog-before-commit.mjs");
  assert.equal(
    races.map(({ cause }) => cause),
    ["fill-before-commit"],
  );
});

test("a message that is published before the worker has subscribed is a lost invalidation", async () => {
  const [{ cause, argument }] = (await search("../traps/worker-pubsub.mjs", alone)).races;
  assert.is(cause, "lost-invalidation");
  assert.match(JSON.stringify(argument), "PUBLISH is missed, since the worker has not subscribed yet");
});

test("the race of delete-after takes one reader, one writer and five commands, however large the scope", async () => {
  const [{ steps, witness }] = (await search("delete-after", { readers: 3, writers: 2, fail: 1 })).races;
  assert.equal(witness.scenario.faults, {});
  assert.equal(
    steps.map(({ actor, text }) => `${actor} ${text.split(" ")[0]}`),
    ["reader 1 GET", "reader 1 SELECT", "writer 1 UPDATE", "writer 1 DEL", "reader 1 SET", "probe read(1)"],
  );
});

test("a lost reply that keeps the invalidation from being sent is a lost invalidation", async () => {
  const asksFirst = {
    params: { lease: 5000, ttl: 0 },
    create: (context) => ({
      read: (id) => leasedRead(context, context.primary, id),
      ...writes(context, async (id, commit) => {
        await commit();
        // The count passes 1 only if an attempt took effect and lost its reply.
        const attempt = () => context.redis.incr("attempts");
        if ((await attempt().catch(attempt)) > 1) return;
        const remove = () => context.redis.del(`item:${id}`);
        await remove().catch(remove);
      }),
    }),
  };
  const { races } = await search(asksFirst, { ...alone, fail: 1 });
  assert.equal(
    races.map(({ cause }) => cause),
    ["lost-invalidation"],
  );
  assert.match(JSON.stringify(races[0]), "first INCR loses its reply");
});

test("a race without bounds says how long a stall it needs", async () => {
  const [{ timing }] = (await search("double-delete", { params: { delay: 1500 } })).races;
  assert.equal(timing, ["Reader 1 must take 1.5 s or more between its SELECT and its SET."]);
});

test("a strategy copied to a file under another one's name gives the same races", async () => {
  const folder = mkdtempSync(join(tmpdir(), "cache-race-lab-"));
  const copy = join(folder, "lease.ts");
  copyFileSync(new URL("../../../strategies/delete-before.ts", import.meta.url), copy);
  const races = async (strategy) => {
    const { results } = await check(strategy, { readers: 1, writers: 2, fail: 1, repairs: false });
    return JSON.stringify(results[0].races, (key, value) => (key === "site" ? undefined : value));
  };
  try {
    assert.is(await races(copy), await races("delete-before"));
  } finally {
    rmSync(folder, { recursive: true });
  }
});

test.run();
