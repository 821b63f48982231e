import { test } from "uvu";
import * as assert from "uvu/assert";
import { LabError } from "#lab/sim/errors";
import { Rig } from "./rig.js";

const TABLE = "CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) VALUES (1), (2);";
const all = (rig, connection, ...statements) => statements.map((sql) => rig.send(connection, sql)).at(-1);

test("an update that has waited checks its condition again on the committed row", () => {
  const rig = new Rig(TABLE);
  all(rig, "a", "BEGIN", "UPDATE t SET n = 10 WHERE id = 1");
  assert.is(rig.send("b", "UPDATE t SET n = n + 1 WHERE n < 5 RETURNING id"), "waits");
  rig.send("a", "COMMIT");
  assert.equal(rig.answer("b"), [["2"]]);
});

test("REPEATABLE READ keeps its snapshot, and cannot change a row that has changed since", () => {
  const rig = new Rig(TABLE);
  all(rig, "a", "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1");
  rig.send("b", "UPDATE t SET n = 5");
  assert.equal(rig.send("a", "SELECT n FROM t"), [["1"], ["2"]]);
  assert.is(rig.send("a", "DELETE FROM t"), "40001");
  assert.is(rig.send("a", "SELECT 1"), "25P02");
  assert.is(rig.send("a", "COMMIT"), "ROLLBACK");
});

test("a second update of a row checks its foreign key again, and so waits for the parent", () => {
  const rig = new Rig(`${TABLE} CREATE TABLE child (parent int REFERENCES t, n int); INSERT INTO child VALUES (1, 0)`);
  all(rig, "a", "BEGIN", "SELECT FROM t FOR UPDATE");
  assert.is(all(rig, "b", "BEGIN", "UPDATE child SET n = 1"), "UPDATE 1");
  assert.is(rig.send("b", "UPDATE child SET n = 2"), "waits");
});

test("FOR KEY SHARE waits for a lock on a row's next version, even under SKIP LOCKED", () => {
  const rig = new Rig(TABLE);
  all(rig, "a", "BEGIN", "UPDATE t SET n = 0", "SELECT FROM t FOR UPDATE");
  assert.is(rig.send("b", "SELECT FROM t FOR KEY SHARE SKIP LOCKED"), "waits");
});

test("a rollback to a savepoint frees a waiter, unless the row was locked under one that has been released", () => {
  for (const [last, answer] of [
    ["SELECT 1", "DELETE 2"],
    ["RELEASE inner_one", "waits"],
  ]) {
    const rig = new Rig(TABLE);
    all(rig, "a", "BEGIN", "SAVEPOINT outer_one", "SAVEPOINT inner_one", "DELETE FROM t", last);
    rig.send("b", "DELETE FROM t");
    rig.send("a", "ROLLBACK TO outer_one");
    assert.is(rig.answer("b"), answer);
  }
});

test("an insert that waits at its second key already holds its first", () => {
  const rig = new Rig("CREATE TABLE u (id int PRIMARY KEY, code text UNIQUE)");
  all(rig, "a", "BEGIN", "INSERT INTO u VALUES (1, 'x')");
  rig.send("b", "INSERT INTO u VALUES (2, 'x')");
  rig.send("a", "INSERT INTO u VALUES (2, 'x') ON CONFLICT DO NOTHING");
  assert.equal(rig.tasks, ["deadlock/b/0", "deadlock/a/0"]);
});

test("either member of a deadlock can be its victim", () => {
  for (const [victim, other] of ["ab", "ba"]) {
    const rig = new Rig(TABLE);
    all(rig, "a", "BEGIN", "UPDATE t SET n = 0 WHERE id = 1");
    all(rig, "b", "BEGIN", "UPDATE t SET n = 0 WHERE id = 2", "UPDATE t SET n = 0 WHERE id = 1");
    rig.send("a", "UPDATE t SET n = 0 WHERE id = 2");
    rig.run(`deadlock/${victim}/0`);
    assert.equal([rig.answer(victim), rig.answer(other), rig.tasks], ["40P01", "UPDATE 1", []]);
  }
});

test("a wait ends when lock_timeout passes, or when the holder's connection drops", () => {
  const rig = new Rig(TABLE);
  all(rig, "a", "BEGIN", "DELETE FROM t");
  assert.ok(rig.database.hasUncommitted("a/0"));
  all(rig, "b", "SET lock_timeout = '2s'", "DELETE FROM t");
  assert.is(rig.run().answer("b"), "55P03");
  rig.send("b", "DELETE FROM t");
  assert.is(rig.step((database) => database.disconnect("a/0")).answer("b"), "DELETE 2");
  assert.equal(rig.tasks, []);
});

test("a replica lags, applies commits in order, and takes no writes", () => {
  const rig = new Rig(TABLE, { replicas: 1 });
  all(rig, "a", "UPDATE t SET n = 3 WHERE id = 1", "DELETE FROM t WHERE id = 2");
  assert.equal(rig.send("r", "SELECT n FROM t"), [["1"], ["2"]]);
  assert.equal(rig.run().of("commit")[0][1], [{ table: "t", before: { id: 1, n: 1 }, after: { id: 1, n: 3 } }]);
  assert.equal(rig.send("r", "SELECT n, pg_is_in_recovery() FROM t"), [
    ["3", "t"],
    ["2", "t"],
  ]);
  for (const sql of ["DELETE FROM t", "SELECT FROM t FOR UPDATE", "LISTEN c", "NOTIFY c", "DROP TABLE t"]) {
    assert.is(rig.send("r", sql), "25006", sql);
  }
});

test("a subscriber gets a commit before it is visible, and a locking read waits for it", () => {
  const rig = new Rig(TABLE).step((database) => database.follow());
  assert.is(rig.send("a", "UPDATE t SET n = 3 WHERE id = 1"), "waits");
  assert.equal([rig.of("binlog").length, rig.of("commit").length], [1, 0]);
  assert.equal(rig.send("b", "SELECT n FROM t WHERE id = 1"), [["1"]]);
  assert.is(rig.send("b", "SELECT n FROM t WHERE id = 1 FOR SHARE"), "waits");
  rig.run();
  assert.equal([rig.answer("a"), rig.answer("b"), rig.of("binlog")], ["UPDATE 1", [["3"]], []]);
});

test("a notification is sent on commit, once, and is lost on a connection that has dropped", () => {
  const rig = new Rig(TABLE);
  rig.send("l", "LISTEN c");
  all(
    rig,
    "a",
    "BEGIN",
    "NOTIFY c, 'x'",
    "SAVEPOINT s",
    "NOTIFY c, 'undone'",
    "ROLLBACK TO s",
    "SELECT pg_notify('c', 'x')",
  );
  assert.equal(rig.of("push"), []);
  rig.send("a", "COMMIT");
  assert.equal(rig.of("push"), [["l/0", { kind: "message", channel: "c", message: "x" }]]);
  rig.step((database) => database.disconnect("l/0")).send("a", "NOTIFY c");
  assert.equal(rig.of("push"), []);
});

test("sequences and random values belong to the state, and survive a rollback", () => {
  const rig = new Rig(`${TABLE} CREATE EXTENSION "uuid-ossp"; CREATE EXTENSION pgcrypto;`);
  const draws = [
    "nextval('t_id_seq')",
    "random()",
    "random(1, 1e9)",
    "gen_random_uuid()",
    "uuid_generate_v4()",
    "gen_random_bytes(8)",
    "gen_salt('bf')",
  ];
  for (const draw of draws) {
    const start = rig.database.snapshot();
    const twice = () =>
      [0, 1].map(() => [rig.send("a", "BEGIN"), rig.send("a", `SELECT ${draw}`), rig.send("a", "ROLLBACK")][1]);
    const first = twice();
    assert.not.equal(first[0], first[1], draw);
    rig.database.restore(start);
    assert.equal(twice(), first, draw);
  }
});

test("a copy of the committed rows differs only where the rows do, and draws no UUID that they hold", () => {
  const insert = (rig, note) => rig.send("a", `INSERT INTO t (note) VALUES ('${note}')`);
  const [one, other] = ["v1", "v2"].map((note) => {
    const rig = new Rig("CREATE TABLE t (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), note text)");
    insert(rig, note);
    const copy = rig.database.committed(0);
    rig.database.restore(copy);
    assert.is(insert(rig, "later"), "INSERT 0 1");
    return copy;
  });
  assert.is(one.replaceAll("v1", "v2"), other);
});

test("only a statement that needs the time reads the clock, and now() stands still in a transaction", () => {
  const rig = new Rig(`CREATE TABLE t (note text, at timestamptz DEFAULT CURRENT_TIMESTAMP);
    CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.at = CURRENT_DATE; RETURN NEW; END $$;
    CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION stamp();`);
  const reads = (sql, ...values) => (rig.send("a", sql, { step: "execute", values }), rig.of("clock").length > 0);
  assert.not(reads("INSERT INTO t VALUES ($1, '2020-01-01')", "today"));
  assert.not(reads("SELECT * FROM t"));
  assert.ok(reads("SELECT FROM t WHERE at < $1", "today"));
  for (const sql of [
    "INSERT INTO t VALUES ('')",
    "UPDATE t SET note = ''",
    "UPDATE t SET note = ''",
    "SELECT age(at) FROM t",
  ])
    assert.ok(reads(sql), sql);
  all(rig, "a", "BEGIN", "SELECT now()");
  rig.nowMs += 1500;
  assert.equal(rig.send("a", "SELECT now(), clock_timestamp()"), [
    ["2030-01-01 00:00:00+00", "2030-01-01 00:00:01.5+00"],
  ]);
});

test("a transaction that began first never gets a later now()", () => {
  const rig = new Rig("CREATE TABLE t (at timestamptz CHECK (at <= now())); INSERT INTO t VALUES (now())");
  rig.send("a", "BEGIN");
  rig.nowMs += 1000;
  const second = rig.send("b", "UPDATE t SET at = now() RETURNING at");
  rig.nowMs += 1000;
  assert.equal(rig.send("a", "UPDATE t SET at = now() RETURNING at"), second);
});

test("a lock that was taken before a wait follows its row through an update", () => {
  const rig = new Rig(TABLE);
  all(rig, "a", "BEGIN", "SELECT FROM t WHERE id = 2 FOR UPDATE");
  assert.is(all(rig, "b", "BEGIN", "SELECT FROM t FOR KEY SHARE"), "waits");
  all(rig, "a", "UPDATE t SET n = 7 WHERE id = 1", "COMMIT");
  assert.is(rig.send("a", "DELETE FROM t WHERE id = 1"), "waits");
});

test("equal rows give equal states, whatever led to them", () => {
  const rig = new Rig(TABLE);
  const [start, committed] = [rig.database.snapshot(), rig.database.committed(0)];
  all(rig, "a", "BEGIN", "SET LOCAL statement_timeout = 5", "UPDATE t SET n = -n", "COMMIT", "UPDATE t SET n = -n");
  assert.is(rig.database.snapshot(), start);
  all(rig, "a", "INSERT INTO t (n) VALUES (3)", "DELETE FROM t WHERE n = 3");
  assert.is(rig.database.committed(0), committed);
  rig.send("a", "INSERT INTO t (n) VALUES (4)");
  rig.database.restore(rig.database.committed(0));
  assert.equal(rig.send("a", "INSERT INTO t (n) VALUES (5) RETURNING id"), [["5"]]);
});

test("equal rows of a table with no key stay apart", () => {
  const rig = new Rig("CREATE TABLE log (n int); INSERT INTO log VALUES (1), (1)");
  all(rig, "a", "BEGIN", "INSERT INTO log VALUES (1)", "SELECT FROM log LIMIT 1 FOR UPDATE");
  rig.send("b", "INSERT INTO log VALUES (1)");
  assert.is(rig.send("b", "SELECT FROM log FOR UPDATE SKIP LOCKED").length, 2);
  assert.is(all(rig, "a", "COMMIT", "UPDATE log SET n = 2"), "UPDATE 4");
});

test("DDL belongs to its transaction and to the state, and gives the same OIDs each time", () => {
  const rig = new Rig(TABLE);
  const start = rig.database.snapshot();
  assert.is(all(rig, "a", "BEGIN", "ALTER TABLE t ADD m int", "ROLLBACK", "SELECT m FROM t"), "42703");
  assert.is(rig.send("a", "CREATE TABLE IF NOT EXISTS t ()"), "CREATE TABLE");
  assert.is(rig.database.snapshot(), start);
  assert.is(rig.send("a", "CREATE TABLE u AS SELECT 1 / (n - 2) FROM t"), "22012");
  all(
    rig,
    "a",
    "UPDATE t SET n = n + 1",
    "DO $$ BEGIN CREATE TYPE e AS ENUM ('x'); END $$",
    "ALTER TABLE t ADD m e DEFAULT 'x'",
  );
  const [later, query] = [rig.database.baseline(), "SELECT *, pg_typeof(m)::oid FROM t"];
  const rows = rig.send("a", query);
  assert.equal(rows[1].slice(0, 3), ["2", "3", "x"]);
  rig.database.restore(start);
  assert.is(rig.send("a", query), "42703");
  rig.database.restore(later);
  assert.equal(rig.send("a", query), rows);
  rig.send("a", "TRUNCATE t");
  assert.equal(
    rig.of("commit")[0][1].map(({ after }) => after),
    [null, null],
  );
});

test("views, generated columns, partitions, large values and exclusion constraints work", () => {
  const rig = new Rig(`CREATE EXTENSION btree_gist; CREATE EXTENSION citext;
    CREATE TABLE p (id int GENERATED ALWAYS AS IDENTITY, part int, body citext, size int GENERATED ALWAYS AS (length(body)) STORED) PARTITION BY LIST (part);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
    CREATE VIEW sizes AS SELECT id, size FROM p;
    CREATE TABLE bookings (room int, during int4range, EXCLUDE USING gist (room WITH =, during WITH &&));`);
  rig.send("a", "INSERT INTO p (part, body) SELECT 1, string_agg(md5(n::text), '') FROM generate_series(1, 1000) n");
  assert.equal(rig.send("a", "SELECT * FROM sizes"), [["1", "32000"]]);
  assert.equal(rig.of("touch"), [["p", "hit"]]);
  all(rig, "a", "BEGIN", "INSERT INTO bookings VALUES (1, '[1,5)')");
  assert.is(rig.send("b", "INSERT INTO bookings VALUES (1, '[5,6)')"), "INSERT 0 1");
  assert.is(rig.send("b", "INSERT INTO bookings VALUES (1, '[2,3)')"), "waits");
  rig.send("a", "COMMIT");
  assert.is(rig.answer("b"), "23P01");
});

test("what is not modelled is refused by name, and PGlite is none the worse", () => {
  const schema = `${TABLE} CREATE TABLE d (id int REFERENCES t DEFERRABLE INITIALLY DEFERRED);
    CREATE TABLE secret (id int); ALTER TABLE secret ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON secret USING (id = 1);`;
  for (const [sql, words] of [
    ["BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1", "SERIALIZABLE"],
    ["BEGIN; LOCK TABLE t", "LOCK TABLE"],
    ["BEGIN; INSERT INTO d VALUES (9)", "deferred constraint on d"],
    ["SELECT xmin FROM t", "xmin"],
    ["SELECT pg_sleep(1)", "pg_sleep"],
    ["SELECT pg_current_wal_lsn()", "pg_current_wal_lsn"],
    ["SELECT * FROM secret", "Row security on secret"],
    ["CREATE TEMP TABLE x ()", "temporary table"],
    ["CREATE EXTENSION postgis", "postgis"],
    ["SET datestyle = 'German'", "datestyle"],
    ["COPY t TO STDOUT", "COPY"],
  ]) {
    const rig = new Rig(schema);
    assert.throws(
      () => rig.send("a", sql),
      (error) => error instanceof LabError && error.message.split("\n")[0].includes(words),
      sql,
    );
    assert.is(new Rig(schema).send("a", "INSERT INTO d VALUES (9)"), "23503");
  }
});

test("a schema's mistake is reported with its file and line", () => {
  const scripts = (sql) => [
    { name: "001.sql", sql: TABLE },
    { name: "002.sql", sql },
  ];
  assert.throws(
    () => new Rig(scripts("-- é\nSELECT 1;\n\nALTER TABLE u ADD n int;")),
    /002.sql, line 4: relation "u" does not exist/,
  );
  assert.throws(() => new Rig(scripts("BEGIN;\nCREATE TABEL u ();")), /002.sql, line 2: syntax error/);
  assert.throws(() => new Rig(TABLE, { truth: "SELECT * FROM t WHERE id = ?" }).database.truth(0, 1), /one column/);
});

test.run();
