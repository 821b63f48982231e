import { test } from "uvu";
import * as assert from "uvu/assert";
import { application, pack, racesOf, sentencesOf, staleAtEnd, unpack } from "./applications.js";

const OVERLAP = { scenario: "overlap", processes: 2 };

async function only(strategy, options) {
  const races = await racesOf(strategy, options);
  assert.is(races.length, 1, races.map(({ read, writes, cause }) => `${read} ${writes} ${cause}`).join(", "));
  return races[0];
}

test("a stale fill of an encoded list is traced to its query", async () => {
  const race = await only(
    application(({ redis, aside, posts, post }) => ({
      reads: { posts: () => aside("posts", posts) },
      writes: { post: (n) => post(n).then(() => redis.del("posts")) },
    })),
    OVERLAP,
  );
  assert.is(race.cause, "stale-fill");
  assert.match(sentencesOf(race), "Writer 1's DEL in post comes too early");
  assert.equal(staleAtEnd(race), ["posts"]);
});

test("of two entries in one answer, the one that the write outdated is blamed", async () => {
  const race = await only(
    application(({ redis, aside, user, posts, rename }) => ({
      reads: { page: async () => ({ user: await aside("user", user), posts: await aside("posts", posts) }) },
      writes: { rename: (n) => rename(n).then(() => redis.del("users")) },
    })),
  );
  assert.is(race.cause, "never-invalidated");
  assert.is(
    race.harm,
    'After rename, page returns user.name = "Ada" from user where it should return user.name = "Name 1", and that ' +
      "answer can be read for up to 60 s, until it expires.",
  );
  assert.match(sentencesOf(race), "The write rename does not invalidate user, only users.");
  assert.equal(
    race.steps.at(-1).values.cache.map(({ key, stale }) => [key, stale]),
    [["user", true]],
  );
});

test("a fill is not blamed for a query that merely ran beside its own", async () => {
  const race = await only(
    application(({ aside, user, posts, post }) => ({
      reads: { page: () => Promise.all([aside("posts", posts), aside("user", user)]) },
      writes: { post },
    })),
  );
  assert.match(race.harm, "returns an answer without [0][1] from posts");
  assert.equal(staleAtEnd(race), ["posts"]);
});

test("where two entries are stale, the key that is named holds the field that is named", async () => {
  const race = await only(
    application(({ aside, user, posts, rename, post }) => ({
      reads: { page: async () => ({ a: await aside("user", user), b: await aside("posts", posts) }) },
      writes: { both: (n) => post(n).then(() => rename(n)) },
    })),
  );
  assert.match(race.harm, 'a.name = "Ada" from user');
});

test("an answer that is half old and half new, and so was never right, is still stale", async () => {
  const race = await only(
    application(({ aside, user, rename }) => ({
      reads: { both: async () => [(await aside("user", user)).name, (await user()).name] },
      writes: { rename },
    })),
  );
  assert.is(race.cause, "never-invalidated");
  const marked = race.steps.findIndex(({ values }) => values.stale);
  assert.match(race.steps[marked].text, /^UPDATE/);
});

test("where an entry is built from another, the one that the write forgot is named", async () => {
  for (const [deleted, forgotten, stale] of [
    ["page", "user", ["page", "user"]],
    ["user", "page", ["page"]],
  ]) {
    const race = await only(
      application(({ redis, aside, user, rename }) => ({
        reads: { page: () => aside("page", async () => `<h1>${(await aside("user", user)).name}</h1>`) },
        writes: { rename: (n) => rename(n).then(() => redis.del(deleted)) },
      })),
    );
    assert.match(sentencesOf(race), `does not invalidate ${forgotten}, only ${deleted}.`);
    assert.equal(staleAtEnd(race), stale);
  }
});

test("a write that updates one field of a hash and leaves another is named", async () => {
  const race = await only(
    application(({ redis, user, rename }) => ({
      reads: {
        async user() {
          const { name, city } = await redis.hgetall("user");
          if (name) return { name, city };
          const row = await user();
          await redis.hset("user", row);
          return row;
        },
      },
      writes: { rename: (n) => rename(n).then(() => redis.hset("user", "edits", n)) },
    })),
  );
  assert.is(race.cause, "never-invalidated");
  assert.match(sentencesOf(race), "HSET in rename reaches user, but leaves the old value in it");
});

test("a copy in memory is followed past a hit on an unrelated key, and shown from when it arrives", async () => {
  const race = await only(
    application(({ redis, user, rename }) => {
      let kept;
      return {
        reads: { user: async () => (await redis.get("banner"), (kept ??= await user())) },
        writes: { rename: (n) => rename(n).then(() => redis.set("banner", n)) },
      };
    }),
  );
  assert.is(race.cause, "stale-local-copy");
  assert.equal(staleAtEnd(race), ["process-1's memory"]);
  const arrival = race.steps.findIndex(({ values }) => values.cache.some(({ place }) => place));
  assert.match(race.steps[arrival].text, /^SELECT/);
  assert.not.ok(race.steps[arrival].values.stale);
});

test("a value that a message has left in memory is a stale local copy", async () => {
  const races = await racesOf(
    application(async ({ redis, user, rename, rows }) => {
      let name;
      const subscriber = redis.duplicate().on("message", (_, message) => (name = unpack(message)));
      await subscriber.subscribe("names");
      return {
        reads: { name: async () => name ?? (await user()).name },
        writes: {
          rename: (n) => rename(n).then(() => redis.publish("names", pack(`Name ${n}`))),
          clear: () => rows("UPDATE users SET name = ''"),
        },
      };
    }),
  );
  assert.equal(
    races.map(({ writes, cause }) => [writes, cause]),
    [[["rename", "clear"], "stale-local-copy"]],
  );
});

test("two reads that share a key collide, in Redis or in memory", async () => {
  const inRedis = ({ aside, user }, id) => aside("user", () => user(id));
  const inMemory = async (parts, id) => (parts.kept ??= await parts.user(id));
  for (const read of [inRedis, inMemory]) {
    const races = await racesOf(application((it) => ({ reads: { ada: () => read(it, 1), bo: () => read(it, 2) } })));
    assert.equal(races.map(({ read: name, cause }) => `${name} ${cause}`).toSorted(), [
      "ada key-collision",
      "bo key-collision",
    ]);
  }
});

test("one read with two ids that share a key collides", async () => {
  const strategy = {
    schema: "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b')",
    create: ({ redis, primary }) => ({
      async read(id) {
        const hit = await redis.get("t");
        if (hit) return hit;
        const [[{ v }]] = await primary.query("SELECT v FROM t WHERE id = ?", [id]);
        await redis.set("t", v);
        return v;
      },
    }),
  };
  const races = await racesOf(strategy, { readers: 1, writers: 0, keys: 2 });
  assert.equal(new Set(races.map(({ cause }) => cause)), new Set(["key-collision"]));
});

test("two reads that rightly share an entry do not collide when it goes stale", async () => {
  const races = await racesOf(
    application(({ aside, user, rename }) => ({
      reads: { user: () => aside("user", user), name: async () => (await aside("user", user)).name },
      writes: { rename },
    })),
  );
  assert.equal(
    races.map(({ cause }) => cause),
    ["never-invalidated", "never-invalidated"],
  );
});

test("a value that the cache's encoding changes has changed its shape", async () => {
  const race = await only(
    application(({ aside, user }) => ({
      reads: { cities: () => aside("cities", async () => ({ all: new Set([(await user()).city]) })) },
    })),
  );
  assert.is(race.cause, "changed-shape");
});

test("two writes that store their own encoded values can be reordered", async () => {
  const races = await racesOf(
    application(({ redis, user, rename }) => ({
      reads: {
        async name() {
          const hit = await redis.get("name");
          if (hit !== null) return unpack(hit);
          const { name } = await user();
          await redis.set("name", pack(name), "NX");
          return name;
        },
      },
      writes: { rename: (n) => rename(n).then(() => redis.set("name", pack(`Name ${n}`))) },
    })),
    OVERLAP,
  );
  assert.equal(
    races.map(({ cause }) => cause),
    ["reordered-writes"],
  );
});

test("a write that lists the keys before the fill has stored one leaves a stale fill", async () => {
  const race = await only(
    application(({ redis, aside, user, rename }) => ({
      reads: { user: () => aside("user:1", user) },
      writes: {
        async rename(n) {
          await rename(n);
          for (const key of await redis.keys("user:*")) await redis.del(key);
        },
      },
    })),
    OVERLAP,
  );
  assert.is(race.cause, "stale-fill");
  assert.match(sentencesOf(race), "KEYS in rename comes too early to find the entry");
});

test("a key that no read fills is suggested for dataKeys, which ends the finding", async () => {
  const operations = ({ redis, user }) => ({
    reads: { profile: async () => ({ ...(await user()), views: await redis.get("views:1") }) },
    writes: { view: () => redis.incr("views:1") },
  });
  const race = await only(application(operations));
  assert.match(sentencesOf(race), 'add dataKeys: ["views:*"]');
  assert.equal(await racesOf(application(operations, { dataKeys: ["views:*"] })), []);
});

test("a counter that a read keeps in Redis is suggested too", async () => {
  const race = await only(
    application(({ redis, user }) => ({
      reads: { profile: async () => ({ ...(await user()), views: await redis.incr("views") }) },
    })),
  );
  assert.match(sentencesOf(race), 'add dataKeys: ["views"]');
});

test("a cached copy of a data key goes stale as one of a row does", async () => {
  const race = await only(
    application(
      ({ redis, aside }) => ({
        reads: { views: () => aside("stats", async () => ({ views: await redis.get("views") })) },
        writes: { view: () => redis.incr("views") },
      }),
      { dataKeys: ["views"] },
    ),
  );
  assert.match(sentencesOf(race), "The write view does not invalidate stats");
});

test("a data key is known by its plain name in any numbered database", async () => {
  const inDatabase2 = (readOf) => (parts) => {
    const counters = parts.redis.duplicate({ db: 2 });
    const views = async () => ({ views: await counters.get("views") });
    return { reads: { views: readOf(parts, views) }, writes: { view: () => counters.incr("views") } };
  };
  const direct = inDatabase2((_, views) => views);
  assert.match(sentencesOf(await only(application(direct))), 'add dataKeys: ["views"]');
  const cached = inDatabase2(
    ({ aside }, views) =>
      () =>
        aside("stats", views),
  );
  const race = await only(application(cached, { dataKeys: ["views"] }));
  assert.match(sentencesOf(race), /GET in views reads .* from the cache.*The write view does not invalidate stats/);
});

test("a write that caches a wrong value in a key that reads fill gets no such hint", async () => {
  const race = await only(
    application(({ redis, aside, user, rename }) => ({
      reads: { user: () => aside("user", user) },
      writes: { rename: (n) => rename(n).then(() => redis.set("user", pack({ name: `Name ${n}` }))) },
    })),
  );
  assert.is(race.cause, "uncommitted-value");
  assert.not.match(sentencesOf(race), "dataKeys");
});

test.run();
