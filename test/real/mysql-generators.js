import fc from "fast-check";

const pick = (...values) => fc.constantFrom(...values);

/** A template whose holes are arbitraries. */
const sql = (strings, ...holes) => fc.tuple(...holes).map((values) => String.raw({ raw: strings }, ...values));
const many = (arbitrary, length) => fc.array(arbitrary, { minLength: length, maxLength: length });

export const LOCKS_SCHEMA = `
  CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL);
  INSERT INTO t VALUES (2, 0), (4, 1), (6, 0);
  CREATE TABLE u (id INT PRIMARY KEY, name VARCHAR(8), t_id INT, v INT, UNIQUE KEY (name),
    FOREIGN KEY (t_id) REFERENCES t (id) ON DELETE CASCADE);
  INSERT INTO u VALUES (1, 'a', 2, 0), (2, 'b', NULL, 0);`;

const id = pick(2, 2, 2, 4, 4, 4, 3, 5, 6, 7);
const small = pick(0, 1, 2);
const lock = pick(
  "FOR UPDATE",
  "FOR UPDATE",
  "LOCK IN SHARE MODE",
  "LOCK IN SHARE MODE",
  "FOR UPDATE NOWAIT",
  "FOR UPDATE SKIP LOCKED",
);
const filter = fc.oneof(
  { weight: 8, arbitrary: sql`id = ${id}` },
  sql`id = ${id} AND v = ${small}`,
  sql`id IN (${id}, ${id})`,
  fc.oneof(sql`(id, v) IN ((${id}, ${small}))`, sql`(id, v) = (${id}, ${small})`),
  sql`v = ${small}`,
  sql`id > ${id}`,
);
const byKey = fc.oneof(
  sql`SELECT * FROM t ORDER BY id`,
  sql`SELECT v FROM t WHERE id = ${id}`,
  { weight: 3, arbitrary: sql`SELECT * FROM t WHERE ${filter} ORDER BY id ${lock}` },
  { weight: 4, arbitrary: sql`UPDATE t SET v = ${pick("v + 1", "1", "0")} WHERE ${filter}` },
  sql`INSERT ${pick("", "", "IGNORE")} INTO t VALUES (${id}, ${small})${pick("", "", ", (5, 5)")}`,
  sql`INSERT INTO t VALUES (${id}, ${small}) ON DUPLICATE KEY UPDATE v = ${pick("v + 1", "VALUES(v)")}`,
);
const name = pick("'a'", "'A'", "'b'", "'c'");
const related = fc.oneof(
  sql`SELECT * FROM u ORDER BY id`,
  sql`INSERT INTO u VALUES (${pick(1, 3, 4)}, ${name}, ${pick("NULL", 2, 4, 5)}, 0) ${pick("", "ON DUPLICATE KEY UPDATE v = v + 1")}`,
  sql`UPDATE u SET v = v + 1 WHERE ${fc.oneof(sql`name = ${name}`, sql`id = ${small}`, sql`t_id = ${id}`)}`,
  sql`UPDATE u SET name = ${name} WHERE id = ${small}`,
);
const deletes = fc.oneof(sql`DELETE FROM t WHERE ${filter}`, sql`REPLACE INTO t VALUES (${id}, ${small})`);
const controls = pick(
  "BEGIN",
  "BEGIN",
  "COMMIT",
  "ROLLBACK",
  "SAVEPOINT s",
  "SAVEPOINT s",
  "ROLLBACK TO s",
  "RELEASE SAVEPOINT s",
  "START TRANSACTION WITH CONSISTENT SNAPSHOT",
  "START TRANSACTION READ ONLY",
  "SET autocommit = 0",
  "SET autocommit = 1",
  "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
);
const level = pick(
  "REPEATABLE READ",
  "REPEATABLE READ",
  "REPEATABLE READ",
  "READ COMMITTED",
  "READ COMMITTED",
  "SERIALIZABLE",
  "READ UNCOMMITTED",
);

/** When a deleted record is purged is up to a background thread, so an old snapshot keeps them all. */
const KEEP_DELETED = ["z", "START TRANSACTION WITH CONSISTENT SNAPSHOT"];

export const interleavings = fc.tuple(level, level, fc.boolean()).chain(([a, b, withRelated]) => {
  const statement = fc.oneof({ weight: 10, arbitrary: byKey }, { weight: 3, arbitrary: controls }, deletes, {
    weight: withRelated ? 8 : 0,
    arbitrary: related,
  });
  return many(fc.tuple(pick("a", "a", "a", "b", "b", "b", "c"), statement), 30).map((steps) => ({
    schema: withRelated ? LOCKS_SCHEMA : LOCKS_SCHEMA.slice(0, LOCKS_SCHEMA.indexOf("CREATE TABLE u")),
    steps: [
      KEEP_DELETED,
      ["a", `SET SESSION TRANSACTION ISOLATION LEVEL ${a}`],
      ["b", `SET SESSION TRANSACTION ISOLATION LEVEL ${b}`],
      ["a", "BEGIN"],
      ["b", "BEGIN"],
      ...steps,
      ["a", "COMMIT"],
      ["b", "COMMIT"],
      ["y", "SELECT * FROM t ORDER BY id"],
    ],
  }));
});

const joined = fc.oneof(
  {
    weight: 3,
    arbitrary: sql`SELECT u.id, t.v FROM ${pick("u JOIN t", "t JOIN u", "u LEFT JOIN t")} ON t.id = u.t_id WHERE ${fc.oneof(sql`u.id = ${small}`, sql`u.name = ${name}`, sql`t.id = ${id}`)} ORDER BY 1 ${lock}`,
  },
  sql`SELECT t.v, u.v FROM t LEFT JOIN u ON u.t_id = t.id WHERE t.id = ${id} ORDER BY u.id ${lock}`,
  sql`SELECT a.v, b.v FROM t a, t b WHERE a.id = ${id} AND b.id = ${id} ${lock}`,
  sql`SELECT v FROM t WHERE id = ${id} AND EXISTS (SELECT 1 FROM u WHERE u.v < 9) ${lock}`,
  sql`UPDATE u SET v = (SELECT v FROM t WHERE id = ${pick("u.t_id", 2, 3, 4)}) WHERE id = ${small}`,
  sql`UPDATE t SET v = (SELECT COUNT(*) FROM u WHERE t_id = t.id) WHERE id = ${id}`,
  sql`${pick("UPDATE u SET v = 5", "DELETE FROM u")} WHERE id = ${small} AND t_id IN (SELECT id FROM t WHERE v = ${small})`,
  sql`INSERT INTO u (id, v) ${fc.oneof(sql`SELECT id + 5, v FROM t WHERE ${filter}`, sql`VALUES (${pick(3, 4)}, (SELECT v FROM t WHERE id = ${id}))`)}`,
  sql`UPDATE u JOIN t ON t.id = u.t_id SET u.v = t.v + 1 WHERE u.id = ${small}`,
  sql`UPDATE t SET id = ${id} WHERE id = ${id}`,
);
const single = fc.oneof(
  sql`UPDATE t SET v = v + 1 WHERE id = ${id}`,
  sql`UPDATE u SET v = v + 1 WHERE id = ${small}`,
  sql`INSERT INTO t VALUES (${id}, 0)`,
  sql`SELECT * FROM ${pick("t", "u")} ORDER BY id`,
);

/** Short transactions, since the locks of a join are often uncertain, and those stay until the end. */
export const joinedInterleavings = fc.tuple(level, level).chain(([a, b]) =>
  many(fc.tuple(pick("a", "b"), fc.oneof(joined, joined, single, single, pick("BEGIN", "BEGIN", "ROLLBACK"))), 30).map(
    (steps) => ({
      schema: LOCKS_SCHEMA.replace("ON DELETE CASCADE", "$& ON UPDATE CASCADE"),
      steps: [
        KEEP_DELETED,
        ["a", `SET SESSION TRANSACTION ISOLATION LEVEL ${a}`],
        ["b", `SET SESSION TRANSACTION ISOLATION LEVEL ${b}`],
        ["a", "BEGIN"],
        ...steps,
      ],
    }),
  ),
);

/** Many transactions, begun in any order, on records that come and go. Their races rule out a real server. */
export const crowds = many(
  fc.tuple(
    pick("a", "b", "c", "d", "e"),
    fc.oneof(
      pick("BEGIN", "BEGIN", "COMMIT", "ROLLBACK"),
      sql`INSERT INTO t VALUES (${pick(2, 3)}, ${small}) ${pick("", "ON DUPLICATE KEY UPDATE v = v + 1")}`,
      sql`${pick("DELETE FROM t", "UPDATE t SET v = v + 1")} WHERE id = ${pick(2, 3)}`,
    ),
  ),
  40,
).map((steps) => ({ schema: "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (2, 0)", steps }));

export const VALUES_SCHEMA = `
  CREATE TABLE w (
    id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, i INT, n TINYINT UNSIGNED NOT NULL DEFAULT 1, d DECIMAL(8,2), f DOUBLE,
    s VARCHAR(6), c CHAR(3) COLLATE utf8mb4_bin, k VARCHAR(6) COLLATE utf8mb4_unicode_ci, e ENUM('z','a'), t DATETIME,
    day DATE, j JSON, bytes BINARY(2), stamp TIMESTAMP(3) NULL DEFAULT NULL ON UPDATE CURRENT_TIMESTAMP(3),
    UNIQUE KEY (s), CONSTRAINT small CHECK (i < 1000));
  INSERT INTO w (i, d, f, s, c, k, e, t, day, j) VALUES
    (5, 1.25, 0.5, 'ab', 'ab', 'a_b', 'a', '2030-01-02 03:04:05', '2030-01-02', '{"a": [1, "x"], "b": "y"}'),
    (-7, -2.5, 3, 'É', 'B', 'A-b', 'z', '2029-12-31 23:59:59', '2028-02-29', '[]'),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
  CREATE TABLE x (w_id INT, tag VARCHAR(4), PRIMARY KEY (w_id, tag));
  INSERT INTO x VALUES (1, 'p'), (1, 'q'), (2, 'p');`;

const word = pick(
  "'ab'",
  "'AB'",
  "'ab '",
  "'e'",
  "'é'",
  "''",
  "'a_b'",
  "'B'",
  "'it\\'s'",
  "'a\\\\b'",
  "'1'",
  "'中'",
  "'toolong!'",
  "'a%'",
  "' a'",
);
const moment = pick("'2030-01-02'", "'2030-01-02 03:04:05'", "'2029-12-31 23:59:59.700'");
const comparator = pick("=", "<>", "!=", "<", "<=", ">", ">=", "<=>");
const unit = pick("SECOND", "MINUTE", "HOUR", "DAY", "WEEK");
const longUnit = pick("MONTH", "QUARTER", "YEAR");

const { number, integer, text, time, test, json } = fc.letrec((tie) => {
  const [number, integer, text, time, test] = ["number", "integer", "text", "time", "test"].map(tie);
  const nested = (leaf, ...rest) =>
    fc.oneof(
      { maxDepth: 3, depthSize: "max", depthIdentifier: "expression" },
      { weight: rest.length, arbitrary: leaf },
      ...rest,
    );
  const choices = (value) => [
    sql`${pick("COALESCE", "IFNULL", "NULLIF")}(${value}, ${value})`,
    sql`IF(${test}, ${value}, ${value})`,
    sql`CASE WHEN ${test} THEN ${value} END`,
  ];
  const exact = pick("i", "d", "n", "2", "0", "2.5", "-1.005", "3");
  // MariaDB makes a DECIMAL of a choice between small signed and unsigned integers, and MySQL an integer.
  const signed = exact.filter((value) => value !== "n");
  const path = pick("'$.a'", "'$.a[1]'", "'$.b'", "'$.c'");
  return {
    integer: nested(
      pick("i", "n", "0", "1", "2", "-3", "TRUE", "FALSE"),
      sql`${pick("LENGTH", "CHAR_LENGTH")}(${text})`,
      sql`(${test})`,
      sql`(${integer} ${pick("+", "-", "*", "%", "DIV", "MOD")} ${integer})`,
      sql`(n ${pick("&", "|")} ${pick(1, 6)})`,
      sql`${pick("LOCATE", "INSTR")}(${text}, ${text})`,
      sql`FIND_IN_SET(${text}, ${pick("'e,AB,b'", "''", "s")})`,
      sql`FIELD(${text}, ${word}, ${pick("NULL", "'ab'")})`,
      sql`${pick("YEAR", "MONTH", "DAY", "HOUR", "MINUTE")}(${time})`,
      sql`DATEDIFF(${time}, ${time})`,
      sql`JSON_LENGTH(j${pick("", ", '$.a'", ", '$.b'", ", '$.c'")})`,
      sql`JSON_CONTAINS(JSON_EXTRACT(j, '$.a'), ${pick("'1'", `'["x", 1]'`, "'2'")})`,
      sql`JSON_CONTAINS(j, ${pick(`'{"b": "y"}'`, `'{"a": [1]}'`, `'{"a": 2}'`, "'1', '$'")})`,
      sql`TIMESTAMPDIFF(${unit}, ${time}, ${time})`,
      sql`UNIX_TIMESTAMP(${pick("", "t", "NOW()")})`,
    ),
    number: nested(
      fc.oneof(exact, pick("f", "1e1", "NULL")),
      integer,
      sql`(${number} ${pick("+", "-", "*", "%")} ${number})`,
      sql`(${exact} / ${exact})`,
      sql`(${exact} / 3 * ${exact})`,
      sql`(${exact} + '2')`,
      sql`${pick("ABS", "-")}(${number})`,
      sql`${pick("ROUND", "FLOOR", "CEIL", "CEILING")}(${exact})`,
      sql`ROUND(${exact}, 1)`,
      sql`CAST(${exact} AS ${pick("SIGNED", "UNSIGNED", "DECIMAL(6,1)")})`,
      sql`${pick("GREATEST", "LEAST")}(${signed}, ${signed})`,
      ...choices(signed),
    ),
    text: nested(
      fc.oneof(word, pick("s", "s", "c", "k")),
      sql`CONCAT(${text}, ${fc.oneof(text, exact, time)})`,
      sql`CONCAT_WS('-', ${text}, ${text})`,
      sql`${pick("LOWER", "UPPER", "LCASE", "UCASE", "TRIM", "LTRIM", "RTRIM", "MD5", "SHA1", "HEX")}(${text})`,
      sql`SHA2(${text}, 256)`,
      sql`HEX(UNHEX(${word}))`,
      sql`SUBSTRING_INDEX(${text}, ${pick("'_'", "'b'", "''")}, ${pick(-1, 0, 1, 2)})`,
      sql`LPAD(${text}, ${pick(0, 1, 5)}, 'xy')`,
      sql`DATE_FORMAT(${time}, ${pick("'%Y-%m-%d'", "'%y %H:%i:%s.%f%%'", "'%T'")})`,
      sql`${pick("LEFT", "RIGHT", "SUBSTR")}(${text}, ${pick(-1, 0, 1, 2, 9, -9)})`,
      sql`SUBSTRING(${text}, ${pick(-2, 1, 2)}, ${small})`,
      sql`REPLACE(${text}, 'a', ${word})`,
      sql`CAST(${exact} AS CHAR)`,
      sql`JSON_UNQUOTE(JSON_EXTRACT(j, ${path}))`,
      sql`${word} COLLATE utf8mb4_bin`,
      ...choices(text),
    ),
    time: nested(
      pick(
        "t",
        "day",
        "NOW()",
        "NOW(3)",
        "CURRENT_TIMESTAMP",
        "UTC_TIMESTAMP",
        "CURDATE()",
        "CURRENT_DATE",
        "FROM_UNIXTIME(1893456001)",
      ),
      sql`(${time} ${pick("+", "-")} INTERVAL ${small} ${unit})`,
      sql`${pick("DATE_ADD", "DATE_SUB")}(${time}, INTERVAL 1 ${unit})`,
      sql`(${time} ${pick("+", "-")} INTERVAL ${pick(1, 2, 13)} ${longUnit})`,
      sql`DATE(${time})`,
      sql`COALESCE(${time}, ${time})`,
    ),
    test: nested(
      sql`${pick("i", "s", "t")} IS ${pick("NULL", "NOT NULL")}`,
      ...[number, text, text, time].map((value) => sql`${value} ${comparator} ${value}`),
      sql`${time} ${comparator} ${moment}`,
      sql`i ${comparator} '5'`,
      sql`(i, s) ${pick("IN", "NOT IN")} ((5, ${word}), (${pick("NULL", -7)}, 'e'))`,
      sql`(i, s) = (5, ${word})`,
      sql`JSON_EXTRACT(j, '$.a[0]') ${comparator} ${exact}`,
      sql`CAST(JSON_UNQUOTE(JSON_EXTRACT(j, '$.a[0]')) AS DECIMAL) = 1`,
      sql`e = ${pick("'A'", "'z'")}`,
      sql`${text} ${pick("LIKE", "NOT LIKE")} ${pick("'a%'", "'_B'", "'%\\_%'", "'e'", "'%'")}`,
      sql`${text} ${pick("IN", "NOT IN")} (${word}, ${pick("'ab'", "NULL")})`,
      sql`${exact} BETWEEN ${exact} AND ${exact}`,
      sql`(${test} ${pick("AND", "OR")} ${test})`,
      sql`(NOT ${test})`,
      sql`${number} IS ${pick("TRUE", "FALSE")}`,
      sql`JSON_VALID(${pick("j", "'{'")})`,
    ),
    json: fc.oneof(
      sql`JSON_EXTRACT(j, ${path})`,
      sql`JSON_ARRAY(${exact}, ${word}, j)`,
      sql`JSON_OBJECT('a', ${exact}, 'b', s)`,
      sql`JSON_SET(j, ${pick("'$.b'", "'$.c'")}, ${pick("i", "s", "'q'")})`,
    ),
  };
});

const assignment = fc.oneof(
  sql`${pick("i", "n", "d", "f")} = ${fc.oneof(number, pick("300", "2000", "'12'", "'x'", "DEFAULT", "1234567.5", "2.5e0"))}`,
  sql`${pick("s", "s", "c", "k")} = ${fc.oneof(word, text, pick("NULL", "12.50"))}`,
  sql`${pick("t", "day")} = ${fc.oneof(time, moment, pick("'2030-02-30'", "'soon'"))}`,
  sql`e = ${pick("'A'", "'z'", "'q'")}`,
  sql`bytes = ${pick("X'00ff'", "'a'", "'abc'", "_binary 'é'", "CAST(c AS BINARY)")}`,
  sql`j = ${json}`,
);
const target = fc.oneof(sql`id = ${pick(1, 2, 3, 4, "'1'")}`, sql`s = ${word}`, test);
const row = sql`(${word}, ${small})`;
const statement = fc.oneof(
  { weight: 6, arbitrary: sql`SELECT ${fc.oneof(number, integer, text, time, test, json)} AS r FROM w ORDER BY id` },
  {
    weight: 2,
    arbitrary: sql`SELECT * FROM w WHERE ${target} ORDER BY ${pick("s", "c", "k", "d", "e", "t")} ${pick("", "DESC")}, id ${pick("", "LIMIT 2", "LIMIT 1, 2")}`,
  },
  sql`SELECT COUNT(*), COUNT(DISTINCT k), ${pick("SUM", "AVG", "MIN", "MAX")}(${pick("i", "d", "n")}) AS r, MAX(s) FROM w WHERE ${test}`,
  sql`SELECT w.id, COUNT(x.tag) AS tags FROM w ${pick("JOIN", "LEFT JOIN")} x ON x.w_id = w.id WHERE ${target} GROUP BY w.id HAVING tags ${comparator} 1 ORDER BY 1`,
  sql`SELECT id, (SELECT ${pick("tag", "MIN(tag)", "JSON_ARRAYAGG(w_id) IS NULL")} FROM x WHERE w_id = w.id) AS r FROM w WHERE ${pick("id IN (SELECT w_id FROM x)", "NOT EXISTS (SELECT 1 FROM x WHERE x.w_id = w.id)", "id = 2")} ORDER BY id`,
  pick(
    "SELECT DISTINCT tag FROM x ORDER BY tag",
    "SELECT LAST_INSERT_ID(), VERSION() IS NULL, DATABASE()",
    "SELECT *, ROW_NUMBER() OVER (ORDER BY tag DESC, w_id) FROM x ORDER BY w_id, tag LIMIT 2",
    "WITH x AS (SELECT w_id FROM x), y AS (SELECT id FROM w) SELECT * FROM x JOIN y ON id = w_id ORDER BY 1",
    "SELECT nope FROM w",
    "SELECT * FROM nope",
    "SELECT * FROM w ORDER BY id",
    "INSERT INTO x (w_id) VALUES (1)",
    "INSERT INTO x VALUES (1)",
    "SELECT q.m + 1 AS r FROM (SELECT MAX(i) AS m FROM w) q",
  ),
  {
    weight: 4,
    arbitrary: sql`UPDATE w SET ${assignment}${fc.oneof(pick(""), sql`, ${assignment}`)} WHERE ${target} ORDER BY id`,
  },
  sql`INSERT INTO w SET ${assignment}`,
  {
    weight: 2,
    arbitrary: sql`${pick("INSERT", "INSERT IGNORE", "REPLACE")} INTO w (s, i) VALUES ${row}${fc.oneof(pick(""), sql`, ${row}`)}`,
  },
  {
    weight: 2,
    arbitrary: sql`INSERT INTO w (id, s, i) VALUES (${pick("NULL", "DEFAULT", 1, 2, 20)}, ${word}, ${small}) ON DUPLICATE KEY UPDATE i = ${pick("VALUES(i)", "i", "i + 1")}`,
  },
  sql`DELETE FROM w WHERE id > 3 ORDER BY id ${pick("", "DESC")} LIMIT 2`,
);

export const valueStatements = many(statement, 40).map((statements) => ({
  schema: VALUES_SCHEMA,
  steps: statements.map((text) => ["a", text]),
}));
