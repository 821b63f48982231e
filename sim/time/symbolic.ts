import { assert } from "../assert.ts";
import { textOf } from "../intern.ts";
import { sortedByKey } from "../sorted.ts";
import { type Edit, isBounded, isSleep, isUrgent, type Phase, type Window } from "./deadlines.ts";
import { ExactTimeline } from "./exact.ts";
import { type Reading, Timeline, type Timelines } from "./timeline.ts";
import { Zone } from "./zone.ts";

interface Deadline extends Pick<Window, "key" | "kind" | "process" | "immediate" | "outage"> {
  /** For a sleep after the requests have ended: when it is due, counting sleeps only, so that stalls cure nothing. */
  dueMs?: number;
  /**
   * A timer that is held back, and is its process's only one, counts as having just been set to this delay. Without
   * bounds it may be that late, and timelines that differ only in when it was really set become one.
   */
  restartsMs?: number;
}

interface Fields {
  phase: Phase;
  /** Sorted by key. They follow the present, and the start of time if it is kept, as points of the zone. */
  deadlines: Deadline[];
  zone: Zone;
  /** The sum of each process's sleeps since the requests ended. */
  sleptMs: Record<string, number>;
}

/**
 * All the times that pending events may still have: a state class of a time Petri net (Berthomieu and Menasche,
 * 1983). Its size does not depend on the durations.
 */
export class SymbolicTimeline extends Timeline {
  readonly isEmpty: boolean;
  /** The first point that is a deadline. */
  private readonly first: number;

  private constructor(
    id: number,
    /** Shared by the timelines that differ only in their zones. */
    readonly untimedId: number,
    readonly fields: Fields,
    table: Timelines,
  ) {
    super(id, fields.phase, table);
    this.isEmpty = fields.deadlines.length === 0;
    this.first = table.clocked ? 2 : 1;
  }

  /** Nothing is pending, and the clock reads 0. */
  static empty(table: Timelines): SymbolicTimeline {
    const zone = table.clocked ? new Zone().insert(1, 0, 0) : new Zone();
    return SymbolicTimeline.of(table, { phase: "warming", deadlines: [], zone, sleptMs: {} });
  }

  private static of(table: Timelines, fields: Fields): SymbolicTimeline {
    const { phase, deadlines, sleptMs, zone } = fields;
    return table.intern<SymbolicTimeline>(
      `${phase} ${textOf(deadlines)} ${textOf(sleptMs)}`,
      zone.hash(),
      (known) => known.fields.zone.includes(zone) && zone.includes(known.fields.zone),
      (id, textId) => new SymbolicTimeline(id, textId, fields, table),
    );
  }

  /** Whether it allows all the times that `other`, with the same `untimedId`, does. */
  includes(other: SymbolicTimeline): boolean {
    return other === this || this.fields.zone.includes(other.fields.zone);
  }

  has(key: string): boolean {
    return this.indexOf(key) >= 0;
  }

  dueMs(key: string): number {
    const index = this.indexOf(key);
    return index < 0 ? 0 : (this.fields.deadlines[index].dueMs ?? this.mostLeftMs(index));
  }

  read(key: string | undefined, driftMs: number): Reading {
    if (key === undefined && !this.table.clocked) return { ms: 0, timeline: this };
    if (key !== undefined && !this.has(key)) return { ms: 1, timeline: this };
    const point = key === undefined ? 1 : this.first + this.indexOf(key);
    const zone = this.zoneWithout(-1);
    const sinceMs = Math.min(Math.ceil(driftMs - zone.most(point, 0)), zone.most(0, point));
    zone.constrain(0, point, sinceMs);
    zone.constrain(point, 0, -sinceMs);
    const ms = key === undefined ? Math.ceil(sinceMs) : Math.max(1, Math.ceil(-sinceMs));
    return { ms: ms + 0, timeline: this.with({ zone }) };
  }

  protected apply(edit: Edit): Timeline | null {
    switch (edit.op) {
      case "open":
        return this.open(edit.window);
      case "close":
        return this.close(edit.key);
      case "fire":
        return (edit.with ?? []).reduce((timeline, key) => timeline && timeline.fire(key), this.fire(edit.key));
      case "delay":
        return this.delay(edit.keys, edit.maxMs);
      case "enter":
        return this.enter(edit.phase);
      case "elapse":
        return this.elapse();
      case "wait":
      case "mark":
        assert(false, "only an exact timeline has one present");
    }
  }

  private with(changes: Partial<Fields>): SymbolicTimeline {
    return SymbolicTimeline.of(this.table, { ...this.fields, ...changes });
  }

  private open(window: Window): SymbolicTimeline {
    if (this.has(window.key)) return this.close(window.key).open(window);
    const { phase, deadlines, zone, sleptMs } = this.fields;
    const { key, kind, process, immediate, held, outage, minMs, maxMs } = window;
    // Warming takes one fixed order, which latencies have no part in.
    if (!isSleep(window) && phase === "warming") return this;
    const dueMs =
      isSleep(window) && phase === "settling"
        ? (sleptMs[process ?? ""] ?? 0) + (outage ? 0 : Math.ceil(maxMs))
        : undefined;
    const index = deadlines.filter((other) => other.key < key).length;
    const isRival = (other: Deadline): boolean =>
      kind === "timer" && !immediate && !other.immediate && other.process === process;
    const restarts =
      held && !immediate && phase === "running" && !isBounded(this.table.settings.bounds) && !deadlines.some(isRival);
    const deadline = {
      key,
      kind,
      process: kind === "timer" ? process : undefined,
      immediate,
      outage,
      dueMs,
      restartsMs: restarts ? maxMs : undefined,
    };
    return this.with({
      deadlines: deadlines
        .map((it) => (isRival(it) ? { ...it, restartsMs: undefined } : it))
        .toSpliced(index, 0, deadline),
      zone: zone.insert(this.first + index, minMs, maxMs),
    });
  }

  private close(key: string, changes?: Partial<Fields>): SymbolicTimeline {
    const index = this.indexOf(key);
    if (index < 0) return this;
    const deadlines = this.fields.deadlines.toSpliced(index, 1);
    return this.with({ ...changes, deadlines, zone: this.zoneWithout(this.first + index, changes?.zone) });
  }

  private fire(key: string): SymbolicTimeline | null {
    const { deadlines, sleptMs } = this.fields;
    const index = this.indexOf(key);
    if (index < 0) return this;
    const { kind, process, immediate, dueMs, restartsMs } = deadlines[index];
    const zone = restartsMs === undefined ? this.zoneWithout(-1) : this.later();
    const point = this.first + index;
    const inOrder = (other: Deadline, at: number): boolean =>
      kind !== "timer" ||
      other.process !== process ||
      other.immediate !== immediate ||
      zone.constrain(point, this.first + at, 0);
    if (!zone.constrain(point, 0, 0) || !deadlines.every(inOrder)) return null;
    if (process === undefined || dueMs === undefined) return this.close(key, { zone });
    // The work that a timer beyond the settle time starts gets a settle time of its own.
    const ms = dueMs > this.table.settings.settleMs ? 0 : Math.max(dueMs, sleptMs[process] ?? 0);
    const slept = sortedByKey(Object.entries({ ...sleptMs, [process]: ms }));
    return this.close(key, { zone, sleptMs: Object.fromEntries(slept) });
  }

  private delay(keys: string[], maxMs: number): SymbolicTimeline {
    const zone = this.zoneWithout(-1);
    zone.delay(
      keys.filter((key) => this.has(key)).map((key) => this.first + this.indexOf(key)),
      maxMs,
    );
    return this.with({ zone });
  }

  private enter(phase: Phase): Timeline {
    const { deadlines, zone, sleptMs } = this.fields;
    if (phase === "settling") {
      const counted = deadlines.map((it, index) =>
        isSleep(it) ? { ...it, dueMs: it.outage ? 0 : this.mostLeftMs(index), restartsMs: undefined } : it,
      );
      return this.with({ phase, deadlines: counted });
    }
    if (phase !== "probing" && phase !== "turns") return this.with({ phase });
    const sleeps = deadlines.filter(isSleep).map(({ key, kind }) => ({ key, kind, dueMs: this.dueMs(key) }));
    // Only sleeps count towards the settle time, so a stall leaves what it stamped all of that time to age in.
    const nowMs = Math.max(0, ...Object.values(sleptMs));
    const originMs = this.table.clocked ? Math.ceil(-zone.most(1, 0)) - nowMs : 0;
    return ExactTimeline.of(this.table, { phase, sleeps, nowMs, originMs, markMs: 0 });
  }

  private elapse(): SymbolicTimeline {
    let zone = this.later();
    this.fields.deadlines.forEach(({ restartsMs }, index) => {
      const point = this.first + index;
      if (restartsMs !== undefined) zone = this.zoneWithout(point, zone).insert(point, restartsMs, restartsMs);
    });
    return this.with({ zone });
  }

  /** The zone once any time has passed that may. */
  private later(): Zone {
    const zone = this.zoneWithout(-1);
    zone.elapse();
    this.fields.deadlines.forEach((deadline, index) => {
      if (isUrgent(deadline, this.table.settings.bounds)) zone.constrain(0, this.first + index, 0);
    });
    return zone;
  }

  private mostLeftMs(index: number): number {
    return Math.max(0, Math.ceil(this.fields.zone.most(this.first + index, 0)));
  }

  private indexOf(key: string): number {
    return this.fields.deadlines.findIndex((deadline) => deadline.key === key);
  }

  private zoneWithout(point: number, zone = this.fields.zone): Zone {
    const points: number[] = [];
    for (let other = 0; other < zone.size; other++) if (other !== point) points.push(other);
    return zone.select(points);
  }
}
