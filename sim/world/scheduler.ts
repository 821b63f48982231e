import { faultsLeft, PROCESSES, type State, TIMELINE } from "./layout.ts";
import type { Move } from "./move.ts";
import type { World } from "./world.ts";

/**
 * `open`: there is work to do. `overtime`: only loops past their bound can move, and one of them is the only move.
 * `settled`: see the contract; faults and long timers may still follow. `stuck`: a request can never end.
 */
export type Status = "open" | "overtime" | "settled" | "stuck";

/** Says which moves may come next in a state. A picker chooses among them and calls `advance`. */
export class Scheduler {
  /** The result of `list`: the first `count` moves are valid until the next call. */
  readonly moves: Move[] = [];
  count = 0;
  status: Status = "open";

  private readonly settleMs: number;
  /** Whether anything is pending that a settled system may not have, and whether any of that can move now. */
  private pending = false;
  private progress = false;
  /** The held move with the fewest laps behind it. */
  private held: Move | undefined = undefined;

  constructor(readonly world: World) {
    this.settleMs = world.memo.settings.settleMs;
  }

  /** For listing moves while this one's list is still in use. */
  another(): Scheduler {
    return new Scheduler(this.world);
  }

  list(state: State): number {
    const { world } = this;
    this.count = 0;
    this.pending = this.progress = false;
    this.held = undefined;
    for (let place = PROCESSES; place < world.width; place++) {
      const situation = world.processes.all[state[place]];
      this.sift(state, situation.moves ?? world.menu.ofProcess(situation));
    }
    for (let place = 0; place < TIMELINE; place++) this.sift(state, world.menu.ofStore(place, state[place]));

    if (!this.pending) this.status = world.timelines.all[state[TIMELINE]].phase === "settling" ? "settled" : "stuck";
    else this.status = this.held && !this.progress ? "overtime" : "open";
    if (this.status === "overtime") {
      if (this.count > 0) world.noted.loops = true;
      this.moves[0] = this.held!;
      this.count = 1;
    } else if (this.held) world.noted.loops = true;
    return this.count;
  }

  /** Makes a move in place. A loop in overtime runs on until something else can happen. */
  advance(state: State, move: Move): void {
    const { world } = this;
    if (move.loop) world.driftMs = 0;
    world.step(state, move);
    if (!move.loop) return;
    const inner = this.another();
    while (world.violations.length === 0 && inner.list(state) > 0 && inner.status === "overtime") {
      world.step(state, inner.moves[0]);
    }
  }

  private sift(state: State, moves: Move[]): void {
    const { world } = this;
    for (let index = 0; index < moves.length; index++) {
      const move = moves[index];
      if (move.budget >= 0) {
        if (faultsLeft(state, move.budget) === 0 || move.loop) continue;
        if (move.twin < 0 || !world.situation(state, move.twin).unstarted) this.moves[this.count++] = move;
        continue;
      }
      if (move.kind === "crash") {
        this.moves[this.count++] = move;
        continue;
      }
      if (move.loop === "spent") {
        world.noted.loops = true;
        continue;
      }
      let long = false;
      let feasible = move.twin < 0 || !world.situation(state, move.twin).unstarted;
      if (move.fire) {
        const timeline = world.timelines.all[state[TIMELINE]];
        long = timeline.phase === "settling" && timeline.dueMs(move.deadline!) > this.settleMs;
        feasible = timeline.after(move.fire) !== null;
      }
      if (!long) this.pending = true;
      if (!feasible) continue;
      if (!move.loop) {
        this.moves[this.count++] = move;
        if (!long) this.progress = true;
      } else if (long) world.noted.loops = true;
      else if (move.kind !== "pause") {
        if (this.held) world.noted.loops = true;
        if (!this.held || move.op!.lap < this.held.op!.lap) this.held = move;
      }
    }
  }
}
