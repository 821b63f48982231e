/** Runs each connection's queries: in transactions, waiting for locks, and going on when they are free. */
import assert from "node:assert/strict";
import { refuse } from "../errors.ts";
import type { DatabaseCommand, Notice } from "../messages.ts";
import type { Connection, Port } from "../store.ts";
import { control, newTransaction, undo } from "./control.ts";
import type { Engine } from "./engine.ts";
import { type Answer, done, fail, notice, replyOf, SqlError } from "./exchange.ts";
import { escalate, grant, holders, isAdvisory, isDeadlocked } from "./mvcc/locks.ts";
import { perform, takeSnapshot } from "./perform.ts";
import type { Servers } from "./servers.ts";
import { settingsOf, timeoutOf, unsupported } from "./settings.ts";
import {
  commitOf,
  hasSnapshotIsolation,
  isBlank,
  newSession,
  type Running,
  type Session,
  type State,
  type Wait,
} from "./state.ts";
import { type Action, type Statement, statementsOf } from "./statement.ts";
import { partsOf, taskOf } from "./tasks.ts";

/** The statements that an aborted transaction still accepts. */
const ENDS_FAILURE = new Set<Action["kind"]>(["commit", "rollback", "rollback to"]);

export class Executor {
  constructor(
    private readonly engine: Engine,
    private readonly port: Port,
    private readonly state: State,
    private readonly servers: Servers,
  ) {}

  /** `server` is where the query goes, unless its connection has a transaction or a lock somewhere. */
  execute(connection: Connection, command: DatabaseCommand, server: number): void {
    const session = (this.state.sessions[connection] ??= newSession(server));
    if (!session.transaction && session.advisory.length === 0) session.server = server;
    for (const [name, value] of Object.entries(command.postgres?.settings ?? {})) {
      const what = unsupported(name, value);
      if (what) refuse(what);
    }
    session.running = { command, answer: { completed: [], notices: [] }, progress: null, wait: null };
    this.advance(connection);
    this.settle();
  }

  run(task: string): void {
    const [kind, connection] = partsOf(task);
    this.state.offered = this.state.offered.filter((other) => other !== task);
    if (kind === "commit") {
      this.servers.commit(connection);
      this.advance(connection);
    } else if (kind === "wake") this.resume(connection);
    else {
      const error =
        kind === "deadlock" ? notice("ERROR", "40P01", "deadlock detected") : this.timeout(connection).error;
      this.stopWaiting(connection);
      this.abort(connection, error);
    }
    this.settle();
  }

  disconnect(connection: Connection): void {
    const session = this.state.sessions[connection];
    if (!session) return;
    if (session.transaction?.logged) {
      this.port.cancel(taskOf("commit", connection));
      this.servers.commit(connection);
    }
    this.stopWaiting(connection);
    delete this.state.sessions[connection];
    this.settle();
  }

  private current(connection: Connection): { session: Session; running: Running } {
    const session = this.state.sessions[connection];
    assert.ok(session?.running, "the connection has a query under way");
    return { session, running: session.running };
  }

  /** Runs the rest of a query, until it ends or has to wait. */
  private advance(connection: Connection): void {
    const { session, running } = this.current(connection);
    try {
      const statements = this.statements(running.command);
      for (const statement of statements.slice(running.answer.completed.length)) {
        if (!this.step(connection, statement, statements.length > 1)) return;
      }
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      return this.abort(connection, error.fields);
    }
    const ends = session.transaction && !session.transaction.block && !running.command.postgres?.unsynced;
    if (!ends || this.commit(connection)) this.reply(connection);
  }

  private statements({ sql, postgres }: DatabaseCommand): Statement[] {
    const statements = statementsOf(sql);
    if (statements && (statements.length <= 1 || !postgres?.step)) return statements;
    // Parsing runs nothing, and gives the error in PostgreSQL's own form.
    const { error } = this.engine.backend.send(sql, { step: "describe" });
    if (error && (statements || error.R !== "exec_parse_message")) throw new SqlError(error);
    return refuse("Syntax that PostgreSQL 18 does not have");
  }

  /** Runs one statement, and says whether it has ended. */
  private step(connection: Connection, { sql, action }: Statement, several: boolean): boolean {
    const { session, running } = this.current(connection);
    const transaction = (session.transaction ??= newTransaction(session));
    const { unsynced, ...request } = running.command.postgres ?? {};
    if (transaction.failed && !ENDS_FAILURE.has(action.kind)) {
      fail("25P02", "current transaction is aborted, commands ignored until end of transaction block");
    }
    if (action.kind === "refused") refuse(action.what);
    if (action.kind === "query" || action.kind === "set" || action.kind === "ddl") {
      const performer = { state: this.state, connection, session, running, transaction };
      const query = { sql, request, alone: !transaction.block && !several && !unsynced };
      const outcome = perform(this.engine, this.port, performer, action, query);
      if ("completed" in outcome) return this.complete(session, running, outcome);
      takeSnapshot(performer);
      this.wait(connection, outcome);
      return false;
    }
    if (request.step === "describe")
      return this.complete(session, running, { completed: [done()], notices: [], types: [] });
    const tag = control({ session, running, transaction, several }, action);
    running.answer.completed.push(done(tag));
    if (action.kind !== "commit" && action.kind !== "rollback") return true;
    if (action.chain) refuse("AND CHAIN");
    if (tag === "COMMIT") return this.commit(connection);
    this.rollback(session);
    return true;
  }

  private complete({ transaction }: Session, running: Running, { completed, notices, types, error }: Answer): true {
    running.answer.notices.push(...notices);
    if (error) throw new SqlError(error);
    running.answer.completed.push(...completed);
    if (types) running.answer.types = types;
    running.progress = null;
    if (transaction && !hasSnapshotIsolation(transaction)) transaction.snapshot = null;
    return true;
  }

  /** An error undoes the transaction at once, back to its last savepoint, and so releases those locks. */
  private abort(connection: Connection, error: Notice): void {
    const { session, running } = this.current(connection);
    const { transaction } = session;
    running.answer.error = error;
    if (transaction?.block) {
      undo(session, transaction, transaction.savepoints.at(-1)?.[1] ?? 0);
      transaction.failed = true;
      if (transaction.savepoints.length === 0) transaction.awaitedBy = [];
      if (!hasSnapshotIsolation(transaction) || transaction.savepoints.length === 0) transaction.snapshot = null;
    } else this.rollback(session);
    this.reply(connection);
  }

  private rollback(session: Session): void {
    if (session.transaction) undo(session, session.transaction, 0);
    session.transaction = null;
  }

  /** Commits, and says whether the commit is visible yet. Where the log has a subscriber, that takes a second step. */
  private commit(connection: Connection): boolean {
    const { transaction } = this.state.sessions[connection];
    assert.ok(transaction, "a commit has a transaction");
    const commit = commitOf(transaction.log);
    if (!this.state.followed || commit.schema || commit.changes.length === 0) {
      this.servers.commit(connection);
      return true;
    }
    transaction.logged = true;
    this.servers.log(commit);
    this.port.schedule(taskOf("commit", connection), { within: "round-trip" }, "commits");
    return false;
  }

  private reply(connection: Connection): void {
    const { session, running } = this.current(connection);
    const { transaction } = session;
    session.running = null;
    this.servers.deliverNotifications(connection);
    if (isBlank(session)) delete this.state.sessions[connection];
    this.port.reply(connection, replyOf(running.answer, transaction?.failed ? "E" : transaction?.block ? "T" : "I"));
  }

  /** Whichever of `lock_timeout` and `statement_timeout` is shorter. */
  private timeout(connection: Connection): { ms: number; error: Notice } {
    const settings = settingsOf(this.state.sessions[connection]);
    const [lock, statement] = [timeoutOf(settings.lock_timeout), timeoutOf(settings.statement_timeout)];
    return lock < statement
      ? { ms: lock, error: notice("ERROR", "55P03", "canceling statement due to lock timeout") }
      : { ms: statement, error: notice("ERROR", "57014", "canceling statement due to statement timeout") };
  }

  private wait(connection: Connection, wait: Wait): void {
    this.current(connection).running.wait = wait;
    this.state.queue.push(connection);
    const { ms } = this.timeout(connection);
    if (ms < Infinity) this.port.schedule(taskOf("timeout", connection), { expiresInMs: Math.ceil(ms) });
    this.port.block(connection);
  }

  private stopWaiting(connection: Connection): void {
    const { running } = this.state.sessions[connection];
    if (!running?.wait) return;
    running.wait = null;
    for (const { transaction } of Object.values(this.state.sessions)) {
      if (transaction) transaction.awaitedBy = transaction.awaitedBy.filter((other) => other !== connection);
    }
    this.state.queue = this.state.queue.filter((other) => other !== connection);
    if (this.timeout(connection).ms < Infinity) this.port.cancel(taskOf("timeout", connection));
  }

  private resume(connection: Connection): void {
    const { session, running } = this.current(connection);
    const { progress, wait } = running;
    assert.ok(progress && wait && session.transaction?.snapshot, "a statement that resumes has waited");
    const { at, indexing } = wait;
    progress.resumptions = [
      ...progress.resumptions.filter((earlier) => earlier.at !== at || earlier.indexing !== indexing),
      { at, indexing, epoch: session.transaction.snapshot.since.length, sequences: this.state.sequences },
    ];
    this.stopWaiting(connection);
    this.advance(connection);
  }

  /**
   * Lets a waiter go on if it is the only one that can. Where several can, they race. Any member of a deadlock may be
   * its victim, since each looks for one a second after it began to wait. Those choices are the scheduler's.
   */
  private settle(): void {
    const { state, port } = this;
    let ready = grant(state);
    for (; ready.length === 1; ready = grant(state)) this.resume(ready[0]);
    escalate(state);
    const victims = state.queue.filter((waiter) => isDeadlocked(state, waiter));
    for (const victim of victims) {
      const { wait } = this.current(victim).running;
      if (wait && isAdvisory(wait.name) && holders(state, victim, wait.name, wait.mode).length === 0) {
        refuse("A deadlock that PostgreSQL would undo by reordering the waiters for a shared advisory lock");
      }
    }
    const offered = [...ready.map((it) => taskOf("wake", it)), ...victims.map((it) => taskOf("deadlock", it))];
    for (const task of state.offered) if (!offered.includes(task)) port.cancel(task);
    for (const task of offered) if (!state.offered.includes(task)) port.schedule(task, { within: "round-trip" });
    state.offered = offered.toSorted();
  }
}
