import { present } from "../assert.ts";
import type { OperationNames } from "../messages.ts";
import { isRead, targetOf } from "../scenario.ts";
import type { RowChange } from "../strategy.ts";
import type { Answer } from "../violation.ts";
import type { Answers } from "./answers.ts";
import type { Arrival } from "./call.ts";
import { ReadHistory, type Tally } from "./read-history.ts";

/** The values that a load writes to rows. */
const WRITTEN_VALUE = /v\d+/g;

/** Tells the histories of a load's reads what has happened to the data. Its methods need `synchronously`. */
export interface Staleness {
  readonly histories: Map<number | string, ReadHistory>;
  start(call: Arrival): void;
  /** The primary has committed, by a command of that write's if of any, or a data key has changed. */
  changed(changes: RowChange[], by: Arrival | undefined, nowMs: number): void;
  /** `missed` says that a read waited for the database. */
  end(call: Arrival, value: Answer, missed: boolean): void;
  fail(call: Arrival): void;
}

/** Any change can alter any named read, which must return a right answer of some state since it began. */
export function ofOperations({ reads }: OperationNames, answers: Answers, tally: Tally): Staleness {
  const histories = new Map<number | string, ReadHistory>();
  for (const name of reads) {
    const read = { op: "read", name } as const;
    histories.set(name, new ReadHistory(read, answers.to(read), tally));
  }
  const historyOf = ({ request }: Arrival): ReadHistory =>
    present(histories.get(targetOf(request)), "a history for each read");
  const fail = (call: Arrival): void => {
    if (isRead(call.request)) historyOf(call).dropRead(call);
  };
  return {
    histories,
    fail,
    start(call) {
      if (!isRead(call.request)) return;
      call.moments = [answers.now];
      historyOf(call).startRead(call);
    },
    changed(_changes, _by, nowMs) {
      answers.changed();
      for (const history of histories.values()) {
        history.commit(answers.to(history.read), nowMs, true);
        for (const { moments } of history.reads) moments?.push(answers.now);
      }
    },
    end(call, value, missed) {
      const { request, moments, endedMs } = call;
      if (!moments) return;
      const history = historyOf(call);
      // What the read could return with no cache at all is not the cache's doing.
      if (missed && !history.knows(value) && answers.excuses(request, moments, value, Math.floor(endedMs))) fail(call);
      else history.endRead(call, value);
    },
  };
}

/**
 * `read(id)` must show the writes to that row which were acknowledged before it began. There are too many rows to ask
 * about at each commit, so only those are looked at whose write made the commit, or has its value in it.
 */
export function ofRows(writesShow: boolean, answers: Answers, tally: Tally): Staleness {
  const histories = new Map<number | string, ReadHistory>();
  /** By value, the rows of the writes that no commit has shown. */
  const awaited = new Map<string, ReadHistory>();
  return {
    histories,
    start(call) {
      const { request } = call;
      const id = targetOf(request);
      let history = histories.get(id);
      if (!("value" in request)) return history?.startRead(call);
      const read = { op: "read", id: request.id } as const;
      if (!history) histories.set(id, (history = new ReadHistory(read, answers.to(read), tally)));
      history.startWrite(call);
      awaited.set(request.value, history);
    },
    changed(changes, by, nowMs) {
      answers.changed();
      const own = by && histories.get(targetOf(by.request));
      const look = (history: ReadHistory): void => {
        const answer = answers.to(history.read);
        history.commit(answer, nowMs, false, history === own ? by : undefined);
        if (answer !== null) awaited.delete(answer);
      };
      if (own) look(own);
      if (awaited.size === 0) return;
      for (const value of JSON.stringify(changes.map(({ after }) => after)).match(WRITTEN_VALUE) ?? []) {
        const history = awaited.get(value);
        if (history && history !== own) look(history);
      }
    },
    end(call, value) {
      const { request } = call;
      const history = histories.get(targetOf(request));
      if (!("value" in request)) return call.floor && history?.endRead(call, value);
      history?.acknowledge(call, writesShow);
      if (!writesShow) awaited.delete(request.value);
    },
    /** A write that failed may still commit. */
    fail: (call) => histories.get(targetOf(call.request))?.dropRead(call),
  };
}
