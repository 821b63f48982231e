// The process's side of connections: addresses, chunks, drops and outages, with the test as the scheduler.
import { connect } from "node:net";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { programOf } from "#lab/sim/process/load";
import { withRuntime } from "#lab/sim/process/runtime";
import { search } from "../../support/lab.js";
import { drive, failureOf, READ, reading } from "../process/drive.js";
import { commandsOf, runInLab, sends } from "./rig.js";

const [{ Redis }, { createClient }, mysql, mariadb] = await withRuntime(() =>
  Promise.all(["ioredis", "redis", "mysql2/promise", "mariadb"].map((name) => import(name))),
);

const kinds = ({ outputs }) => outputs.map(({ kind }) => kind);
const timers = ({ outputs }) => outputs.filter(({ kind }) => kind === "timer");
const reply = (op, ...values) => ({ kind: "reply", op, reply: { values } });
const done = (op) => ({ kind: "reply", op, reply: { result: { affectedRows: 1, changedRows: 1, insertId: 0 } } });
const dropped = (connection, outage) => ({ kind: "push", connection, push: { kind: "disconnected", outage } });
const request = (number) => ({ ...READ, request: number, call: { op: "read", id: number } });
const serving = (read) => programOf({ create: (context) => ({ read: read(context), write() {} }) }, "test");

test("the three hosts answer on any port, and `hosts` adds addresses", async () => {
  const hosts = { "localhost:6379": "cache", "db.invalid": "replica", "/run/db.sock": "primary" };
  const run = await runInLab(
    async () => {
      await new Redis().get("a");
      await new Redis("redis://user:secret@cache:1/0").get("b");
      for (const options of [{ host: "db.invalid", port: 1 }, { socketPath: "/run/db.sock" }]) {
        await (await mysql.createConnection(options)).query("SELECT 1");
      }
    },
    { strategy: { hosts } },
  );
  assert.equal(
    sends(run).map(({ command }) => command.server ?? command.store),
    ["cache", "cache", "replica", "primary"],
  );
});

test("any other address is refused with its line and what to add, though the code catches every error", async () => {
  for (const [dial, expected] of [
    [() => new Redis("redis://other.invalid").on("error", () => {}), 'hosts: { "other.invalid:6379": "cache" }'],
    [() => mysql.createConnection({ host: "db.invalid" }), 'hosts: { "db.invalid:3306": "primary" }'],
    [() => createClient({ url: "rediss://other.invalid" }).connect(), '"other.invalid:6379": "cache"'],
    [() => connect({ host: "constructor", port: 1 }), "connects to constructor:1"],
  ]) {
    const { message } = await failureOf(runInLab(async () => Promise.resolve(dial()).catch(() => {})));
    assert.match(message, expected);
  }
});

test("a driver at the other kind of server is refused, and does not wait for ever", async () => {
  for (const [script, expected] of [
    [() => new Redis({ host: "primary" }).get("a"), "other than a MySQL login"],
    [() => mysql.createConnection({ host: "cache", port: 3306 }), "MySQL driver"],
    [() => new Redis.Cluster([{ host: "cache" }]).get("a"), "Redis Cluster client is not modelled"],
    [() => mysql.createConnection({ host: "primary", charset: "latin1" }), "not UTF-8"],
  ]) {
    assert.match((await failureOf(runInLab(script))).message, expected);
  }
});

test("TLS connects, and changes no command", async () => {
  const run = await runInLab(async () => {
    await new Redis("rediss://cache").set("a", 1);
    const client = await createClient({ url: "rediss://cache" }).connect();
    const one = await mysql.createConnection({ host: "primary", ssl: { verifyIdentity: true } });
    const other = await mariadb.createConnection({ host: "primary", ssl: true });
    return [await client.get("a"), (await one.query("SELECT 1 AS n"))[0], [...(await other.query("SELECT 'a' AS n"))]];
  });
  assert.equal(run.value, ["1", [{ n: 1 }], [{ n: "a" }]]);
  assert.equal(commandsOf(run), ["set a 1", "get a", "SELECT 1 AS n", "SELECT 'a' AS n"]);
});

test("connecting is an event only if something else could happen meanwhile", async () => {
  const first = (body, options) => drive(reading(body), (deliver) => deliver(READ), options);
  const query = ({ primary }) => primary.query("A");
  assert.equal(kinds(await first(query)), ["send"]);
  const connecting = { kind: "timer", op: 0, delayMs: 0, immediate: true, connecting: true };
  assert.equal((await first(query, { shared: true })).outputs, [connecting]);
  const beside = await first((context) => Promise.all([context.redis.get("a"), query(context)]));
  assert.equal(beside.outputs[1], { ...connecting, op: 1 });
  assert.equal(kinds(await first(({ redis }) => redis.get("a"), { shared: true })), ["send"]);
});

test("the replies of one chunk resolve together, and those of two do not", async () => {
  async function order(inputs) {
    const seen = [];
    const program = reading(({ redis }) => {
      const deep = async () => await redis.get("deep");
      return Promise.all([deep().then(() => seen.push("deep")), redis.get("b").then(() => seen.push("shallow"))]);
    });
    await drive(program, async (deliver) => {
      for (const input of [READ, ...inputs]) await deliver(input);
    });
    return seen;
  }
  const parts = [reply(0, "a"), reply(1, "b")];
  assert.equal(await order(parts), ["deep", "shallow"]);
  assert.equal(await order([{ kind: "chunk", parts }]), ["shallow", "deep"]);
});

test("an error reply fails one command, and its connection stays", async () => {
  const program = reading(async ({ primary }) => {
    const { message } = await primary.query("A").catch((error) => error);
    await primary.query(message);
  });
  await drive(program, async (deliver) => {
    await deliver(READ);
    const [{ connection, command }] = sends(await deliver({ kind: "reply", op: 0, reply: { failure: "Too busy" } }));
    assert.equal([connection, command.sql], [0, "Too busy"]);
  });
});

test("after a drop ioredis waits, and resends on a new connection", async () => {
  await drive(
    reading(({ redis }) => redis.incr("a")),
    async (deliver) => {
      await deliver(READ);
      assert.equal((await deliver(dropped(0))).outputs, [{ kind: "timer", op: 1, delayMs: 50, reconnects: true }]);
      const command = { store: "cache", calls: [["incr", "a"]] };
      assert.equal((await deliver({ kind: "timer", op: 1 })).outputs, [
        { kind: "send", op: 2, connection: 1, command, request: 0 },
      ]);
      assert.equal((await deliver(reply(2, 2))).outputs, [{ kind: "end", request: 0, value: "2" }]);
    },
  );
});

test("an outage ends once the driver has given up, and takes as long as its attempts do", async () => {
  async function outcome(options) {
    const script = async ({ redis }) => {
      const client = redis.duplicate(options);
      const attempt = () => client.incr("drop-before-1").catch(({ name }) => name);
      return [await attempt(), await attempt()];
    };
    const { value, nowMs, reactions } = await runInLab(script, { outage: true });
    return { value, nowMs, events: reactions.length };
  }
  const gaveUp = ["MaxRetriesPerRequestError", 1];
  // The request, the drop, the timers and the reply, after the boot. The delays are 50, 100, 150 and so on.
  assert.equal(await outcome({}), { value: gaveUp, nowMs: 25 * 21 * 22, events: 7 });
  assert.equal(await outcome({ maxRetriesPerRequest: 3 }), { value: gaveUp, nowMs: 500, events: 7 });
  assert.equal(await outcome({ maxRetriesPerRequest: 1 }), { value: gaveUp, nowMs: 150, events: 6 });
  assert.equal(await outcome({ maxRetriesPerRequest: 0 }), { value: gaveUp, nowMs: 50, events: 5 });
  assert.equal((await outcome({ maxRetriesPerRequest: null })).value, [1, 2]);
  assert.equal((await outcome({ retryStrategy: (attempt) => (attempt > 3 ? null : 10) })).value, ["Error", "Error"]);
});

test("a command that waited in a pool's queue says which request it serves", async () => {
  const single = (pool, id) => pool.query(`Q${id}`);
  const held = async (pool, id) => {
    const connection = await pool.getConnection();
    await connection.query(`Q${id}`);
    connection.release();
  };
  for (const use of [single, held]) {
    const program = serving(({ mysql2 }) => {
      const pool = mysql2.createPool({ host: "primary", connectionLimit: 1 }).promise();
      return (id) => use(pool, id);
    });
    await drive(program, async (deliver) => {
      assert.equal(sends(await deliver(request(1)))[0].request, undefined);
      assert.equal(kinds(await deliver(request(2))), []);
      const [{ command, request: served }] = sends(await deliver(done(0)));
      assert.equal([command.sql, served], ["Q2", 2]);
    });
  }
});

test("CLIENT ID is refused, since each process numbers its own connections", async () => {
  const { message } = await failureOf(search({ create: ({ redis }) => ({ read: () => redis.client("ID") }) }));
  assert.match(message, "CLIENT ID is not modelled");
});

test("automatic pipelining holds commands back, and each says which request it serves", async () => {
  const program = serving(({ redis }) => {
    const client = redis.duplicate({ enableAutoPipelining: true });
    return (id) => client.get(id);
  });
  await drive(program, async (deliver) => {
    const [{ op }] = timers(await deliver(request(1)));
    assert.equal(kinds(await deliver(request(2))), []);
    const sent = sends(await deliver({ kind: "timer", op }));
    assert.equal(
      sent.map(({ command, request: served }) => [command.calls[0][1], served]),
      [
        ["1", undefined],
        ["2", 2],
      ],
    );
  });
});

test("a connection of a pool may reach another replica with each loan, and any other stays with its own", async () => {
  const run = await runInLab(async ({ replica, mysql2 }) => {
    const twice = async (target) => [await target.query("SELECT 1"), await target.query("SELECT 1")];
    await twice(replica);
    await twice(await replica.getConnection());
    await twice(mysql2.createConnection({ host: "replica" }).promise());
  });
  assert.equal(
    sends(run).map(({ command }) => command.held),
    [undefined, undefined, "first", "later", "first", "later"],
  );
});

test("code that only ever connects is refused", async () => {
  const script = async ({ primary }) => {
    for (const connection = await primary.getConnection(); ;) await connection.ping();
  };
  assert.match((await failureOf(runInLab(script))).message, "endless loop");
});

test.run();
