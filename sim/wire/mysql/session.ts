import type { Bytes, Reply } from "../../messages.ts";
import { splitScript } from "../../mysql/syntax/lexer.ts";
import { Answers } from "../answers.ts";
import type { Link, Protocol } from "../link.ts";
import { frame, Packets, Reader } from "./packets.ts";
import { CAPABILITIES, error, greeting, ok, prepared, resultSet, STATUS } from "./responses.ts";
import { settingResult } from "./settings.ts";
import { Statement } from "./statement.ts";
import { statusAfter } from "./status.ts";
import { sqlText, withoutLeadingComments } from "./text.ts";

// prettier-ignore
const COM = {
  QUIT: 0x01, INIT_DB: 0x02, QUERY: 0x03, PING: 0x0e, CHANGE_USER: 0x11, STMT_PREPARE: 0x16, STMT_EXECUTE: 0x17,
  STMT_SEND_LONG_DATA: 0x18, STMT_CLOSE: 0x19, STMT_RESET: 0x1a, RESET_CONNECTION: 0x1f,
};

/** A request for TLS is the start of a login, and stops before the user's name. */
const TLS_REQUEST_BYTES = 32;
/** Where the parameters begin in COM_STMT_EXECUTE, and the data in COM_STMT_SEND_LONG_DATA. */
const PARAMETERS_AT = 10;
const LONG_DATA_AT = 7;
const UPDATE = /^update\b/i;
const isUtf8 = (collation: number): boolean => [33, 45, 46, 76, 83].includes(collation) || collation >= 192;

/** One connection to MySQL: queries and prepared statements become commands, and replies become packets. */
class Session {
  readonly #link: Link;
  readonly #answers: Answers;
  readonly #packets = new Packets();
  readonly #statements = new Map<number, Statement>();
  #lastStatement = 0;
  /** Absent until the client has logged in. */
  #capabilities: number | undefined;
  /** The name that the client has given its database. */
  #database: string | undefined;
  #status = STATUS.AUTOCOMMIT;
  /** While the statements of one query run in turn, the client's later commands wait. */
  #inScript = false;

  constructor(link: Link) {
    this.#link = link;
    this.#answers = new Answers(link);
    link.write(frame([greeting(link.id)], 0));
  }

  receive(bytes?: Buffer): void {
    if (bytes) this.#packets.add(bytes);
    while (!this.#inScript) {
      const packet = this.#packets.next();
      if (!packet) return;
      if (this.#capabilities === undefined) this.#login(packet.payload, packet.sequence);
      else this.#command(packet.payload);
    }
  }

  #login(payload: Buffer, sequence: number): void {
    if (payload.length === TLS_REQUEST_BYTES) return;
    if (!isUtf8(payload[8])) {
      throw this.#link.refuse("A connection whose character set is not UTF-8 is not modelled", "use utf8mb4.");
    }
    this.#capabilities = payload.readUInt32LE(0);
    // The user's name, the answer to the challenge, and then the database's name.
    const login = new Reader(payload, payload.indexOf(0, TLS_REQUEST_BYTES) + 1);
    login.withLength();
    if (this.#has(CAPABILITIES.CONNECT_WITH_DB))
      this.#database = login.bytes(payload.length).toString().split("\0")[0] || undefined;
    this.#link.write(frame([ok(this.#status)], sequence + 1));
  }

  #has(capability: number): boolean {
    return ((this.#capabilities ?? 0) & capability) !== 0;
  }

  #answer(payloads: () => Bytes[] = () => [ok(this.#status)]): void {
    this.#answers.reserve()(() => frame(payloads(), 1));
  }

  #command(payload: Buffer): void {
    switch (payload[0]) {
      case COM.QUERY:
        return this.#query(sqlText(payload.subarray(1)));
      case COM.STMT_PREPARE:
        return this.#prepare(new Statement(sqlText(payload.subarray(1))));
      case COM.STMT_EXECUTE:
        return this.#execute(payload);
      case COM.STMT_SEND_LONG_DATA: {
        const { longData } = this.#statementOf(payload) ?? {};
        const at = payload.readUInt16LE(5);
        return void longData?.set(at, [...(longData.get(at) ?? []), payload.subarray(LONG_DATA_AT)]);
      }
      case COM.STMT_CLOSE:
        return void this.#statements.delete(payload.readUInt32LE(1));
      case COM.STMT_RESET:
        this.#statementOf(payload)?.longData.clear();
        return this.#answer();
      case COM.PING:
        return this.#answer();
      case COM.INIT_DB:
        this.#database = payload.toString("utf8", 1);
        return this.#answer();
      case COM.CHANGE_USER:
      case COM.RESET_CONNECTION:
        this.#statements.clear();
        this.#link.renew();
        return this.#answer(() => [ok((this.#status = STATUS.AUTOCOMMIT))]);
      case COM.QUIT:
        return this.#answers.add(Buffer.alloc(0), true);
      default:
        throw this.#link.refuse(
          `The MySQL protocol's command ${payload[0]} is not modelled`,
          "to follow the binlog, use the `binlog` that a worker is given.",
        );
    }
  }

  #statementOf(payload: Buffer): Statement | undefined {
    return this.#statements.get(payload.readUInt32LE(1));
  }

  #prepare(statement: Statement): void {
    const id = ++this.#lastStatement;
    this.#statements.set(id, statement);
    this.#answer(() => prepared(id, statement.parameters, this.#status));
  }

  #execute(payload: Buffer): void {
    const fail = (errno: number, message: string): void =>
      this.#answer(() => [error({ errno, sqlState: "HY000", message: `${message} mysqld_stmt_execute` })]);
    let sql: string | undefined;
    try {
      sql = this.#statementOf(payload)?.bind(new Reader(payload, PARAMETERS_AT));
    } catch (problem) {
      if (problem instanceof RangeError) return fail(1210, "Incorrect arguments to");
      throw problem;
    }
    if (sql === undefined) return fail(1243, "Unknown prepared statement handler given to");
    this.#run(sql, true);
  }

  #query(sql: string): void {
    const result = settingResult(sql);
    if (result) return this.#answer(() => this.#encode(sql, { result }, false));
    const script = this.#has(CAPABILITIES.MULTI_STATEMENTS) && sql.includes(";") ? splitScript(sql) : [];
    if (script.length > 1) this.#runScript(script, []);
    else this.#run(sql, false);
  }

  #run(sql: string, binary: boolean): void {
    const answer = this.#answers.reserve();
    this.#link.query({ sql, database: this.#database }, (reply) =>
      answer(() => frame(this.#encode(sql, reply, binary), 1)),
    );
  }

  /** The server stops at the first statement that fails. */
  #runScript([sql, ...rest]: string[], payloads: Bytes[]): void {
    this.#inScript = true;
    this.#link.query({ sql, database: this.#database }, (reply) => {
      const more = rest.length > 0 && "result" in reply;
      payloads.push(...this.#encode(sql, reply, false, more));
      if (more) return this.#runScript(rest, payloads);
      this.#answer(() => payloads);
      this.#inScript = false;
      this.receive();
    });
  }

  #encode(text: string, reply: Reply, binary: boolean, more = false): Bytes[] {
    const sql = withoutLeadingComments(text);
    this.#status = statusAfter(this.#status, sql, reply);
    const status = this.#status | (more ? STATUS.MORE_RESULTS : 0);
    if ("sqlError" in reply) return [error(reply.sqlError)];
    if (!("result" in reply))
      return [error({ errno: 1105, sqlState: "HY000", message: "failure" in reply ? reply.failure : "Unknown error" })];
    if ("rows" in reply.result) return resultSet(reply.result, status, binary);
    // The stores count the rows found. Without that flag, a row that stays as it was is not affected.
    const { affectedRows, changedRows, keptRows = 0, insertId } = reply.result;
    const found = this.#has(CAPABILITIES.FOUND_ROWS);
    if (!UPDATE.test(sql)) return [ok(status, found ? affectedRows : affectedRows - keptRows, insertId)];
    const info = `Rows matched: ${affectedRows}  Changed: ${changedRows}  Warnings: 0`;
    return [ok(status, found ? affectedRows : changedRows, insertId, info)];
  }
}

export const mysql: Protocol = (link) => {
  const session = new Session(link);
  let first = true;
  return (bytes) => {
    // A login is packet 1, after the greeting. Another protocol's first bytes would be read as a length.
    if (first && bytes[3] !== 1) {
      const hint = 'for PostgreSQL, give the strategy database: "postgres". Redis is at the host "cache".';
      throw link.refuse(`The host "${link.server}" was sent something other than a MySQL login`, hint);
    }
    first = false;
    session.receive(bytes);
  };
};
