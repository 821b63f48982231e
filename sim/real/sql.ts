/** Statements through mysql2, in the model's form: text in, a reply out. */
import {
  createConnection,
  type Connection,
  type ConnectionOptions,
  type FieldPacket,
  type QueryError,
} from "mysql2/promise";
import mysql from "mysql2";
import { present } from "../assert.ts";
import type { Column, Reply, SqlResult } from "../messages.ts";

const BINARY_CHARSET = 63;

export async function connectSql(options: ConnectionOptions): Promise<Connection> {
  const connection = await createConnection({ ...options, charset: "utf8mb4_general_ci" });
  // Each statement that a lost connection fails reports that itself.
  return connection.on("error", () => {});
}

function columnOf({ name, table, columnType, characterSet, extendedFormat }: FieldPacket): Column {
  // MariaDB sends JSON as text, and marks the column in its extended metadata.
  const type =
    extendedFormat === "json"
      ? "JSON"
      : (mysql.Types as unknown as string[])[present(columnType, "a type for each column")];
  return { name, table, type, ...(characterSet === BINARY_CHARSET && /STRING|BLOB/.test(type) && { binary: true }) };
}

export async function query(connection: Connection, sql: string): Promise<SqlResult> {
  const [result, fields] = await connection.query({ sql, rowsAsArray: true, typeCast: false });
  if (!Array.isArray(result)) {
    return { affectedRows: result.affectedRows, changedRows: result.changedRows, insertId: result.insertId };
  }
  const columns = fields.map(columnOf);
  const text = (cell: Buffer | null, at: number) => cell?.toString(columns[at].binary ? "latin1" : "utf8") ?? null;
  return { columns, rows: (result as unknown as (Buffer | null)[][]).map((row) => row.map(text)) };
}

/** An error from the server is a reply too. One from the connection is thrown. */
export async function ask(connection: Connection, sql: string): Promise<Reply> {
  try {
    return { result: await query(connection, sql) };
  } catch (error) {
    const { code, errno, sqlState, message } = error as QueryError;
    if (!sqlState) throw error;
    return { sqlError: { code, errno: present(errno, "a number for each error"), sqlState, message } };
  }
}

/** The last cell of the first row. */
export async function scalar(connection: Connection, sql: string): Promise<string | null> {
  const result = await query(connection, sql);
  return ("rows" in result ? result.rows[0]?.at(-1) : null) ?? null;
}
