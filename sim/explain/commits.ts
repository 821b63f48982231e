/** The committed states of a trace, and which of them a query or an answer belongs to. */
import { present } from "../assert.ts";
import { matches } from "../checks/answers.ts";
import type { Data } from "../checks/oracle.ts";
import { STOPPED_CLOCK } from "../memo/store-graph.ts";
import type { Reply } from "../messages.ts";
import { isDataKey } from "../redis/data-keys.ts";
import type { Answer } from "../violation.ts";
import { CACHE, DATABASE } from "../world/layout.ts";
import { executionOf, type Trace, type TraceEvent } from "./trace.ts";

/** The data after a commit, and the read's right answer then. The first version has no commit. */
interface Version {
  data: Data;
  answer: Answer;
  commit?: TraceEvent;
}

/** What has become of a query's result by the time of the wrong answer. */
interface Outdating {
  /** The commit that changed both that result and the read's right answer. */
  commit?: TraceEvent;
  /** Whether the wrong answer was the right one while the result was current. */
  wasRight: boolean;
  /** Whether the query saw changes that were not committed. */
  isDirty: boolean;
}

function resultOf(reply: Reply | undefined): string | undefined {
  if (reply && "values" in reply) return JSON.stringify(reply.values);
  return reply && "result" in reply && "rows" in reply.result ? JSON.stringify(reply.result.rows) : undefined;
}

export class Commits {
  readonly versions: Version[] = [];
  /** The last version at which the wrong answer was right, or -1. */
  private readonly lastRight: number;

  /** It covers the trace up to `end`, at which `value` was returned. */
  constructor(
    private readonly trace: Trace,
    end: TraceEvent,
    private readonly value: Answer,
  ) {
    const { events, world, model } = trace;
    const add = (data: Data, commit?: TraceEvent): void => {
      if (data !== this.versions.at(-1)?.data) this.versions.push({ data, answer: trace.answerTo(data), commit });
    };
    const past = events.slice(0, end.index + 1).filter(({ part }) => part !== "warming");
    add(trace.dataIn(past[0].record.before));
    past.forEach((event, at) => {
      const { record } = event;
      if (record === past[at - 1]?.record) return;
      // One move can make several commits: its own, and those of the statements that waited for its locks.
      for (const effect of record.stores.flatMap(({ step }) => step.effects)) {
        if (effect.kind !== "commit" || effect.rows === undefined) continue;
        const by = past.find((it) => it.record === record && executionOf(it)?.op.connection === effect.connection);
        add(model.monitor.oracle.dataAfter(effect.rows, world.store(record.after, CACHE)), by ?? event);
      }
      if (world.memo.program.strategy.dataKeys && record.before[CACHE] !== record.after[CACHE])
        add(trace.dataIn(record.after), event);
    });
    this.lastRight = this.versions.findLastIndex(({ answer }) => matches(value, answer));
  }

  /** Whether the wrong answer has ever been the right one. */
  get wasRight(): boolean {
    return this.lastRight >= 0;
  }

  /** The commit after which the wrong answer was never right again. */
  get outdating(): TraceEvent | undefined {
    return this.wasRight ? this.versions[this.lastRight + 1]?.commit : undefined;
  }

  /** Whether it only reads the source of truth: the database, or the keys that are data. */
  isQuery(event: TraceEvent): boolean {
    const move = executionOf(event);
    if (!move || resultOf(event.reply) === undefined) return false;
    const touches = event.record.stores.flatMap(({ place, step }) => (place === move.store ? step.touches : []));
    if (touches.length === 0 || touches.some(({ access }) => access === "store" || access === "delete")) return false;
    const isData = isDataKey(this.trace.world.memo.program.strategy);
    return move.store === DATABASE || touches.every(({ key }) => isData(key));
  }

  /** Whether the query would return the same from that data. */
  isCurrent(query: TraceEvent, data: Data): boolean {
    return this.resultIn(query, data) === resultOf(query.reply);
  }

  /** What the query would return after the last commit. */
  freshReply(query: TraceEvent): Reply | undefined {
    const reply = this.replyIn(query, this.versions[this.versions.length - 1].data);
    if (resultOf(reply) === undefined || !reply || !query.reply) return undefined;
    // The rest of a reply tells the driver of its own session.
    return "result" in reply && "result" in query.reply ? { ...query.reply, result: reply.result } : reply;
  }

  /** Undefined if the query cannot run without its session. */
  private resultIn(query: TraceEvent, data: Data): string | undefined {
    return resultOf(this.replyIn(query, data));
  }

  private replyIn(query: TraceEvent, data: Data): Reply | undefined {
    const { store, input } = present(executionOf(query), "an execution of each query");
    const state = store === DATABASE ? data.database : data.cache;
    const { effects } = this.trace.world.graphs[store].step(state, input, STOPPED_CLOCK);
    return effects.find((it) => it.kind === "reply")?.reply;
  }

  /** Asks the query again at each version. */
  outdatingOf(query: TraceEvent): Outdating {
    const { versions, lastRight, value } = this;
    const results = versions.map(({ data, answer }) => this.resultIn(query, data) ?? answer);
    const now = versions.findLastIndex(({ commit }) => !commit || commit.index <= query.index);
    const returned = resultOf(query.reply);
    // A result that no version gives has uncommitted rows in it, or something else that changes, such as the time.
    const isKnown = results.slice(0, now + 1).some((it) => it === returned);
    if (!isKnown && this.hasUncommitted(query)) return { wasRight: false, isDirty: true };
    const seen = isKnown ? returned : results[now];
    const wasRight = versions.some(({ answer }, at) => results[at] === seen && matches(value, answer));
    const last = results.findLastIndex((it) => it === seen);
    const commit = versions.find(
      ({ answer }, at) =>
        at > last && at > lastRight && results[at] !== results[at - 1] && answer !== versions[at - 1].answer,
    )?.commit;
    return { commit, wasRight, isDirty: false };
  }

  private hasUncommitted(query: TraceEvent): boolean {
    const { world } = this.trace;
    const { connection } = present(executionOf(query), "an execution of each query").op;
    return world.stores.database.view(world.store(query.record.before, DATABASE), connection, (it) =>
      it.hasUncommitted(connection),
    );
  }
}
