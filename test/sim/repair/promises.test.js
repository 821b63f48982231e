// Each kind of repair is made in the source, and must give the verdict that the lab promised.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "cache-race-lab";
import { CLIENTS, DELETE, keepsPromise, LEASE, racesOf, repairLike, run, UPDATE } from "./app.js";

const IN_TURN = { scenario: "in-turn" };
/** Requests that share a process would take most of the time. */
const OVERLAP = { scenario: "overlap", processes: 2 };
const FAULTS = { scenario: "faults", processes: 2 };
const REPLICA = `const [[row]] = await replica.query("SELECT value FROM items WHERE id = 1");`;
const RETRY = `const retry = () => void setTimeout(() => redis.del("item").catch(retry), 100);
  await redis.del("item").catch((error) => { retry(); throw error; });`;

/** The lease is written for ioredis, so other drivers do without, in a scenario with no reader to race. */
const ONE_FAILURE = { scenario: { clients: [["edit"]], replicas: 0, faults: { fail: 1 } } };

for (const [driver, client] of Object.entries(CLIENTS)) {
  test(`also delete a key, with ${driver}`, () =>
    keepsPromise({
      parts: { client, write: UPDATE },
      options: IN_TURN,
      text: /^At the end of edit, .* also delete (app:)?item/,
      line: "UPDATE",
      edit: { write: UPDATE + DELETE },
    }));

  test(`retry a failed delete, with ${driver}`, () =>
    keepsPromise({
      parts: { client },
      options: ONE_FAILURE,
      text: /^In edit, when the delete of (app:)?item.* fails, send it again every 100 ms/,
      line: "redis.del",
      edit: { write: UPDATE + RETRY },
    }));
}

test("guard a fill with a lease", () =>
  keepsPromise({ options: OVERLAP, text: /^In show, guard the fill of item/, line: "redis.set", edit: LEASE }));

test("guard a fill with a lease, with node-redis", () =>
  keepsPromise({
    parts: { client: CLIENTS["node-redis 6"] },
    options: OVERLAP,
    text: /^In show, guard the fill of item/,
    line: "redis.set",
    edit: {
      get: LEASE.get.replace(`1, "item", token`, `{ keys: ["item"], arguments: [token] }`),
      fill: LEASE.fill.replace(`1, "item", token, row.value`, `{ keys: ["item"], arguments: [token, row.value] }`),
    },
  }));

test("move a delete after the commit", () =>
  keepsPromise({
    parts: { ...LEASE, write: `${DELETE}\n${UPDATE}` },
    options: OVERLAP,
    text: /^In edit, move the delete of item/,
    line: "redis.del",
    edit: { write: UPDATE + DELETE },
  }));

test("read a fill from the primary", () =>
  keepsPromise({
    parts: { ...LEASE, select: REPLICA },
    options: OVERLAP,
    text: /^In show, whose SELECT .* fills item, read from the primary/,
    line: "replica.query",
    edit: { select: REPLICA.replace("replica", "primary") },
  }));

test("a pair, where one change is not enough", () =>
  keepsPromise({
    parts: { write: `${DELETE}\n${UPDATE}` },
    options: OVERLAP,
    text: /^Make both changes.*(move the delete.*lease|lease.*move the delete)/,
    line: /redis\.(del|set)/,
    edit: { ...LEASE, write: UPDATE + DELETE },
  }));

test("delete in a finally block", () =>
  keepsPromise({
    parts: LEASE,
    options: { ...FAULTS, dbFail: 1 },
    text: /^In edit, delete item in a finally block/,
    line: "UPDATE",
    edit: { write: `try { ${UPDATE} ${DELETE} } finally { ${DELETE} }` },
  }));

test("give an entry a TTL", () =>
  keepsPromise({
    options: OVERLAP,
    text: /^In show, give item .* a TTL of 10 s/,
    line: "redis.set",
    edit: { fill: `await redis.set("item", row.value, "EX", 10);` },
  }));

test("shorten a TTL to the row's maxStale, under every fault", () =>
  keepsPromise({
    parts: { fill: `await redis.setex("item", 60, row.value);` },
    options: { ...FAULTS, maxStale: "20s" },
    text: /^In show, shorten the TTL of item .* to 20 s/,
    line: "redis.setex",
    edit: { fill: `await redis.setex("item", 20, row.value);` },
  }));

test("give a hash a TTL", () =>
  keepsPromise({
    parts: {
      get: `const hit = await redis.hget("item", "value");`,
      fill: `await redis.hset("item", "value", row.value);`,
    },
    options: OVERLAP,
    text: /a TTL of 10 s, with a PEXPIRE/,
    line: "redis.hset",
    edit: { fill: `await redis.hset("item", "value", row.value); redis.pexpire("item", 10000).catch(() => {});` },
  }));

test("repeat a delete after the least safe delay", async () => {
  const options = { ...OVERLAP, cacheLatency: "5ms", dbLatency: "50ms" };
  const delayOf = ({ text }) => Number(/(\d+) ms after/.exec(text)[1]);
  const after = (ms) => ({ write: `${UPDATE} ${DELETE} setTimeout(() => redis.del("item").catch(() => {}), ${ms});` });
  const edit = (repair) => after(delayOf(repair));
  const repair = await keepsPromise({ options, text: /^In edit, repeat the delete of item/, line: "redis.del", edit });
  assert.is((await run(after(delayOf(repair) - 1), { ...options, repairs: false })).verdict, "race");
});

test("give a read a key of its own", () => {
  const other = (key) =>
    `other: async () => (await redis.get("${key}")) ?? (await redis.set("${key}", "two"), "two")`.replaceAll(
      '"two"',
      `(await primary.query("SELECT CONCAT(id, 'x') AS a FROM items"))[0][0].a`,
    );
  return keepsPromise({
    parts: { reads: other("item") },
    options: IN_TURN,
    text: /^Give other a key of its own in place of item/,
    line: "redis.get",
    edit: { reads: other("item:other") },
  });
});

for (const [type, cached, restored] of [
  ["Date", "new Date(rows[0].id)", "new Date(it.at)"],
  ["Buffer", "Buffer.from([rows[0].id])", "Buffer.from(it.at)"],
]) {
  test(`turn a field back into a ${type}`, () => {
    const list = (restore) => `list: async () => {
      const hit = await redis.get("list");
      if (hit) return JSON.parse(hit)${restore};
      const [rows] = await primary.query("SELECT id FROM items");
      const list = [{ at: ${cached} }, { at: ${cached} }];
      await redis.set("list", JSON.stringify(list));
      return list;
    }`;
    return keepsPromise({
      parts: { reads: list("") },
      options: { ...IN_TURN, reads: "list" },
      text: new RegExp(`^In list, which reads list .* turn \\[\\]\\.at back into a ${type}`),
      line: "redis.get",
      edit: { reads: list(`.map((it) => ({ at: ${restored} }))`) },
    });
  });
}

test("a number that comes back from the cache as text", () => {
  const count = (convert) => `count: async () => {
    const hit = await redis.get("count");
    if (hit) return { total: ${convert}(hit) };
    const [[{ id }]] = await primary.query("SELECT id FROM items");
    await redis.set("count", id);
    return { total: id };
  }`;
  return keepsPromise({
    parts: { reads: count("") },
    options: { ...IN_TURN, reads: "count" },
    text: /turn total back into a Number/,
    line: "redis.get",
    edit: { reads: count("Number") },
  });
});

test("harden the cluster", async () => {
  const options = { topology: "cluster", scenario: "node-returns", proxies: 1 };
  const race = racesOf(await check("lease", options)).find(({ cause }) => cause === "missed-while-down");
  const { verdict } = repairLike([race], /item:1, with --harden flush-on-rejoin\.$/);
  const { scenario } = race.witness;
  const hardened = await check("lease", { ...options, scenario, harden: "flush-on-rejoin", repairs: false });
  assert.equal([verdict, hardened.verdict], ["safe", "safe"]);
});

test.run();
