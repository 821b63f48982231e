/** A real PostgreSQL primary and its replicas for the length of one run. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { present } from "../assert.ts";
import type { Effect } from "../memo/store-graph.ts";
import type { DatabaseCommand, Push } from "../messages.ts";
import { defaultSchema } from "../mysql/default-schema.ts";
import { loadedEngine } from "../postgres/engine.ts";
import { createMissingRole, statementsOf as scriptStatements } from "../postgres/schema/script.ts";
import { refill, WIPE } from "../postgres/schema/storage.ts";
import { isAboutTheCatalog, statementsOf } from "../postgres/statement.ts";
import { isServersChoice, partsOf, taskOf } from "../postgres/tasks.ts";
import { statementText } from "../postgres/text.ts";
import { readTruth, truthQuery } from "../postgres/truth.ts";
import type { Program } from "../process/types.ts";
import { isReplication } from "../replication.ts";
import { rowIds, type Scenario } from "../scenario.ts";
import type { Connection } from "../store.ts";
import { expectSame } from "./difference.ts";
import { cannotReplay, type Holdings, type Instruction } from "./instruction.ts";
import { PostgresClient } from "./postgres-client.ts";
import type { PostgresCluster } from "./postgres-cluster.ts";
import { databaseTasks, isDone, type RunningStatement, track } from "./statement.ts";
import type { Outlet, RealDatabase } from "./store.ts";
import { eventually } from "./waiting.ts";

interface Running extends RunningStatement {
  command: DatabaseCommand;
  client: PostgresClient;
  server: number;
}

/** For each table, a query of its name and its rows as JSON. */
const TABLES = `SELECT format('SELECT %L, to_json(t.*) FROM ONLY %s t',
    replace(coalesce(pg_partition_root(oid), oid)::regclass::text, '"', ''), oid::regclass)
  FROM pg_class WHERE oid >= 16384 AND relkind = 'r'`;
/** Settings that pg_dump writes, and that an older server does not have. */
const NEWER_SETTING = /^SET transaction_timeout\b/i;

const rowText = (table: string, row: unknown): string => `${table} ${JSON.stringify(row)}`;

function send(running: Running): void {
  const { client, command } = running;
  void track(running, client.ask(command.sql, command.postgres));
}

export class RealPostgresDatabase implements RealDatabase {
  /** A connection to the replica host has a client on each replica, and is on one of them at a time. */
  private readonly sessions = new Map<Connection, { clients: Map<number, PostgresClient>; server: number }>();
  private readonly running = new Map<Connection, Running>();
  private readonly pushes: [Connection, Push][] = [];
  /** For each server: its rows as last seen, and where the commits end that it has yet to apply. */
  private servers: { rows: string[]; backlog: bigint[] }[] = [];
  private followed = false;
  private changedSchema = false;

  constructor(
    private readonly cluster: PostgresCluster,
    private readonly program: Program,
    private readonly scenario: Scenario,
    private readonly outlet: Outlet,
  ) {}

  async seed(): Promise<void> {
    const { admin, directory } = this.cluster.members[0];
    await admin.rows(`${WIPE}; CREATE SCHEMA public`);
    let files = 0;
    const save = (data: string): string => {
      const path = join(directory, `copy-${files++}`);
      writeFileSync(path, data, { mode: 0o644 });
      return path;
    };
    for (const script of this.program.schema ?? defaultSchema(this.scenario.keys)) {
      for (const { sql, line } of scriptStatements(script, save).filter((it) => !NEWER_SETTING.test(it.sql))) {
        for (let answer = await admin.send(sql); answer.error; answer = await admin.send(sql)) {
          const first = createMissingRole(sql, answer);
          if (!first) cannotReplay(`${script.name}, line ${line},`, `this PostgreSQL answers "${answer.error.M}"`);
          await admin.rows(first);
        }
      }
      await admin.rows("COMMIT; RESET SESSION AUTHORIZATION; RESET ALL");
    }
    await this.copyStartingRows();
    await this.catchUp();
  }

  async catchUp(): Promise<void> {
    const { cluster } = this;
    await this.close();
    this.followed = false;
    await cluster.commits();
    const [end, rows] = [await cluster.end(), await this.rowsOn(0)];
    for (let replica = 1; replica < cluster.members.length; replica++) await cluster.applyUpTo(replica, end);
    this.servers = Array.from({ length: this.scenario.replicas + 1 }, () => ({ rows, backlog: [] }));
  }

  async execute(connection: Connection, command: DatabaseCommand, route: number, { effects }: Instruction) {
    const wanted = command.server === "replica" && this.servers.length > 1 ? route + 1 : 0;
    const session = this.sessions.get(connection) ?? (await this.connect(connection, command, wanted));
    if (session.clients.get(session.server)?.status === "I") session.server = wanted;
    const { clients, server } = session;
    const client = present(clients.get(server), "a client on each server");
    const kinds = statementsOf(command.sql)?.map(({ action }) => action.kind) ?? [];
    this.changedSchema ||= kinds.includes("ddl") || /^\s*(DO|CALL)\b/i.test(command.sql);
    // A setting belongs to the connection, whichever replica serves it next.
    if (String(kinds) === "set")
      for (const other of clients.values()) if (other !== client) await other.send(command.sql);
    const running: Running = { command, client, server };
    this.running.set(connection, running);
    const autocommits = client.status === "I" && String(kinds) === "query" && !command.postgres?.unsynced;
    if (this.followed && server === 0 && autocommits) {
      await client.rows("BEGIN");
      running.deferred = "wrapped";
    } else if (databaseTasks(effects, "schedule").includes(taskOf("commit", connection))) {
      running.deferred = "unsent";
    }
    if (running.deferred !== "unsent") send(running);
  }

  follow(): void {
    this.followed = true;
  }

  /** The primary's own task needs nothing here: `settle` lets a commit through when the model answers it. */
  async run(task: string, { effects }: Instruction): Promise<void> {
    if (partsOf(task)[0] === "timeout") cannotReplay("A lock timeout", "a run does not keep real time");
    for (const effect of isReplication(task) ? effects : []) {
      if (effect.kind !== "commit") continue;
      await this.cluster.applyUpTo(effect.server, this.servers[effect.server].backlog.shift() ?? 0n);
    }
  }

  async disconnect(connection: Connection, instruction?: Instruction): Promise<void> {
    const running = this.running.get(connection);
    const commits = databaseTasks(instruction?.effects ?? [], "cancel").includes(taskOf("commit", connection));
    if (running && commits) await this.complete(running);
    const clients = this.sessions.get(connection)?.clients ?? [];
    this.sessions.delete(connection);
    this.running.delete(connection);
    for (const [server, client] of clients) {
      client.close();
      await this.cluster.ask(`SELECT pg_terminate_backend(${client.pid})`, server);
      const listed = `SELECT 1 FROM pg_stat_activity WHERE pid = ${client.pid}`;
      await eventually(async () => (await this.cluster.ask(listed, server)).length === 0);
    }
  }

  async settle({ effects, nowMs }: Instruction): Promise<void> {
    if (databaseTasks(effects, "schedule").some(isServersChoice)) {
      cannotReplay("A deadlock, or a race between waiters for one lock,", "PostgreSQL alone decides how it ends");
    }
    for (const effect of effects) {
      const running = effect.kind === "reply" && this.running.get(effect.connection);
      if (!running) continue;
      if (nowMs !== undefined)
        cannotReplay(statementText(running.command), "it reads PostgreSQL's clock, which cannot be set");
      if ("postgres" in effect.reply && effect.reply.postgres?.random)
        cannotReplay(statementText(running.command), "it draws a random value in PostgreSQL, which cannot be seeded");
      await this.complete(running);
      // What the catalogs hold varies with the server's version, and so does a driver's idea of its types.
      if (isAboutTheCatalog(running.command.sql) && running.reply && "result" in running.reply)
        running.reply = effect.reply;
    }
    await eventually(() => this.areAtRest());
    for (const [connection, { reply, error, deferred }] of this.running) {
      if (error) throw error;
      if (!reply || deferred) continue;
      this.running.delete(connection);
      this.outlet.reply(connection, reply);
    }
    await eventually(
      () => this.pushes.length >= effects.filter((it) => it.kind === "push" && it.store === "database").length,
    );
    for (const [connection, push] of this.pushes.splice(0)) this.outlet.push(connection, push);
    await this.report(effects);
  }

  holdings(): Promise<Holdings["rows"]> {
    const { truth } = this.program.strategy;
    return Promise.all(
      this.servers.map(async (_, server) => {
        const values: (string | null)[] = [];
        for (const id of rowIds(this.scenario)) {
          values.push(readTruth(await this.cluster.members[server].admin.ask(truthQuery(truth, id)), truth, id));
        }
        return values;
      }),
    );
  }

  async close(): Promise<void> {
    for (const connection of this.sessions.keys()) await this.disconnect(connection).catch(() => {});
  }

  /** A schema's rows may hold the time and random values, which have to be the model's. */
  private async copyStartingRows(): Promise<void> {
    if (!this.program.schema) return;
    const { catalog, rows } = loadedEngine().schemas.ofScripts(this.program.schema);
    for (const table of catalog.tables.values()) {
      if (table.oid in rows) await this.cluster.members[0].admin.rows(refill(table, rows[table.oid]));
    }
  }

  private async connect(connection: Connection, { postgres }: DatabaseCommand, server: number) {
    const session = { clients: new Map<number, PostgresClient>(), server };
    this.sessions.set(connection, session);
    for (const at of server === 0 ? [0] : [...this.servers.keys()].slice(1)) {
      const settings = { enable_indexscan: "off", enable_bitmapscan: "off", ...postgres?.settings };
      const client = await PostgresClient.connect(this.cluster.members[at].directory, settings);
      client.onPush = (push) => void this.pushes.push([connection, push]);
      session.clients.set(at, client);
    }
    return session;
  }

  private async complete(running: Running): Promise<void> {
    const { deferred, client } = running;
    running.deferred = undefined;
    if (deferred === "unsent") send(running);
    if (!(await eventually(() => isDone(running))) || deferred !== "wrapped") return;
    await client.rows("COMMIT");
    if (running.reply && "postgres" in running.reply && running.reply.postgres) running.reply.postgres.status = "I";
  }

  /** Whether each statement that has been sent has ended, or waits for a lock. */
  private async areAtRest(): Promise<boolean> {
    for (const running of this.running.values()) {
      if (isDone(running) || running.deferred === "unsent") continue;
      const [blockers] = await this.cluster.ask(`SELECT pg_blocking_pids(${running.client.pid})`, running.server);
      if (blockers === "{}") return false;
    }
    return true;
  }

  private async rowsOn(server: number): Promise<string[]> {
    const { admin } = this.cluster.members[server];
    const tables = await this.cluster.ask(TABLES, server);
    const rows = tables.length > 0 ? await admin.rows(tables.join(" UNION ALL ")) : [];
    return rows.map(([table, row]) => rowText(String(table), JSON.parse(String(row)))).toSorted();
  }

  /** The model's commits are passed on once the real tables are seen to have changed in just that way. */
  private async report(effects: Effect[]): Promise<void> {
    const commits = effects.filter((effect) => effect.kind === "commit");
    for (const [server, known] of this.servers.entries()) {
      const applied = commits.filter((it) => it.server === server);
      if (applied.length === 0) continue;
      const expected = [...known.rows];
      for (const { table, before, after } of applied.flatMap((it) => it.changes)) {
        const at = before ? expected.indexOf(rowText(table, before)) : -1;
        if (at >= 0) expected.splice(at, 1);
        else if (before && !this.changedSchema) expectSame("A row that a commit changes", [rowText(table, before)], []);
        if (after) expected.push(rowText(table, after));
      }
      known.rows = await this.rowsOn(server);
      // The model does not report what DDL does to rows.
      if (this.changedSchema) continue;
      const only = (these: string[], those: string[]): string[] =>
        these.filter((row) => !those.includes(row)).toSorted();
      expectSame("A row that a commit leaves", only(expected, known.rows), only(known.rows, expected));
    }
    const own = commits.filter(({ server }) => server === 0);
    const ends = own.length > 0 ? await this.cluster.commits() : [];
    for (const at of own.keys()) {
      const end = ends.length === own.length ? ends[at] : await this.cluster.end();
      for (const { backlog } of this.servers.slice(1)) backlog.push(end);
    }
    if (this.servers.slice(1).every(({ backlog }) => backlog.length === 0) && commits.length > 0)
      this.changedSchema = false;
    for (const effect of effects) {
      if (effect.kind === "commit") this.outlet.commit(effect.server, effect.changes);
      if (effect.kind === "binlog") this.outlet.binlog(effect.server, effect.changes);
    }
  }
}
