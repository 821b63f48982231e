import { test } from "uvu";
import * as assert from "uvu/assert";
import { runRead } from "../process/drive.js";

const done = () => ({ result: { affectedRows: 1, changedRows: 0, insertId: 7 } });
const connections = ({ outputs }) => outputs.filter(({ kind }) => kind === "send").map(({ connection }) => connection);

const CELLS = {
  LONG: "1",
  LONGLONG: "9007199254740993",
  NEWDECIMAL: "1.50",
  DATETIME: "2030-01-02 03:04:05",
  JSON: '{"a": 1}',
  BLOB: "\xff",
  VAR_STRING: null,
};
const columns = Object.keys(CELLS).map((type) => ({ name: type, table: "t", type, binary: type === "BLOB" }));
const table = () => ({ result: { columns, rows: [Object.values(CELLS)] } });

async function firstRow(options) {
  let rows;
  await runRead(async ({ primary }) => void ([rows] = await primary.query({ sql: "SELECT", ...options })), table);
  return rows[0];
}

test("parameters are written in as mysql2 writes them, with dates in UTC", async () => {
  const { commands, error } = await runRead(async ({ primary }) => {
    await primary.query("A ?? ? IN (?) ?", ["t", "it's", [1, 2], new Date(0)]);
    await primary.query("UPDATE t SET ?", { a: 1 });
    await primary.query({ sql: "B :a, ':a', :b", values: { a: 1, b: null }, namedPlaceholders: true });
    await primary.execute("C ?, ?", [{ a: 1 }, Buffer.of(1)]);
    await primary.execute("D ?", [undefined]);
  }, done);
  assert.equal(commands, [
    "A `t` 'it\\'s' IN (1, 2) '1970-01-01 00:00:00.000'",
    "UPDATE t SET `a` = 1",
    "B 1, ':a', NULL",
    "C '{\\\"a\\\":1}', X'01'",
  ]);
  assert.match(error, "TypeError: Bind parameters must not contain undefined");
});

test("cells are cast by their column's type and the query's options", async () => {
  const values = [1, 2 ** 53, "1.50", new Date("2030-01-02T03:04:05Z"), { a: 1 }, Buffer.of(255), null];
  assert.equal(await firstRow({ rowsAsArray: true }), values);
  assert.equal(Object.values((await firstRow({ nestTables: true })).t), values);
  const row = await firstRow({ supportBigNumbers: true, decimalNumbers: true, dateStrings: true });
  assert.equal([row.LONGLONG, row.NEWDECIMAL, row.DATETIME], [CELLS.LONGLONG, 1.5, CELLS.DATETIME]);
  const cast = await firstRow({ typeCast: (field, next) => (field.type === "DATETIME" ? field.string() : next()) });
  assert.equal([cast.LONG, cast.DATETIME], [1, CELLS.DATETIME]);
});

test("a write gives a result header, and an error has mysql2's fields", async () => {
  const sqlError = { code: "ER_DUP_ENTRY", errno: 1062, sqlState: "23000", message: "Duplicate entry" };
  const { value } = await runRead(
    async ({ primary }) => [(await primary.query("OK"))[0], await primary.query("BAD").catch((error) => error)],
    ({ sql }) => (sql === "OK" ? done() : { sqlError }),
  );
  assert.equal([value[0].affectedRows, value[0].changedRows, value[0].insertId], [1, 0, 7]);
  const { message, ...fields } = sqlError;
  assert.equal(value[1], { ...fields, sqlMessage: message, sql: "BAD" });
});

test("a pool hands out the connection released last, and a held one is not free", async () => {
  const run = await runRead(async ({ primary, replica }) => {
    await Promise.all([primary.query("A"), primary.query("B")]);
    const held = await primary.getConnection();
    await held.beginTransaction();
    await primary.query("C");
    await held.commit();
    held.release();
    await primary.query("D");
    await replica.query("E");
  }, done);
  assert.equal(run.commands, ["A", "B", "START TRANSACTION", "C", "COMMIT", "D", "E"]);
  assert.equal(connections(run), [0, 1, 1, 0, 1, 1, 2]);
  assert.is(run.outputs.at(-2).command.server, "replica");
});

test("a destroyed connection is closed and never handed out again", async () => {
  const run = await runRead(async ({ primary }) => {
    const held = await primary.getConnection();
    await held.beginTransaction();
    held.destroy();
    await primary.query("A");
    await held.query("B");
  }, done);
  assert.equal(run.outputs[1], { kind: "close", connection: 0, store: "database" });
  assert.equal(connections(run), [0, 1]);
  assert.match(run.error, "closed state");
});

test("the callback pool and its promise form share their connections", async () => {
  const run = await runRead(async ({ primary: { pool } }) => {
    const held = await new Promise((resolve) => pool.getConnection((_, connection) => resolve(connection)));
    const header = await new Promise((resolve) => held.query("A ?", [1], (_, result) => resolve(result)));
    await pool.promise().query("B");
    return header.insertId;
  }, done);
  assert.equal([run.value, run.commands, connections(run)], ["7", ["A 1", "B"], [0, 1]]);
});

test("the mysql2 that is given connects to the host that is named, with the options that are given", async () => {
  const servers = [];
  const answer = ({ server, sql }) => (servers.push(server), sql === "SELECT" ? table() : done());
  const { value } = await runRead(async ({ mysql2 }) => {
    const pool = mysql2.createPool({ host: "replica", dateStrings: true }).promise();
    const connection = mysql2.createConnection({ host: "primary", flags: "-FOUND_ROWS" });
    await new Promise((resolve) => connection.once("connect", resolve));
    const [[row]] = await pool.query("SELECT");
    const [{ affectedRows }] = await connection.promise().query("UPDATE t SET a = a");
    await connection.promise().end();
    return [row.DATETIME, affectedRows];
  }, answer);
  assert.equal(
    [servers, value],
    [
      ["replica", "primary"],
      [CELLS.DATETIME, 0],
    ],
  );
});

test("the mysql2 that is given has no pool limit and uses UTC, unless the code sets its own", async () => {
  const run = (options) =>
    runRead(async ({ mysql2 }) => {
      const pool = mysql2.createPool(options).promise();
      await Promise.all(Array.from({ length: 12 }, () => pool.query(":at", { at: new Date(0) })));
    }, done);
  const summary = async (options) => run(options).then((it) => [new Set(connections(it)).size, it.commands[0]]);
  assert.equal(await summary({ host: "primary", connectionLimit: undefined }), [12, "'1970-01-01 00:00:00.000'"]);
  const own = [2, "'1970-01-01 02:00:00.000'"];
  assert.equal(await summary({ host: "primary", connectionLimit: 2, timezone: "+02:00" }), own);
  assert.equal(await summary("mysql://primary/shop?connectionLimit=2&timezone=%2B02:00"), own);
});

test.run();
