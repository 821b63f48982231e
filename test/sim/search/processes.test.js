// What a real Node process does besides its requests: it starts up, stalls as a whole, and dies of unhandled errors.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { key, leasedRead, select, update } from "../../cases/lease.mjs";
import { range, search } from "../../support/lab.js";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const verdictOf = async (strategy, options) => (await search(strategy, options)).verdict;
const bounds = { cache: range(5), database: range(50) };

/** Requests never fill the cache, so only other work can leave it stale. */
const unfilled = ({ redis, primary }) => ({
  read: async (id) => (await redis.get(key(id))) ?? select(primary, id),
  write: async (id, value) => [await update(primary, id, value), await redis.del(key(id))],
});
const preload = async ({ redis, primary }) => redis.set(key(1), await select(primary, 1));

/** Each process keeps a copy, and drops it on a message from another. */
const localCopies = (awaited) => ({
  async create({ redis, primary }) {
    const me = String(process.pid);
    let [copy, drops] = [undefined, 0];
    const drop = () => ([copy, drops] = [undefined, drops + 1]);
    const subscriber = redis.duplicate().on("message", (_, from) => from === me || drop());
    const subscribed = subscriber.subscribe("changed");
    if (awaited) await subscribed;
    return {
      async read(id) {
        const before = drops;
        const value = copy ?? (await select(primary, id));
        if (drops === before) copy = value;
        return value;
      },
      write: async (id, value) => [await update(primary, id, value), drop(), await redis.publish("changed", me)],
    };
  },
});

test("a subscription that create does not await can miss a message", async () => {
  assert.is(await verdictOf(localCopies(false)), "race");
  assert.is(await verdictOf(localCopies(true)), "safe");
});

test("a preload races with writes, whether create awaits it, leaves it running, or a worker does it", async () => {
  const strategies = [
    { create: async (context) => (await preload(context), unfilled(context)) },
    { create: (context) => (void preload(context), unfilled(context)) },
    { create: unfilled, worker: preload },
  ];
  for (const strategy of strategies) {
    for (const options of [{}, { bounds }]) assert.is((await search(strategy, options)).races[0]?.cause, "stale-fill");
  }
});

test("start-up keeps to the bounds", async () => {
  const strategy = {
    create: (context) => ({
      ...unfilled(context),
      started: preload(context),
      write: async (id, value) => [
        await update(context.primary, id, value),
        await sleep(56),
        await context.redis.del(key(id)),
      ],
    }),
  };
  assert.is(await verdictOf(strategy, { bounds }), "safe");
  assert.is(await verdictOf(strategy, { bounds: { ...bounds, database: range(51) } }), "race");
});

test("a worker that queries before it subscribes still gets every change", async () => {
  const strategy = {
    create: ({ redis, primary }) => ({
      read: (id) => leasedRead(redis, primary, id),
      write: (id, value) => update(primary, id, value),
    }),
    async worker({ redis, primary, binlog }) {
      await primary.query("SELECT 1");
      await binlog.subscribe(async ({ after }) => {
        await primary.query("SELECT id FROM items WHERE id = ? LOCK IN SHARE MODE", [after.id]);
        await redis.del(key(after.id));
      });
    },
  };
  assert.is(await verdictOf(strategy), "safe");
});

test("a worker's start-up races with writes even if it uses only the cache", async () => {
  const strategy = {
    create: (context) => ({
      ...unfilled(context),
      write: async (id, value) => [await context.redis.set("old", "v0"), await unfilled(context).write(id, value)],
    }),
    async worker({ redis }) {
      const old = await redis.get("old");
      if (old) await redis.set(key(1), old);
    },
  };
  for (const options of [{}, { bounds }]) assert.is(await verdictOf(strategy, options), "race");
});

test("a start-up that another process blocks for ever breaks completes", async () => {
  const strategy = {
    async create(context) {
      if (await context.redis.get("busy")) await new Promise(() => {});
      return {
        ...unfilled(context),
        write: async (id, value) => [await context.redis.set("busy", "1"), await update(context.primary, id, value)],
      };
    },
  };
  assert.is((await search(strategy, { checks: ["completes"] })).races[0]?.cause, "request-stuck");
});

test("a create that rejects after a fault is reported as that, and not as a request that never ends", async () => {
  const strategy = {
    async create(context) {
      await Promise.all([context.redis.get("settings"), context.primary.query("SELECT 1")]);
      return unfilled(context);
    },
  };
  const { races, caveats } = await search(strategy, { fail: 1, checks: ["completes"] });
  assert.equal(races, []);
  assert.match(caveats.join(), "start-up rejected with");
});

test("a pause can hold up a request's heartbeat too, but for no longer than it lasts", async () => {
  const strategy = {
    create: ({ redis, primary }) => ({
      read: (id) => select(primary, id),
      async write(id, value) {
        await redis.set("lock", "1", "PX", 300);
        const heartbeat = setTimeout(() => redis.pexpire("lock", 9000), 100);
        await update(primary, id, value);
        const kept = await redis.exists("lock");
        clearTimeout(heartbeat);
        if (!kept) throw new Error("the lock was lost");
      },
    }),
  };
  const paused = (pauseMs) => ({ readers: 0, checks: ["completes"], bounds: { ...bounds, pauseMs } });
  assert.is(await verdictOf(strategy, paused(1000)), "race");
  assert.is(await verdictOf(strategy, paused(200)), "safe");
});

test("a rejection that nothing handles can end the process before its invalidation", async () => {
  const counting = (handle) => ({
    create: ({ redis, primary }) => ({
      read: (id) => leasedRead(redis, primary, id),
      async write(id, value) {
        handle(redis.incr("writes"));
        await update(primary, id, value);
        await redis.del(key(id)).catch(() => redis.del(key(id)));
      },
    }),
  });
  const options = { readers: 0, fail: 1 };
  const { races } = await search(
    counting(() => {}),
    options,
  );
  assert.ok(races[0].steps.some(({ text }) => text === "that error ends its process"));
  assert.is(
    await verdictOf(
      counting((sent) => sent.catch(() => {})),
      options,
    ),
    "safe",
  );
});

test("a worker that dies again and again is a loop: the cut is stated, and later deaths are sampled", async () => {
  const dying = (harmAfter) => ({
    create: (context) => ({ ...unfilled(context), write: (id, value) => update(context.primary, id, value) }),
    worker: ({ redis, binlog }) =>
      binlog.subscribe(async ({ after }) => {
        if (after.value !== "v2") return;
        if ((await redis.incr("deliveries")) > harmAfter) await redis.set(key(1), "v0");
        void Promise.reject(new Error("unhandled"));
        await redis.ping();
      }),
  });
  const scope = { readers: 0, writers: 2 };
  for (const seed of [1, 2, 3]) assert.is(await verdictOf(dying(5), { ...scope, seed }), "race");
  const { verdict, caveats } = await search(dying(Infinity), scope);
  assert.is(verdict, "no-race-found");
  assert.match(caveats.join(), "loop was cut");
});

test("an interval's second tick is searched", async () => {
  const strategy = {
    create(context) {
      let ticks = 0;
      setInterval(() => ++ticks > 1 && preload(context), 60_000);
      return unfilled(context);
    },
  };
  for (const seed of [1, 2, 3]) assert.is(await verdictOf(strategy, { seed }), "race");
});

test("a connection that is held stays with one replica, and a pool's queries do not", async () => {
  const checking = (held) => ({
    create: ({ redis, primary, replica }) => ({
      async read(id) {
        const least = Number(await redis.get("version"));
        const db = held ? await replica.getConnection() : replica;
        const [[{ version }]] = await db.query("SELECT version FROM items WHERE id = ?", [id]);
        const value = await select(version >= least ? db : primary, id);
        db.release?.();
        return value;
      },
      write: async (id, value) => [
        await primary.query("UPDATE items SET value = ?, version = 1 WHERE id = ?", [value, id]),
        await redis.incr("version"),
      ],
    }),
  });
  const options = { replicas: 2, checks: ["fresh-reads"] };
  assert.is(await verdictOf(checking(true), options), "safe");
  assert.is(await verdictOf(checking(false), options), "race");
});

for (const [how, expected] of [
  ["not awaited", "race"],
  ["not awaited, beside one that is", "race"],
  ["awaited", "safe"],
]) {
  test(`a write that needs a connection from start-up is ${expected} if that is ${how}`, async () => {
    const strategy = {
      async create({ redis, primary }) {
        const connect = async () => {
          const client = redis.duplicate({ lazyConnect: true });
          await client.connect();
          return client;
        };
        let cache;
        const connecting = connect().then((client) => (cache = client));
        if (how !== "not awaited") await (how === "awaited" ? connecting : connect());
        return {
          read: (id) => leasedRead(redis, primary, id),
          write: async (id, value) => [await update(primary, id, value), await cache?.del(key(id))],
        };
      },
    };
    assert.is((await search(strategy)).verdict, expected);
  });
}

test.run();
