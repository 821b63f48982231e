/** What a statement does besides reading and writing rows: its plans, settings, notifications and advisory locks. */
import { type AdvisoryCall, EXCLUSIVE, type Observer, SHARE } from "../pglite/observer.ts";
import { CLOCK_NODE, type Table } from "../schema/catalog.ts";
import { settingsOf, unsupported } from "../settings.ts";
import { entries, type Lock, release } from "../state.ts";
import { Attempt } from "./attempt.ts";
import { advisoryName, ahead, heldMode, holders, othersOf } from "./locks.ts";

const RANGE_TABLE_ENTRY = /:relid (\d+) :inh \w+ :relkind \w :rellockmode (\d)/g;
const ROW_EXCLUSIVE = "3";
/** The system columns xmin, cmin and cmax. */
const TRANSACTION_COLUMN = /:varattno -[235] /;
const HARMLESS = /^(CALL|DO|EXPLAIN|SHOW)$/;

const lockOf = ({ key, shared }: AdvisoryCall): Lock => ({
  kind: "lock",
  name: advisoryName(key),
  mode: shared ? SHARE : EXCLUSIVE,
});

export class Observation extends Attempt implements Observer {
  readonly touched = new Map<Table, "hit" | "store">();
  usesSequences = false;
  private readonly marks: number[] = [];

  get onReplica(): boolean {
    return this.execution.running.command.server === "replica";
  }

  planned(plan: string): void {
    const { state, connection, session } = this.execution;
    if (CLOCK_NODE.test(plan)) this.readClock();
    if (plan.includes("{SAMPLESCAN ")) this.refuse("TABLESAMPLE");
    for (const [, oid, lock] of plan.matchAll(RANGE_TABLE_ENTRY)) {
      const table = this.catalog.tables.get(Number(oid));
      if (!table) continue;
      if (this.touched.get(table) !== "store") this.touched.set(table, lock === ROW_EXCLUSIVE ? "store" : "hit");
      if (table.readsClock && lock === ROW_EXCLUSIVE) this.readClock();
      if (TRANSACTION_COLUMN.test(plan)) this.refuse("A query of the system columns xmin, cmin or cmax");
      if (table.rowSecurity && (settingsOf(session).role ?? "none") === "none") {
        this.refuse(
          `Row security on ${table.name} for the user who connects`,
          "the lab connects as a superuser. Use SET ROLE, or disable row security for the table if your user bypasses it.",
        );
      }
      if (othersOf(state, connection).some(([, it]) => entries(it.transaction?.log ?? [], "schema").length > 0)) {
        this.refuse("A query while another connection has DDL or TRUNCATE that it has not committed");
      }
    }
  }

  utility(tag: string): void {
    if (/^(SET|RESET|LISTEN|UNLISTEN|LOCK|PREPARE|COPY)\b/.test(tag)) this.refuse(`${tag} inside a function`);
    if (!HARMLESS.test(tag)) this.stop({ kind: "ddl" });
  }

  subtransaction(event: "start" | "commit" | "abort"): void {
    const { log } = this.execution.transaction;
    if (this.stopped) return;
    if (event === "start") return void this.marks.push(log.length);
    const mark = this.marks.pop();
    if (mark === undefined) return;
    if (event === "abort") log.length = mark;
    else release(log, mark);
  }

  readClock(): void {
    if (this.execution.progress.nowMs === null) this.stop({ kind: "clock" });
  }

  usedSequence(): void {
    this.usesSequences = true;
  }

  notify(channel: string, payload: string): void {
    if (this.onReplica) this.engine.backend.native.raise("25006", "cannot execute NOTIFY during recovery");
    this.execution.transaction.log.push({ kind: "notify", channel, payload });
  }

  set(name: string, value: string, local: boolean): void {
    const what = unsupported(name, value);
    if (what) this.refuse(what);
    this.execution.transaction.log.push({ kind: "set", name, value, local });
  }

  isSet(name: string): boolean {
    return name in settingsOf(this.execution.session);
  }

  lockAdvisory(call: AdvisoryCall): boolean {
    this.arrive();
    const { state, connection, session, transaction } = this.execution;
    const lock = lockOf(call);
    const { name, mode } = lock;
    const queued = heldMode(session, name) < 0;
    const busy = (): boolean =>
      holders(state, connection, name, mode).length > 0 ||
      (queued && !this.resumesHere && ahead(state, connection, name, mode).length > 0);
    if (call.wait && this.live && busy()) this.wait(name, mode, queued);
    const granted = call.wait || !this.denies(busy);
    if (granted) (call.scope === "session" ? session.advisory : transaction.log).push(lock);
    this.count++;
    return granted;
  }

  unlockAdvisory(call?: AdvisoryCall): boolean {
    const { session } = this.execution;
    const lock = call && lockOf(call);
    const at = session.advisory.findIndex(({ name, mode }) => name === lock?.name && mode === lock.mode);
    session.advisory = session.advisory.filter((_, place) => lock && place !== at);
    return at >= 0;
  }
}
