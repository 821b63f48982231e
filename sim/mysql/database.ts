import { LabError } from "../errors.ts";
import type { DatabaseCommand } from "../messages.ts";
import { describeReplication, replicate, routesOf, serverOf, takeCommit, type Backlog } from "../replication.ts";
import type { Connection, DatabaseStore, Fault, Port } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import { DEFAULT_TRUTH } from "./default-schema.ts";
import { Executor, type Host, type SavedSessions } from "./executor.ts";
import { Base } from "./innodb/base.ts";
import { Server, type SavedServer } from "./innodb/server.ts";
import type { Change } from "./innodb/transaction.ts";
import { explained } from "./schema/script.ts";
import type { Table } from "./schema/table.ts";
import { startingBase, type Schema } from "./starting-base.ts";
import { readTruth } from "./truth.ts";
import { toJson } from "./values/convert.ts";
import type { Row } from "./values/types.ts";

export { loadSqlite as loadMysql } from "./query/sqlite.ts";

/** What a replica has to apply: a commit's changes, or the name of the base that DDL has made. */
type Replicated = Change[] | string;

interface Saved {
  servers: SavedServer[];
  followed?: true;
  executor?: SavedSessions;
  pending?: Backlog<Replicated>;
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

/** A MySQL primary, which is server 0, and its replicas. `loadMysql` must have resolved first. */
export class Database implements DatabaseStore {
  private readonly port: Port;
  private readonly host: Host;
  private readonly truthQuery: string;
  private executor: Executor;
  private pending: Backlog<Replicated>;

  constructor(port: Port, options: { schema?: Schema; truth?: string; keys: number; replicas: number }) {
    const base = startingBase(options.schema, options.keys);
    [this.port, this.truthQuery] = [port, options.truth ?? DEFAULT_TRUTH];
    this.host = {
      reply: (connection, reply) => port.reply(connection, reply),
      block: (connection) => port.block(connection),
      nowMs: () => port.nowMs(),
      touch: (table, access) => port.touch(table, access),
      logged: (changes, connection) => {
        port.binlog(0, this.binlog(0, changes));
        port.schedule(commitTask(connection), { within: "round-trip" }, "commits");
      },
      committed: (changes, connection, wasLogged) => {
        this.report(0, changes, connection, wasLogged);
        if (this.pending.length === 0) return;
        replicate(port, this.pending, changes, changes.map(({ before, after }) => (after ?? before)?.join()).join(";"));
      },
      redefined: ({ id }, connection) => {
        this.report(0, [], connection);
        replicate(port, this.pending, id, id);
      },
    };
    this.pending = Array.from({ length: options.replicas }, () => []);
    this.executor = new Executor([new Server(base), ...this.pending.map(() => new Server(base))], this.host);
    if (typeof this.truthQuery !== "string")
      throw new LabError("`truth` must be a string: a SELECT of the value by id.");
  }

  routes(command: DatabaseCommand): number {
    return routesOf(this.pending, command);
  }

  execute(connection: Connection, command: DatabaseCommand, route: number): void {
    try {
      this.executor.execute(connection, command, serverOf(this.pending, command, route));
    } catch (error) {
      throw explained("the statement", command.sql, error);
    }
  }

  run(task: string): void {
    if (task.startsWith(COMMIT)) return this.executor.publish(task.slice(COMMIT.length));
    const { replica, commit: changes } = takeCommit(this.pending, task);
    const server = this.executor.servers[replica];
    if (typeof changes === "string") server.rebase(Base.named(changes));
    else server.apply(changes);
    this.report(replica, typeof changes === "string" ? [] : changes);
  }

  follow(): void {
    this.executor.servers[0].followed = true;
  }

  keepsSession(connection: Connection, { sql }: DatabaseCommand): boolean {
    return this.executor.keepsSession(connection, sql);
  }

  hasUncommitted(connection: Connection): boolean {
    return this.executor.hasUncommitted(connection);
  }

  committed(server: number): string {
    return this.everywhere(this.executor.servers[server].rowsAlone());
  }

  passDraws(committed: string): string {
    const [server] = (JSON.parse(committed) as Saved).servers;
    return this.everywhere({ ...server, uuids: this.executor.servers[0].uuids || undefined });
  }

  baseline(): string {
    return this.everywhere(new Server(this.executor.servers[0].fold()).toJSON());
  }

  disconnect(connection: Connection): void {
    this.executor.disconnect(connection);
  }

  faults(): Fault[] {
    return [];
  }

  describe(task: string): string {
    if (task.startsWith(COMMIT)) return "the commit, which is already in the binlog, becomes visible";
    return describeReplication(task);
  }

  truth(server: number, id: number): string | null {
    return readTruth(this.executor.servers[server], this.truthQuery, id);
  }

  /** The primary's tables as they are now defined. */
  get tables(): readonly Table[] {
    return this.executor.servers[0].tables;
  }

  snapshot(): string {
    const { executor } = this;
    return JSON.stringify({
      servers: executor.servers,
      followed: executor.servers[0].followed || undefined,
      executor,
      pending: this.pending,
    });
  }

  restore(snapshot: string): void {
    const { servers, followed = false, executor, pending } = JSON.parse(snapshot) as Saved;
    this.executor = new Executor(
      servers.map((server) => Server.from(server)),
      this.host,
      executor,
    );
    this.executor.servers[0].followed = followed;
    this.pending = pending ?? servers.slice(1).map(() => []);
  }

  /** The snapshot of an idle database in which every server has these rows. */
  private everywhere(server: SavedServer): string {
    return JSON.stringify({ servers: this.executor.servers.map(() => server) });
  }

  private report(server: number, changes: Change[], connection?: Connection, wasLogged = false): void {
    const rows = this.binlog(server, changes);
    this.port.commit(server, rows, connection);
    if (!wasLogged) this.port.binlog(server, rows);
  }

  private binlog(server: number, changes: Change[]): RowChange[] {
    return changes
      .filter(({ unlogged }) => !unlogged)
      .map(({ table: id, before, after, movedFrom }) => {
        const table = this.executor.servers[server].tables[id];
        return { table: table.name, before: rowObject(table, movedFrom ?? before), after: rowObject(table, after) };
      });
  }
}
