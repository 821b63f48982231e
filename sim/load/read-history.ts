import {
  append,
  type Floor,
  judgeOrder,
  placeWrite,
  raise,
  rightAnswerLike,
  versionsOf,
  written,
} from "../checks/freshness.ts";
import type { Request } from "../messages.ts";
import type { Answer, Violation } from "../violation.ts";
import type { Arrival } from "./call.ts";

/** Memory stays flat because only this many outdated answers are kept. An older one is stale all the same. */
const KEPT = 1000;

/** The stale reads of one value. */
export interface Spell {
  outdatedMs: number;
  lastReadMs: number;
  reads: number;
}

export interface Tally {
  staleRead(call: Arrival): void;
  spellEnded(spell: Spell): void;
}

/** The right answers to one read, judged by the search's `fresh-reads`, with the times that the search has no need of. */
export class ReadHistory {
  /** Whether its last read was stale. */
  endsStale = false;
  /** The reads under way, and the writes that are under way or not yet committed. */
  readonly reads: Arrival[] = [];
  readonly writes = new Set<Arrival>();
  readonly #versions;
  readonly #floor: Floor;
  readonly #tally: Tally;
  /** When each of the oldest answers was outdated, and the last of those that are forgotten. */
  readonly #outdatedMs: number[] = [];
  #forgottenMs: number | undefined;
  readonly #spells = new Map<Answer, Spell>();

  constructor(
    readonly read: Request,
    first: Answer,
    tally: Tally,
  ) {
    this.#versions = versionsOf(first);
    this.#floor = this.#versions.floors["fresh-reads"];
    this.#tally = tally;
  }

  get #last(): number {
    return this.#versions.answers.length - 1;
  }

  /** The data has changed. With `binding`, every read that starts from now on must show that. */
  commit(answer: Answer, nowMs: number, binding: boolean, by?: Arrival): void {
    if (answer !== this.#versions.current) {
      this.#versions.current = answer;
      this.#endSpell(answer);
      this.#dropOverwritten(answer);
      const open = this.reads.flatMap(({ floor }) => floor ?? []);
      this.#count(append(this.#versions, answer, open), nowMs);
    }
    if (by) by.at = this.#last;
    if (binding) raise(this.#floor, answer, this.#last);
    this.#noteOutdated(nowMs);
  }

  startWrite(call: Arrival): void {
    call.from = this.#last;
    this.writes.add(call);
  }

  /** `shows` says that a write's value becomes the right answer, so that it can be looked for. */
  acknowledge(call: Arrival, shows: boolean): void {
    if (shows) placeWrite(this.#versions, call, call.from, call.at);
    else if (call.at !== undefined) raise(this.#floor, null, call.at);
    if (!this.#floor.uncommitted.includes(written(call))) this.writes.delete(call);
    this.#noteOutdated(call.endedMs);
  }

  startRead(call: Arrival): void {
    call.floor = { position: this.#floor.position, uncommitted: this.#floor.uncommitted.slice() };
    this.reads.push(call);
  }

  /** Whether the value has been a right answer, or is that of a write which may yet commit. */
  knows(value: Answer): boolean {
    return rightAnswerLike(this.#versions, value) !== undefined || [...this.writes].some((it) => written(it) === value);
  }

  /** The read has ended, and is not to be judged. */
  dropRead(call: Arrival): void {
    const at = this.reads.indexOf(call);
    if (at < 0) return;
    this.reads[at] = this.reads[this.reads.length - 1];
    this.reads.pop();
  }

  endRead(call: Arrival, returned: Answer): void {
    this.dropRead(call);
    this.endsStale = false;
    // Nearly every read returns the latest answer with no write waiting to commit, which no floor can be above.
    if (returned === this.#versions.current && call.floor?.uncommitted.length === 0) return;
    const right = rightAnswerLike(this.#versions, returned);
    const value = right === undefined ? returned : right;
    const { floor, startedMs } = call;
    if (right !== undefined || this.knows(value))
      this.#count(judgeOrder(this.#versions, { "fresh-reads": floor }, call, value), startedMs);
    // A read that began before the oldest answer that is kept may rightly return one that is not.
    else if (floor && floor.position >= 0) this.#stale(call, value, this.#forgottenMs ?? startedMs);
    this.endsStale = call.stale;
  }

  endSpells(): void {
    for (const value of this.#spells.keys()) this.#endSpell(value);
  }

  #count(violations: Violation[], nowMs: number): void {
    for (const { call, value = null } of violations) {
      const outdatedMs = this.#outdatedMs[this.#versions.answers.lastIndexOf(value)];
      this.#stale(call as Arrival, value, outdatedMs ?? nowMs);
    }
  }

  #stale(call: Arrival, value: Answer, outdatedMs: number): void {
    if (call.stale) return;
    call.stale = true;
    this.#tally.staleRead(call);
    const { startedMs } = call;
    const spell = this.#spells.get(value) ?? { outdatedMs: Math.min(outdatedMs, startedMs), lastReadMs: 0, reads: 0 };
    spell.reads++;
    spell.lastReadMs = Math.max(spell.lastReadMs, startedMs);
    this.#spells.set(value, spell);
  }

  #endSpell(value: Answer): void {
    const spell = this.#spells.get(value);
    if (spell) this.#tally.spellEnded(spell);
    this.#spells.delete(value);
  }

  /** A write that had ended when the one now committed began may never commit, as when a batch keeps only the last. */
  #dropOverwritten(answer: Answer): void {
    const committed = [...this.writes].find((call) => written(call) === answer);
    if (!committed) return;
    if (committed.endedMs < Infinity) this.writes.delete(committed);
    for (const call of this.writes) {
      if (call.endedMs >= committed.startedMs) continue;
      const value = written(call);
      this.writes.delete(call);
      for (const floor of [this.#floor, ...this.reads.flatMap((it) => it.floor ?? [])])
        floor.uncommitted = floor.uncommitted.filter((other) => other !== value);
      this.#versions.doubts = this.#versions.doubts.filter(
        (it) => it.value !== value && (it.older !== value || it.value === answer),
      );
    }
  }

  #noteOutdated(nowMs: number): void {
    const { position, uncommitted } = this.#floor;
    const outdated = uncommitted.length > 0 ? this.#last + 1 : position;
    while (this.#outdatedMs.length < outdated) this.#outdatedMs.push(nowMs);
    if (position >= 2 * KEPT) this.#forget();
  }

  #forget(): void {
    const sinceMs = this.#outdatedMs[KEPT - 1];
    this.#forgottenMs = sinceMs;
    this.#versions.answers.splice(0, KEPT);
    this.#outdatedMs.splice(0, KEPT);
    this.#floor.position -= KEPT;
    for (const { floor } of this.reads) if (floor) floor.position -= KEPT;
    for (const call of this.writes) {
      call.from = Math.max(0, call.from - KEPT);
      call.at = call.at === undefined ? undefined : Math.max(0, call.at - KEPT);
    }
    for (const [value, { lastReadMs }] of this.#spells) if (lastReadMs < sinceMs) this.#endSpell(value);
  }
}
