/** What a commit does: to the primary's rows, to other sessions, to the log's subscribers and to the replicas. */
import assert from "node:assert/strict";
import { refuse } from "../errors.ts";
import { cached } from "../intern.ts";
import { replicate, takeCommit } from "../replication.ts";
import { sortedByKey } from "../sorted.ts";
import type { Connection, Port } from "../store.ts";
import type { RowChange } from "../strategy.ts";
import type { Engine } from "./engine.ts";
import { literal } from "./exchange.ts";
import { followChanges } from "./mvcc/locks.ts";
import type { Catalog, Table } from "./schema/catalog.ts";
import { settingsAfter } from "./settings.ts";
import { type Commit, commitOf, type Data, entries, type Entry, type Row, type State } from "./state.ts";

const MAX_OBJECTS = 10_000;
const objects = new WeakMap<Table, Map<Row, Record<string, unknown>>>();

/** One of the two would wait for the other's table lock, and table locks are not modelled. */
export function refuseConcurrentDdl(): never {
  return refuse("DDL or TRUNCATE beside another connection's transaction");
}

export class Servers {
  constructor(
    private readonly engine: Engine,
    private readonly port: Port,
    private readonly state: State,
  ) {}

  /** Gives subscribers a commit that is not visible yet. */
  log(commit: Commit): void {
    this.port.binlog(0, this.rowChanges(this.state.servers[0], commit));
  }

  commit(connection: Connection): void {
    const { state, port } = this;
    const session = state.sessions[connection];
    assert.ok(session.transaction, "a commit has a transaction");
    const { log, logged } = session.transaction;
    session.transaction = null;
    session.settings = settingsAfter(session, log, true);
    for (const { channel, on } of entries(log, "listen")) {
      const others = session.channels.filter((other) => channel !== null && other !== channel);
      session.channels = on && channel !== null ? [...others, channel].toSorted() : others;
    }
    const commit = commitOf(log);
    if (commit.schema || commit.changes.length > 0) {
      followChanges(state, commit.changes);
      this.apply(0, commit, connection, logged);
      const content = commit.schema ?? commit.changes.map(({ before, after }) => after ?? before).join(";");
      replicate(port, state.backlog, commit, content);
    }
    this.notify(log);
  }

  /** A listener gets no notifications during a transaction of its own. */
  deliverNotifications(connection: Connection): void {
    const { transaction, inbox } = this.state.sessions[connection];
    if (!transaction) for (const push of inbox.splice(0)) this.port.push(connection, push);
  }

  runReplication(task: string): void {
    const { replica, commit } = takeCommit(this.state.backlog, task);
    this.apply(replica, commit);
  }

  private apply(server: number, commit: Commit, connection?: Connection, logged = false): void {
    const { servers, sessions } = this.state;
    const changes = this.rowChanges(servers[server], commit);
    servers[server] = this.engine.schemas.applied(servers[server], commit);
    for (const { transaction } of Object.values(sessions).filter((session) => session.server === server)) {
      if (!transaction?.snapshot) continue;
      if (!commit.schema) transaction.snapshot.since.push(commit.changes);
      // A statement that has only waited for an advisory lock, as migrations do, has seen no rows yet.
      else if (!transaction.usedTables) transaction.snapshot = { tables: servers[server].tables, since: [] };
      else refuseConcurrentDdl();
    }
    this.port.commit(server, changes, connection);
    if (!logged) this.port.binlog(server, changes);
  }

  /** Equal notifications of one transaction are sent once. */
  private notify(log: Entry[]): void {
    const sent = new Map(entries(log, "notify").map((entry) => [JSON.stringify(entry), entry]));
    const listeners = sortedByKey(Object.entries(this.state.sessions));
    for (const { channel, payload } of sent.values()) {
      const [name, message] = [channel, payload].map((text) => Buffer.from(text).toString("latin1"));
      for (const [connection, { channels, inbox }] of listeners) {
        if (!channels.includes(channel)) continue;
        inbox.push({ kind: "message", channel: name, message });
        this.deliverNotifications(connection);
      }
    }
  }

  private rowChanges(data: Data, { schema, changes }: Commit): RowChange[] {
    const { schemas } = this.engine;
    const { catalog } = schemas.get(schema ?? data.schema);
    const all: { table: number; before: Row | null; after: Row | null }[] = [];
    // TRUNCATE keeps the catalog, and counts as deleting each row. What other DDL does to rows is not reported.
    for (const table of schema && catalog === schemas.get(data.schema).catalog ? catalog.tables.keys() : []) {
      const [old, now] = [data, { schema: String(schema), tables: {} }].map((it) => new Set(schemas.rows(it, table)));
      for (const before of old) if (!now.has(before)) all.push({ table, before, after: null });
      for (const after of now) if (!old.has(after)) all.push({ table, before: null, after });
    }
    return [...all, ...changes].map(({ table: oid, before, after }) => {
      const table = catalog.tables.get(oid);
      assert.ok(table, "a change is to a table of the catalog");
      return {
        table: table.name,
        before: this.object(catalog, table, before),
        after: this.object(catalog, table, after),
      };
    });
  }

  private object(catalog: Catalog, table: Table, row: Row | null): Record<string, unknown> | null {
    if (row === null) return null;
    const known = cached(objects, table, () => new Map());
    if (known.size > MAX_OBJECTS) known.clear();
    return cached(known, row, () => {
      this.engine.storage.install(catalog);
      return JSON.parse(this.engine.backend.rows(`SELECT to_json(${literal(row)}::${table.path})`)[0][0]);
    });
  }
}
