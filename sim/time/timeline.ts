import { cached, interned, textOf } from "../intern.ts";
import type { Settings } from "../settings.ts";
import { type Edit, isSleep, isUrgent, type Phase, type Window } from "./deadlines.ts";
import { Zone } from "./zone.ts";

interface Deadline extends Pick<Window, "key" | "kind" | "process"> {
  /** For a sleep after the requests have ended: when it is due, counting sleeps only, so that stalls cure nothing. */
  dueMs?: number;
}

interface Fields {
  phase: Phase;
  /** Sorted by key. They follow the present, and the start of time if it is kept, as points of the zone. */
  deadlines: Deadline[];
  zone: Zone;
  /** The sum of each process's sleeps since the requests ended. */
  sleptMs: Record<string, number>;
  /** While probing nothing expires, so each TTL stands still at this many milliseconds. */
  frozenMs: Record<string, number>;
  /** The clock at the end of the settle time. Only where the start of time is kept. */
  settledAtMs: number;
}

/**
 * All the times that pending events may still have: a state class of a time Petri net (Berthomieu and Menasche,
 * 1983). Its size does not depend on the durations. Timelines are interned, and remember what each edit gives.
 */
export class Timeline {
  readonly phase: Phase;
  readonly isEmpty: boolean;
  private readonly edited = new Map<Edit, Timeline | null>();
  /** The first point that is a deadline. */
  private readonly first: number;

  constructor(
    readonly id: number,
    /** Shared by the timelines that differ only in their zones. */
    readonly untimedId: number,
    readonly fields: Fields,
    private readonly table: Timelines,
  ) {
    this.phase = fields.phase;
    this.isEmpty = fields.deadlines.length === 0;
    this.first = table.clocked ? 2 : 1;
  }

  /** Null if the edit fires an event that cannot come next. */
  after(edit: Edit): Timeline | null {
    let next = this.edited.get(edit);
    if (next === undefined) {
      const fields = this.apply(edit);
      next = fields && (fields === this.fields ? this : this.table.intern(fields));
      this.edited.set(edit, next);
    }
    return next;
  }

  /** Whether it allows all the times that `other`, with the same `untimedId`, does. */
  includes(other: Timeline): boolean {
    return other === this || this.fields.zone.includes(other.fields.zone);
  }

  has(key: string): boolean {
    return this.indexOf(key) >= 0;
  }

  /** How long after the requests ended a sleep is due. */
  dueMs(key: string): number {
    return this.fields.deadlines[this.indexOf(key)]?.dueMs ?? 0;
  }

  /**
   * Reads the clock, or the time left until the deadline `key`, and fixes it at that value: the earliest moment
   * possible, or up to `driftMs` later.
   */
  read(key: string | undefined, driftMs: number): { ms: number; timeline: Timeline } {
    if (key === undefined && !this.table.clocked) return { ms: 0, timeline: this };
    if (key !== undefined && !this.has(key)) return { ms: this.fields.frozenMs[key] ?? 1, timeline: this };
    const point = key === undefined ? 1 : this.first + this.indexOf(key);
    const zone = this.zoneWithout(-1);
    const sinceMs = Math.min(Math.ceil(driftMs - zone.most(point, 0)), zone.most(0, point));
    zone.constrain(0, point, sinceMs);
    zone.constrain(point, 0, -sinceMs);
    const ms = key === undefined ? Math.ceil(sinceMs) : Math.max(1, Math.ceil(-sinceMs));
    return { ms: ms + 0, timeline: this.table.intern({ ...this.fields, zone }) };
  }

  private apply(edit: Edit): Fields | null {
    switch (edit.op) {
      case "open":
        return this.has(edit.window.key)
          ? this.table.intern(this.close(edit.window.key)).open(edit.window)
          : this.open(edit.window);
      case "close":
        return this.close(edit.key);
      case "fire":
        return this.fire(edit.key);
      case "enter":
        return this.enter(edit.phase);
      case "elapse":
        return this.elapse();
    }
  }

  private open(window: Window): Fields {
    const { phase, deadlines, zone, sleptMs, frozenMs } = this.fields;
    const { key, kind, process, minMs, maxMs } = window;
    // Warming and probing take one fixed order, which latencies have no part in.
    if (!isSleep(window) && (phase === "warming" || phase === "probing")) return this.fields;
    if (kind === "expiry" && phase === "probing") {
      return { ...this.fields, frozenMs: { ...frozenMs, [key]: Math.ceil(maxMs) } };
    }
    const counted = isSleep(window) && (phase === "settling" || phase === "probing");
    const dueMs = counted ? (sleptMs[process ?? ""] ?? 0) + Math.ceil(maxMs) : undefined;
    const index = deadlines.filter((other) => other.key < key).length;
    return {
      ...this.fields,
      deadlines: deadlines.toSpliced(index, 0, { key, kind, process: kind === "timer" ? process : undefined, dueMs }),
      zone: zone.insert(this.first + index, minMs, maxMs),
    };
  }

  private close(key: string, zone = this.fields.zone): Fields {
    const index = this.indexOf(key);
    if (index < 0) return this.fields;
    const deadlines = this.fields.deadlines.toSpliced(index, 1);
    return { ...this.fields, deadlines, zone: this.zoneWithout(this.first + index, zone) };
  }

  private fire(key: string): Fields | null {
    const { deadlines, sleptMs } = this.fields;
    const index = this.indexOf(key);
    if (index < 0) return this.fields;
    const { kind, process, dueMs } = deadlines[index];
    const zone = this.zoneWithout(-1);
    const point = this.first + index;
    const inOrder = (other: Deadline, at: number): boolean =>
      kind !== "timer" || other.process !== process || zone.constrain(point, this.first + at, 0);
    if (!zone.constrain(point, 0, 0) || !deadlines.every(inOrder)) return null;
    const fields = this.close(key, zone);
    if (process === undefined || dueMs === undefined) return fields;
    // The work that a timer beyond the settle time starts gets a settle time of its own.
    const ms = dueMs > this.table.settings.settleMs ? 0 : Math.max(dueMs, sleptMs[process] ?? 0);
    return { ...fields, sleptMs: Object.fromEntries(Object.entries({ ...sleptMs, [process]: ms }).toSorted(byKey)) };
  }

  private enter(phase: Phase): Fields {
    const { deadlines, zone } = this.fields;
    const { clocked, settings } = this.table;
    const nowMs = clocked ? Math.ceil(-zone.most(1, 0)) : 0;
    if (phase === "settling") {
      const tag = (deadline: Deadline, index: number): Deadline =>
        isSleep(deadline) ? { ...deadline, dueMs: Math.max(0, Math.ceil(zone.most(this.first + index, 0))) } : deadline;
      return {
        ...this.fields,
        phase,
        deadlines: deadlines.map(tag),
        settledAtMs: clocked ? nowMs + settings.settleMs : 0,
      };
    }
    if (phase !== "probing") return { ...this.fields, phase };
    const frozenMs = { ...this.fields.frozenMs };
    for (const { key, kind, dueMs } of deadlines) if (kind === "expiry") frozenMs[key] = dueMs! - settings.settleMs;
    return { ...this.table.emptyAt(Math.max(nowMs, this.fields.settledAtMs)), phase, frozenMs };
  }

  private elapse(): Fields {
    const zone = this.zoneWithout(-1);
    zone.elapse();
    this.fields.deadlines.forEach((deadline, index) => {
      if (isUrgent(deadline, this.table.settings.bounds)) zone.constrain(0, this.first + index, 0);
    });
    return { ...this.fields, zone };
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

function byKey([a]: [string, number], [b]: [string, number]): number {
  return a < b ? -1 : 1;
}

export class Timelines {
  readonly all: Timeline[] = [];
  private readonly agendas = new Map<string, { id: number; byHash: Map<number, Timeline[]> }>();
  private readonly edits = new Map<string, Edit>();

  /** Keeping the start of time multiplies the timelines, so it is done only for code that reads the clock. */
  constructor(
    readonly settings: Settings,
    readonly clocked: boolean,
  ) {
    this.intern(this.emptyAt(0));
  }

  emptyAt(nowMs: number): Fields {
    const zone = this.clocked ? new Zone().insert(1, -nowMs, -nowMs) : new Zone();
    return { phase: "warming", deadlines: [], zone, sleptMs: {}, frozenMs: {}, settledAtMs: 0 };
  }

  intern(fields: Fields): Timeline {
    const { phase, deadlines, sleptMs, frozenMs, settledAtMs, zone } = fields;
    const text = `${phase} ${textOf(deadlines)} ${textOf(sleptMs)} ${textOf(frozenMs)} ${settledAtMs}`;
    const { id, byHash } = cached(this.agendas, text, () => ({ id: this.agendas.size, byHash: new Map() }));
    const alike: Timeline[] = cached(byHash, zone.hash(), () => []);
    let timeline = alike.find((it) => it.fields.zone.includes(zone) && zone.includes(it.fields.zone));
    if (!timeline) {
      this.all.push((timeline = new Timeline(this.all.length, id, fields, this)));
      alike.push(timeline);
    }
    return timeline;
  }

  /** Equal edits become one object, which is what a timeline remembers them by. */
  edit(edit: Edit): Edit {
    return interned(this.edits, edit);
  }
}
