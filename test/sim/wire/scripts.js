// One script for each driver. It must give the same results in the lab as on a real server.
import { once } from "node:events";

const failure = (promise) =>
  promise.then(
    (value) => ({ value }),
    (error) => ({ error: error.errno ?? error.code ?? error.message.split(" ")[0] }),
  );

const words = (text) => text.split(" ");

/** Every reply whose type or shape is not the plain one, in either version of RESP. */
const CALLS = [
  ["SET s OK", "GET s", "SET s b GET", "SET s c NX", "TYPE s", "PING", "PING hello", "ECHO é", "MGET s none"],
  ["INCRBY n 9007199254740993", "INCRBYFLOAT f 1.5", "INCR s", "GET", "MSET a 1 b 2", "RENAME b c", "SELECT 0"],
  ["HSET h a 1 b 2", "HGETALL h", "HGETALL none", "HGETALL s", "HMGET h a z", "HSCAN h 0", "HINCRBYFLOAT h a 0.5"],
  ["SADD t 1 2", "SMEMBERS t", "SMEMBERS none", "SINTER t t", "SMISMEMBER t 1 3", "SISMEMBER t 1"],
  ["RPUSH l a b", "LPOP l 1", "LPOP none 1", "LRANGE l 0 -1", "LSET l 0 c"],
  ["ZADD z 1 a 2.5 b inf c 4 d 5 e", "ZADD z INCR 1 a", "ZADD z NX INCR 1 a", "ZINCRBY z 1 a", "ZSCORE z c"],
  ["ZSCORE z none", "ZMSCORE z a none", "ZRANK z a", "ZRANGE z 0 -1", "ZRANGE z 0 -1 WITHSCORES", "ZSCAN z 0"],
  ["ZREVRANGEBYSCORE z 4 1 WITHSCORES", "BZPOPMIN z 1", "ZPOPMIN z", "ZPOPMAX z 2", "ZPOPMIN none"],
  ["XADD x 1-1 a b", "XRANGE x - +", "XREAD STREAMS x 0", "XREAD STREAMS x 1-1"],
  ["CLIENT SETNAME app", "CLIENT GETNAME", "EVALSHA 0000000000000000000000000000000000000000 0"],
]
  .flat()
  .map(words);
const LUA = "return {1, 'a', false, {redis.call('HGETALL', KEYS[1])}}";
const BYTES = Buffer.of(0, 255, 13, 10);

export async function ioredisScript({ Redis }, address) {
  const redis = new Redis({ ...address, stringNumbers: true }).on("error", () => {});
  const seen = { offline: await Promise.all([redis.set("early", "日本"), redis.get("early")]), calls: [] };
  for (const [name, ...args] of CALLS) seen.calls.push([name, await failure(redis.call(name, ...args))]);
  await redis.set("bytes", BYTES);
  seen.bytes = await redis.getBuffer("bytes");
  redis.defineCommand("mixed", { numberOfKeys: 1, lua: LUA });
  seen.scripts = [await redis.mixed("h"), await redis.mixed("h")];
  seen.pipeline = await redis.pipeline().set("p", 1).client("GETNAME").hgetall("h").exec();
  seen.transaction = await redis.multi().hgetall("h").zscore("z", "d").set("p", 2).exec();
  seen.aborted = await failure(redis.multi().set("p", 3).call("GET").exec());

  const other = redis.duplicate({ enableAutoPipelining: true }).on("error", () => {});
  seen.autoPipelined = await Promise.all([other.incr("auto"), other.incr("auto"), other.get("auto")]);
  await redis.watch("p");
  await other.set("p", 4);
  seen.watched = await redis.multi().set("p", 5).exec();

  seen.resent = [await redis.incr("drop-before-1"), await redis.incr("drop-after-1")];
  await redis.watch("p");
  await redis.get("drop-before-2");
  await other.set("p", 6);
  seen.watchLost = await redis.multi().set("p", 7).exec();

  const subscriber = redis.duplicate().on("error", () => {});
  seen.subscribed = [await subscriber.subscribe("a", "b"), await subscriber.psubscribe("c*")];
  seen.whileSubscribed = [await failure(subscriber.get("p")), await subscriber.ping()];
  await subscriber.ping("drop-before-3");
  const messages = Promise.all([once(subscriber, "message"), once(subscriber, "pmessage")]);
  seen.published = [await redis.publish("a", "é"), await redis.publish("cd", "m")];
  seen.messages = await messages;
  seen.unsubscribed = [await subscriber.punsubscribe("c*"), await subscriber.unsubscribe()];

  subscriber.disconnect();
  seen.quit = await Promise.all([redis.get("p"), redis.quit(), other.quit()]);
  seen.closed = await failure(redis.get("p"));
  return seen;
}

export const nodeRedisScript =
  (options) =>
  async ({ createClient, RESP_TYPES }, { host, port, password }) => {
    const redis = createClient({ socket: { host, port }, password, ...options }).on("error", () => {});
    await redis.connect();
    const seen = { calls: [] };
    // This shows which replies are a status, and which a set or a map.
    const typeMapping = RESP_TYPES && {
      [RESP_TYPES.BLOB_STRING]: Buffer,
      [RESP_TYPES.SET]: Set,
      [RESP_TYPES.MAP]: Map,
    };
    for (const call of CALLS) seen.calls.push([call[0], await failure(redis.sendCommand(call, { typeMapping }))]);
    await redis.set("bytes", BYTES, { PX: 60_000 });
    seen.bytes = await redis.sendCommand(["GET", "bytes"], { typeMapping, returnBuffers: true });
    seen.script = await redis.eval(LUA, { keys: ["h"] });
    seen.together = await Promise.all([redis.incr("i"), redis.hGetAll("h"), redis.zRangeWithScores("z", 0, -1)]);
    seen.transaction = await redis.multi().hGetAll("h").zScore("z", "d").set("p", "2").exec();

    const other = redis.duplicate().on("error", () => {});
    await other.connect();
    await redis.watch("p");
    await other.set("p", "4");
    seen.watched = await failure(redis.multi().set("p", "5").exec());

    seen.dropped = [];
    for (const key of ["drop-before-1", "drop-after-1"]) {
      seen.dropped.push("error" in (await failure(redis.incr(key))), await redis.get(key));
    }
    await redis.watch("p");
    await failure(redis.get("drop-before-2"));
    await other.set("p", "6");
    await redis.ping();
    seen.watchLost = await failure(redis.multi().set("p", "7").exec());

    const messages = [];
    await other.subscribe(["a", "b"], (...args) => messages.push(args));
    await other.pSubscribe("c*", (...args) => messages.push(args));
    await failure(other.ping("drop-before-3"));
    if (!other.isReady) await new Promise((resolve) => other.once("ready", resolve));
    seen.published = [await redis.publish("a", "é"), await redis.publish("cd", "m")];
    await other.unsubscribe(["a", "b"]);
    await other.pUnsubscribe();
    seen.messages = messages;
    seen.quit = [await other.quit(), await redis.quit(), await failure(redis.get("p"))];
    return seen;
  };

export const SCHEMA = `CREATE TABLE t (
  id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(40) UNIQUE, flag TINYINT(1), small TINYINT UNSIGNED, big BIGINT,
  price DECIMAL(8, 2), ratio DOUBLE, single FLOAT, day DATE, at DATETIME(3), span TIME, body TEXT, data BLOB
)`;
const INSERT = "INSERT INTO t VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const AT = new Date("2030-01-02T03:04:05.678Z");
const row = (name) => [
  name,
  true,
  200,
  "-9007199254740991",
  "1.50",
  0.1,
  1.5,
  "2030-01-02",
  AT,
  "03:04:05",
  "é?'\\",
  BYTES,
];
const UPSERT = "INSERT INTO t (id, name) VALUES (1, 'text') ON DUPLICATE KEY UPDATE name = 'text'";

/** `run(target, method, sql, values)` gives rows, or a header as a list. */
async function sqlScript({ connect, pool, run, keepsFoundRows }) {
  const one = await connect({});
  const seen = {
    inserted: [await run(one, "query", INSERT, row("text")), await run(one, "execute", INSERT, row("日本"))],
  };
  await run(one, "execute", INSERT, Array(12).fill(null));
  for (const method of ["query", "execute"]) {
    seen[method] = [
      await run(one, method, "SELECT * FROM t WHERE id > ? ORDER BY id", [0]),
      await run(one, method, "SELECT '?' AS mark, COUNT(*) AS n FROM t /* ? */ WHERE name = ?", ["text"]),
      await run(one, method, "SELECT id FROM t WHERE id = ?", [9]),
      await run(one, method, "UPDATE t SET small = ? WHERE id < 3", [7]),
      await failure(run(one, method, "UPDATE t SET name = ? WHERE id = 2", ["text"])),
      await failure(run(one, method, "SELECT nothing FROM t WHERE id = ?", [1])),
    ];
  }
  await one.ping();
  const rows =
    one.queryStream?.("SELECT id FROM t ORDER BY id") ?? one.connection.query("SELECT id FROM t ORDER BY id").stream();
  seen.streamed = await rows.toArray();

  const strict = await connect({ ...keepsFoundRows, multipleStatements: true });
  seen.changedOnly = [
    await run(strict, "query", "UPDATE t SET small = 7"),
    await run(strict, "query", UPSERT),
    await run(one, "query", UPSERT),
  ];
  await strict.query("UPDATE t SET small = 8; UPDATE t SET small = small + 1");
  seen.script = await failure(strict.query("UPDATE t SET small = small + 1; SELECT nothing FROM t; DELETE FROM t"));

  const small = () => run(strict, "query", "SELECT small FROM t WHERE id = 1");
  seen.transactions = [];
  for (const ending of ["commit", "rollback", "reset"]) {
    // mariadb resets a connection only on a MariaDB server, and the model is of MySQL.
    if (ending === "reset" && "info" in one) break;
    await one.beginTransaction();
    await run(one, "execute", "UPDATE t SET small = small + 1 WHERE id = 1");
    const during = await small();
    await one[ending]();
    seen.transactions.push(during, await small());
  }

  const pooled = await pool({ connectionLimit: 1 });
  seen.queued = await Promise.all([1, 2].map((id) => run(pooled, "execute", "SELECT name FROM t WHERE id = ?", [id])));
  seen.dropped = [];
  for (const name of ["drop-before-1", "drop-after-1"]) {
    const outcome = await failure(run(pooled, "query", "UPDATE t SET body = ? WHERE id = 1", [name]));
    seen.dropped.push(outcome, await run(pooled, "query", "SELECT body FROM t WHERE id = 1"));
  }
  await one.beginTransaction();
  seen.droppedTransaction = [
    await failure(run(one, "query", "UPDATE t SET body = 'drop-after-2' WHERE id = 2")),
    await run(strict, "query", "SELECT body FROM t WHERE id = 2 FOR UPDATE"),
  ];
  await Promise.all([strict.end(), pooled.end()]);
  return seen;
}

const header = ({ affectedRows, insertId, changedRows }) => [affectedRows, insertId, changedRows];

export function mysql2Script(driver, address) {
  const options = { ...address, timezone: "Z", supportBigNumbers: true };
  return sqlScript({
    connect: async (more) => (await driver.createConnection({ ...options, ...more })).on("error", () => {}),
    pool: (more) => driver.createPool({ ...options, ...more }),
    keepsFoundRows: { flags: "-FOUND_ROWS" },
    async run(target, method, sql, values) {
      const [result] = await target[method](sql, values);
      return Array.isArray(result) ? result : header(result);
    },
  });
}

export function mariadbScript(driver, address) {
  return sqlScript({
    async connect(more) {
      const connection = await driver.createConnection({ ...address, ...more });
      connection.on("error", () => {});
      return connection;
    },
    pool: (more) => driver.createPool({ ...address, ...more }),
    keepsFoundRows: { foundRows: false },
    async run(target, method, sql, values) {
      const result = await target[method](sql, values);
      return Array.isArray(result) ? [...result] : header(result);
    },
  });
}

/** The name of each script, the package that it runs, and the store that it needs. */
export const DRIVERS = [
  ["ioredis 5", "ioredis", "cache", ioredisScript],
  ["ioredis 6", "ioredis6", "cache", ioredisScript],
  ["iovalkey", "iovalkey", "cache", ioredisScript],
  ["redis 4", "redis4", "cache", nodeRedisScript({})],
  ["redis 5", "redis5", "cache", nodeRedisScript({})],
  ["redis 5 over RESP3", "redis5", "cache", nodeRedisScript({ RESP: 3 })],
  ["redis 6", "redis", "cache", nodeRedisScript({})],
  ["mysql2", "mysql2/promise", "primary", mysql2Script],
  ["mariadb", "mariadb", "primary", mariadbScript],
];
