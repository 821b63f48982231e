import { present } from "../assert.ts";
import { cached } from "../intern.ts";
import type { Ending, History } from "../memo/history.ts";
import type { Memo } from "../memo/memo.ts";
import type { Commit, StoreState } from "../memo/store-graph.ts";
import type { Request } from "../messages.ts";
import { isRead, judgedReads, type Scenario, targetOf } from "../scenario.ts";
import type { Call } from "../slots.ts";
import type { Exchange, Monitor, Observation } from "../world/monitor.ts";
import { type Entry, Ledger, type Next } from "./ledger.ts";
import { type Data, Oracle } from "./oracle.ts";

/** How a statement has come to leave its connection with no changes that are uncommitted. */
function outcomeOf({ command, reply }: Exchange): "ended" | "aborted" | "restarted" {
  if (command?.store === "database" && /^\s*(rollback|abort|begin|start)\b/i.test(command.sql)) return "restarted";
  // PostgreSQL answers the COMMIT of a transaction that has failed with no error.
  return "sqlError" in reply || ("postgres" in reply && reply.postgres?.tag === "ROLLBACK") ? "aborted" : "ended";
}

/** Turns what happens in a world into entries of the ledger, with the right answers from the oracle. */
export class RequestMonitor implements Monitor {
  readonly ledger: Ledger;
  readonly onAnswer: Monitor["onAnswer"];
  readonly onTurn: Monitor["onTurn"];
  readonly onCacheChange: Monitor["onCacheChange"];
  /** Set once an answer has been let pass because there were too many ways to account for it. */
  gaveUp = false;
  private readonly reads: Request[];
  private readonly data = new Map<number, Data>();
  private readonly commits = new Map<Commit, Map<number, Entry | null>>();
  private readonly keepsData: boolean;
  private knownOracle?: Oracle;
  /** Any state of the cache will do for a question whose answer does not depend on it. */
  private anyCache?: StoreState;

  constructor(
    private readonly memo: Memo,
    private readonly scenario: Scenario,
    writesShow: boolean,
  ) {
    const { program, settings } = memo;
    const statesOf = (ids: number[]): Data[] => ids.map((id) => present(this.data.get(id), "data for each commit"));
    this.reads = judgedReads(scenario);
    this.keepsData = program.strategy.dataKeys !== undefined;
    this.ledger = new Ledger({
      checks: settings.checks,
      reads: this.reads,
      inTurn: scenario.turns !== undefined,
      judged: scenario.turns && scenario.reads?.length,
      writesShow,
      runsCode: scenario.clients.flat().some((request) => Oracle.runsCode(program, request)),
      shapeOf: (read, answer) => this.oracle.shapeOf(read, answer),
      isDrawn: (read, answer) => this.knownOracle?.isDrawn(read, answer) ?? false,
      canMix: (request, ids, value) => {
        const states = statesOf(ids);
        this.oracle.questions.note({ kind: "mixes", request, states, value });
        return this.oracle.canMix(request, states, value) ?? (this.gaveUp = true);
      },
      throwsAlone: (request, ids) => statesOf(ids).some((data) => this.oracle.throwsAlone(request, data)),
    });
    if (this.ledger.watchesTransactions) {
      this.onAnswer = (exchange, state) => {
        const { connection, by } = exchange;
        const uncommitted = memo
          .storesFor(scenario)
          .database.view(state, connection, (it) => it.hasUncommitted(connection));
        const outcome = uncommitted ? "open" : outcomeOf(exchange);
        return this.ledger.entry({
          kind: "transaction",
          connection,
          by: outcome === "ended" ? undefined : by,
          outcome,
        });
      };
    }
    if (scenario.turns && this.ledger.watchesAnswers) {
      this.onTurn = (database, cache, nowMs) =>
        nowMs > 0 ? this.changeTo(this.oracle.dataIn(database, cache), undefined, nowMs) : undefined;
    }
    if (this.keepsData && this.ledger.watchesAnswers) {
      this.onCacheChange = (database, cache) => this.changeTo(this.oracle.dataIn(database, cache), undefined);
    }
  }

  /** Needs `synchronously`, as it may run `setup`. */
  get oracle(): Oracle {
    return (this.knownOracle ??= Oracle.for(this.memo, this.scenario));
  }

  get varying(): Oracle["varying"] {
    return this.knownOracle?.varying ?? new Map();
  }

  initial(database: StoreState, cache: StoreState): number {
    this.anyCache = cache;
    if (!this.ledger.watchesAnswers) return this.ledger.initial(-1, []);
    const data = this.oracle.dataIn(database, cache);
    return this.ledger.initial(data.id, this.answersTo(data));
  }

  onStart(call: Call): Observation | undefined {
    return this.ledger.entry({ kind: "start", call });
  }

  onEnd(
    call: Call | undefined,
    ending: Ending,
    { timedOut, gaveUpOnStore, hadFailure }: History,
  ): Observation | undefined {
    if (ending.kind !== "end") return this.ledger.entry({ kind: "threw", call, error: ending.error, timedOut });
    const { value, shape } = ending;
    const ended = present(call, "a call behind each answer");
    const disturbed = Oracle.runsCode(this.memo.program, ended.request) && (gaveUpOnStore || hadFailure);
    return this.ledger.entry({ kind: "end", call: ended, value, shape, disturbed });
  }

  onCommit(commit: Commit, cache: StoreState, by: Call | undefined): Observation | undefined {
    if (!this.ledger.watchesAnswers) return undefined;
    const known = cached(this.commits, commit, () => new Map<number, Entry | null>());
    const key = (this.keepsData ? cache.id : 0) * 1024 + (by?.index ?? -1);
    const make = (): Entry | null =>
      this.changeTo(this.oracle.dataAfter(present(commit.rows, "a commit's rows"), cache), by) ?? null;
    return cached(known, key, make) ?? undefined;
  }

  after(id: number, observation: Observation, afterFault: boolean): Next {
    return this.ledger.after(id, observation as Entry, afterFault);
  }

  ignores(observation: Observation, database: StoreState): boolean {
    const entry = observation as Entry;
    if (this.ledger.ordered || this.keepsData || entry.kind !== "end" || !isRead(entry.call.request) || entry.shape)
      return false;
    const read = present(
      this.reads.find((it) => targetOf(it) === targetOf(entry.call.request)),
      "a judged read for each read",
    );
    const cache = present(this.anyCache, "a start before any query");
    return Array.from({ length: this.scenario.replicas + 1 }, (_, server) => server).some((server) => {
      const answer = this.oracle.answer(read, this.oracle.dataIn(database, cache, server));
      return answer === entry.value && Object.keys(this.oracle.shapeOf(read, answer) ?? {}).length === 0;
    });
  }

  private changeTo(data: Data, by: Call | undefined, nowMs = 0): Entry | undefined {
    const answers = this.answersTo(data, nowMs);
    return this.ledger.entry({
      kind: "commit",
      data: data.id,
      answers,
      by: this.ledger.watchesCommitters ? by : undefined,
    });
  }

  private answersTo(data: Data, nowMs = 0): ReturnType<Oracle["answer"]>[] {
    this.data.set(data.id, data);
    return this.reads.map((read) => this.oracle.answer(read, data, nowMs));
  }
}
