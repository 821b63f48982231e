import fc from "fast-check";
import { escape } from "sql-escaper";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openLab } from "./lab.js";
import { RECORDINGS } from "./recordings.js";

const DUMP = `\ufeff/*M!999999\\- enable the sandbox mode */
-- MySQL dump; with a semicolon
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ '3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5';
DROP TABLE IF EXISTS \`posts\`;
CREATE TABLE \`posts\` (
  \`id\` bigint unsigned NOT NULL AUTO_INCREMENT,
  \`user_id\` int(11) NOT NULL COMMENT 'the author; required',
  \`title\` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci DEFAULT NULL,
  \`price\` decimal(6,2) NOT NULL DEFAULT '0.00',
  \`meta\` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT NULL CHECK (json_valid(\`meta\`)),
  \`updated_at\` timestamp NULL DEFAULT current_timestamp() ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (\`id\`),
  KEY \`by_user\` (\`user_id\`) USING BTREE,
  CONSTRAINT \`author\` FOREIGN KEY (\`user_id\`) REFERENCES \`users\` (\`id\`) ON DELETE CASCADE
) ENGINE=InnoDB AUTO_INCREMENT=7 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
LOCK TABLES \`posts\` WRITE;
/*!40000 ALTER TABLE \`posts\` DISABLE KEYS */;
INSERT INTO \`posts\` VALUES (1,1,'it\\'s; #1',1.50,'{\\"a\\": \\"x\\"}','2024-01-01 00:00:00');
UNLOCK TABLES;
CREATE TABLE users (id int NOT NULL, name text, CONSTRAINT users_id PRIMARY KEY(id));--> statement-breakpoint
ALTER TABLE users ADD email varchar(40), ADD UNIQUE users_email(email);
CREATE INDEX by_name ON users (name(4));
CREATE TABLE log (line text);
INSERT INTO users (id, name) VALUES (1, 'Ann')`.replaceAll("\n", "\r\n");

const openDump = () => openLab({ schema: DUMP, truth: "SELECT title FROM posts WHERE id = ?" });

test("a dump with a BOM, CRLF and comments loads, with its rows and counters", () => {
  const lab = openDump();
  assert.is(lab.database.truth(0, 1), "it's; #1");
  assert.is(
    lab.send("a/0", "insert into `posts` (`id`, `user_id`, `price`) values (default, 1, default)").result.insertId,
    7,
  );
  assert.equal(lab.commits[0].changes[0].after, {
    id: 7,
    user_id: 1,
    title: null,
    price: "0.00",
    meta: null,
    updated_at: "2030-01-01 00:00:00",
  });
  const { columns } = lab.send("a/0", "SELECT * FROM posts").result;
  assert.equal(
    columns.map(({ type }) => type),
    ["LONGLONG", "LONG", "VAR_STRING", "NEWDECIMAL", "JSON", "TIMESTAMP"],
  );
});

test("a cascade reaches the truth and the replica, and stays out of the binlog", () => {
  const lab = openLab({ schema: DUMP, truth: "SELECT title FROM posts WHERE id = ?", replicas: 1 });
  lab.run("a/0", "DELETE FROM users WHERE id = 1");
  lab.database.run(lab.tasks[0].task);
  assert.equal([lab.database.truth(0, 1), lab.database.truth(1, 1)], [null, null]);
  assert.equal(
    lab.commits[0].changes.map(({ table }) => table),
    ["users"],
  );
});

test("the syntax that MySQL has and MariaDB lacks works", () => {
  const lab = openDump();
  assert.equal(lab.run("a/0", "SELECT meta->'$.a', meta->>'$.a', CAST('[1]' AS JSON) FROM posts FOR SHARE"), [
    ['"x"', "x", "[1]"],
  ]);
  assert.is(
    lab.run("a/0", "INSERT INTO users (id, name) VALUES (1, 'Bo') AS new ON DUPLICATE KEY UPDATE name = new.name"),
    2,
  );
  assert.equal(lab.run("a/0", "SELECT u.name, p.id FROM users AS u JOIN posts p ON p.user_id = u.id WHERE u.id = 1"), [
    ["Bo", "1"],
  ]);
  assert.equal(lab.run("a/0", "SELECT id FROM posts WHERE title = 'IT''S; #1 '"), [], "0900 collations do not pad");
});

for (const { name, schema, statements } of RECORDINGS) {
  test(`all that ${name} sends gets a result`, () => {
    const lab = openLab({ schema, truth: "SELECT ?" });
    for (const sql of statements) assert.ok(lab.send("a/0", sql).result, sql);
  });
}

test("the lateral joins of Drizzle's relational queries give each row its own relatives, in order", () => {
  const lab = openDump();
  lab.run("a/0", "INSERT INTO users (id, name) VALUES (2, 'Bo')");
  lab.run("a/0", "INSERT INTO posts (user_id) VALUES (1), (1)");
  const many = `select u.id, r.data from users u left join lateral (
    select coalesce(json_arrayagg(json_array(p.id)), json_array()) as data from (
      select *, row_number() over (order by p.id desc) from posts p where p.user_id = u.id limit 2) p) r on true`;
  assert.equal(lab.run("a/0", many), [
    ["1", "[[8], [7]]"],
    ["2", "[]"],
  ]);
  const one = `select r.data from users u left join lateral (
    select json_array(p.title) as data from (select * from posts p where p.user_id = u.id limit 1) p) r on true`;
  assert.equal(lab.run("a/0", one), [[`["it's; #1"]`], [null]]);
  assert.throws(() => lab.run("a/0", one.replace("limit 1", "limit 2")), /LATERAL/);
});

test("what MySQL 8's SHOW CREATE TABLE prints takes effect", () => {
  const schema = `CREATE TABLE t (
    id int unsigned NOT NULL,
    tag varchar(8) NOT NULL DEFAULT (concat(_utf8mb4'a',_utf8mb4'b')),
    meta json DEFAULT (json_object()),
    made datetime(3) NOT NULL DEFAULT (now(3)),
    opens time DEFAULT '09:00:00',
    PRIMARY KEY (id),
    KEY by_tag (tag DESC) /*!80000 INVISIBLE */,
    CONSTRAINT t_chk_1 CHECK (((id > 1) and (tag <> _utf8mb4'')))
  ) /*!50100 TABLESPACE innodb_system */ ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC`;
  const lab = openLab({ schema, truth: "SELECT tag FROM t WHERE id = ?" });
  assert.equal(
    [1, 2].map((id) => lab.run("a/0", `INSERT INTO t (id) VALUES (${id})`)),
    ["ER_CHECK_CONSTRAINT_VIOLATED", 1],
  );
  assert.equal(lab.run("a/0", "SELECT * FROM t"), [["2", "ab", "{}", "2030-01-01 00:00:00.000", "09:00:00"]]);
  for (const use of ["opens = '09:00:00'", "opens + 1", "CONCAT(opens)", "MAX(opens)", "JSON_ARRAY(opens)"])
    assert.throws(() => lab.run("a/0", `SELECT ${use} FROM t`), /is not modelled/, use);
});

test("so do UUIDs as bytes, WITH before a write, and FOR UPDATE OF", () => {
  const lab = openLab();
  const uuid = "'6ccd780c-baba-1026-9564-5b8c656024db'";
  assert.equal(
    lab.run("a/0", `SELECT HEX(UUID_TO_BIN(${uuid}, 1)), BIN_TO_UUID(UUID_TO_BIN(${uuid}, 1), 1) = ${uuid}`),
    [["1026BABA6CCD780C95645B8C656024DB", "1"]],
  );
  assert.is(
    lab.run("a/0", "WITH one AS (SELECT 1 AS id) UPDATE items SET version = 1 WHERE id IN (SELECT id FROM one)"),
    1,
  );
  for (const sql of ["BEGIN", "SELECT 1 FROM items a, items b WHERE a.id = 1 AND b.id = 2 FOR UPDATE OF a"])
    lab.run("a/0", sql);
  assert.equal(
    [2, 1].map((id) => lab.run("b/0", `DELETE FROM items WHERE id = ${id}`)),
    [1, "waits"],
  );
});

test("the catalog goes by the name that the connection gave its database, and has MySQL's forms", () => {
  const lab = openDump();
  const ask = (database, sql) => (
    lab.database.execute("a/0", { store: "database", server: "primary", sql, database }, 0),
    lab.answer("a/0")
  );
  const count = "SELECT COUNT(*), DATABASE() FROM information_schema.tables WHERE table_schema = 'shop'";
  assert.equal(
    ["shop", "other"].map((name) => ask(name, count)),
    [[["3", "shop"]], [["0", "other"]]],
  );
  assert.equal(ask("shop", "SHOW TABLES LIKE 'p%'"), [["posts"]]);
  assert.equal(
    ask("shop", "DESCRIBE posts").filter(([name]) => /^(id|price|updated_at)$/.test(name)),
    [
      ["id", "bigint unsigned", "NO", "PRI", null, "auto_increment"],
      ["price", "decimal(6,2)", "NO", "", "0.00", ""],
      ["updated_at", "timestamp", "YES", "", "CURRENT_TIMESTAMP", "DEFAULT_GENERATED on update CURRENT_TIMESTAMP"],
    ],
  );
});

test("a table without a key holds equal rows", () => {
  const lab = openDump();
  lab.run("a/0", "INSERT INTO log VALUES ('x'), ('x'), ('y')");
  assert.is(lab.run("a/0", "DELETE FROM log WHERE line = 'x' LIMIT 1"), 1);
  assert.equal(lab.run("a/0", "SELECT * FROM log"), [["x"], ["y"]]);
});

test("where SQLite differs, the result is MySQL's", () => {
  const lab = openLab();
  assert.equal(lab.run("a/0", "SELECT 'a' = 'A ', 5/2, CONCAT('a', NULL), 0.1 + 0.2, '10' > 9"), [
    ["1", "2.5000", null, "0.3", "1"],
  ]);
  lab.run("a/0", "UPDATE items SET version = version + 1, value = version WHERE id = 1");
  assert.is(lab.database.truth(0, 1), "1");
});

test("statements of one shape do not share the values that their plan has read", () => {
  const lab = openLab();
  const run = (places) => lab.send("a/0", `SELECT ROUND(1.256, ${places})`).result;
  assert.equal(
    [1, 2].map((places) => [run(places).columns[0].name, run(places).rows[0][0]]),
    [
      ["ROUND(1.256, 1)", "1.3"],
      ["ROUND(1.256, 2)", "1.26"],
    ],
  );
});

test("any string that sql-escaper writes comes back as it was", () => {
  const lab = openLab();
  const unit = fc.oneof(
    fc.constantFrom(..."'\"\\`\0\n\r\x1a%_?#;-/*".split("")),
    fc.string({ unit: "binary", maxLength: 1 }),
  );
  const property = fc.property(fc.string({ unit, maxLength: 20 }), (value) => {
    lab.run("a/0", `UPDATE items SET value = ${escape(value)} WHERE id = 1 /* 'x' 2 */`);
    assert.equal(lab.run("a/0", "SELECT value FROM items WHERE id = 1"), [[value]]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("what MySQL rejects gets its error, and leaves no change behind", () => {
  const lab = openLab();
  const start = lab.database.snapshot();
  for (const [sql, code] of [
    ["SELECT * FROM item", "ER_NO_SUCH_TABLE"],
    ["UPDATE items SET valu = 1", "ER_BAD_FIELD_ERROR"],
    ["INSERT INTO items VALUES (3, 'a', 0), (1, 'b', 0)", "ER_DUP_ENTRY"],
    ["INSERT INTO items VALUES (NULL, 'a', 0)", "ER_BAD_NULL_ERROR"],
    [`UPDATE items SET value = '${"x".repeat(65)}'`, "ER_DATA_TOO_LONG"],
  ]) {
    assert.is(lab.run("a/0", sql), code);
  }
  assert.is(lab.database.snapshot(), start);
});

test("words that only look like columns, and boundless nesting, are refused", () => {
  for (const item of ["SQL_NO_CACHE value", "CURRENT_TIME", `${"(".repeat(50_000)}1${")".repeat(50_000)}`])
    assert.throws(() => openLab().run("a/0", `SELECT ${item} FROM items`), /is not modelled/);
});

test("a bad schema or truth gets a LabError that names the cause", () => {
  const table = "CREATE TABLE t (id INT PRIMARY KEY, v INT);";
  for (const [options, message] of [
    [{ schema: "" }, "Table 'lab.items' doesn't exist"],
    [
      {
        schema: [
          { name: "1.sql", sql: table },
          { name: "2.sql", sql: "INSERT INTO t VALUES (NULL, 1)" },
        ],
      },
      "cannot be null\n  in 2.sql: INSERT",
    ],
    [{ schema: "CREATE TABLE t (id INT" }, "ends early"],
    [{ schema: "CREATE TABLE t (id VECTOR(3))" }, "VECTOR"],
    [
      { schema: "CREATE TABLE t (a BIT(1) DEFAULT b'0', p POINT, s SET('x')); INSERT INTO t VALUES (NULL, NULL, 'x')" },
      "in the SET column s",
    ],
    [{ schema: "CREATE TABLE t (id INT, KEY (nope))" }, "Key column 'nope' doesn't exist"],
    [{ schema: "CREATE TABLE t (id INT) ENGINE=MyISAM" }, "storage engine"],
    [{ schema: `${table} /*!50003 CREATE*/ /*!50003 TRIGGER x */` }, "stored trigger"],
    [{ schema: `${table} INSERT INTO t VALUES (1, 1), (1, 2)` }, "Duplicate entry '1'"],
    [{ schema: `${table} SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED` }, "SET GLOBAL"],
    [{ schema: Buffer.from(`\ufeff${table}`, "utf16le").toString() }, "UTF-16"],
    [{ schema: "CREATE TABLE t (p INT REFERENCES nope (id))" }, "Table 'nope' doesn't exist"],
    [{ schema: "CREATE TABLE t (id SERIAL); INSERT INTO t VALUES (0)" }, "0 in its AUTO_INCREMENT"],
    [{ schema: "CREATE TABLE t (id INT, v INT /*!80023 INVISIBLE */)" }, "versioned comment"],
    [{ schema: table }, "`truth`"],
    [{ schema: table, truth: "SELECT * FROM t WHERE id = ?" }, "one column"],
    [{ truth: "SELECT value FROM items WHERE id >= ?" }, "2 rows"],
  ]) {
    assert.throws(
      () => openLab(options).database.truth(0, 1),
      (error) => error.name === "LabError" && error.message.includes(message),
      message,
    );
  }
});

test.run();
