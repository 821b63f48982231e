import { present } from "../assert.ts";
import { isSleep, isUrgent, type Window } from "../time/deadlines.ts";
import { TIMELINE } from "../world/layout.ts";
import type { MoveRecord } from "../world/step.ts";
import type { Trace } from "./trace.ts";

/** Record `to` comes at most `ms` after record `from`. A negative `ms` says that `from` is the later one. */
interface Constraint {
  from: number;
  to: number;
  ms: number;
  window?: Window;
}

export interface Term {
  window: Window;
  ms: number;
}

/** The times that the records of one run can have, as difference constraints solved by Bellman-Ford. */
export class Timing {
  private readonly records: MoveRecord[];
  private readonly constraints: Constraint[] = [];
  private readonly firedSleeps: { window: Window; opened: number; fired: number }[] = [];

  constructor({ played, world }: Trace) {
    const { bounds } = world.memo.settings;
    const open = new Map<string, Window>();
    const add = (from: number, to: number, ms: number, window?: Window): number =>
      this.constraints.push({ from, to, ms, window });
    const openings = new Map<Window, number>();
    const openedAt = (window: Window): number => present(openings.get(window), "an opening of each window");
    const close = (key: string, at: number): void => {
      const window = open.get(key);
      if (window && isUrgent(window, bounds)) add(openedAt(window), at, window.maxMs, window);
      open.delete(key);
    };
    this.records = [...played.warming, ...played.records];
    this.records.forEach(({ edits, readings, after }, at) => {
      const warming = world.timelines.all[after[TIMELINE]].phase === "warming";
      if (at > 0) add(at, at - 1, 0);
      for (const { deadline, ms } of readings) if (deadline === undefined) add(at, 0, -ms);
      for (const edit of edits) {
        if (edit.op === "open" && (!warming || isSleep(edit.window))) {
          close(edit.window.key, at);
          const window = { ...edit.window };
          open.set(window.key, window);
          openings.set(window, at);
        } else if (edit.op === "close") close(edit.key, at);
        else if (edit.op === "delay") {
          for (const key of edit.keys) {
            const window = open.get(key);
            if (window) window.maxMs += edit.maxMs;
          }
        } else if (edit.op === "fire") {
          const window = open.get(edit.key);
          if (!window) continue;
          const opened = openedAt(window);
          add(at, opened, -window.minMs, window);
          if (isSleep(window)) this.firedSleeps.push({ window, opened, fired: at });
          for (const key of [edit.key, ...(edit.with ?? [])]) close(key, at);
        }
      }
    });
    for (const key of open.keys()) close(key, this.records.length - 1);
  }

  /** The earliest time of each record, counted from `first`. */
  times(first: MoveRecord): Map<MoveRecord, number> {
    const toStart = this.paths(
      0,
      this.constraints.map((it) => ({ ...it, from: it.to, to: it.from })),
    ).ms;
    const originMs = toStart[this.records.indexOf(first)];
    return new Map(this.records.map((record, at) => [record, Math.ceil(originMs - toStart[at])]));
  }

  /** The least time that this order of records leaves between the two. */
  leastGapMs(earlier: MoveRecord, later: MoveRecord): number {
    const [from, to] = [this.records.indexOf(later), this.records.indexOf(earlier)];
    // Adding 0 turns -0 into 0.
    return from < 0 || to < 0 ? 0 : Math.ceil(-this.paths(from, this.constraints).ms[to]) + 0;
  }

  /** Takes the sleep that could be lengthened least in this run, and gives the bounds that add up to its greatest length. */
  tightestSleep(): Term[] {
    let best = { slackMs: Infinity, terms: [] as Term[] };
    for (const { window, opened, fired } of this.firedSleeps) {
      const { ms, via } = this.paths(
        opened,
        this.constraints.filter((it) => it.window !== window),
      );
      const terms: Term[] = [];
      for (let step = via[fired]; step; step = via[step.from]) {
        if (step.window && step.ms !== 0) terms.unshift({ window: step.window, ms: step.ms });
      }
      if (ms[fired] - window.minMs < best.slackMs) best = { slackMs: ms[fired] - window.minMs, terms };
    }
    return best.terms;
  }

  private paths(start: number, constraints: Constraint[]): { ms: number[]; via: (Constraint | undefined)[] } {
    const ms = this.records.map((_, at) => (at === start ? 0 : Infinity));
    const via: (Constraint | undefined)[] = [];
    // Sweeping both ways settles the long chains of consecutive records in a few rounds.
    const sweep = [...constraints, ...constraints.toReversed()];
    for (let round = 0, changed = true; changed && round < ms.length; round++) {
      changed = false;
      for (const constraint of sweep) {
        if (ms[constraint.from] + constraint.ms >= ms[constraint.to]) continue;
        ms[constraint.to] = ms[constraint.from] + constraint.ms;
        via[constraint.to] = constraint;
        changed = true;
      }
    }
    return { ms, via };
  }
}
