// Code that a search could wrongly call safe: it loops, remembers, draws lots or reads the clock.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { key, leasedRead, select, update } from "../../cases/lease.mjs";
import { search } from "../../support/lab.js";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A correct lease, with some of its methods replaced. */
const lease = (methods) => ({
  create(context) {
    const { redis, primary } = context;
    const usual = {
      read: (id) => leasedRead(redis, primary, id),
      write: async (id, value) => [await update(primary, id, value), await redis.del(key(id))],
    };
    return { ...usual, ...methods(context, usual) };
  },
});

/** Reads and writes under one lock, for which they poll. After `patience` tries they go on without it. */
const locking = (patience, release = true) =>
  lease(({ redis, primary }) => {
    async function locked(work) {
      let held = false;
      for (let tries = 0; tries < patience && !(held = await redis.set("lock", "", "NX")); tries++) await sleep(10);
      const result = await work();
      if (held && release) await redis.del("lock");
      return result;
    }
    const fill = async (id) => {
      const value = await select(primary, id);
      await redis.set(key(id), value);
      return value;
    };
    return {
      read: async (id) => (await redis.get(key(id))) ?? locked(() => fill(id)),
      write: (id, value) => locked(async () => [await update(primary, id, value), await redis.del(key(id))]),
    };
  });

test("a polling loop is cut, and the verdict says so", async () => {
  const { verdict, caveats } = await search(locking(Infinity), { readers: 2, checks: ["converges", "completes"] });
  assert.is(verdict, "no-race-found");
  assert.match(caveats.join(), /loop was cut \(.*honesty\.test\.js:\d+\)/);
});

test("a loop that ends by itself is searched to its end, and is no bar to a proof", async () => {
  const repeating = lease(({ redis }, usual) => ({
    async read(id) {
      for (let count = 0; count < 8; count++) await redis.get("flag");
      return usual.read(id);
    },
  }));
  const { verdict, caveats } = await search(repeating);
  assert.is(verdict, "safe");
  assert.not.match(caveats.join(), "loop");
});

test("a check that a race left unfinished is not said to have passed", async () => {
  // What its requests share in memory makes the search of one process too large to finish.
  const counting = {
    create({ redis, primary }) {
      let reads = 0;
      return {
        async read(id) {
          const value = (await redis.get(key(id))) ?? (await select(primary, id));
          return (await redis.set(key(id), value, "EX", 3600 + ++reads), value);
        },
        write: async (id, value) => [await update(primary, id, value), await redis.del(key(id))],
      };
    },
  };
  const scope = { readers: 2, writers: 2, processes: 1, search: "auto", checks: ["converges", "durable"] };
  const { checks, caveats } = await search(counting, scope);
  assert.equal(checks, { converges: "race", durable: "inconclusive" });
  assert.match(caveats.join(), "not finished for durable");
});

test("a loop that gives up long after the cut still shows its race", async () => {
  for (const patience of [2, 10, 200])
    assert.is((await search(locking(patience))).verdict, "race", `${patience} tries`);
});

test("a lock whose holder dies leaves a request stuck", async () => {
  const { races } = await search(locking(Infinity), { readers: 0, writers: 2, crash: 1, checks: ["completes"] });
  assert.equal(
    races.map(({ cause }) => cause),
    ["request-stuck"],
  );
});

test("a timer that repeats for ever lets the system settle", async () => {
  const heartbeat = lease(({ redis }) => void setInterval(() => redis.set("alive", "1"), 1000));
  assert.is((await search(heartbeat, { runs: 200 })).verdict, "no-race-found");
});

test("memory that only a large search reaches keeps its histories apart", async () => {
  const remembering = lease((_, usual) => {
    let kept;
    return {
      async read(id) {
        const value = kept ?? (await usual.read(id));
        if (value === "v3") kept = value;
        return value;
      },
    };
  });
  assert.is((await search(remembering, { readers: 4, writers: 2 })).verdict, "safe");
  assert.is((await search(remembering, { readers: 4, writers: 3 })).verdict, "race");
});

test("a race that needs the last writer to go first survives symmetry", async () => {
  const picky = lease(({ primary }, usual) => ({
    async write(id, value) {
      const [{ affectedRows }] = await primary.query(
        "UPDATE items SET value = ? WHERE id = ? AND value = 'v4' AND ? = 'v1'",
        [value, id, value],
      );
      if (affectedRows === 0) await usual.write(id, value);
    },
  }));
  assert.is((await search(picky, { readers: 3, writers: 4 })).verdict, "race");
});

test("code that draws lots or reads the clock is never called safe", async () => {
  for (const look of [() => Math.random(), () => Date.now(), (redis) => redis.time()]) {
    const looking = lease(({ redis }, usual) => ({ read: async (id) => (await look(redis), usual.read(id)) }));
    const { verdict, caveats } = await search(looking);
    assert.is(verdict, "no-race-found");
    assert.match(caveats.join(), /Math\.random|clock/);
  }
});

test("a race behind a random draw or a slow query is found by sampling", async () => {
  const skipping = (when) =>
    lease(({ redis, primary }) => ({
      async write(id, value) {
        const startMs = Date.now();
        await update(primary, id, value);
        if (!when(startMs)) await redis.del(key(id));
      },
    }));
  assert.is((await search(skipping(() => Math.random() < 0.3))).verdict, "race");
  assert.is((await search(skipping((startMs) => Date.now() - startMs > 500))).verdict, "race");
});

test("a command that is not modelled is an error even where only a rare schedule reaches it and it is caught", async () => {
  const rare = lease(({ redis }, usual) => ({
    async read(id) {
      const value = await usual.read(id);
      if (value === "v2") await redis.pfadd("seen", id).catch(() => {});
      return value;
    },
  }));
  const error = await search(rare, { writers: 2 }).catch((thrown) => thrown);
  assert.match(error.message, /PFADD/i);
});

test("a subscriber that is cut off misses its invalidation", async () => {
  const subscribing = {
    async create({ redis, primary }) {
      const copies = new Map();
      const subscriber = redis.duplicate().on("message", () => copies.clear());
      await subscriber.subscribe("changed");
      return {
        read(id) {
          if (!copies.has(id)) copies.set(id, select(primary, id));
          return copies.get(id);
        },
        async write(id, value) {
          await update(primary, id, value);
          while ((await redis.publish("changed", "").catch(() => null)) === null);
        },
      };
    },
  };
  assert.is((await search(subscribing)).verdict, "safe");
  const { races } = await search(subscribing, { fail: 1 });
  assert.ok(races[0].steps.some(({ fault }) => fault === "fail"));
});

test("a budget that runs out is inconclusive, or under auto a sampled result", async () => {
  const scope = { readers: 3, writers: 3, budget: { states: 500 }, runs: 200 };
  const cut = await search("lease.mjs", scope);
  assert.is(cut.verdict, "inconclusive");
  assert.match(cut.caveats.join(), /stopped after 5\d\d states/);
  assert.is((await search("lease.mjs", { ...scope, search: "auto" })).verdict, "no-race-found");
});

test("random search makes every run that it is asked for, however few repeat", async () => {
  const { runs } = await search("lease.mjs", { readers: 3, writers: 3, processes: 1, search: "random", runs: 500 });
  assert.is(runs, 500);
});

test("a reply that is late makes the timer that it starts late too", async () => {
  // The write's timers fire in the wrong order only if the reply to its SET waits out the whole of the read's sleep.
  const strategy = lease(({ redis, primary }, usual) => ({
    async read(id) {
      if (await redis.get("writing")) await sleep(1000).then(() => redis.set("slept", "1"));
      return usual.read(id);
    },
    async write(id, value) {
      await redis.set("writing", "1");
      const first = sleep(800).then(() => "first");
      const slept = await redis.get("slept");
      const winner = await Promise.race([first, sleep(500)]);
      await (slept && winner !== "first" ? update(primary, id, value) : usual.write(id, value));
    },
  }));
  assert.is((await search(strategy)).verdict, "race");
});

test("a lone write has the states that can be counted by hand", async () => {
  // From a cold and a warm start: not started, updated, done.
  assert.is((await search("lease.mjs", { readers: 0 })).states, 6);
});

test.run();
