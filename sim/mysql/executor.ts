/** Runs statements on the servers: in transactions, waiting for locks and going on when they are free. */
import { present } from "../assert.ts";
import { refuse } from "../errors.ts";
import type { DatabaseCommand, Reply, SqlResult } from "../messages.ts";
import type { Connection, Port } from "../store.ts";
import { SessionCaller, type CallerContext } from "./caller.ts";
import type { Plan, Work } from "./catalog.ts";
import { fail, SqlError } from "./errors.ts";
import { Base } from "./innodb/base.ts";
import { Locks, UncertainWait, WAIT } from "./innodb/locks.ts";
import type { Server } from "./innodb/server.ts";
import {
  newProgress,
  Transaction,
  type Change,
  type Committing,
  type Progress,
  type SavedTransaction,
} from "./innodb/transaction.ts";
import type { Run } from "./innodb/write.ts";
import { runDdl } from "./schema/ddl.ts";
import type { Query } from "./statements/select.ts";
import { control, isBlank, newSession, newTransaction, ownCharacteristics, type Session } from "./session.ts";
import { wireText } from "./values/convert.ts";
import { byKey, type Cell, type Row } from "./values/types.ts";

export interface Host extends Pick<Port, "reply" | "block" | "touch" | "nowMs"> {
  /** The changes have reached the binlog, which has a subscriber. They stay invisible until `publish`. */
  logged(changes: Change[], connection: Connection): void;
  /** The changes are now visible on the primary. */
  committed(changes: Change[], connection: Connection, wasLogged: boolean): void;
  /** DDL has given the primary this base. */
  redefined(base: Base, connection: Connection): void;
  /** The statements are those of the schema's files. */
  seeding?: true;
}

export interface SavedSessions {
  sessions: [Connection, Omit<Session, "transaction"> & { transaction?: SavedTransaction }][];
  queue: Connection[];
}

const NO_ROW: Row = [];
const OK: Reply = { result: { affectedRows: 0, changedRows: 0, insertId: 0 } };

const transactionOf = ({ transaction }: Session): Transaction => present(transaction, "an open transaction");
const progressOf = ({ progress }: Transaction): Progress => present(progress, "a statement under way");

function resultOf({ columns, types }: Query, rows: Row[]): SqlResult {
  return { columns, rows: rows.map((row) => row.map((cell, at) => wireText(cell, types[at]))) };
}

function requireWritable(session: Session, { server }: DatabaseCommand): void {
  if (server === "replica") fail("ER_OPTION_PREVENTS_STATEMENT");
  if (session.transaction?.readOnly ?? session.next?.readOnly ?? session.readOnly)
    fail("ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION");
}

export class Executor {
  readonly servers: Server[];
  private readonly host: Host;
  /** Only the primary has locks. */
  private readonly locks: Locks;
  private readonly sessions = new Map<Connection, Session>();
  private readonly context: CallerContext;

  constructor(servers: Server[], host: Host, saved?: SavedSessions) {
    [this.servers, this.host, this.locks] = [servers, host, new Locks(servers[0])];
    this.context = { primary: servers[0], sessions: this.sessions, nowMs: () => host.nowMs() };
    for (const [connection, { transaction: open, ...settings }] of saved?.sessions ?? []) {
      const transaction = open && Transaction.from(open);
      this.sessions.set(connection, { ...newSession(), ...settings, transaction });
      if (transaction) servers[transaction.server].open.add(transaction);
    }
    this.locks.queue = saved?.queue.map((connection) => transactionOf(this.sessionOf(connection))) ?? [];
  }

  toJSON(): unknown {
    return { sessions: byKey(this.sessions), queue: this.locks.queue.map(({ connection }) => connection) };
  }

  /** `server` is where the statement goes unless its connection is in a transaction. */
  execute(connection: Connection, command: DatabaseCommand, server: number): void {
    const session = this.sessions.get(connection) ?? newSession();
    try {
      const { catalog } = this.servers[session.transaction?.server ?? server];
      const { plan, literals } = catalog.prepare(command.sql, command.database);
      const { action } = plan;
      for (const [table, access] of plan.planning.touches.byTable) this.host.touch(table, access);
      if (action.kind === "control") {
        control(session, action, {
          begin: (readOnly) => this.begin(session, connection, server, false, readOnly),
          end: (how) => (how === "commit" ? this.commitBefore(session, command) : this.end(session, how)),
          undo: (transaction, mark) => this.undo(transaction, mark),
        });
        this.host.reply(connection, OK);
      } else if (action.kind === "ddl") this.define(session, connection, command);
      else this.start(session, connection, command, server, plan, action, literals);
    } catch (error) {
      if (error instanceof SqlError) this.host.reply(connection, error.reply());
      else if (error !== WAIT) throw error;
    }
    this.keep(connection, session);
    this.settle();
  }

  disconnect(connection: Connection): void {
    const session = this.sessions.get(connection);
    if (!session) return;
    if (session.transaction?.committing) return void (session.transaction.committing = {});
    this.end(session, "rollback");
    this.sessions.delete(connection);
    this.settle();
  }

  /** Makes a commit that is in the binlog visible. */
  publish(connection: Connection): void {
    const session = this.sessionOf(connection);
    const { reply, sql } = present(transactionOf(session).committing, "a commit in the binlog to make visible");
    this.end(session, "commit");
    for (const [, { transaction }] of byKey(this.sessions)) {
      if (!transaction?.awaitsCommit) continue;
      transaction.awaitsCommit = undefined;
      this.locks.ready.push(transaction);
    }
    this.keep(connection, session);
    if (sql !== undefined) return this.execute(connection, { store: "database", server: "primary", sql }, 0);
    if (reply) this.host.reply(connection, reply);
    else this.sessions.delete(connection);
    this.settle();
  }

  /** Every INSERT leaves its id in the session, but that matters only to a statement that calls LAST_INSERT_ID(). */
  keepsSession(connection: Connection, sql: string): boolean {
    const session = this.sessions.get(connection);
    return /last_insert_id/i.test(sql) || (session !== undefined && !isBlank({ ...session, lastInsertId: 0 }));
  }

  hasUncommitted(connection: Connection): boolean {
    const transaction = this.sessions.get(connection)?.transaction;
    return transaction !== undefined && transaction.log.length > 0 && !transaction.committing;
  }

  /** Commits on behalf of a statement, which runs again afterwards if the commit takes two steps. */
  private commitBefore(session: Session, { sql }: DatabaseCommand): void {
    if (this.log(session, { sql })) throw WAIT;
    this.end(session, "commit");
  }

  private define(session: Session, connection: Connection, command: DatabaseCommand): void {
    requireWritable(session, command);
    this.commitBefore(session, command);
    const [primary] = this.servers;
    const before = primary.fold();
    const foreignKeyChecks = !session.skipsForeignKeys && !this.host.seeding;
    const after = runDdl(before, command.sql, {
      caller: new SessionCaller(this.context, session, 0),
      foreignKeyChecks,
    });
    if (after !== before) {
      for (const { id, name } of before.catalog.tables) {
        const kept = after.catalog.find(name);
        if (!kept || after.contents[kept.id].rows !== before.contents[id].rows) this.host.touch(name, "store");
      }
      // A new column's default may have called UUID().
      primary.rebase(new Base(after.catalog, after.contents, primary.base.uuids + primary.uuids));
      this.host.redefined(primary.base, connection);
    }
    this.host.reply(connection, OK);
  }

  private start(
    session: Session,
    connection: Connection,
    command: DatabaseCommand,
    server: number,
    plan: Plan,
    work: Work,
    literals: Cell[],
  ): void {
    const open = session.transaction;
    const isPlainRead =
      work.kind === "query" &&
      !work.query.locking &&
      !open &&
      session.autocommit &&
      !session.next &&
      session.isolation !== "read uncommitted";
    if (work.kind === "query" && (isPlainRead || work.query.tables.length === 0)) {
      // The commonest statement of all needs no transaction: it sees what is committed.
      const caller = new SessionCaller(this.context, session, server);
      const environment = { literals, row: NO_ROW, proposed: NO_ROW, caller };
      return this.host.reply(connection, {
        result: resultOf(
          work.query,
          work.query.read(environment, this.servers[server], () => []),
        ),
      });
    }
    if (work.kind === "write" || work.query.locking?.mode === "X") requireWritable(session, command);
    const transaction = open ?? this.begin(session, connection, server, session.autocommit);
    transaction.progress = newProgress(command.sql, transaction.log.length, command.database);
    this.advance(session, plan, literals);
  }

  /** Runs the session's statement until it ends or has to wait. */
  private advance(session: Session, plan: Plan, literals: Cell[]): void {
    const transaction = transactionOf(session);
    const progress = progressOf(transaction);
    const run: Run = {
      server: this.servers[transaction.server],
      locks: this.locks,
      transaction,
      progress,
      seeding: this.host.seeding ?? false,
      literals,
      row: NO_ROW,
      proposed: NO_ROW,
      caller: new SessionCaller(this.context, session, transaction.server, progress),
      checksForeignKeys: !session.skipsForeignKeys,
    };
    let reply: Reply;
    try {
      for (const prelude of plan.planning.preludes) prelude(run);
      reply = { result: this.perform(plan.action as Work, run) };
    } catch (error) {
      // The uncertain locks may be those of a commit that is already in the binlog. This write's own commit has to
      // follow that one anyway, so the write waits for it and is not refused.
      if (
        error instanceof UncertainWait &&
        plan.action.kind === "write" &&
        [...run.server.open].some((it) => it.committing)
      )
        transaction.awaitsCommit = true;
      if (error === WAIT || transaction.awaitsCommit) return this.wait(session, run, plan);
      if (!(error instanceof SqlError)) throw error;
      this.undo(transaction, progress.mark);
      reply = error.reply();
    }
    this.finish(session, progress, reply, transaction.single ? "commit" : undefined);
  }

  private perform(work: Work, run: Run): SqlResult {
    const { server, transaction, progress } = run;
    if (work.kind === "write") {
      work.run(run);
      const { affectedRows, changedRows, insertId, keptRows } = progress;
      return { affectedRows, changedRows, insertId, ...(keptRows && { keptRows }) };
    }
    const { query } = work;
    const locks = query.locking || (transaction.isolation === "serializable" && !transaction.single);
    if (locks && transaction.server === 0) return resultOf(query, query.lock(run));
    if (locks && !transaction.single) refuse("A locking read in a transaction on a replica");
    return resultOf(
      query,
      query.read(run, server, () => server.visible(transaction)),
    );
  }

  private finish(session: Session, { firstSerial }: Progress, reply: Reply, ending?: "commit" | "rollback"): void {
    const transaction = transactionOf(session);
    transaction.progress = undefined;
    if (transaction.isolation === "read committed") transaction.view = undefined;
    session.lastInsertId = firstSerial ?? session.lastInsertId;
    const isPending = ending === "commit" && this.log(session, { reply });
    if (ending && !isPending) this.end(session, ending);
    this.keep(transaction.connection, session);
    if (!isPending) this.host.reply(transaction.connection, reply);
  }

  /**
   * While the binlog has a subscriber, a commit takes two steps. This takes the first, and says whether it did. The
   * transaction keeps the locks that it is known to hold, and forgets the uncertain ones.
   */
  private log({ transaction }: Session, committing: Committing): boolean {
    if (!this.servers[0].followed || !transaction?.log.length) return false;
    Object.assign(transaction, { committing, uncertain: [] });
    this.host.logged(transaction.log, transaction.connection);
    return true;
  }

  private wait(session: Session, run: Run, { planning }: Plan): void {
    const { transaction } = run;
    this.keep(transaction.connection, session);
    this.breakDeadlock(transaction);
    if (!transaction.progress) return;
    // NOW() is the time at which the statement began, however long it waits.
    if (planning.readsClock) run.caller.nowMs();
    this.host.block(transaction.connection);
  }

  /** Rolls back a victim if this waiter is in a cycle, and says whether it did. */
  private breakDeadlock(waiter: Transaction): boolean {
    const victim = this.locks.victim(waiter);
    if (!victim) return false;
    const session = this.sessionOf(victim.connection);
    // Only the client's own COMMIT or ROLLBACK ends what it set for this one transaction.
    session.next = ownCharacteristics(session) ?? session.next;
    this.finish(session, progressOf(victim), new SqlError("ER_LOCK_DEADLOCK").reply(), "rollback");
    return true;
  }

  /** Lets every statement that can go on do so. A deleted record is purged only after its waiters have seen it. */
  private settle(): void {
    const { locks } = this;
    while (this.servers[0].open.size > 0) {
      locks.grant();
      if (locks.ready.length === 0) locks.inherit();
      const transaction = locks.ready.shift();
      if (!transaction && locks.queue.some((waiter) => this.breakDeadlock(waiter))) continue;
      if (!transaction) return;
      const { sql, database, rowMark } = progressOf(transaction);
      const { plan, literals } = this.servers[0].catalog.prepare(sql, database);
      transaction.undo(rowMark);
      this.advance(this.sessionOf(transaction.connection), plan, literals);
    }
  }

  private begin(
    session: Session,
    connection: Connection,
    server: number,
    single: boolean,
    readOnly?: boolean,
  ): Transaction {
    const transaction = newTransaction(session, connection, server, single, readOnly);
    this.servers[server].open.add(transaction);
    return transaction;
  }

  private undo(transaction: Transaction, mark: number): void {
    transaction.undo(mark);
    this.locks.inherit();
  }

  private end(session: Session, how: "commit" | "rollback"): void {
    const { transaction } = session;
    if (!transaction) return;
    session.transaction = undefined;
    this.locks.leave(transaction);
    this.servers[transaction.server].open.delete(transaction);
    if (transaction.log.length === 0) return;
    if (how === "rollback") return this.locks.inherit();
    this.servers[0].apply(transaction.log);
    this.host.committed(transaction.log, transaction.connection, transaction.committing !== undefined);
  }

  private sessionOf(connection: Connection): Session {
    return present(this.sessions.get(connection), "a session for each transaction");
  }

  /** Stores the session, unless it holds nothing, so that idle connections add no states. */
  private keep(connection: Connection, session: Session): void {
    if (isBlank(session)) this.sessions.delete(connection);
    else this.sessions.set(connection, session);
  }
}
