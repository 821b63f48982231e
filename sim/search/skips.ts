import { LIMITS } from "../limits.ts";
import { outlineOf } from "../memo/op.ts";
import type { Violation } from "../violation.ts";
import type { State } from "../world/layout.ts";
import { opOf, type SkipMove } from "../world/move.ts";
import { applyMove } from "../world/next.ts";
import type { World } from "../world/world.ts";

/** Decides which skips are worth trying. Most loops never do anything new, and following one to its end is costly. */
export class Skips {
  /** How often each loop has been followed in vain: in all, and at each stage of its process's work. */
  private readonly vain = new Map<string, number>();

  /** As `applyMove`. */
  attempt(world: World, state: State, skip: SkipMove): readonly Violation[] | undefined {
    const { slot, fields, history } = skip.process;
    const op = opOf(skip);
    const { loops } = LIMITS;
    // A loop that has been skipped through once has little left to show, and must not use up the first skip's tries.
    const again = (op?.lap ?? 0) > world.loopBound + 1;
    const loop = `${slot.index} ${op?.owner} ${again} ${op?.kind === "timer" ? op.delayMs : op && outlineOf(op)}`;
    const stage = again ? loop : `${loop} ${fields.progress.join()} ${history.open.join()} ${history.ops.length}`;
    if ((this.vain.get(stage) ?? 0) >= loops.vainSkips) return undefined;
    const skipMoves = this.vain.has(loop)
      ? loops.shortSkipMoves
      : op && !history.open.includes(op.owner)
        ? loops.intervalSkipMoves
        : Infinity;
    const violations = applyMove(world, state, skip, { skipMoves });
    if (!violations) for (const key of new Set([loop, stage])) this.vain.set(key, (this.vain.get(key) ?? 0) + 1);
    return violations;
  }
}
