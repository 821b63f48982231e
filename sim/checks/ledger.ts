/** The checks on requests, as a machine over what a run has shown so far. */
import { cached } from "../intern.ts";
import type { Request } from "../messages.ts";
import { isRead, targetOf } from "../scenario.ts";
import type { Check } from "../settings.ts";
import type { Call } from "../slots.ts";
import type { Connection } from "../store.ts";
import type { Answer, Shape, Violation } from "../violation.ts";
import { matches, shapeDifference, THROWS } from "./answers.ts";
import { append, isSavedBy, judgeOrder, placeWrite, raise, rightAnswerLike, versionsOf, written } from "./freshness.ts";
import { byIndex, copyOf, type Fields, LedgerStates } from "./ledger-state.ts";

export type Entry =
  /** The data has changed, and with it the right answer to each judged read. */
  | { kind: "commit"; data: number; answers: Answer[]; by?: Call }
  | { kind: "start"; call: Call }
  /** `disturbed` says that its process has met a failure or a timeout, and may have answered with a fallback. */
  | { kind: "end"; call: Call; value: Answer; shape?: Shape; disturbed?: boolean }
  | { kind: "threw"; call?: Call; error: string; timedOut?: boolean }
  /** The server has `aborted` the transaction, or the code has `restarted` it, by rolling it back or beginning another. */
  | { kind: "transaction"; connection: Connection; by?: Call; outcome: "open" | "ended" | "aborted" | "restarted" };

/** What the ledger has to ask about operations, which it cannot see into. `data` are the states that a run has had. */
export interface Specification {
  checks: readonly Check[];
  reads: Request[];
  inTurn: boolean;
  /** Set if only that many of the reads are judged, and the others are made for what they leave in the cache. */
  judged?: number;
  /** Whether `write(id, value)` makes `value` the right answer to `read(id)`. */
  writesShow: boolean;
  /** Whether the answers come from running the strategy's own code with nothing cached. */
  runsCode: boolean;
  shapeOf(read: Request, answer: Answer): Shape | undefined;
  /** Whether the read has drawn part of that answer and stored it, so that another run of it makes another. */
  isDrawn(read: Request, answer: Answer): boolean;
  canMix(read: Request, data: number[], value: Answer): boolean;
  throwsAlone(request: Request, data: number[]): boolean;
}

export interface Next {
  id: number;
  violations: Violation[];
}

/** Its states are interned, and remember what each entry gives. */
export class Ledger {
  private readonly states = new LedgerStates();
  /** By state, what each entry gives without a fault and after one. */
  private readonly edges: Map<Entry, [Next?, Next?]>[] = [];
  private readonly entries = new Map<string, Entry>();
  private readonly on: Record<Check, boolean>;
  /** Whether any check needs the order of the answers. */
  readonly ordered: boolean;
  /** Whether a write is judged by the changes that it leaves, because its value cannot be looked for. */
  readonly watchesTransactions: boolean;
  readonly watchesAnswers: boolean;
  readonly watchesCommitters: boolean;
  /** A read may change data, as one that counts views does. Alone, it is judged by the data as it began. */
  private readonly keepsFirstAnswer: boolean;

  constructor(private readonly specification: Specification) {
    const { checks, writesShow, inTurn, runsCode } = specification;
    const on = (this.on = Object.fromEntries(checks.map((check) => [check, true])) as Record<Check, boolean>);
    this.ordered = Boolean(on["fresh-reads"] || on["monotonic-reads"]);
    this.watchesTransactions = Boolean(on.durable) && !writesShow;
    this.keepsFirstAnswer = inTurn && runsCode && Boolean(on.converges);
    this.watchesCommitters = this.ordered || (runsCode && Boolean(on.completes));
    const judgesReads =
      on["committed-reads"] || (inTurn && on.converges) || (runsCode && (on["same-shape"] || on.completes));
    this.watchesAnswers = Boolean(this.ordered || judgesReads || (on.durable && writesShow));
  }

  initial(data: number, answers: Answer[]): number {
    return this.states.intern({
      versions: answers.map(versionsOf),
      data: this.specification.runsCode ? [data] : [],
      met: {},
      reads: {},
      writes: {},
      uncommitted: {},
      threw: [],
    });
  }

  /** The one object for that entry, or undefined if no check that is on can care. */
  entry(entry: Entry): Entry | undefined {
    const ofWrite = (entry.kind === "start" || entry.kind === "end") && !isRead(entry.call.request);
    const tracksWrites = this.on["fresh-reads"] || (this.on.durable && this.specification.writesShow);
    const ofValues = ofWrite
      ? tracksWrites
      : entry.kind === "start"
        ? this.ordered || this.keepsFirstAnswer
        : this.watchesAnswers;
    if (entry.kind !== "threw" && entry.kind !== "transaction" && !ofValues) return undefined;
    return cached(this.entries, JSON.stringify(entry, byIndex), () => entry);
  }

  after(id: number, entry: Entry, afterFault: boolean): Next {
    const next = (this.edges[id] ??= new Map());
    let known = next.get(entry);
    if (!known) next.set(entry, (known = []));
    return (known[Number(afterFault)] ??= this.record(this.states.all[id], entry, afterFault));
  }

  /** The right answer to each judged read. */
  answers(id: number): Answer[] {
    return this.states.all[id].versions.map(({ current }) => current);
  }

  /** The acknowledged writes that a settled system has not committed. */
  lostWrites(id: number, afterFault: boolean): Violation[] {
    const { writes, uncommitted, threw, versions } = this.states.all[id];
    const unsaved = Object.values(writes).flatMap(({ call, unsaved, acknowledged }): Violation[] => {
      const read = this.readOf(call);
      return unsaved && acknowledged
        ? [{ check: "durable", call, read, value: versions[read].current, expected: written(call) }]
        : [];
    });
    const abandoned = afterFault ? [] : Object.values(uncommitted).filter(({ index }) => !threw.includes(index));
    return [...unsaved, ...abandoned.map((call) => ({ check: "durable", call }))];
  }

  private record(before: Fields, entry: Entry, afterFault: boolean): Next {
    const fields = copyOf(before, this.ordered || entry.kind === "commit");
    let violations: Violation[] = [];
    if (entry.kind === "commit") violations = this.commit(fields, entry);
    else if (entry.kind === "start") this.start(fields, entry.call);
    else if (entry.kind === "threw") violations = this.threw(fields, entry, afterFault);
    else if (entry.kind === "end" && isRead(entry.call.request)) violations = this.read(fields, entry);
    else if (entry.kind === "end") this.acknowledge(fields, entry.call);
    else this.transaction(fields, entry);
    const { judged = Infinity } = this.specification;
    return {
      id: this.states.intern(fields),
      violations: violations.filter(({ check, read = -1 }) => this.on[check as Check] && read < judged),
    };
  }

  /** Changes that the server has thrown away stay against their write until it shows that it has noticed. */
  private transaction(
    { uncommitted }: Fields,
    { connection, by, outcome }: Extract<Entry, { kind: "transaction" }>,
  ): void {
    const write = uncommitted[connection];
    if (outcome !== "open") delete uncommitted[connection];
    else if (by && !isRead(by.request)) uncommitted[connection] ??= by;
    if (outcome === "aborted" && write) uncommitted[`aborted ${write.index}`] = write;
    if (outcome === "restarted" && by) delete uncommitted[`aborted ${by.index}`];
  }

  /** The index of the judged read that a request makes, or that shows its write. */
  private readOf({ request }: Call): number {
    return this.specification.reads.findIndex((read) => targetOf(read) === targetOf(request));
  }

  private start({ versions, reads, writes }: Fields, call: Call): void {
    const read = this.readOf(call);
    if (isRead(call.request)) {
      const floors = Object.entries(versions[read].floors).filter(([check]) => this.on[check as Check]);
      const began = this.keepsFirstAnswer ? versions[read].current : undefined;
      reads[call.index] = { read, floors: structuredClone(Object.fromEntries(floors)), began };
      return;
    }
    const unsaved = this.on.durable && this.specification.writesShow && !isSavedBy(call, versions[read].current);
    const from = this.on["fresh-reads"] ? versions.map(({ answers }) => answers.length - 1) : undefined;
    writes[call.index] = { call, from, unsaved: unsaved || undefined };
  }

  private mayHaveMet({ data }: Fields): number[] {
    return data.slice(this.specification.inTurn ? -1 : 0);
  }

  private commit(fields: Fields, entry: Extract<Entry, { kind: "commit" }>): Violation[] {
    const { versions, data, met, reads, writes } = fields;
    const { runsCode, inTurn } = this.specification;
    if (runsCode && entry.by) met[entry.by.index] ??= this.mayHaveMet(fields);
    if (runsCode && (inTurn ? data.at(-1) !== entry.data : !data.includes(entry.data))) data.push(entry.data);
    const violations = versions.flatMap((it, read): Violation[] => {
      const answer = entry.answers[read];
      if (it.current === answer) return [];
      it.current = answer;
      if (!this.ordered) {
        it.answers = [...new Set([...it.answers, answer])].toSorted((a, b) => (String(a) < String(b) ? -1 : 1));
        return [];
      }
      const open = Object.values(reads).flatMap((other) => (other.read === read ? Object.values(other.floors) : []));
      return append(it, answer, open).map((violation) => ({ ...violation, read }));
    });
    const own = entry.by && writes[entry.by.index];
    if (own?.from) own.at = versions.map(({ answers }) => answers.length - 1);
    for (const write of Object.values(writes)) {
      if (!write.unsaved || !isSavedBy(write.call, versions[this.readOf(write.call)].current)) continue;
      write.unsaved = undefined;
      if (write.acknowledged) delete writes[write.call.index];
    }
    return violations;
  }

  /** A write takes its place at its own last commit. One that left the commit to others is known by its value alone. */
  private acknowledge({ versions, writes }: Fields, call: Call): void {
    const { from, at, unsaved } = writes[call.index];
    if (unsaved) writes[call.index] = { call, unsaved, acknowledged: true };
    else delete writes[call.index];
    if (!from) return;
    if (!this.specification.writesShow) {
      at?.forEach((position, read) => raise(versions[read].floors["fresh-reads"], null, position));
      return;
    }
    const read = this.readOf(call);
    placeWrite(versions[read], call, from[read], at?.[read]);
  }

  private read({ versions, reads, data }: Fields, entry: Omit<Extract<Entry, { kind: "end" }>, "kind">): Violation[] {
    const { specification } = this;
    const { call, shape = {}, disturbed } = entry;
    const read = this.readOf(call);
    const { floors, began = versions[read].current } = reads[call.index] ?? { floors: {} };
    const drewItsOwn =
      specification.runsCode && !matches(entry.value, began) && specification.isDrawn(call.request, began);
    const current = drewItsOwn ? versions[read].current : began;
    delete reads[call.index];
    const right = rightAnswerLike({ ...versions[read], current }, entry.value);
    const value = right === undefined ? entry.value : right;
    const found = { read, call, value: entry.value, expected: current };
    if (specification.inTurn && this.on.converges && value !== current) return [{ check: "converges", ...found }];
    // What the read could return with no cache at all is not the cache's doing.
    if (right === undefined && specification.runsCode && (disturbed || specification.canMix(call.request, data, value)))
      return [];
    const violations = judgeOrder(versions[read], floors, call, value).map((it) => ({ ...it, read }));
    if (right === undefined) return [{ check: "committed-reads", ...found }, ...violations];
    const expected = specification.shapeOf(call.request, value);
    if (!expected || !shapeDifference(shape, expected, value)) return violations;
    return [{ check: "same-shape", ...found, shapes: { got: shape, expected } }, ...violations];
  }

  private threw(
    fields: Fields,
    { call, error, timedOut }: Extract<Entry, { kind: "threw" }>,
    afterFault: boolean,
  ): Violation[] {
    const { specification } = this;
    const read = call && this.readOf(call);
    const excused = afterFault || (timedOut && !specification.inTurn);
    if (call && isRead(call.request) && !excused && fields.versions[this.readOf(call)]?.answers.includes(THROWS)) {
      return this.read(fields, { call, value: THROWS });
    }
    if (call) {
      delete fields.reads[call.index];
      delete fields.writes[call.index];
      if (this.watchesTransactions) fields.threw = [...fields.threw, call.index].toSorted((a, b) => a - b);
    }
    const met = (call && fields.met[call.index]) ?? this.mayHaveMet(fields);
    if (excused || (call && specification.runsCode && specification.throwsAlone(call.request, met))) return [];
    return [{ check: "completes", call, read: read === -1 ? undefined : read, error }];
  }
}
