import { AGGREGATES, FUNCTIONS } from "#lab/sim/mysql/query/functions";
import { COLUMN_TYPES } from "#lab/sim/mysql/schema/column";
import { COLLATIONS } from "#lab/sim/mysql/values/collation";
import fc from "fast-check";
import { escape } from "sql-escaper";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openLab } from "../sim/mysql/lab.js";
import { RECORDINGS } from "../sim/mysql/recordings.js";
import {
  interleavings,
  joinedInterleavings,
  LOCKS_SCHEMA,
  VALUES_SCHEMA,
  valueStatements,
} from "./mysql-generators.js";
import { startPair } from "./mysql-pair.js";
import { CATALOG_QUERIES, SHOP, STATEMENTS } from "./mysql-statements.js";

const full = process.env.CONFORMANCE === "full";
const seed = Number(process.env.SEED ?? 1);
const pair = await startPair();

function succeeds(action) {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

async function agree(arbitrary, numRuns, refusedShare = 1 / 5) {
  const before = { ...pair.counts };
  const property = fc.asyncProperty(arbitrary, ({ schema, steps }) => pair.compare(schema, steps));
  await fc.assert(property, { seed, numRuns, endOnFailure: true, includeErrorInReport: true });
  const counts = Object.fromEntries(Object.entries(pair.counts).map(([name, count]) => [name, count - before[name]]));
  assert.ok(counts.refused < counts.compared * refusedShare, "few statements are refused");
  return counts;
}

test("expressions, stored values, upserts and counts agree with MariaDB", () =>
  agree(valueStatements, full ? 200 : 20));

test("interleaved transactions read, wait and deadlock as in MariaDB", async () => {
  const { waited, deadlocks } = await agree(interleavings, full ? 400 : 40);
  assert.ok(waited > 0 && deadlocks > 0);
});

test("joins and subqueries that lock wait as in MariaDB", async () => {
  const { waited } = await agree(joinedInterleavings, full ? 400 : 30, 1 / 3);
  assert.ok(waited > 0);
});

test("rare lock conflicts that longer runs have found agree, or are refused", async () => {
  const committed = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
  const schedules = [
    // A row that does not match stays locked where the transaction has waited to insert before it.
    `a BEGIN; a UPDATE t SET v = 1 WHERE id = 5; b ${committed}; b BEGIN; b INSERT INTO t VALUES (5, 0); a COMMIT;
     b UPDATE t SET v = 0 WHERE id = 6 AND v = 1; a UPDATE t SET v = 2 WHERE id = 6`,
    `a ${committed}; b ${committed}; b BEGIN; b UPDATE u SET v = 1 WHERE id = 1; a DELETE FROM t WHERE id = 2;
     b UPDATE u SET v = 2 WHERE t_id = 2`,
    `a BEGIN; a UPDATE t SET v = 5 WHERE id = 2; b BEGIN;
     b SELECT v FROM t WHERE id = 2 AND EXISTS (SELECT 1 FROM u) FOR UPDATE; a COMMIT; b SELECT * FROM t ORDER BY id`,
    `a BEGIN; a UPDATE t SET v = 5 WHERE id = 4; b ${committed};
     b SELECT x.v FROM t x, t y WHERE x.id = 5 AND y.id = 4 FOR UPDATE; a INSERT INTO t VALUES (5, 0); a COMMIT`,
  ];
  for (const schedule of schedules)
    await pair.compare(
      LOCKS_SCHEMA,
      schedule.split(/;\s+/).map((step) => [step[0], step.slice(2)]),
    );
});

test("every character that a collation accepts sorts and compares as in MariaDB", async () => {
  const codes = [9, 10, 13, ...Array.from({ length: 0x160 }, (_, at) => 0x20 + at), 0x4e00, 0x9fa5];
  // MariaDB's nearest to MySQL's 0900 collations, which it lacks, is uca1400_ai_ci.
  for (const [name, collation] of Object.entries(COLLATIONS).filter(([name]) => !name.startsWith("0900"))) {
    const accepted = codes
      .map((code) => String.fromCharCode(code))
      .filter((character) => succeeds(() => collation.fold(character)));
    const rows = [...accepted, ...accepted.slice(0, 40).map((character) => `a${character}`), "a"].map(
      (text, id) => `(${id}, ${escape(text)})`,
    );
    const schema = `CREATE TABLE c (id INT PRIMARY KEY, s VARCHAR(4) DEFAULT 'a' COLLATE utf8mb4_${name}); INSERT INTO c VALUES ${rows.join()}`;
    const before = pair.counts.compared;
    await pair.compare(
      schema,
      ["ASC", "DESC"].map((direction) => ["a", `SELECT s FROM c ORDER BY s, id ${direction}`]),
    );
    assert.is(pair.counts.compared, before + 2);
  }
});

test("every column type stores, rejects and reports values as MariaDB does", async () => {
  const values = [
    "0",
    "-1",
    "127",
    "128",
    "40000",
    "9000000",
    "3000000000",
    "1.5",
    "-2.5",
    "0.1e0",
    "'7'",
    "'a '",
    "'abcd'",
    "X'61'",
    "''",
    "NULL",
    "'2030-01-02 03:04:05.5'",
    "'2040-01-01'",
    "'12:34:56'",
    "2030",
    "123456.78",
  ];
  const sizes = { varchar: "(3)", varbinary: "(3)", binary: "(2)", char: "(2)", enum: "('a')", decimal: "(5,1)" };
  // MariaDB's JSON is text with a constraint, and the generator covers it.
  const types = Object.keys(COLUMN_TYPES)
    .filter((name) => name !== "json")
    .map((name) => name + (sizes[name] ?? ""));
  for (const type of [
    ...types,
    "tinyint unsigned",
    "int unsigned",
    "bigint unsigned",
    "datetime(3)",
    "float(8,2)",
    "double(4,1) unsigned",
    "float(30)",
    "char(2) binary",
  ]) {
    const steps = [
      ...values.map((value, id) => `INSERT INTO c VALUES (${id}, ${value})`),
      "SELECT * FROM c ORDER BY id",
    ];
    await pair.compare(
      `CREATE TABLE c (id INT PRIMARY KEY, bytes ${type})`,
      steps.map((sql) => ["a", sql]),
    );
  }
});

/** No statement may be refused. */
async function agreeOnAll(schema, statements) {
  const before = pair.counts.compared;
  await pair.compare(
    schema,
    statements.map((sql) => ["a", sql]),
    { mayRefuse: false },
  );
  assert.is(pair.counts.compared, before + statements.length);
}

for (const { name, schema, statements } of RECORDINGS) {
  test(`what ${name} sends gets MariaDB's replies, on its own schema and on a dump of it`, async () => {
    // MariaDB has neither the type JSON nor MySQL's version.
    const common = statements.filter((sql) => !/as json\)|version\(\)/i.test(sql));
    await agreeOnAll(schema, [...common, ...CATALOG_QUERIES]);
    await agreeOnAll(pair.dump(), common);
  });
}

for (const [name, statements] of Object.entries(STATEMENTS))
  test(`${name}: replies, rows and the catalog agree with MariaDB`, () =>
    agreeOnAll(SHOP, [...statements, ...CATALOG_QUERIES]));

test("a dump gives back the rows, defaults, checks and counters", async () => {
  const statements = [
    "INSERT INTO w (s, bytes) VALUES (NULL, 'a'), ('z', 'é')",
    "DELETE FROM w WHERE s = 'z'",
    "UPDATE w SET i = 2000",
    "UPDATE w SET i = 1 WHERE id = 2",
    "SELECT * FROM w ORDER BY id",
  ];
  await agreeOnAll(VALUES_SCHEMA, statements);
  await agreeOnAll(pair.dump(), statements);
});

test("a dump gives back views, generated columns and the catalog, and its triggers are refused by name", async () => {
  const views = STATEMENTS.views.slice(0, 2);
  await agreeOnAll([SHOP, ...views, STATEMENTS["generated columns"][0]].join(";"), []);
  const tablesOnly = CATALOG_QUERIES.filter((sql) => !sql.includes("ORDINAL_POSITION, IS_NULLABLE"));
  await agreeOnAll(pair.dump(), [...STATEMENTS.views.slice(2, 4), "SELECT * FROM orders ORDER BY id", ...tablesOnly]);
  await pair.admin.query("CREATE TRIGGER stamp BEFORE INSERT ON tags FOR EACH ROW SET NEW.tag = 'x'");
  assert.throws(() => openLab({ schema: pair.dump() }), /A stored trigger is not modelled/);
});

test("a history of migrations ends in the same tables as in MariaDB", () =>
  agreeOnAll(
    `CREATE TABLE p (id int NOT NULL, a char(2) UNIQUE, b int, old int, UNIQUE (b, old));
    CREATE TABLE c (id int PRIMARY KEY, p_id int, n int);
    ALTER TABLE p ADD z int DEFAULT 7 FIRST, DROP INDEX b, ADD UNIQUE (old);
    ALTER TABLE p CHANGE a name varchar(4) BINARY AFTER b, DROP COLUMN old;
    ALTER TABLE p RENAME COLUMN b TO count;
    INSERT INTO p VALUES (0, 1, 0, 'a');
    ALTER TABLE p ADD PRIMARY KEY (id);
    ALTER TABLE p MODIFY id int NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=9;
    ALTER TABLE c ADD CONSTRAINT fk FOREIGN KEY (p_id) REFERENCES p (id);
    ALTER TABLE c DROP FOREIGN KEY fk;
    DROP INDEX fk ON c;
    ALTER TABLE c DROP PRIMARY KEY, MODIFY n char(1)`,
    [
      ...["'a'", "'A'", "'abcd'"].map((name) => `INSERT INTO p (name, count) VALUES (${name}, 0)`),
      ...["1, 5, 'x'", "1, 5, 'x'", "NULL, 5, 'x'"].map((row) => `INSERT INTO c VALUES (${row})`),
      "SELECT * FROM p ORDER BY id",
      "SELECT * FROM c",
    ],
  ));

test("every allowed function that MariaDB has is compared", () => {
  const text =
    JSON.stringify(fc.sample(valueStatements, { seed: 1, numRuns: 200 })).toLowerCase() +
    JSON.stringify(STATEMENTS).toLowerCase();
  const names = Object.keys({ ...FUNCTIONS, ...AGGREGATES }).filter(
    (name) => !/^(negate|uuid_to_bin|bin_to_uuid|schema)$/.test(name),
  );
  assert.equal(
    names.filter((name) => !text.includes(name)),
    [],
  );
});

test.after(() => {
  console.log("In all:", pair.counts);
  return pair.stop();
});
test.run();
