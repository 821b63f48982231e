import { type Edit, isSleep, type Phase, type Window } from "./deadlines.ts";
import { type Reading, Timeline, type Timelines } from "./timeline.ts";

export interface Sleep {
  key: string;
  kind: Window["kind"];
  dueMs: number;
}

export interface ExactFields {
  phase: Phase;
  /** Sorted by key. */
  sleeps: Sleep[];
  nowMs: number;
  /** What the clock reads when `nowMs` is 0. */
  originMs: number;
  /** When the last write ended, where requests take turns. */
  markMs: number;
}

/**
 * A timeline with one time for everything, for what runs in one fixed order: probes, and requests that take turns.
 * Commands take no time. A sleep ends when the caller fires it, so one that is never fired never ends.
 */
export class ExactTimeline extends Timeline {
  private constructor(
    id: number,
    readonly fields: ExactFields,
    table: Timelines,
  ) {
    super(id, fields.phase, table);
  }

  static of(table: Timelines, fields: ExactFields): ExactTimeline {
    const { phase, sleeps, nowMs, originMs, markMs } = fields;
    const text = `${phase} ${nowMs} ${originMs} ${markMs} ${JSON.stringify(sleeps)}`;
    return table.intern<ExactTimeline>(text, 0, Boolean, (id) => new ExactTimeline(id, fields, table));
  }

  has(key: string): boolean {
    return this.fields.sleeps.some((sleep) => sleep.key === key);
  }

  dueMs(key: string): number {
    return this.fields.sleeps.find((sleep) => sleep.key === key)?.dueMs ?? 0;
  }

  read(key: string | undefined): Reading {
    const { nowMs, originMs } = this.fields;
    if (key !== undefined) return { ms: Math.max(1, this.dueMs(key) - nowMs), timeline: this };
    return { ms: this.table.clocked ? originMs + nowMs : 0, timeline: this };
  }

  protected apply(edit: Edit): Timeline {
    const { sleeps, nowMs, originMs, markMs } = this.fields;
    const changed = (changes: Partial<ExactFields>): Timeline =>
      ExactTimeline.of(this.table, { ...this.fields, ...changes });
    const without = (key: string): Sleep[] => sleeps.filter((sleep) => sleep.key !== key);
    switch (edit.op) {
      case "open": {
        if (!isSleep(edit.window)) return this;
        const { key, kind, maxMs } = edit.window;
        const sleep = { key, kind, dueMs: nowMs + Math.ceil(maxMs) };
        return changed({ sleeps: [...without(key), sleep].toSorted((a, b) => (a.key < b.key ? -1 : 1)) });
      }
      case "close":
      case "fire": {
        if (!this.has(edit.key)) return this;
        const firedMs = edit.op === "fire" ? this.dueMs(edit.key) : nowMs;
        return changed({ sleeps: without(edit.key), nowMs: Math.max(nowMs, firedMs) });
      }
      case "wait":
        return changed({ nowMs: Math.max(nowMs, edit.untilMs) });
      case "mark":
        return changed({ markMs: nowMs });
      case "enter":
        // A probe counts from the end of the last write.
        return changed({
          phase: edit.phase,
          sleeps: sleeps.map((sleep) => ({ ...sleep, dueMs: sleep.dueMs - markMs })),
          nowMs: nowMs - markMs,
          originMs: originMs + markMs,
          markMs: 0,
        });
      case "delay":
      case "elapse":
        return this;
    }
  }
}
