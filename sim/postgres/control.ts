/** The statements that concern only a session and its transaction. */
import { refuse } from "../errors.ts";
import { fail, notice } from "./exchange.ts";
import { settingsAfter, settingsOf } from "./settings.ts";
import { release, type Running, type Session, type Transaction } from "./state.ts";
import type { Characteristics, Control } from "./statement.ts";

export interface Controlled {
  session: Session;
  running: Running;
  transaction: Transaction;
  /** Whether the query has other statements. PostgreSQL then runs them all in an implicit transaction block. */
  several: boolean;
}

const DEFAULT_ISOLATION = "default_transaction_isolation";
const DEFAULT_READ_ONLY = "default_transaction_read_only";

export function newTransaction(session: Session): Transaction {
  const settings = settingsOf(session);
  return {
    block: false,
    failed: false,
    isolation: settings[DEFAULT_ISOLATION]?.toLowerCase() ?? "read committed",
    readOnly: session.running?.command.server === "replica" || /^(on|true|yes|1)$/i.test(settings[DEFAULT_READ_ONLY]),
    queried: false,
    usedTables: false,
    logged: false,
    nowMs: null,
    snapshot: null,
    log: [],
    savepoints: [],
    awaitedBy: [],
  };
}

/** Undoes what the transaction did after a place in its log, which releases the locks that it took there. */
export function undo(session: Session, { log }: Transaction, mark: number): void {
  session.settings = settingsAfter(session, log.splice(mark), false);
}

function characterise({ transaction, running }: Controlled, { isolation, readOnly }: Characteristics): void {
  const nested = transaction.savepoints.length > 0;
  if (isolation !== undefined && isolation !== transaction.isolation) {
    if (transaction.queried) fail("25001", "SET TRANSACTION ISOLATION LEVEL must be called before any query");
    if (nested) fail("25001", "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction");
    transaction.isolation = isolation;
  }
  if (readOnly === undefined || readOnly === transaction.readOnly) return;
  if (nested) refuse("A change between READ ONLY and READ WRITE after a savepoint");
  if (!readOnly && transaction.queried) fail("25001", "transaction read-write mode must be set before any query");
  if (running.command.server === "replica") fail("0A000", "cannot set transaction read-write mode during recovery");
  transaction.readOnly = readOnly;
}

function savepoint({ session, transaction }: Controlled, kind: string, name: string): string {
  const words = kind === "savepoint" ? "SAVEPOINT" : `${kind.toUpperCase()} SAVEPOINT`;
  const { savepoints, block, log } = transaction;
  if (!block) fail("25P01", `${words} can only be used in transaction blocks`);
  if (kind === "savepoint") {
    savepoints.push([name, log.length]);
    return words;
  }
  const at = savepoints.findLastIndex(([other]) => other === name);
  if (at < 0) fail("3B001", `savepoint "${name}" does not exist`);
  if (kind === "release") release(log, savepoints[at][1]);
  savepoints.length = kind === "release" ? at : at + 1;
  if (kind === "release") return "RELEASE";
  undo(session, transaction, savepoints[at][1]);
  transaction.failed = false;
  return "ROLLBACK";
}

/** Gives the command tag. Ending the transaction, for COMMIT and ROLLBACK, is left to the caller. */
export function control(controlled: Controlled, action: Control): string {
  const { session, running, transaction, several } = controlled;
  const warn = (code: string, message: string): number => running.answer.notices.push(notice("WARNING", code, message));
  const set = (name: string, value: string | null): number =>
    transaction.log.push({ kind: "set", name, value, local: false });
  switch (action.kind) {
    case "begin":
      if (transaction.block) warn("25001", "there is already a transaction in progress");
      characterise(controlled, action);
      transaction.block = true;
      return action.tag;
    case "commit":
    case "rollback": {
      const words = action.kind.toUpperCase();
      if (!transaction.block && action.chain)
        fail("25P01", `${words} AND CHAIN can only be used in transaction blocks`);
      if (!transaction.block) warn("25P01", "there is no transaction in progress");
      return transaction.failed ? "ROLLBACK" : words;
    }
    case "savepoint":
    case "release":
    case "rollback to":
      return savepoint(controlled, action.kind, action.name);
    case "characteristics":
      if (action.of === "session") {
        if (action.isolation) set(DEFAULT_ISOLATION, action.isolation);
        if (action.readOnly !== undefined) set(DEFAULT_READ_ONLY, action.readOnly ? "on" : "off");
      } else {
        if (!transaction.block && !several) warn("25P01", "SET TRANSACTION can only be used in transaction blocks");
        characterise(controlled, action);
      }
      return "SET";
    case "listen":
      if (action.on && running.command.server === "replica") fail("25006", "cannot execute LISTEN during recovery");
      transaction.log.push({ kind: "listen", channel: action.channel, on: action.on });
      return action.on ? "LISTEN" : "UNLISTEN";
    case "reset":
      if (action.all && (transaction.block || several))
        fail("25001", "DISCARD ALL cannot run inside a transaction block");
      for (const name of Object.keys(settingsOf(session))) if (action.all || name !== "role") set(name, null);
      if (!action.all) return "RESET";
      [session.advisory, session.channels] = [[], []];
      return "DISCARD ALL";
    case "ignored":
      if (action.tag === "VACUUM" && transaction.block) fail("25001", "VACUUM cannot run inside a transaction block");
      return action.tag;
  }
}
