import type { Violation } from "../checks/ledger.ts";
import { Inclusion } from "../reduce/inclusion.ts";
import { STARTS } from "../scenario.ts";
import { isBounded } from "../time/deadlines.ts";
import type { State } from "../world/layout.ts";
import type { Move } from "../world/move.ts";
import { StateTable } from "../world/state-table.ts";
import type { Arena, Finding } from "./arena.ts";

/** A batch ends after this many states or new situations, whichever comes first. */
const BATCH_STATES = 8192;
const BATCH_SITUATIONS = 256;

/**
 * Searches every reachable state. All the states that need n faults come before any that needs n + 1, so the first
 * schedule to break a check has the fewest faults.
 */
export class Exhaustive {
  /** For each check, where it broke first, and where last: with all else done, the cause is often another. */
  readonly broken = new Map<string, { id: number; last?: Move }[]>();
  private readonly table: StateTable;
  private readonly inclusion: Inclusion | undefined;
  /**
   * A shared process has a history for nearly every state. Going depth first lets the live process run on, where
   * breadth first would replay it for each. Inclusion works far better breadth first.
   */
  private readonly depthFirst: boolean;
  private readonly state: State;
  private readonly next: State;
  private queue: number[] = [];
  private cursor = 0;
  /** What is behind the cursor is dropped once it is this long. */
  private static readonly COMPACT = 1 << 20;
  private withMoreFaults: number[] = [];

  constructor(
    private readonly arena: Arena,
    starts: State[],
    inclusion = true,
  ) {
    const { width, timelines, clocked, slots, memo } = arena.world;
    this.depthFirst = slots.some(({ clients }) => clients.length > 1) && !isBounded(memo.settings.bounds);
    // A clock is read at the earliest time allowed, which a wider zone would change.
    this.inclusion = inclusion && !clocked ? new Inclusion(timelines, width) : undefined;
    this.table = new StateTable(width);
    this.state = new Int32Array(width);
    this.next = new Int32Array(width);
    // A start's parent is negative, and says which start it is.
    starts.forEach((state, index) => this.reach(state, -1 - index, this.queue));
  }

  get states(): number {
    return this.table.size;
  }

  get isComplete(): boolean {
    return this.cursor === this.queue.length && this.withMoreFaults.length === 0;
  }

  findings(): Promise<Finding[]> {
    const findingOf = (check: string, id: number, last?: Move): Finding => {
      const moves = last ? [last] : [];
      for (; this.table.parent(id) >= 0; id = this.table.parent(id)) moves.unshift(this.moveInto(id));
      const schedule = moves.filter(({ loop }) => !loop).map(({ label }) => label);
      return this.arena.finding(check, STARTS[-1 - this.table.parent(id)], schedule);
    };
    return this.arena.complete(() =>
      [...this.broken].flatMap(([check, places]) => places.map(({ id, last }) => findingOf(check, id, last))),
    );
  }

  /** Searches a little further, and stops short of `maxStates` but for one state's successors. */
  async advance(maxStates: number): Promise<void> {
    const situations = this.arena.world.processes.all;
    const states = Math.min(maxStates, this.states + Math.min(BATCH_STATES, Math.max(64, this.states)));
    const maxSituations = situations.length + BATCH_SITUATIONS;
    await this.arena.complete(() => {
      while (!this.isComplete && this.table.size < states && situations.length < maxSituations) {
        if (this.cursor === this.queue.length)
          [this.queue, this.withMoreFaults, this.cursor] = [this.withMoreFaults, [], 0];
        const id = this.depthFirst ? this.queue.pop()! : this.queue[this.cursor++];
        if (!this.inclusion?.outdone.delete(id)) this.expand(id);
      }
    });
    if (this.cursor > Exhaustive.COMPACT) [this.queue, this.cursor] = [this.queue.slice(this.cursor), 0];
  }

  private expand(id: number): void {
    const { scheduler, judge, world } = this.arena;
    const { state, next } = this;
    const { violations, width } = world;
    this.table.read(id, state);
    const count = scheduler.list(state);
    if (scheduler.status !== "open") {
      this.report(judge.violations(state, scheduler.status, !this.broken.has("converges")), id);
    }
    for (let index = 0; index < count; index++) {
      const move = scheduler.moves[index];
      for (let place = 0; place < width; place++) next[place] = state[place];
      if (violations.length > 0) violations.length = 0;
      scheduler.advance(next, move);
      if (violations.length > 0) this.report(violations, id, move);
      this.reach(next, id, move.budget < 0 ? this.queue : this.withMoreFaults);
    }
  }

  private reach(state: State, parent: number, queue: number[]): void {
    const { size } = this.table;
    if (this.inclusion?.admits(state, size) !== false && this.table.add(state, parent) === size) queue.push(size);
  }

  private report(violations: Violation[], id: number, last?: Move): void {
    for (const { check } of violations)
      this.broken.set(check, [this.broken.get(check)?.[0] ?? { id, last }, { id, last }]);
  }

  /** Finding a move again is cheaper than keeping one for every state. */
  private moveInto(id: number): Move {
    const scheduler = this.arena.scheduler.another();
    const from = new Int32Array(this.state.length);
    this.table.read(this.table.parent(id), from);
    const count = scheduler.list(from);
    return scheduler.moves.slice(0, count).find((move) => {
      const to = from.slice();
      scheduler.world.violations.length = 0;
      scheduler.advance(to, move);
      return this.table.holds(id, to);
    })!;
  }
}
