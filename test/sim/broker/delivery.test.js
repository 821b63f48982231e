import { test } from "uvu";
import * as assert from "uvu/assert";
import { select, update } from "../../cases/lease.mjs";
import { search } from "../../support/lab.js";

/** Every text that the worker can have logged by the time the system has settled. */
async function logs(listen, options, announce = async () => {}) {
  const found = new Set();
  const strategy = {
    create: ({ primary, queue }) => ({
      read: (id) => select(primary, id),
      write: async (id, value) => [await update(primary, id, value), await announce(queue, value)],
    }),
    worker: (context) => listen(context, (text) => context.redis.append("log", `${text};`)),
  };
  const record = ({ cache, value }) => void found.add(`${cache.get("log") ?? ""} ${value(1)}`);
  await search(strategy, { readers: 0, ...options, invariants: { record } });
  return [...found].toSorted((a, b) => (a < b ? -1 : 1));
}

const follow = ({ binlog }, log) => binlog.subscribe(({ before, after }) => log(`${before.value}>${after.value}`));
const consume = ({ queue }, log) => queue.consume(log);
const send = (queue, value) => queue.send(value);

test("the binlog gives each change once, in commit order, with its old and new row", async () => {
  assert.equal(await logs(follow, { writers: 2 }), ["v0>v1;v1>v2; v2", "v0>v2;v2>v1; v1"]);
});

test("the queue may deliver in any order", async () => {
  assert.equal(await logs(consume, { writers: 2 }, send), ["v1;v2; v1", "v1;v2; v2", "v2;v1; v1", "v2;v1; v2"]);
});

test("a delivery whose handler throws comes again", async () => {
  assert.equal(await logs(follow, { fail: 1 }), ["v0>v1; v1", "v0>v1;v0>v1; v1"]);
  assert.equal(await logs(consume, { fail: 1 }, send), ["v1; v1", "v1;v1; v1"]);
});

test("a crash can repeat a delivery, and can lose a message but not a change", async () => {
  assert.equal(await logs(follow, { crash: 1 }), [" v0", "v0>v1; v1", "v0>v1;v0>v1; v1"]);
  assert.equal(await logs(consume, { crash: 1 }, send), [" v0", " v1", "v1; v1", "v1;v1; v1"]);
});

test("a subscriber that follows a replica hears of a change only once that replica has it", async () => {
  const reading =
    (from) =>
    ({ binlog, replica }, log) =>
      binlog.subscribe(async () => log(await select(replica, 1)), { from });
  assert.equal(await logs(reading("primary"), { replicas: 1 }), ["v0; v1", "v1; v1"]);
  assert.equal(await logs(reading("replica"), { replicas: 1 }), ["v1; v1"]);
});

test.run();
