/** The statements that PGlite runs: queries, SET and DDL. */
import { refuse } from "../errors.ts";
import type { Port } from "../store.ts";
import type { Engine } from "./engine.ts";
import { evaluate, type Query } from "./evaluate.ts";
import { type Answer, fail, literal, rowsOf } from "./exchange.ts";
import type { Execution } from "./mvcc/attempt.ts";
import { othersOf } from "./mvcc/locks.ts";
import { refuseConcurrentDdl } from "./servers.ts";
import { settingsOf, unsupported } from "./settings.ts";
import { commitOf, hasSnapshotIsolation, type Progress, type Wait } from "./state.ts";
import type { Action } from "./statement.ts";

type Performer = Omit<Execution, "progress">;

export function takeSnapshot({ state, session, transaction }: Performer): void {
  transaction.snapshot ??= { tables: state.servers[session.server].tables, since: [] };
}

function begin(performer: Performer, action: Action): Progress {
  const { state, session, transaction } = performer;
  if (action.kind === "ddl" || (action.kind === "query" && action.snapshot)) {
    if (transaction.isolation === "serializable") {
      refuse("The isolation level SERIALIZABLE", "the lab has READ COMMITTED and REPEATABLE READ");
    }
    transaction.queried = true;
    if (hasSnapshotIsolation(transaction)) takeSnapshot(performer);
  }
  return {
    mark: transaction.log.length,
    epoch: transaction.snapshot?.since.length ?? 0,
    advisory: session.advisory,
    sequences: state.sequences,
    seed: null,
    nowMs: null,
    resumptions: [],
    denied: [],
  };
}

/** DDL takes locks on whole tables, which are not modelled. It is allowed where it could not have to wait for one. */
function define({ schemas }: Engine, execution: Execution, { sql, request, alone }: Query, truncate: boolean): Answer {
  const { state, connection, session, transaction, progress } = execution;
  transaction.log.length = progress.mark;
  session.advisory = progress.advisory;
  if (transaction.readOnly) {
    fail("25006", `cannot execute ${/\w+( \w+)?/.exec(sql)?.[0].toUpperCase()} in a read-only transaction`);
  }
  const { answer, schema } = schemas.run({
    data: schemas.applied(state.servers[0], commitOf(transaction.log)),
    sequences: state.sequences,
    sql,
    request,
    settings: settingsOf(session),
    inBlock: !alone,
    truncate,
  });
  if (!schema) return answer;
  const isBusy = othersOf(state, connection).some(([, { transaction: other }]) => other?.usedTables);
  if (isBusy || transaction.snapshot?.since.length) refuseConcurrentDdl();
  transaction.log.push({ kind: "schema", key: schema.key });
  transaction.usedTables = true;
  state.sequences = schema.sequences;
  return answer;
}

/** Starts a statement, or goes on with one that has waited. */
export function perform(engine: Engine, port: Port, performer: Performer, action: Action, query: Query): Answer | Wait {
  const { running, transaction } = performer;
  const execution = { ...performer, progress: (running.progress ??= begin(performer, action)) };
  const runs = query.request?.step !== "describe";
  if (action.kind === "ddl" && runs) return define(engine, execution, query, action.truncate);
  const setting = action.kind === "set" && runs ? action : undefined;
  const what = setting?.name.startsWith("transaction_") && unsupported(setting.name, "...");
  if (what) refuse(what, "use SET TRANSACTION");
  const after = setting && `SELECT pg_catalog.current_setting(${literal(setting.name)}, true)`;

  let outcome = evaluate(engine, execution, { ...query, after }, port);
  if (outcome.kind === "clock") {
    execution.progress.nowMs = port.nowMs();
    // BEGIN does not read the clock, because a search that reads it cannot be `safe`. Every transaction that is open
    // and has no time yet gets this one, so that now() never puts two transactions in the wrong order.
    for (const { transaction: open } of Object.values(performer.state.sessions)) {
      if (open) open.nowMs ??= execution.progress.nowMs;
    }
    outcome = evaluate(engine, execution, query, port);
  }
  if (outcome.kind === "wait") return outcome.wait;
  if (outcome.kind !== "answer") return define(engine, execution, query, false);

  const { answer } = outcome;
  if (setting && !answer.error) {
    const { name, local, reset } = setting;
    const value = String(answer.completed.splice(1).flatMap(rowsOf)[0]?.[0] ?? "");
    const refused = !reset && unsupported(name, value);
    if (refused) refuse(refused);
    transaction.log.push({ kind: "set", name, value: reset ? null : value, local });
  }
  return answer;
}
