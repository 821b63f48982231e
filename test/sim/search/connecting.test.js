// Connections that nothing waits for. Each write is right, unless it can find its client still connecting.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { testsReadiness } from "#lab/sim/search/readiness";
import { key, leasedRead, update } from "../../cases/lease.mjs";
import { inLab, search } from "../../support/lab.js";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isReady = (client) => client.status === "ready";
const deleteIfReady = (client, id) => isReady(client) && client.del(key(id));

/** `start` is given the context at start-up, and its result is called after each update. */
const invalidating = (start) => ({
  async create(context) {
    const { redis, primary } = context;
    const invalidate = await start(context);
    return {
      read: (id) => leasedRead(redis, primary, id),
      async write(id, value) {
        await update(primary, id, value);
        await invalidate(id);
      },
    };
  },
});

const withWorker = (handle) => ({
  ...invalidating(
    ({ queue }) =>
      (id) =>
        queue.send({ id }),
  ),
  async worker({ redis, queue }) {
    const own = redis.duplicate();
    await queue.consume(({ id }) => handle(own, id));
  },
});

/** `invalidate` is given a client that start-up does not wait for, the id, and a client that is connected. */
const withOwn = (invalidate, options) =>
  invalidating(({ redis }) => {
    const own = redis.duplicate(options);
    return (id) => invalidate(own, id, redis);
  });

const RACES = {
  "a write with nothing beside it, from a warm cache": [withOwn(deleteIfReady), { readers: 0 }],
  "a write that first waits for a later connection": [
    invalidating(({ redis }) => {
      const [first, second] = [redis.duplicate(), redis.duplicate()];
      return async (id) => [await second.get("other"), await deleteIfReady(first, id)];
    }),
  ],
  "a start-up that waits for the connections on either side": [
    invalidating(async ({ redis }) => {
      const clients = [redis.duplicate(), redis.duplicate(), redis.duplicate()];
      await Promise.all([0, 2].map((at) => new Promise((resolve) => clients[at].once("ready", resolve))));
      return (id) => deleteIfReady(clients[1], id);
    }),
  ],
  "a write that looks only if there is an entry": [
    withOwn(async (own, id, redis) => (await redis.exists(key(id))) && deleteIfReady(own, id)),
  ],
  "a write that waits for the connection, but not for long": [
    withOwn(async (own, id) => {
      if (!isReady(own)) await Promise.race([new Promise((resolve) => own.once("ready", resolve)), sleep(200)]);
      await deleteIfReady(own, id);
    }),
  ],
  "a write that looks only after a failure": [
    withOwn((own, id, redis) => redis.del(key(id)).catch(() => deleteIfReady(own, id))),
    { fail: 1 },
  ],
  "a write that leaves its delete until the client is ready": [
    withOwn((own, id) => (isReady(own) ? own.del(key(id)) : void own.once("ready", () => own.del(key(id))))),
    { checks: ["fresh-reads"] },
  ],
  "a worker that only takes from the queue": [withWorker(deleteIfReady)],
};

for (const [name, [strategy, options]] of Object.entries(RACES)) {
  test(`${name} can come before its connection`, async () => {
    assert.is((await search(strategy, options)).verdict, "race");
  });
}

test("a write can come before a connection that it has begun itself", async () => {
  const create = ({ redis, primary }) => ({
    read: (id) => leasedRead(redis, primary, id),
    async write(id, value) {
      const own = redis.duplicate();
      await update(primary, id, value);
      await deleteIfReady(own, id);
    },
  });
  assert.is((await search({ create })).verdict, "race");
});

test("a test of readiness that only overlapping writes reach can come before the connection", async () => {
  assert.is((await search("ready-when-busy.mjs", { writers: 2 })).verdict, "race");
});

test("a test of readiness is told from a listener that only logs or waits", () => {
  for (const source of [
    "if (!client.isReady) return;",
    'export const READY = "ready";',
    '["ready"].includes(redis.status)',
    "const isUp = () => redis.status === 'ready';",
    'switch (redis.status) { case "ready": }',
    'redis.on("connect", () => { log("up"); this.state = "up"; });',
    'redis.on("ready", this.onReady);',
    "client.connect().then(() => (state = UP));",
    "await client.connect();\nconnected = true;",
  ])
    assert.ok(testsReadiness(source), source);
  for (const source of [
    'redis.on("ready", () => log(`up`));\nconst port = 80;',
    'await new Promise((resolve) => redis.once("ready", resolve));',
    'res.status(404).send(); const kind = "wait";',
  ])
    assert.not(testsReadiness(source), source);
});

const BLIND = {
  "a command that the driver holds back": withOwn((own, id) => own.del(key(id))),
  "a command with a timeout": withOwn((own, id) => own.del(key(id)), { commandTimeout: 500 }),
  "a command that is not awaited": withOwn((own, id) => void own.del(key(id))),
  "a worker's command": withWorker((own, id) => own.del(key(id))),
};

for (const [name, strategy] of Object.entries(BLIND)) {
  test(`${name} makes no connection an event`, async () => {
    // A variable that changes keeps the proof that requests share no memory from deciding it.
    const create = async (context) => {
      const app = await strategy.create(context);
      let reads = 0;
      return { ...app, read: (id) => (++reads > 99 ? null : app.read(id)) };
    };
    assert.is(await inLab({ ...strategy, create }, {}, async ({ alone }) => alone.connectsLate), false);
  });
}

test.run();
