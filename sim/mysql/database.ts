import { LabError } from "../errors.ts";
import type { DatabaseCommand } from "../messages.ts";
import type { Connection, DatabaseStore, Fault, Port } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import { blueprintOf, DEFAULT_TRUTH, readTruth } from "./blueprint.ts";
import type { Catalog } from "./catalog.ts";
import { Executor, type Host, type SavedSessions } from "./executor.ts";
import { Server } from "./innodb/server.ts";
import type { Change } from "./innodb/transaction.ts";
import { explained, type Schema } from "./schema/script.ts";
import type { Table } from "./schema/table.ts";
import { toJson } from "./values/convert.ts";
import type { Row } from "./values/types.ts";

export { DEFAULT_TRUTH, defaultSchema } from "./blueprint.ts";
export { loadSqlite as loadMysql } from "./query/sqlite.ts";

interface Saved {
  rows: Row[][][];
  serials: number[];
  followed?: true;
  executor?: SavedSessions;
  pending: [task: string, changes: Change[]][][];
}

function rowObject({ columns }: Table, row: Row | null): Record<string, unknown> | null {
  if (!row) return null;
  const object: Record<string, unknown> = {};
  for (let at = 0; at < columns.length; at++) object[columns[at].name] = toJson(row[at], columns[at].type);
  return object;
}

const COMMIT = "commit/";
/** The task that makes a connection's commit visible, once it is in the binlog. */
export const commitTask = (connection: Connection): string => COMMIT + connection;

const replicaOf = (task: string): number => Number.parseInt(task.slice("replicate/".length));

/** A MySQL primary, which is server 0, and its replicas. `loadMysql` must have resolved first. */
export class Database implements DatabaseStore {
  private readonly port: Port;
  private readonly host: Host;
  private readonly catalog: Catalog;
  private readonly truthQuery: string;
  private executor!: Executor;
  /** For each replica, the commits that it has yet to apply, by task and in order. */
  private pending!: Map<string, Change[]>[];

  constructor(port: Port, options: { schema?: Schema; truth?: string; keys: number; replicas: number }) {
    const { catalog, rows, serials } = blueprintOf(options.schema, options.keys);
    [this.port, this.catalog, this.truthQuery] = [port, catalog, options.truth ?? DEFAULT_TRUTH];
    this.host = {
      reply: (connection, reply) => port.reply(connection, reply),
      block: (connection) => port.block(connection),
      nowMs: () => port.nowMs(),
      touch: (table, access) => port.touch(table, access),
      logged: (changes, connection) => {
        port.binlog(0, this.binlog(changes));
        port.schedule(commitTask(connection), { within: "round-trip" }, "commits");
      },
      committed: (changes, connection, wasLogged) => {
        this.report(0, changes, connection, wasLogged);
        this.replicate(changes);
      },
    };
    const replicas = Array.from({ length: options.replicas }, () => []);
    this.load({ rows: [rows, ...replicas.map(() => rows)], serials, pending: replicas });
    if (typeof this.truthQuery !== "string")
      throw new LabError("`truth` must be a string: a SELECT of the value by id.");
  }

  routes(command: DatabaseCommand): number {
    return (command.server === "replica" && this.pending.length) || 1;
  }

  execute(connection: Connection, command: DatabaseCommand, route: number): void {
    try {
      this.executor.execute(
        connection,
        command,
        command.server === "replica" && this.pending.length > 0 ? route + 1 : 0,
      );
    } catch (error) {
      throw explained("the statement", command.sql, error);
    }
  }

  run(task: string): void {
    if (task.startsWith(COMMIT)) return this.executor.publish(task.slice(COMMIT.length));
    const replica = replicaOf(task);
    const changes = this.pending[replica - 1].get(task)!;
    this.pending[replica - 1].delete(task);
    this.executor.servers[replica].apply(changes);
    this.report(replica, changes);
  }

  follow(): void {
    this.executor.servers[0].followed = true;
  }

  hasUncommitted(connection: Connection): boolean {
    return this.executor.hasUncommitted(connection);
  }

  committed(server: number): string {
    const { tables } = this.catalog;
    const rows = this.executor.servers[server].dump();
    for (const { id, hiddenKey } of tables) if (hiddenKey) rows[id] = rows[id].map((row, at) => row.with(-1, at + 1));
    const serials = tables.map(({ id, serial, hiddenKey }) =>
      hiddenKey ? rows[id].length + 1 : rows[id].reduce((next, row) => Math.max(next, Number(row[serial] ?? 0) + 1), 1),
    );
    return JSON.stringify({
      rows: this.executor.servers.map(() => rows),
      serials,
      pending: this.pending.map(() => []),
    });
  }

  disconnect(connection: Connection): void {
    this.executor.disconnect(connection);
  }

  faults(): Fault[] {
    return [];
  }

  describe(task: string): string {
    if (task.startsWith(COMMIT)) return "the commit, which is already in the binlog, becomes visible";
    return `replica ${replicaOf(task)} applies the next commit`;
  }

  truth(server: number, id: number): string | null {
    return readTruth(this.catalog, this.executor.servers[server], this.truthQuery, id);
  }

  snapshot(): string {
    const { executor } = this;
    const rows = executor.servers.map((server) => server.dump());
    return JSON.stringify({
      rows,
      serials: executor.servers[0].serials,
      followed: executor.servers[0].followed || undefined,
      executor,
      pending: this.pending.map((commits) => [...commits]),
    });
  }

  restore(snapshot: string): void {
    this.load(JSON.parse(snapshot) as Saved);
  }

  /** Lets go of the rows. SQLite holds nothing for a database. */
  close(): void {
    this.load({ rows: [this.catalog.tables.map(() => [])], serials: [], pending: [] });
  }

  private load({ rows, serials, followed, executor, pending }: Saved): void {
    const servers = rows.map((own) => new Server(this.catalog.tables, own, serials));
    servers[0].followed = followed ?? false;
    this.executor = new Executor(this.catalog, servers, this.host, executor);
    this.pending = pending.map((commits) => new Map(commits));
  }

  private report(server: number, changes: Change[], connection?: Connection, wasLogged = false): void {
    const rows = this.binlog(changes);
    this.port.commit(server, rows, connection);
    if (!wasLogged) this.port.binlog(server, rows);
  }

  private replicate(changes: Change[]): void {
    if (this.pending.length === 0) return;
    // Named by content and not by a counter, so that equal backlogs are equal states.
    const content = changes.map(({ before, after }) => (after ?? before)!.join()).join(";");
    for (const [at, commits] of this.pending.entries()) {
      let task = `replicate/${at + 1}/${content}`;
      while (commits.has(task)) task += "+";
      commits.set(task, changes);
      this.port.schedule(task, { within: "lag" }, `replica/${at + 1}`);
    }
  }

  private binlog(changes: Change[]): RowChange[] {
    return changes
      .filter(({ cascaded }) => !cascaded)
      .map(({ table: id, before, after }) => {
        const table = this.catalog.tables[id];
        return { table: table.name, before: rowObject(table, before), after: rowObject(table, after) };
      });
  }
}
