import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { application, racesOf, sentencesOf, staleAtEnd } from "./applications.js";

const trap = (file) => fileURLToPath(new URL(`../../traps/${file}`, import.meta.url));
const ALONE = { readers: 0, writers: 1, checks: ["converges"] };

/** Cache-aside with no invalidation. `onHit` and `expiry` decide how long an entry lives. */
const forgetful = (expiry, onHit = async () => {}) => ({
  create: ({ redis, primary }) => ({
    async read(id) {
      const hit = await redis.get("item");
      if (hit !== null) return (await onHit(redis), hit);
      const [[{ value }]] = await primary.query("SELECT value FROM items WHERE id = ?", [id]);
      await redis.set("item", value, ...expiry);
      return value;
    },
    write: (id, value) => primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]),
  }),
});

for (const [strategy, staleMs, ending] of [
  [forgetful(["EX", 45]), 45_000, "that answer can be read for up to 45 s, until it expires."],
  [forgetful([]), null, "no TTL or timer ever removes that answer."],
  [forgetful(["EX", 45], (redis) => redis.expire("item", 45)), null, "reads can keep that answer alive for ever."],
]) {
  test(`the harm ends with "${ending}"`, async () => {
    const [race] = await racesOf(strategy, ALONE);
    assert.is(race.harm, `Reads of row 1 get v0 from item while the primary has v1, and ${ending}`);
    assert.is(race.staleMs, staleMs);
  });
}

test("a tier that is filled from another adds its time", async () => {
  const [{ harm }] = await racesOf(trap("two-tiers.mjs"), ALONE);
  assert.match(harm, "for up to 63 min, since a read can extend its life.");
});

test("a race that only earlier reads bring out says so", async () => {
  const [{ timing }] = await racesOf(
    forgetful(["EX", 5], (redis) => redis.expire("item", 5)),
    ALONE,
  );
  assert.match(
    timing.join(" "),
    /The wrong answer is read 10 s after the requests have ended, and after reads at 0 ms/,
  );
});

test("a failover is said to lose the delete", async () => {
  const [race] = await racesOf(trap("commit-reply-lost.mjs"), { ...ALONE, failover: 1 });
  assert.is(race.cause, "lost-invalidation");
  assert.match(sentencesOf(race), "Redis fails over to a replica that lacks writer 1's DEL");
  assert.equal(
    race.steps.flatMap(({ fault }) => fault ?? []),
    ["failover"],
  );
});

test("steps keep a long value and its UUID whole, while sentences show where it differs", async () => {
  const long = `0b9d1c52-7a3e-4f10-9c55-2d8e6f7a1b34 ${"x".repeat(600)}`;
  const [race] = await racesOf(
    application(({ redis, user, rename }) => ({
      reads: {
        async bio() {
          const bio = (await redis.get("bio")) ?? `${long} ${(await user()).name}`;
          await redis.set("bio", bio, "NX");
          return bio;
        },
      },
      writes: { rename },
    })),
  );
  assert.is(race.difference.got, `"${long} Ada"`);
  assert.is(race.steps.findLast(({ reply }) => reply?.endsWith("Ada")).reply, `${long} Ada`);
  assert.is(race.steps.at(-1).values.cache[0].value, `${long} Ada`);
  assert.is(race.steps.at(-1).values.primary, `"${long} Name 1"`);
  assert.equal(staleAtEnd(race), ["bio"]);
  assert.match(race.harm, /…x+ Ada" from bio where it should return …x+ Name 1"/);
  assert.ok(race.harm.length < 250);
});

test("a long loop is folded into a few steps", async () => {
  const [{ steps }] = await racesOf(
    application(({ redis, aside, user, rename }) => ({
      reads: { user: () => aside("user", user) },
      writes: {
        async rename(n) {
          for (let lap = 0; lap < 40; lap++) await redis.get("paused");
          await rename(n);
        },
      },
    })),
  );
  assert.ok(steps.length < 20, `${steps.length} steps`);
  assert.ok(steps.some(({ text }) => text.startsWith("its loop goes round")));
  assert.ok(steps.some(({ text }) => text.startsWith("UPDATE")));
});

test.run();
