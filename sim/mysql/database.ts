import { LabError } from "../errors.ts";
import type { DatabaseCommand } from "../messages.ts";
import type { Connection, DatabaseStore, Fault, Port } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import { blueprintOf, DEFAULT_TRUTH, readTruth } from "./blueprint.ts";
import type { Catalog } from "./catalog.ts";
import { Executor, type Host, type SavedSessions } from "./executor.ts";
import { Server } from "./innodb/server.ts";
import type { Change } from "./innodb/transaction.ts";
import { explained } from "./schema/script.ts";
import type { Table } from "./schema/table.ts";
import { toJson } from "./values/convert.ts";
import type { Row } from "./values/types.ts";

export { DEFAULT_TRUTH, defaultSchema } from "./blueprint.ts";
export { loadSqlite as loadMysql } from "./query/sqlite.ts";

interface Saved {
  rows: Row[][][];
  serials: number[];
  executor?: SavedSessions;
  pending: [task: string, changes: Change[]][][];
}

function rowObject({ columns }: Table, row: Row | null): Record<string, unknown> | null {
  if (!row) return null;
  const object: Record<string, unknown> = {};
  for (let at = 0; at < columns.length; at++) object[columns[at].name] = toJson(row[at], columns[at].type);
  return object;
}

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

  constructor(port: Port, options: { schema?: string; truth?: string; keys: number; replicas: number }) {
    const { catalog, rows, serials } = blueprintOf(options.schema, options.keys);
    [this.port, this.catalog, this.truthQuery] = [port, catalog, options.truth ?? DEFAULT_TRUTH];
    this.host = {
      reply: (connection, reply) => port.reply(connection, reply),
      block: (connection) => port.block(connection),
      nowMs: () => port.nowMs(),
      committed: (changes) => this.committed(changes),
    };
    const replicas = Array.from({ length: options.replicas }, () => []);
    this.load({ rows: [rows, ...replicas.map(() => rows)], serials, pending: replicas });
    if (typeof this.truthQuery !== "string")
      throw new LabError("`truth` must be a string: a SELECT of the value by id.");
    if (options.schema !== undefined || options.truth !== undefined) this.truth(0, 1);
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
    const replica = replicaOf(task);
    const changes = this.pending[replica - 1].get(task)!;
    this.pending[replica - 1].delete(task);
    this.executor.servers[replica].apply(changes);
    this.port.commit(replica, this.binlog(changes));
  }

  disconnect(connection: Connection): void {
    this.executor.disconnect(connection);
  }

  faults(): Fault[] {
    return [];
  }

  describe(task: string): string {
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

  private load({ rows, serials, executor, pending }: Saved): void {
    const servers = rows.map((own) => new Server(this.catalog.tables, own, serials));
    this.executor = new Executor(this.catalog, servers, this.host, executor);
    this.pending = pending.map((commits) => new Map(commits));
  }

  private committed(changes: Change[]): void {
    this.port.commit(0, this.binlog(changes));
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
