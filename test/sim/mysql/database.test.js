import { defaultSchema } from "#lab/sim/mysql/database";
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

test.run();
