/** Runs one statement in PGlite: loads what it can meet, lets it run, notes what it did, and rolls it back. */
import { refuse } from "../errors.ts";
import type { PostgresRequest } from "../messages.ts";
import { EPOCH_MS, type Port } from "../store.ts";
import type { Engine } from "./engine.ts";
import type { Answer } from "./exchange.ts";
import type { Stop, Execution } from "./mvcc/attempt.ts";
import { Observation } from "./mvcc/observation.ts";
import { digest } from "./schema/schemas.ts";
import { applySettings, settingsOf } from "./settings.ts";
import { entries } from "./state.ts";
import { isAboutTheCatalog } from "./statement.ts";

/** Date and time input that stands for the present. */
const CLOCK_WORD = /(^|')\s*(now|today|tomorrow|yesterday)\s*('|$)/i;
const TIME_TYPES = new Set([1082, 1083, 1114, 1184, 1266]);

export type Outcome = { kind: "answer"; answer: Answer } | Exclude<Stop, { kind: "refusal" }>;

export interface Query {
  sql: string;
  request?: PostgresRequest;
  /** A second statement, whose answer is wanted if the first succeeds. */
  after?: string;
  /** Whether its transaction ends with it. */
  alone: boolean;
}

function begin({ backend }: Engine, { session, transaction, progress }: Execution, { sql }: Query, seen: Observation) {
  const { isolation, readOnly, nowMs } = transaction;
  backend.nowMs = nowMs ?? EPOCH_MS;
  // Plans that functions have kept would hide their tables and clock readings from the observer. A query of the
  // catalogs can take minutes without their indexes.
  const { error } = backend.send(`BEGIN ISOLATION LEVEL ${isolation} ${readOnly ? "READ ONLY" : ""}; DISCARD PLANS;
    ${isAboutTheCatalog(sql) ? "SET LOCAL enable_indexscan = on;" : ""} ${applySettings(settingsOf(session), true)}`);
  if (seen.isBehind && !error) {
    seen.xmax = Number(backend.rows("SELECT pg_catalog.pg_snapshot_xmax(pg_catalog.pg_current_snapshot())")[0][0]);
    // The hooks tell newer snapshots from this one by their xmax, which an aborted subtransaction with an id raises.
    backend.run("SAVEPOINT s; SELECT pg_catalog.pg_logical_emit_message(true, '', ''); ROLLBACK TO s; RELEASE s");
  }
  backend.nowMs = progress.nowMs ?? EPOCH_MS;
  return error;
}

function observe(engine: Engine, execution: Execution, query: Query, seen: Observation): Answer {
  const { backend } = engine;
  const { transaction, progress } = execution;
  try {
    const error = begin(engine, execution, query, seen);
    if (error) return { completed: [], notices: [], error };
    backend.observer = seen;
    const answer = backend.send(query.sql, query.request);
    if (answer.error) return answer;
    const changes = entries(transaction.log.slice(progress.mark), "change");
    const deferred = changes.map(({ table }) => seen.catalog.tables.get(table)).find((table) => table?.deferred);
    if (deferred && !query.alone)
      refuse(`A deferred constraint on ${deferred.name}, in a transaction of several statements,`);
    if (deferred) answer.error = backend.send("SET CONSTRAINTS ALL IMMEDIATE").error;
    backend.observer = undefined;
    if (query.after) answer.completed.push(...backend.run(query.after).completed);
    return answer;
  } finally {
    backend.observer = undefined;
    backend.run("ROLLBACK");
  }
}

/** Whether a literal or a parameter such as 'now' may be read as a time. */
function namesThePresent(engine: Engine, { sql, request }: Query): boolean {
  if (request?.step === "describe") return false;
  if (CLOCK_WORD.test(sql)) return true;
  const places =
    request?.values?.flatMap((it, at) => (typeof it === "string" && CLOCK_WORD.test(it) ? [at] : [])) ?? [];
  if (places.length === 0) return false;
  const { types } = engine.backend.send(sql, { step: "describe", types: request?.types });
  return places.some((at) => !types || TIME_TYPES.has(types[at]));
}

/** The statement's effects, even those of one that fails or waits, are left in its transaction's log. */
export function evaluate(engine: Engine, execution: Execution, query: Query, port: Pick<Port, "touch">): Outcome {
  const { backend, storage } = engine;
  const { state, session, transaction, progress } = execution;
  transaction.log.length = progress.mark;
  session.advisory = [...progress.advisory];
  const seen = new Observation(engine, execution);
  storage.load(seen.catalog, (table) => seen.rowsOf(table));
  if (progress.nowMs === null && namesThePresent(engine, query)) return { kind: "clock" };
  storage.setSequences(progress.sequences);
  backend.seed(progress.seed ?? state.seed);

  const answer = observe(engine, execution, query, seen);
  const { stopped } = seen;
  const writes = seen.usesSequences || [...seen.touched.values()].includes("store") || seen.count > 0;
  const sequences = writes ? storage.readSequences(seen.catalog, progress.sequences) : undefined;
  if (stopped?.kind === "refusal") refuse(stopped.what, stopped.hint);
  if (answer.error?.C === "2D000" && query.alone) refuse("COMMIT or ROLLBACK inside a procedure");
  if (stopped && stopped.kind !== "wait") return stopped;

  if (sequences && seen.live && !transaction.readOnly) state.sequences = sequences;
  if (backend.drew && execution.running.answer.random !== "number") execution.running.answer.random = backend.drew;
  if (backend.drew && progress.seed === null) [progress.seed, state.seed] = [state.seed, digest(state.seed)];
  transaction.usedTables ||= seen.touched.size > 0;
  for (const [{ name }, access] of seen.touched) port.touch(name, access);
  return stopped ?? { kind: "answer", answer };
}
