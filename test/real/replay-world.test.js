// Each part of the world that the built-in strategies leave out, under random schedules with faults.
import { replayForReal } from "#lab/sim/real/replay";
import { BUILT_IN } from "#lab/strategies/catalogue";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { plans, runs, strategyOf } from "../support/generated.js";
import { inLab, range, scenarioOf, searchOptions } from "../support/lab.js";
import { FULL, sampleForReal, sharedServers } from "./replay-rig.js";

const servers = await sharedServers(test, 2);

const select = async (db, id) => (await db.query("SELECT value FROM items WHERE id = ?", [id]))[0][0]?.value ?? null;
const update = (db, id, value) => db.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);

/** Fails if the real servers differ from the model, or if no schedule had one of the `wanted` moves. */
async function agrees(strategy, options, count, wanted = []) {
  const { entries } = await inLab(strategy, { checks: ["committed-reads"], ...options }, (lab) =>
    sampleForReal(lab, servers, { ...scenarioOf(options), ...options.scenario }, FULL ? 10 * count : count),
  );
  for (const move of [/ runs$/, ...wanted])
    assert.ok(
      entries.some((entry) => move.test(entry)),
      `no move like ${move}`,
    );
}

test("every kind of fault, with two replicas", async () => {
  const options = { readers: 2, writers: 2, replicas: 2, fail: 1, evict: 1, crash: 1 };
  const wanted = [
    /#\d fails$/,
    /runs and fails$/,
    /evict:/,
    /crashes$/,
    /by route 1/,
    /replicate\/2/,
    /binlog/,
    /commit\//,
  ];
  await agrees("binlog", options, 10, wanted);
  for (const name of BUILT_IN) await agrees(name, options, 1);
});

test("a key lives until the schedule has it expire, however short its TTL", () =>
  agrees("lease", { readers: 2, params: { lease: 20, ttl: 30 } }, 6, [/expire:/]));

test("a race under timing bounds", () => {
  const options = {
    replicas: 1,
    params: { delay: 555 },
    bounds: { lag: range(500), database: range(50), cache: range(5) },
  };
  return inLab("double-delete", options, async (lab) => {
    const [race] = (await lab.search(scenarioOf(options), searchOptions({}))).races;
    const [{ real }] = await replayForReal(lab, servers, race.witness);
    assert.equal(real, {
      id: 1,
      returned: "v0",
      primary: "v1",
      replicas: ["v1"],
      cache: [{ key: "item:1", value: "v0" }],
    });
  });
});

test("subscribers, with patterns, that lose their connections or die", () => {
  const strategy = {
    async create({ redis, primary }) {
      const heard = [];
      const subscriber = redis.duplicate().on("pmessage", (...parts) => heard.push(parts.join()));
      await subscriber.on("message", (_, id) => heard.push(id)).subscribe("changed:é", "other");
      await subscriber.psubscribe("changed:*");
      return {
        read: (id) =>
          redis
            .set("heard", heard.join())
            .catch(() => {})
            .then(() => select(primary, id)),
        write: (id, value) => update(primary, id, value).then(() => redis.publish("changed:é", value).catch(() => {})),
      };
    },
  };
  return agrees(strategy, { readers: 2, writers: 2, fail: 2, crash: 1 }, 8, [/disconnect:/, /receives$/, /crashes$/]);
});

test("transactions that wait for locks, deadlock and die", () => {
  const strategy = {
    create: ({ primary, redis }) => ({
      read: (id) => select(primary, id),
      async write(id, value) {
        const connection = await primary.getConnection();
        try {
          await connection.beginTransaction();
          for (const row of [id, 3 - id]) await update(connection, row, value);
          await connection.commit();
        } catch (error) {
          await redis.set("error", error.code);
        }
        connection.release();
      },
    }),
  };
  const clients = [1, 2].map((id) => [{ op: "write", id }]);
  const invariants = { "no deadlock": ({ cache }) => !cache.has("error") };
  return inLab(strategy, { invariants }, async (lab) => {
    const { races } = await sampleForReal(lab, servers, scenarioOf({ clients, keys: 2 }), 8);
    assert.equal(races[0].real.cache, [{ key: "error", value: "ER_LOCK_DEADLOCK" }]);
    const crashing = await sampleForReal(
      lab,
      servers,
      scenarioOf({ clients, keys: 2, replicas: 1, crash: 1 }),
      FULL ? 120 : 12,
    );
    assert.ok(crashing.entries.some((entry) => entry.endsWith("is lost")));
  });
});

test("a transaction stays on its replica, which refuses writes", () => {
  const strategy = {
    create: ({ primary, replica }) => ({
      async read(id) {
        const connection = await replica.getConnection();
        await connection.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
        await update(connection, id, "wrong").catch(() => {});
        await connection.beginTransaction();
        for (let again = 0; again < 3; again++) await select(connection, id);
        await connection.commit();
        connection.release();
        return select(replica, id);
      },
      write: (id, value) => update(primary, id, value),
    }),
  };
  return agrees(strategy, { writers: 2, replicas: 2 }, 6, [/by route 1/]);
});

test("every type of key, MULTI, WATCH, unordered replies and errors", () => {
  const strategy = {
    create: ({ primary, redis }) => ({
      async read(id) {
        await redis.watch("list");
        await redis.hgetall("hash");
        await redis.multi().smembers("set").lpop("hash").zrange("zset", 0, -1, "WITHSCORES").keys("*").exec();
        await redis.del(
          "none",
          ...(await redis.smembers("set")),
          ...(await redis.scan(0, "COUNT", 100))[1].map((key) => `${key}!`),
        );
        await redis.eval("return redis.call('nothing' .. 1 .. nil)", 0).catch(() => {});
        await redis.info("server");
        return select(primary, id);
      },
      async write(id, value) {
        await update(primary, id, value);
        await redis.hset("hash", { z: value.repeat(100), b: 1, é: 2, a: 3 });
        await redis.sadd("set", "z", value, "b", "a");
        await redis.zadd("zset", 0.1, value, "-inf", "least");
        await redis.rpush("list", value, Buffer.from([0, 255]));
        await redis.expire("list", 5);
      },
    }),
  };
  return agrees(strategy, { readers: 2, writers: 2, evict: 1 }, 6, [/evict:/, /expire:/]);
});

test("a command that reads a TTL gets the model's", () => {
  const strategy = {
    create: ({ primary, redis }) => ({
      async read(id) {
        await redis.set("left", `${await redis.pttl("mark")} ${await redis.ttl("mark")}`);
        await redis.rename("mark", "moved").catch(() => {});
        return select(primary, id);
      },
      async write(id, value) {
        await redis.set("mark", value, "EX", 60);
        await new Promise((resolve) => setTimeout(resolve, 2000));
        await update(primary, id, value);
      },
    }),
  };
  return agrees(strategy, { readers: 2, writers: 2 }, 6);
});

test("a schema of the user's, its clock, and its rows from a replica's binlog", () => {
  const strategy = {
    schema: `CREATE DATABASE shop CHARACTER SET utf8mb4 COLLATE utf8mb4_bin; USE shop;
      CREATE TABLE goods (id INT UNSIGNED PRIMARY KEY AUTO_INCREMENT, body JSON, price DECIMAL(6, 2), ratio FLOAT,
        size ENUM('s', 'm'), bytes VARBINARY(8), code BINARY(3), note TEXT, big BIGINT, day DATE, flag BOOL,
        at DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3), seen TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);
      INSERT INTO goods (body, price, ratio, size, bytes, code, note, big, day, flag)
        VALUES ('"v0"', 1.5, 0.1, 'm', X'00ff', X'01', 'é 😀', -5, '2024-02-29', TRUE);`,
    truth: "SELECT body FROM goods WHERE id = ?",
    create: ({ primary, redis }) => ({
      async read(id) {
        const [[row]] = await primary.query("SELECT *, note = 'É 😀' AS same FROM goods WHERE id = ?", [id]);
        await redis.set("row", JSON.stringify(row));
        return row.body;
      },
      async write(id, value) {
        await new Promise((resolve) => setTimeout(resolve, 1500));
        await primary.execute("UPDATE goods SET body = ?, at = NOW(3) WHERE id = ?", [JSON.stringify(value), id]);
        const [{ insertId }] = await primary.query("INSERT INTO goods (price) VALUES (2), (3)");
        await primary.query("DELETE FROM goods WHERE id = ?", [insertId]);
      },
    }),
    worker: ({ binlog, redis }) =>
      binlog.subscribe((change) => redis.set("change", JSON.stringify(change)), { from: "replica" }),
  };
  return agrees(strategy, { replicas: 2, crash: 1 }, 5, [/binlog/]);
});

test("a dump from MySQL 8, whose collations MariaDB lacks", () => {
  const strategy = {
    schema: `/*!40101 SET NAMES utf8mb4 */;
      CREATE DATABASE IF NOT EXISTS \`shop\`;
      DROP TABLE IF EXISTS \`items\`;
      CREATE TABLE \`items\` (\`id\` int NOT NULL, \`value\` varchar(64), \`tag\` text COLLATE utf8mb4_0900_bin, PRIMARY KEY (\`id\`))
        ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
      LOCK TABLES \`items\` WRITE;
      /*!40000 ALTER TABLE \`items\` DISABLE KEYS */;
      INSERT INTO \`items\` VALUES (1,'v0','utf8mb4_0900_bin');
      UNLOCK TABLES;`,
    create: ({ primary }) => ({
      async read(id) {
        await primary.query("SELECT tag, value = 'V0' AS a, value = 'v0 ' AS b, tag = UPPER(tag) AS c FROM items");
        return select(primary, id);
      },
      write: (id, value) => update(primary, id, value),
    }),
  };
  return agrees(strategy, { replicas: 1 }, 2);
});

test("connections to either store drop, with replies in one chunk and two workers", async () => {
  const scenario = { faults: { fail: 2, "db-fail": 1 }, workers: 2 };
  const options = { readers: 3, writers: 2, processes: 1, replicas: 1, scenario };
  await agrees("lease-binlog", options, 10, [/is cut off$/, /#\d drops$/, /and drops$/, /with 1 more$/, /^worker-B/]);
});

test("a failover loses what the real replica had not received", async () => {
  const scenario = { ...scenarioOf({}), faults: { failover: 1 } };
  await inLab("../traps/commit-reply-lost.mjs", {}, async (lab) => {
    const [{ witness }] = (await lab.search(scenario, searchOptions({}))).races;
    assert.ok(witness.schedule.includes("cache failover:lag"));
    const [{ real }] = await replayForReal(lab, servers, witness);
    assert.equal([real.returned, real.primary], ["v0", "v1"]);
  });
  await agrees("lease", { readers: 2, params: { ttl: 1000 }, scenario }, 5, [/promote/, /expire:/]);
});

test("blocking commands wait, are served in order, time out and are dropped", () => {
  const strategy = {
    create: ({ primary, redis }) => ({
      read: (id) => select(primary, id),
      async write(id, value) {
        await update(primary, id, value);
        await redis
          .multi()
          .rpush("jobs", value)
          .xadd("log", "*", "value", value)
          .exec()
          .catch(() => {});
      },
    }),
    worker({ redis }) {
      const loop = async (take) => {
        const own = redis.duplicate();
        for (;;) await redis.set("taken", String(await take(own).catch(() => "failed"))).catch(() => {});
      };
      void loop((own) => own.blpop("jobs", 5));
      void loop((own) => own.xread("BLOCK", 0, "STREAMS", "log", "$"));
    },
  };
  return agrees(strategy, { writers: 2, scenario: { workers: 2, faults: { fail: 1 } } }, 6, [/timeout:/]);
});

test("keyspace notifications in a numbered database tell of nothing that the replay does to hold a TTL", () => {
  const strategy = {
    async create({ primary, redis }) {
      const [own, subscriber] = [redis.duplicate({ db: 2 }), redis.duplicate()];
      await subscriber.on("pmessage", () => {}).psubscribe("__key*", "*");
      return {
        read: (id) => own.ttl("mark").then(() => select(primary, id)),
        write: (id, value) => own.set("mark", value, "EX", 1).then(() => update(primary, id, value)),
      };
    },
  };
  return agrees(strategy, { writers: 2 }, 4, [/expire:mark \(database 2\)/, /receives/]);
});

test("a setup that migrates a schema of several files, with the right answer from the data that it left", () => {
  const strategy = {
    schema: new URL("../sim/mysql/drizzle/", import.meta.url),
    dataKeys: ["views"],
    async setup({ primary, redis }) {
      await primary.query("SELECT VERSION(), COUNT(*) FROM information_schema.tables");
      await primary.query("CREATE TABLE memos (id INT PRIMARY KEY) COLLATE utf8mb4_0900_ai_ci");
      await primary.query("INSERT INTO memos VALUES (1)");
      await primary.query("CREATE TABLE IF NOT EXISTS memos (id INT)");
      await primary.query("ALTER TABLE memos ADD body JSON");
      await redis.mset("greeting", "hello", "views", 5);
    },
    create: ({ primary, replica, redis }) => ({
      reads: {
        async note() {
          const [greeting, views, cached] = await redis.mget("greeting", "views", "note");
          const body = cached ?? String((await replica.query("SELECT body FROM memos"))[0][0].body);
          await redis.set("note", body);
          return { greeting, views, body };
        },
      },
      writes: { edit: (n) => primary.query("UPDATE memos SET body = ?", [`${n}`]).then(() => redis.incr("views")) },
    }),
  };
  const clients = [[{ op: "read", name: "note" }], [{ op: "write", name: "edit" }]];
  return inLab(strategy, {}, async (lab) => {
    const [{ witness }] = (await lab.search(scenarioOf({ clients, replicas: 1 }), searchOptions({}))).races;
    const [{ real }] = await replayForReal(lab, servers, witness);
    assert.equal(JSON.parse(real.returned), { greeting: "hello", views: "6", body: "null" });
    assert.equal(JSON.parse(real.primary), { greeting: "hello", views: "6", body: "1" });
    assert.equal([real.read, real.difference.field], ["note", "body"]);
  });
});

const TRAPS = {
  "binlog-before-commit.mjs": {},
  "one-chunk.mjs": { processes: 1 },
  "watch-reconnect.mjs": { fail: 1 },
  "resend.mjs": { writers: 2, fail: 1 },
  "sliding-ttl.mjs": {},
  "lww-clock.mjs": {},
};

for (const [file, options] of Object.entries(TRAPS)) {
  test(`the race in ${file} happens on real servers`, () =>
    inLab(`../traps/${file}`, {}, async (lab) => {
      const [{ witness }] = (await lab.search(scenarioOf(options), searchOptions({ search: "auto" }))).races;
      const [{ real }] = await replayForReal(lab, servers, witness);
      assert.match(real.returned, /^v\d$/);
      assert.is.not(real.returned, real.primary);
    }));
}

test("generated strategies", () => {
  const scenario = scenarioOf({ readers: 2, writers: 2, processes: 2, replicas: 1, fail: 1, evict: 1, crash: 1 });
  const property = fc.asyncProperty(plans, fc.nat(), (plan, seed) =>
    inLab(strategyOf(plan), {}, (lab) => sampleForReal(lab, servers, scenario, 1, seed).then(() => true)),
  );
  return fc.assert(property, { ...runs(FULL ? 200 : 10), endOnFailure: true, includeErrorInReport: true });
});

test("the examples, with their caching libraries, query builders and schemas", async () => {
  const files = [
    "async-cache-dedupe.mjs",
    "bentocache.mjs",
    "cache-manager.mjs",
    "drizzle/strategy.ts",
    "kysely/strategy.ts",
  ];
  for (const file of files) await agrees(`../../examples/${file}`, {}, 1);
});

test.run();
