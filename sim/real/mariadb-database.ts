import type { Connection as Client } from "mysql2/promise";
import { present } from "../assert.ts";
import { brief } from "../explain/phrases.ts";
import type { Effect } from "../memo/store-graph.ts";
import type { DatabaseCommand, SqlResult } from "../messages.ts";
import { commitTask } from "../mysql/database.ts";
import { DEFAULT_TRUTH, defaultSchema } from "../mysql/default-schema.ts";
import { isWrite, statementsOf } from "../mysql/schema/script.ts";
import { lift } from "../mysql/syntax/lexer.ts";
import { truthQuery, truthText } from "../mysql/truth.ts";
import type { Program } from "../process/types.ts";
import { rowIds, type Scenario } from "../scenario.ts";
import { type Connection, EPOCH_MS } from "../store.ts";
import type { Member } from "./mariadb-member.ts";
import { cannotReplay, type Columns, expectedReply, type Holdings, type Instruction } from "./instruction.ts";
import { ask, connectSql, scalar } from "./sql.ts";
import { databaseTasks, isDone, type RunningStatement, track } from "./statement.ts";
import type { Outlet, RealDatabase } from "./store.ts";
import { eventually } from "./waiting.ts";

/** MariaDB's errors for MySQL's own syntax and collations, and for a table in a database other than the lab's. */
const UNKNOWN_TO_MARIADB = ["ER_PARSE_ERROR", "ER_UNKNOWN_COLLATION", "ER_TABLEACCESS_DENIED_ERROR"];
/** The name of a schema's own database, whose character set is all that matters. */
const OWN_DATABASE = /^create\s+(?:database|schema)\s+(?:if\s+not\s+exists\s+)?(?:`[^`]*`|\S+)/i;

/** What ORMs ask about the server and the schema. The answers hold the server's version and its database's name. */
const ABOUT_THE_SERVER =
  /^\s*show\b|\binformation_schema\b|^\s*select\s+(?:(?:version|database|schema)\(\)|@@version\b)/i;
const OWN_UUID = /\buuid\(\)/i;

/** MySQL 8 writes its own collations into every dump. These are MariaDB's nearest. */
const COLLATIONS: Record<string, string> = { ai_ci: "utf8mb4_unicode_520_nopad_ci", bin: "utf8mb4_nopad_bin" };

/** A statement of a schema, for the database `lab` on MariaDB. */
function ported(sql: string): string {
  if (!/^(create|alter)\b/i.test(sql)) return sql;
  return sql
    .replace(OWN_DATABASE, "ALTER DATABASE lab COMMENT ''")
    .replace(/\butf8mb4_0900_(ai_ci|bin)\b/gi, (_, name: string) => COLLATIONS[name.toLowerCase()]);
}

function unknownToMariadb(sql: string, message: string): never {
  return cannotReplay(`The statement ${brief(sql.replace(/\s+/g, " "))}`, `MariaDB answers "${brief(message)}"`);
}

/** One of the model's connections. One to `replica` has a client on each replica, since any may serve it. */
interface Session {
  clients: Map<Member, Client>;
  last?: Member;
}

interface Running extends RunningStatement {
  sql: string;
  client: Client;
  /** Its connection has gone, and its commit has yet to become visible. */
  abandoned?: true;
}

const send = (statement: Running): Promise<unknown> => track(statement, ask(statement.client, statement.sql));

async function complete(statement: Running): Promise<void> {
  const { deferred, client } = statement;
  statement.deferred = undefined;
  if (deferred === "unsent") await send(statement);
  if (deferred !== "wrapped") return;
  await eventually(() => isDone(statement));
  await client.query("COMMIT");
}

export class RealMariadbDatabase implements RealDatabase {
  private readonly sessions = new Map<Connection, Session>();
  private readonly running = new Map<Connection, Running>();
  private followed = false;
  /** The last commit of each server that the outlet has heard of. */
  private reported: number[] = [];
  /** For each of the model's commits on the primary, the real commit that it ends with. */
  private readonly ends: number[] = [];
  /** How many of those each server has applied. */
  private applied: number[] = [];
  private readonly members: Member[];

  constructor(
    members: Member[],
    private readonly program: Program,
    private readonly scenario: Scenario,
    private readonly outlet: Outlet,
  ) {
    this.members = members.slice(0, scenario.replicas + 1);
  }

  async seed(): Promise<void> {
    const [primary] = this.members;
    const fresh = ["DROP DATABASE lab", "CREATE DATABASE lab", "USE lab"];
    for (const sql of [`SET foreign_key_checks = 0, timestamp = ${EPOCH_MS / 1000}`, ...fresh]) {
      await primary.admin.query(sql);
    }
    const scripts = this.program.schema ?? defaultSchema(this.scenario.keys);
    for (const sql of scripts.flatMap((script) => statementsOf(script.sql))) {
      const reply = await ask(primary.admin, ported(sql));
      if ("sqlError" in reply) unknownToMariadb(sql, reply.sqlError.message);
    }
    await this.catchUp();
  }

  async catchUp(): Promise<void> {
    await this.close();
    const [primary, ...replicas] = this.members;
    const last = await primary.lastCommit();
    await Promise.all(replicas.map((replica) => replica.applyUpTo(last)));
    this.reported = this.members.map(() => last);
    this.applied = this.members.map(() => this.ends.length);
    this.followed = false;
  }

  async execute(
    connection: Connection,
    { server, sql }: DatabaseCommand,
    route: number,
    instruction: Instruction,
  ): Promise<void> {
    const [primary, ...replicas] = this.members;
    const pool = server === "replica" && replicas.length > 0 ? replicas : [primary];
    const session = this.sessions.get(connection) ?? (await this.connect(connection, pool));
    const { clients, last } = session;
    const clientOn = (member: Member): Client => present(clients.get(member), "a client on each server");
    const stays = last && pool.length > 1 && (await scalar(clientOn(last), "SELECT @@in_transaction")) === "1";
    const client = clientOn((session.last = stays ? last : pool[route]));
    if (OWN_UUID.test(lift(sql).shape.replaceAll(" ", "")) && !/^\s*(create|alter)\b/i.test(sql))
      cannotReplay(`The statement ${brief(sql)}`, "the values of UUID() cannot be set");
    // A setting belongs to the connection, whichever replica serves it next.
    if (/^\s*set\b/i.test(sql)) for (const other of clients.values()) if (other !== client) await ask(other, sql);
    if (instruction.nowMs !== undefined) await client.query(`SET timestamp = ${instruction.nowMs / 1000}`);
    const statement: Running = { sql: ported(sql), client };
    this.running.set(connection, statement);
    if (this.followed && server === "primary")
      statement.deferred = await this.defer(connection, statement, instruction);
    if (statement.deferred !== "unsent") void send(statement);
  }

  follow(): void {
    this.followed = true;
  }

  /** A task makes a commit visible, on the primary or on a replica. */
  async run(task: string, { effects }: Instruction): Promise<void> {
    for (const [connection, statement] of this.running) {
      if (task !== commitTask(connection)) continue;
      await complete(statement);
      if (statement.abandoned) await this.disconnect(connection);
      return;
    }
    const { server } = present(
      effects.find((it) => it.kind === "commit"),
      "a commit for each task",
    );
    await this.members[server].applyUpTo(this.ends[this.applied[server]++]);
  }

  async disconnect(connection: Connection): Promise<void> {
    const statement = this.running.get(connection);
    if (statement?.deferred === "unsent" || (statement?.deferred && statement.reply))
      return void (statement.abandoned = true);
    await this.kill(connection);
  }

  private async kill(connection: Connection): Promise<void> {
    const clients = this.sessions.get(connection)?.clients ?? [];
    this.sessions.delete(connection);
    this.running.delete(connection);
    for (const [member, client] of clients) await member.kill(client);
  }

  async settle({ effects, columns = {} }: Instruction): Promise<void> {
    // A statement that has just been given its lock still counts as waiting, so the count alone would not do.
    const due = new Set(effects.flatMap((effect) => (effect.kind === "reply" ? effect.connection : [])));
    for (const statement of [...due].flatMap((connection) => this.running.get(connection) ?? []))
      await complete(statement);
    await eventually(async () => {
      const open = [...this.running].filter(([, it]) => !isDone(it) && it.deferred !== "unsent");
      if (open.some(([connection]) => due.has(connection))) return false;
      return open.length === 0 || (await this.members[0].waiters()) === open.length;
    });
    for (const [connection, { sql, reply, error, deferred }] of this.running) {
      if (error) throw error;
      if (!reply || deferred) continue;
      this.running.delete(connection);
      const expected = expectedReply(effects, connection);
      if (expected && "result" in expected && ABOUT_THE_SERVER.test(sql)) {
        this.outlet.reply(connection, expected);
        continue;
      }
      if ("sqlError" in reply && UNKNOWN_TO_MARIADB.includes(reply.sqlError.code)) {
        unknownToMariadb(sql, reply.sqlError.message);
      }
      this.outlet.reply(connection, reply);
    }
    await this.report(effects, columns);
    // These are the model's rows. The real binlog's are compared with them once the commit has been let through.
    for (const effect of this.followed ? effects : [])
      if (effect.kind === "binlog" && effect.server === 0) this.outlet.binlog(0, effect.changes);
  }

  holdings(): Promise<Holdings["rows"]> {
    const ids = rowIds(this.scenario);
    return Promise.all(this.members.map((member) => Promise.all(ids.map((id) => this.truth(member, id)))));
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.sessions.keys()].map((connection) => this.kill(connection)));
  }

  /**
   * Passes on the binlog's new commits. One that changes no row is DDL, which MariaDB and the model may log
   * differently.
   */
  private async report(effects: Effect[], columns: Columns): Promise<void> {
    const withRows: number[] = [];
    for (const [server, member] of this.members.entries()) {
      for (const last = await member.lastCommit(); this.reported[server] < last;) {
        const changes = await member.binlog.changes(++this.reported[server], columns);
        if (changes.length === 0) continue;
        if (server === 0) withRows.push(this.reported[0]);
        this.outlet.commit(server, changes);
        if (server > 0 || !this.followed) this.outlet.binlog(server, changes);
      }
    }
    for (const effect of effects) {
      if (effect.kind !== "commit" || effect.server !== 0) continue;
      this.ends.push((effect.changes.length > 0 ? withRows.shift() : undefined) ?? this.reported[0]);
    }
  }

  /** How the statement's commit is put off, if it has one. */
  private async defer(
    connection: Connection,
    { sql, client }: Running,
    { effects }: Instruction,
  ): Promise<Running["deferred"]> {
    if (isWrite(sql) && (await scalar(client, "SELECT @@autocommit AND NOT @@in_transaction")) === "1") {
      await client.query("BEGIN");
      return "wrapped";
    }
    return databaseTasks(effects, "schedule").includes(commitTask(connection)) ? "unsent" : undefined;
  }

  private async connect(connection: Connection, pool: Member[]): Promise<Session> {
    const session: Session = { clients: new Map() };
    this.sessions.set(connection, session);
    for (const member of pool) session.clients.set(member, await connectSql(member.account));
    return session;
  }

  private async truth({ admin }: Member, id: number): Promise<string | null> {
    const sql = truthQuery(this.program.strategy.truth ?? DEFAULT_TRUTH, id);
    const reply = await ask(admin, sql);
    if ("sqlError" in reply) unknownToMariadb(sql, reply.sqlError.message);
    const { columns, rows } = (reply as { result: Extract<SqlResult, { rows: unknown }> }).result;
    const text = rows[0]?.[0] ?? null;
    return text !== null && columns[0].type === "JSON" ? truthText(JSON.parse(text)) : text;
  }
}
