/** What a connection remembers between statements, and the statements that change it. */
import { refuse } from "../errors.ts";
import { fail } from "./errors.ts";
import { Transaction } from "./innodb/transaction.ts";
import { sameName } from "./schema/table.ts";
import type { Characteristics, Control, Isolation } from "./syntax/ast.ts";

export interface Session {
  isolation: Isolation;
  readOnly: boolean;
  autocommit: boolean;
  /** What SET TRANSACTION has chosen for the next transaction alone. */
  next: Characteristics | undefined;
  lastInsertId: number;
  skipsForeignKeys: true | undefined;
  /** The names that it holds through GET_LOCK, each as often as it has taken it. */
  namedLocks: string[] | undefined;
  transaction: Transaction | undefined;
}

export function newSession(): Session {
  return {
    isolation: "repeatable read",
    readOnly: false,
    autocommit: true,
    next: undefined,
    lastInsertId: 0,
    skipsForeignKeys: undefined,
    namedLocks: undefined,
    transaction: undefined,
  };
}

/** Whether forgetting the session would change nothing. */
export function isBlank(session: Session): boolean {
  const { isolation, readOnly, autocommit, next, lastInsertId, transaction } = session;
  if (session.skipsForeignKeys ?? session.namedLocks) return false;
  return !transaction && isolation === "repeatable read" && !readOnly && autocommit && !next && lastInsertId === 0;
}

export function newTransaction(
  session: Session,
  connection: string,
  server: number,
  single: boolean,
  readOnly?: boolean,
): Transaction {
  const { next } = session;
  session.next = undefined;
  const isolation = next?.isolation ?? session.isolation;
  return (session.transaction = new Transaction({
    connection,
    server,
    isolation,
    readOnly: readOnly ?? next?.readOnly ?? session.readOnly,
    single,
  }));
}

/** The open transaction's settings, if they are not the session's. */
export function ownCharacteristics(session: Session): Characteristics | undefined {
  const { isolation, readOnly } = session.transaction ?? session;
  return isolation === session.isolation && readOnly === session.readOnly ? undefined : { isolation, readOnly };
}

/** What control statements need of the server, for one connection. */
export interface Controls {
  begin(readOnly?: boolean): Transaction;
  end(how: "commit" | "rollback"): void;
  undo(transaction: Transaction, mark: number): void;
}

export function control(session: Session, statement: Control, server: Controls): void {
  switch (statement.action) {
    case "begin": {
      server.end("commit");
      const transaction = server.begin(statement.readOnly);
      transaction.started = statement.snapshot ?? false;
      if (statement.snapshot && transaction.isolation === "repeatable read") transaction.view = [];
      return;
    }
    case "commit":
    case "rollback":
      session.next = undefined;
      return server.end(statement.action);
    case "set":
      if ((statement.next ?? statement.session) && mayNotHaveBegun(session))
        refuse("Setting a transaction's characteristics when a savepoint is all that it has");
      if (statement.next && session.transaction) fail("ER_CANT_CHANGE_TX_CHARACTERISTICS");
      if (statement.autocommit && !session.autocommit) {
        if (ownCharacteristics(session)) refuse("SET autocommit = 1 in a transaction with characteristics of its own");
        server.end("commit");
      }
      if (statement.next || (statement.session && session.next))
        session.next = { ...session.next, ...statement.next, ...statement.session };
      session.autocommit = statement.autocommit ?? session.autocommit;
      if (statement.foreignKeyChecks !== undefined)
        session.skipsForeignKeys = statement.foreignKeyChecks ? undefined : true;
      Object.assign(session, statement.session);
      return;
    default:
      return savepoint(session, statement.action, statement.name, server);
  }
}

/** Without autocommit, a savepoint needs a transaction in the model, but does not begin one in MySQL. */
const mayNotHaveBegun = ({ autocommit, transaction }: Session): boolean =>
  !autocommit && transaction?.started === false && transaction.savepoints.length > 0;

function savepoint(
  session: Session,
  action: "savepoint" | "rollback to" | "release",
  name: string,
  server: Controls,
): void {
  const transaction =
    session.transaction ?? (action === "savepoint" && !session.autocommit ? server.begin() : undefined);
  const savepoints = transaction?.savepoints ?? [];
  const at = savepoints.findIndex((other) => sameName(other.name, name));
  if (action === "savepoint") {
    if (at >= 0) savepoints.splice(at, 1);
    if (transaction) savepoints.push({ name, mark: transaction.log.length, started: transaction.started });
    return;
  }
  if (!transaction || at < 0) fail("ER_SP_DOES_NOT_EXIST", name);
  const { mark, started } = savepoints[at];
  savepoints.length = action === "release" ? at : at + 1;
  if (action === "release") return;
  // If no table was used before the savepoint, InnoDB rolls back its whole transaction, with the locks and the
  // snapshot.
  if (!started)
    Object.assign(transaction, { started, view: undefined, locks: new Map(), structures: [], uncertain: [] });
  server.undo(transaction, mark);
}
