// Runs the same statements on the lab and on MariaDB, and fails at the first difference.
import { execFileSync } from "node:child_process";
import { isDeepStrictEqual } from "node:util";
import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "#lab/sim/errors";
import { MYSQL_ERRNO } from "#lab/sim/real/difference";
import { startMariadb } from "#lab/sim/real/mariadb";
import { createConnection, Types } from "mysql2/promise";
import { openLab } from "../sim/mysql/lab.js";

const NUMBERS = ["TINY", "SHORT", "INT24", "LONG", "LONGLONG"];
const STRINGS = ["VAR_STRING", "STRING", "BLOB", "TINY_BLOB", "MEDIUM_BLOB", "LONG_BLOB", "JSON"];

/** The two servers size a computed column differently, which no client can tell from its value. */
const family = (type) => (NUMBERS.includes(type) ? "integer" : STRINGS.includes(type) ? "string" : type);

function table(columns, rows) {
  const cell = (text, { type }) => (text !== null && ["DOUBLE", "FLOAT"].includes(type) ? Number(text) + 0 : text);
  return {
    names: columns.map(({ name }) => name),
    types: columns.map(({ type, table }, at) =>
      table && type !== "JSON" && type !== "BLOB" ? type : rows.some((row) => row[at] !== null) && family(type),
    ),
    rows: rows.map((row) => row.map((text, at) => cell(text, columns[at]))),
  };
}

function fromLab({ result, sqlError }) {
  if (sqlError) return { errno: sqlError.errno };
  const { columns, rows, affectedRows, changedRows, insertId } = result;
  return rows ? table(columns, rows) : { affectedRows, changedRows, insertId };
}

/** The errors of DDL that MySQL numbers, and what MariaDB gives for them. */
const DDL_ERRNO = { 1138: 1265, 1824: 1005, 1826: 1005, 1830: 1005, 3105: 1906, 3730: 1451, 3780: 1005 };

/** How many rows DDL affects depends on the algorithm, and information_schema has types of its own. */
function gist(sql, reply) {
  if (reply?.errno) return { errno: DDL_ERRNO[reply.errno] ?? reply.errno };
  if (reply && /^\s*(create|alter|drop)\b/i.test(sql)) return "done";
  return reply && /information_schema|^show/i.test(sql) ? { names: reply.names, rows: reply.rows } : reply;
}

async function ask(connection, sql) {
  const typeCast = (field) => field.buffer()?.toString(field.name === "bytes" ? "latin1" : "utf8") ?? null;
  try {
    const [result, fields] = await connection.query({ sql, rowsAsArray: true, typeCast });
    if (!fields)
      return { affectedRows: result.affectedRows, changedRows: result.changedRows, insertId: result.insertId };
    return table(
      fields.map(({ name, table, columnType }) => ({ name, table, type: Types[columnType] })),
      result,
    );
  } catch (error) {
    if (error.fatal) throw error;
    return { errno: MYSQL_ERRNO[error.errno] ?? error.errno };
  }
}

export async function startPair() {
  const server = await startMariadb();
  const connect = () =>
    createConnection({ ...server.options, multipleStatements: true, charset: "utf8mb4_general_ci" });
  const admin = await connect();
  const counts = { compared: 0, refused: 0, waited: 0, deadlocks: 0 };

  async function waiters() {
    const [[{ Value }]] = await admin.query("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'");
    return Number(Value);
  }

  /** `steps` are pairs of a connection's name and a statement. A step for a waiting connection is left out. */
  async function compare(schema, steps, { mayRefuse = true } = {}) {
    await admin.query(`DROP DATABASE lab; CREATE DATABASE lab; USE lab; ${schema}`);
    const lab = openLab({ schema, truth: "SELECT ?" });
    const connections = new Map();
    const pending = new Map();
    const story = [];
    try {
      for (const [name, sql] of steps) {
        if (pending.has(name)) continue;
        if (!connections.has(name)) {
          connections.set(name, await connect());
          await connections.get(name).query(`SET timestamp = ${lab.nowMs / 1000}`);
        }
        const [before, replies] = [lab.database.snapshot(), new Map(lab.replies)];
        try {
          lab.send(name, sql);
        } catch (error) {
          if (!(error instanceof LabError)) throw new Error(`${story.join("\n")}\n${name}: ${sql}`, { cause: error });
          if (!mayRefuse) throw error;
          counts.refused++;
          lab.database.restore(before);
          lab.replies = replies;
          continue;
        }
        // Statements that are freed together race each other on the real server.
        const freed = [...pending.keys()].filter((other) => lab.replies.has(other));
        if (pending.size > 1 && (freed.length > 0 || /COMMIT|ROLLBACK|BEGIN|START|autocommit/.test(sql))) break;
        // One that is freed also races the snapshot that follows an implicit commit.
        if (freed.length > 0 && sql.includes("SNAPSHOT")) break;
        story.push(`${name}: ${sql}`);
        const entry = { sql, reply: undefined };
        void ask(connections.get(name), sql).then(
          (reply) => (entry.reply = reply),
          () => {},
        );
        pending.set(name, entry);
        if (!lab.replies.has(name)) counts.waited++;
        await catchUp(lab, pending);
        for (const [other, { sql: asked, reply }] of pending) {
          const expected = lab.replies.has(other) ? fromLab(lab.replies.get(other)) : undefined;
          const message = `${story.join("\n")}\n${other} got\n  lab:  ${JSON.stringify(expected)}\n  real: ${JSON.stringify(reply)}`;
          if (!isDeepStrictEqual(gist(asked, expected), gist(asked, reply))) throw new Error(message);
          if (reply)
            [counts.compared, counts.deadlocks] = [counts.compared + 1, counts.deadlocks + (reply.errno === 1213)];
          if (reply) pending.delete(other);
        }
      }
    } finally {
      for (const connection of connections.values()) {
        await admin.query(`KILL ${connection.threadId}`);
        connection.on("error", () => {}).destroy();
      }
    }
  }

  /** Waits until each statement has been answered or waits for a lock, and allows time to reach the lab's state. */
  async function catchUp(lab, pending) {
    for (let tries = 0; tries < 400; tries++) {
      await (tries < 3 ? new Promise(setImmediate) : sleep(1));
      const open = [...pending].filter(([, { reply }]) => !reply);
      if (open.length === 0) return;
      if (open.every(([name]) => !lab.replies.has(name)) && (await waiters()) === open.length) {
        await sleep(2);
        if ((await waiters()) === open.length) return;
      }
    }
  }

  /** The last comparison's database, as mariadb-dump prints it. */
  function dump() {
    const { socketPath, user, password, database } = server.options;
    const args = ["--no-defaults", `--socket=${socketPath}`, `--user=${user}`, database];
    return execFileSync("mariadb-dump", args, { env: { ...process.env, MYSQL_PWD: password }, encoding: "utf8" });
  }

  return { admin, compare, dump, counts, stop: () => (admin.destroy(), server.stop()) };
}
