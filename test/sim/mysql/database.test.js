import { defaultSchema } from "#lab/sim/mysql/default-schema";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openLab } from "./lab.js";

const SELECT = "SELECT value FROM items WHERE id = 1";
const update = (value, id = 1) => `UPDATE items SET value = '${value}' WHERE id = ${id}`;

test("each replica applies whole commits in order, in a lane of its own", () => {
  const lab = openLab({ replicas: 2 });
  for (const sql of ["BEGIN", update("v1"), update("v2", 2), "COMMIT", update("v3")]) lab.run("w/0", sql);
  assert.equal(lab.commits[1], {
    server: 0,
    changes: [
      { table: "items", before: { id: 1, value: "v1", version: 0 }, after: { id: 1, value: "v3", version: 0 } },
    ],
  });
  assert.equal(
    lab.tasks.map(({ lane }) => lane),
    ["replica/1", "replica/2", "replica/1", "replica/2"],
  );
  assert.equal(lab.tasks[0].delay, { within: "lag" });
  lab.database.run(lab.tasks[1].task);
  assert.equal(lab.commits[2], { ...lab.commits[0], server: 2 });
  assert.equal(
    [0, 1, 2].map((server) => lab.database.truth(server, 1)),
    ["v3", "v0", "v1"],
  );
  assert.equal(
    [0, 1].map((route) => lab.run("r/0", SELECT, "replica", route)),
    [[["v0"]], [["v1"]]],
  );
});

test("a statement that changes nothing commits nothing", () => {
  const lab = openLab({ replicas: 1 });
  assert.equal(lab.send("w/0", update("v0")).result, { affectedRows: 1, changedRows: 0, insertId: 0 });
  assert.equal([lab.commits, lab.tasks, lab.clockReads], [[], [], 0]);
});

test("equal commits that are pending together have different task names", () => {
  const lab = openLab({ replicas: 1 });
  for (const value of ["v1", "v2", "v1"]) lab.run("w/0", update(value));
  assert.is(new Set(lab.tasks.map(({ task }) => task)).size, 3);
});

test("a transaction stays on its replica, with its snapshot", () => {
  const lab = openLab({ replicas: 2 });
  lab.run("r/0", "BEGIN", "replica", 1);
  lab.run("r/0", SELECT, "replica", 1);
  lab.run("w/0", update("v1"));
  for (const { task } of lab.tasks) lab.database.run(task);
  assert.equal(lab.run("r/0", SELECT, "replica", 0), [["v0"]]);
});

test("the replica pool is read-only, even when it reads the primary", () => {
  const lab = openLab();
  assert.is(lab.run("w/0", update("v1"), "replica"), "ER_OPTION_PREVENTS_STATEMENT");
  lab.run("w/0", update("v1"));
  assert.equal(lab.run("r/0", SELECT, "replica"), [["v1"]]);
});

test("REPEATABLE READ keeps the snapshot of its first read, and a locking read sees past it", () => {
  const lab = openLab();
  lab.run("r/0", "BEGIN");
  lab.run("w/0", update("v1"));
  assert.equal(lab.run("r/0", SELECT), [["v1"]]);
  lab.run("w/0", update("v2"));
  assert.equal(
    [SELECT, `${SELECT} FOR SHARE`].map((sql) => lab.run("r/0", sql)),
    [[["v1"]], [["v2"]]],
  );
});

test("a waiting statement goes on when the lock's holder disconnects, which leaves no trace", () => {
  const lab = openLab();
  const start = lab.database.snapshot();
  for (const sql of ["BEGIN", update("v1")]) lab.run("a/0", sql);
  assert.equal(lab.run("r/0", SELECT), [["v0"]]);
  assert.is(lab.run("b/0", `${SELECT} FOR UPDATE`), "waits");
  assert.equal(lab.blocked, ["b/0"]);
  lab.database.disconnect("a/0");
  assert.equal(lab.answer("b/0"), [["v0"]]);
  assert.is(lab.database.snapshot(), start);
});

test("two transactions that lock the same gap deadlock when both insert into it", () => {
  const lab = openLab();
  for (const name of ["a/0", "b/0"])
    for (const sql of ["BEGIN", "SELECT * FROM items WHERE id = 5 FOR UPDATE"]) lab.run(name, sql);
  assert.is(lab.run("a/0", "INSERT INTO items VALUES (5, 'v1', 0)"), "waits");
  assert.is(lab.run("b/0", "INSERT INTO items VALUES (6, 'v2', 0)"), "ER_LOCK_DEADLOCK");
  assert.is(lab.answer("a/0"), 1);
});

test("SKIP LOCKED by key locks the gap after the row that it skips", () => {
  const lab = openLab();
  for (const sql of ["BEGIN", update("v1", 2)]) lab.run("a/0", sql);
  lab.run("b/0", "BEGIN");
  assert.equal(lab.run("b/0", "SELECT * FROM items WHERE id = 2 FOR UPDATE SKIP LOCKED"), []);
  assert.is(lab.run("c/0", "INSERT INTO items VALUES (3, 'v2', 0)"), "waits");
});

test("READ COMMITTED waits for a row that an open transaction has inserted and deleted", () => {
  const lab = openLab();
  for (const sql of ["BEGIN", "INSERT INTO items VALUES (5, 'v1', 0)", "DELETE FROM items WHERE id = 5"])
    lab.run("a/0", sql);
  lab.run("b/0", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
  assert.is(lab.run("b/0", update("v2", 5)), "waits");
});

test("a wait that depends on the optimiser is refused", () => {
  const lab = openLab();
  for (const sql of ["BEGIN", "UPDATE items SET version = 1 WHERE id < 2"]) lab.run("a/0", sql);
  assert.is(lab.run("b/0", update("v1")), "waits");
  assert.throws(() => lab.run("c/0", update("v1", 2)), /depends on the optimiser/);
});

test("holding a row does not make the way to it through an index free", () => {
  const schema = "CREATE TABLE t (id INT PRIMARY KEY, k INT, v INT, KEY (k)); INSERT INTO t VALUES (1, 2, 0)";
  const byIndex = "UPDATE t SET v = v + 1 WHERE k = 2";
  const after = (first) => {
    const lab = openLab({ schema, truth: "SELECT ?" });
    for (const sql of ["BEGIN", first]) lab.run("a/0", sql);
    assert.is(lab.run("b/0", byIndex), "waits");
    return lab.run("a/0", byIndex);
  };
  assert.is(after("SELECT v FROM t WHERE k = 2 FOR UPDATE"), 1);
  assert.throws(() => after("SELECT v FROM t WHERE id = 1 FOR UPDATE"), /depends on the optimiser/);
});

test("NOW() is the time at which a statement began to wait", () => {
  const lab = openLab();
  for (const sql of ["BEGIN", update("v1")]) lab.run("a/0", sql);
  lab.run("b/0", "UPDATE items SET value = NOW() WHERE id = 1");
  lab.nowMs += 5000;
  lab.run("a/0", "COMMIT");
  assert.is(lab.database.truth(0, 1), "2030-01-01 00:00:00");
});

test("the default schema as text gives the same state as no schema", () => {
  assert.is(openLab({ schema: defaultSchema(2) }).database.snapshot(), openLab().database.snapshot());
});

test("the committed rows of a server give one text, whatever else the database holds", () => {
  const schema = "CREATE TABLE t (id SERIAL, v INT); CREATE TABLE log (line TEXT)";
  const [plain, busy] = [0, 1].map(() => openLab({ schema, replicas: 1 }));
  const empty = plain.database.committed(0);
  const [row, line] = ["INSERT INTO t VALUES (1, 1)", "INSERT INTO log VALUES ('a')"];
  for (const sql of [row, line]) plain.run("a/0", sql);
  busy.database.follow();
  for (const sql of ["BEGIN", "INSERT INTO t (v) VALUES (1), (2)", line, "ROLLBACK", "BEGIN", row, line, "COMMIT"])
    busy.run("a/0", sql);
  busy.database.run(busy.tasks[0].task);
  for (const sql of ["BEGIN", "DELETE FROM t"]) busy.run("b/0", sql);
  assert.is(busy.database.committed(0), plain.database.committed(0));
  assert.is(busy.database.committed(1), empty);
  busy.database.restore(busy.database.committed(0));
  assert.equal(busy.run("r/0", "SELECT * FROM t", "replica"), [["1", "1"]]);
  assert.is(busy.send("c/0", "INSERT INTO t (v) VALUES (2)").result.insertId, 2);
  assert.is(busy.run("c/0", line), 1);
});

test("a connection has uncommitted changes until it commits or rolls them back", () => {
  const lab = openLab();
  const steps = ["BEGIN", `${SELECT} FOR UPDATE`, "SAVEPOINT a", update("v1"), "ROLLBACK TO a", update("v2"), "COMMIT"];
  assert.equal(
    steps.map((sql) => (lab.run("a/0", sql), lab.database.hasUncommitted("a/0"))),
    [false, false, false, true, false, true, false],
  );
  assert.is(lab.committer, "a/0");
});

test("a statement touches the tables that it reads, and those that it or a foreign key may change", () => {
  const child = (name, parent, action) =>
    `CREATE TABLE ${name} (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES ${parent} (id) ON DELETE ${action});`;
  const tables = [child("b", "a", "CASCADE"), child("c", "b", "SET NULL"), child("d", "c", "CASCADE")];
  const lab = openLab({ schema: `CREATE TABLE a (id INT PRIMARY KEY); ${tables.join("")}` });
  const touched = (sql) => (lab.run("a/0", sql), lab.touches.splice(0).toSorted((a, b) => a.localeCompare(b)));
  assert.equal(touched("SELECT (SELECT 1 FROM b) FROM a"), ["hit a", "hit b"]);
  assert.equal(touched("INSERT INTO b VALUES (1, 1)"), ["hit a", "store b"]);
  assert.equal(touched("DELETE FROM a WHERE id = 1"), ["store a", "store b", "store c"]);
});

for (const [name, steps] of Object.entries({
  "under autocommit": [update("v1")],
  "by COMMIT": ["BEGIN", update("v1"), "COMMIT"],
  "by the next BEGIN": ["BEGIN", update("v1"), "BEGIN"],
})) {
  test(`a commit ${name} is in a followed binlog before it is visible, and a locking read waits for it`, () => {
    const lab = openLab({ replicas: 1 });
    lab.database.follow();
    assert.is(steps.map((sql) => lab.run("w/0", sql)).at(-1), "waits");
    assert.equal([lab.events.length, lab.commits, lab.blocked], [1, [], []]);
    assert.equal(lab.run("r/0", SELECT), [["v0"]]);
    assert.is(lab.run("r/0", `${SELECT} LOCK IN SHARE MODE`), "waits");
    lab.database.run(lab.tasks[0].task);
    assert.equal(lab.commits, lab.events);
    assert.equal([lab.answer("w/0"), lab.answer("r/0")], [steps.length === 1 ? 1 : 0, [["v1"]]]);
  });
}

test("a commit that is in the binlog outlives its connection", () => {
  const lab = openLab();
  lab.database.follow();
  lab.run("w/0", update("v1"));
  lab.database.disconnect("w/0");
  lab.database.run(lab.tasks[0].task);
  assert.equal([lab.database.truth(0, 1), lab.answer("w/0")], ["v1", "waits"]);
});

test("a write whose locks are uncertain waits for a commit that is in the binlog", () => {
  const lab = openLab();
  lab.database.follow();
  lab.run("a/0", update("v1"));
  assert.is(lab.run("b/0", "UPDATE items SET value = 'v2' WHERE id > 1"), "waits");
  for (const at of [0, 1]) lab.database.run(lab.tasks[at].task);
  assert.equal([lab.answer("b/0"), lab.database.truth(0, 2)], [1, "v2"]);
});

test("a snapshot holds nothing of the tables and rows that are as they began, in the schema or after setup", () => {
  const statements = Array.from({ length: 100 }, (_, at) => [
    `CREATE TABLE t${at} (id SERIAL, v TEXT)`,
    `INSERT INTO t${at} (v) VALUES ('first'), ('second')`,
  ]).flat();
  const [loaded, migrated] = [statements.join(";"), ""].map((schema) => openLab({ schema, replicas: 1 }));
  for (const sql of statements) migrated.run("setup/0", sql);
  migrated.database.restore(migrated.database.baseline());
  const start = loaded.database.snapshot();
  assert.is(migrated.database.snapshot(), start);
  assert.ok(start.length < 200);
  for (const sql of ["BEGIN", "SELECT * FROM t0"]) migrated.run("r/0", sql);
  migrated.run("w/0", "UPDATE t99 SET v = 'v1' WHERE id = 1");
  assert.not.match(migrated.database.snapshot(), "second");
  assert.ok(migrated.database.snapshot().length < 1000);
  assert.equal(migrated.run("r/1", "SELECT v FROM t99", "replica"), [["first"], ["second"]]);
});

test("DDL is part of the state, and reaches a replica in its turn", () => {
  const lab = openLab({ replicas: 1 });
  const start = lab.database.snapshot();
  lab.run("w/0", "CREATE TABLE IF NOT EXISTS items (id INT)");
  assert.is(lab.database.snapshot(), start);
  for (const sql of [update("v1"), "ALTER TABLE items ADD n INT DEFAULT 1 FIRST", "UPDATE items SET n = 2"])
    lab.run("w/0", sql);
  const seen = lab.tasks.map(
    ({ task }) => (lab.database.run(task), lab.run("r/0", "SELECT * FROM items", "replica")[0].join()),
  );
  assert.equal(seen, ["1,v1,0", "1,1,v1,0", "2,1,v1,0"]);
  lab.database.restore(start);
  assert.is(lab.run("w/0", "SELECT n FROM items"), "ER_BAD_FIELD_ERROR");
});

test("DDL that would wait for another transaction is refused", () => {
  const lab = openLab();
  for (const sql of ["BEGIN", SELECT]) lab.run("r/0", sql);
  assert.throws(() => lab.run("w/0", "TRUNCATE items"), /metadata locks/);
});

test("UUID() follows from the state, and never repeats a committed value", () => {
  const lab = openLab();
  const start = lab.database.snapshot();
  const next = () => lab.run("a/0", "SELECT UUID()")[0][0];
  const [first, second] = [next(), next()];
  assert.ok(first < second);
  lab.database.restore(start);
  assert.is(next(), first);
  lab.run("a/0", "UPDATE items SET value = UUID() WHERE id = 1");
  assert.is(lab.database.truth(0, 1), second);
  const committed = lab.database.committed(0);
  next();
  assert.is(lab.database.committed(0), committed);
  lab.database.restore(committed);
  assert.ok(next() > second);
});

test("a change of primary key is one update in the binlog", () => {
  const lab = openLab();
  lab.run("a/0", "UPDATE items SET id = 9 WHERE id = 1");
  assert.equal(
    lab.events[0].changes.map(({ before, after }) => [before.id, after.id]),
    [[1, 9]],
  );
});

test("a named lock belongs to its connection until that closes", () => {
  const lab = openLab();
  const take = (name, seconds = 0) => lab.run(name, `SELECT GET_LOCK('a', ${seconds})`)[0][0];
  assert.equal([take("a/0"), take("b/0")], ["1", "0"]);
  assert.throws(() => take("b/0", 5), /Waiting in GET_LOCK/);
  lab.database.disconnect("a/0");
  assert.is(take("b/0"), "1");
});

test("a named lock on a replica is refused, since it is not the primary's lock of that name", () => {
  const lab = openLab({ replicas: 1 });
  lab.run("a/0", "SELECT GET_LOCK('a', 0)");
  for (const call of ["GET_LOCK('a', 0)", "RELEASE_LOCK('a')", "GET_LOCK('a', 0) FROM items"])
    assert.throws(() => lab.run("b/0", `SELECT ${call}`, "replica"), /_LOCK on a replica is not modelled/);
  lab.run("c/0", "BEGIN", "replica");
  for (const call of ["GET_LOCK('a', 0)", "GET_LOCK('a', 0) FROM items"])
    assert.throws(() => lab.run("c/0", `SELECT ${call}`, "replica"), /GET_LOCK on a replica is not modelled/);
});

test.run();
