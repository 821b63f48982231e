/** Sorts statements by who runs them, the model or PGlite. The parser is PostgreSQL's own. */
import { hasSqlDetails, type Node, parseSync, type TransactionStmt, type VariableSetStmt } from "libpg-query";
import { cached } from "../intern.ts";

export interface Characteristics {
  isolation?: string;
  readOnly?: boolean;
}

export type Control =
  | ({ kind: "begin"; tag: string } & Characteristics)
  | { kind: "commit" | "rollback"; chain: boolean }
  | { kind: "savepoint" | "release" | "rollback to"; name: string }
  | ({ kind: "characteristics"; of: "transaction" | "session" } & Characteristics)
  | { kind: "listen"; channel: string | null; on: boolean }
  | { kind: "reset"; all: boolean }
  /** It has no effect that a query could see. */
  | { kind: "ignored"; tag: string };

export type Action =
  | Control
  /** `snapshot` says whether it takes one. */
  | { kind: "query"; snapshot: boolean }
  | { kind: "set"; name: string; local: boolean; reset: boolean }
  /** TRUNCATE counts, although it leaves the catalog as it is. */
  | { kind: "ddl"; truncate: boolean }
  /** `inScripts` allows it in a schema's files, where no other connection exists. */
  | { kind: "refused"; what: string; inScripts?: true };

export interface Statement {
  sql: string;
  line: number;
  action: Action;
}

const MAX_PARSED = 10_000;
const QUERY: Action = { kind: "query", snapshot: true };
const refused = (what: string, inScripts?: true): Action => ({ kind: "refused", what, inScripts });

const BY_NODE: Record<string, Action> = {
  InsertStmt: QUERY,
  UpdateStmt: QUERY,
  DeleteStmt: QUERY,
  MergeStmt: QUERY,
  DoStmt: QUERY,
  CallStmt: QUERY,
  ExplainStmt: QUERY,
  NotifyStmt: { kind: "query", snapshot: false },
  VariableShowStmt: { kind: "query", snapshot: false },
  TruncateStmt: { kind: "ddl", truncate: true },
  CheckPointStmt: { kind: "ignored", tag: "CHECKPOINT" },
  DeallocateStmt: { kind: "ignored", tag: "DEALLOCATE" },
  CopyStmt: refused("COPY", true),
  LockStmt: refused("LOCK TABLE", true),
  ConstraintsSetStmt: refused("SET CONSTRAINTS", true),
  PrepareStmt: refused("The statement PREPARE"),
  ExecuteStmt: refused("The statement EXECUTE"),
  DeclareCursorStmt: refused("DECLARE CURSOR"),
  FetchStmt: refused("FETCH"),
  ClosePortalStmt: refused("CLOSE"),
  LoadStmt: refused("LOAD"),
  CreatedbStmt: refused("CREATE DATABASE"),
  DropdbStmt: refused("DROP DATABASE"),
  AlterDatabaseSetStmt: refused("ALTER DATABASE ... SET"),
  AlterRoleSetStmt: refused("ALTER ROLE ... SET"),
  AlterSystemStmt: refused("ALTER SYSTEM"),
  CreateSubscriptionStmt: refused("CREATE SUBSCRIPTION"),
  CreateTableSpaceStmt: refused("CREATE TABLESPACE"),
};

function constant(node: Node | undefined): string {
  const { sval, ival } = node && "A_Const" in node ? node.A_Const : {};
  return String(sval?.sval ?? ival?.ival ?? 0).toLowerCase();
}

function characteristics(options: Node[] = []): Characteristics {
  const found: Characteristics = {};
  for (const { defname, arg } of options.flatMap((it) => ("DefElem" in it ? [it.DefElem] : []))) {
    if (defname === "transaction_isolation") found.isolation = constant(arg);
    if (defname === "transaction_read_only") found.readOnly = constant(arg) === "1";
  }
  return found;
}

function transactionAction({ kind, options, savepoint_name: name = "", chain = false }: TransactionStmt): Action {
  if (kind === "TRANS_STMT_BEGIN") return { kind: "begin", tag: "BEGIN", ...characteristics(options) };
  if (kind === "TRANS_STMT_START") return { kind: "begin", tag: "START TRANSACTION", ...characteristics(options) };
  if (kind === "TRANS_STMT_COMMIT") return { kind: "commit", chain };
  if (kind === "TRANS_STMT_ROLLBACK") return { kind: "rollback", chain };
  if (kind === "TRANS_STMT_SAVEPOINT") return { kind: "savepoint", name };
  if (kind === "TRANS_STMT_RELEASE") return { kind: "release", name };
  if (kind === "TRANS_STMT_ROLLBACK_TO") return { kind: "rollback to", name };
  return refused("Two-phase commit");
}

function setAction({ kind, name = "", args, is_local: local = false }: VariableSetStmt): Action {
  if (kind === "VAR_RESET_ALL") return { kind: "reset", all: false };
  if (kind !== "VAR_SET_MULTI") {
    return { kind: "set", name: name.toLowerCase(), local, reset: kind === "VAR_RESET" || kind === "VAR_SET_DEFAULT" };
  }
  if (name === "TRANSACTION SNAPSHOT") return refused("SET TRANSACTION SNAPSHOT");
  return { kind: "characteristics", of: name === "TRANSACTION" ? "transaction" : "session", ...characteristics(args) };
}

function actionOf(node: Node): Action {
  if ("TransactionStmt" in node) return transactionAction(node.TransactionStmt);
  if ("VariableSetStmt" in node) return setAction(node.VariableSetStmt);
  if ("ListenStmt" in node) return { kind: "listen", channel: node.ListenStmt.conditionname ?? "", on: true };
  if ("UnlistenStmt" in node) return { kind: "listen", channel: node.UnlistenStmt.conditionname ?? null, on: false };
  if ("VacuumStmt" in node) return { kind: "ignored", tag: node.VacuumStmt.is_vacuumcmd ? "VACUUM" : "ANALYZE" };
  if ("DiscardStmt" in node) {
    return node.DiscardStmt.target === "DISCARD_ALL"
      ? { kind: "reset", all: true }
      : { kind: "ignored", tag: "DISCARD" };
  }
  if ("SelectStmt" in node && !node.SelectStmt.intoClause) return QUERY;
  return BY_NODE[Object.keys(node)[0]] ?? { kind: "ddl", truncate: false };
}

export function parse(text: string): Statement[] | { message: string; position: number } {
  if (text.trim() === "") return [];
  const bytes = Buffer.from(text);
  try {
    let [line, counted] = [1, 0];
    return (parseSync(text).stmts ?? []).map(({ stmt, stmt_location: start = 0, stmt_len: length }) => {
      for (; counted < start; counted++) if (bytes[counted] === 10) line++;
      return { sql: bytes.toString("utf8", start, length && start + length), line, action: actionOf(stmt as Node) };
    });
  } catch (error) {
    if (!hasSqlDetails(error)) throw error;
    return { message: error.message, position: error.sqlDetails?.cursorPosition ?? 0 };
  }
}

export const isAboutTheCatalog = (sql: string): boolean =>
  /\b(information_schema|pg_(class|attribute|type|namespace|constraint|index))\b|\bversion\(\)/i.test(sql);

const parsed = new Map<string, Statement[] | null>();

/** The statements of a query, or null if it has a syntax error. A single one keeps its text, which errors point into. */
export function statementsOf(sql: string): Statement[] | null {
  if (parsed.size > MAX_PARSED) parsed.clear();
  return cached(parsed, sql, () => {
    const statements = parse(sql);
    if (!Array.isArray(statements)) return null;
    return statements.length === 1 ? [{ ...statements[0], sql }] : statements;
  });
}
