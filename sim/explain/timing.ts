import { isSleep, isUrgent, type Window } from "../time/deadlines.ts";
import { TIMELINE } from "../world/layout.ts";
import type { Event } from "../world/world.ts";
import type { Story } from "./story.ts";

/** Event `to` comes at most `ms` after event `from`. A negative `ms` says that `from` is the later one. */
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

/** The times that the events of one run can have, as difference constraints solved by Bellman-Ford. */
export class Timing {
  private readonly events: Event[];
  private readonly constraints: Constraint[] = [];
  private readonly openedAt = new Map<Window, number>();
  private readonly firedSleeps: { window: Window; opened: number; fired: number }[] = [];

  constructor({ played, world }: Story) {
    const { bounds } = world.memo.settings;
    const open = new Map<string, Window>();
    const add = (from: number, to: number, ms: number, window?: Window): number =>
      this.constraints.push({ from, to, ms, window });
    const close = (key: string, at: number): void => {
      const window = open.get(key);
      if (window && isUrgent(window, bounds)) add(this.openedAt.get(window)!, at, window.maxMs, window);
      open.delete(key);
    };
    this.events = [...played.warming, ...played.events];
    this.events.forEach(({ edits, readings, after }, at) => {
      const warming = world.timelines.all[after[TIMELINE]].phase === "warming";
      if (at > 0) add(at, at - 1, 0);
      for (const { deadline, ms } of readings) if (deadline === undefined) add(at, 0, -ms);
      for (const edit of edits) {
        if (edit.op === "open" && (!warming || isSleep(edit.window))) {
          close(edit.window.key, at);
          const window = { ...edit.window };
          open.set(window.key, window);
          this.openedAt.set(window, at);
        } else if (edit.op === "close") close(edit.key, at);
        else if (edit.op === "fire" && open.has(edit.key)) {
          const window = open.get(edit.key)!;
          const opened = this.openedAt.get(window)!;
          add(at, opened, -window.minMs, window);
          if (isSleep(window)) this.firedSleeps.push({ window, opened, fired: at });
          close(edit.key, at);
        }
      }
    });
    for (const key of open.keys()) close(key, this.events.length - 1);
  }

  /** The earliest time of each event, counted from `first`. */
  times(first: Event): Map<Event, number> {
    const toStart = this.paths(
      0,
      this.constraints.map((it) => ({ ...it, from: it.to, to: it.from })),
    ).ms;
    const originMs = toStart[this.events.indexOf(first)];
    return new Map(this.events.map((event, at) => [event, Math.ceil(originMs - toStart[at])]));
  }

  /** The least time that this order of events leaves between the two. */
  leastGapMs(earlier: Event, later: Event): number {
    const [from, to] = [this.events.indexOf(later), this.events.indexOf(earlier)];
    return from < 0 || to < 0 ? 0 : Math.ceil(-this.paths(from, this.constraints).ms[to]) + 0;
  }

  /** The bounds that add up to the longest that some sleep could be in this run, for the sleep that is nearest to it. */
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
    const ms = this.events.map((_, at) => (at === start ? 0 : Infinity));
    const via: (Constraint | undefined)[] = [];
    // Sweeping both ways settles the long chains of consecutive events in a few rounds.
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
