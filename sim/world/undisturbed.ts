/** Runs work in one fixed order, in which nothing fails or stalls: for set-up, warming, probes and requests in turn. */
import type { Ending, Stimulus } from "../memo/history.ts";
import { isFromStartUp } from "../memo/op.ts";
import type { Request } from "../messages.ts";
import type { ProcessOptions } from "../process/types.ts";
import type { Slot } from "../slots.ts";
import { movesOf } from "./fusion.ts";
import { CACHE, type State, TIMELINE } from "./layout.ts";
import {
  type ExpireMove,
  isOptional,
  isSleep,
  type Move,
  type SkipMove,
  type TimeoutMove,
  type TimerMove,
} from "./move.ts";
import { stagedStart } from "./process-moves.ts";
import { type MoveRecord, Stepper } from "./step.ts";
import { storeMovesOf } from "./store-moves.ts";
import type { World } from "./world.ts";

export type Sleep = TimerMove | TimeoutMove | ExpireMove;
export type Plain = Exclude<Move, SkipMove>;

/** How a request ended. Undefined if it never does. */
export type Outcome = Exclude<Ending, { kind: "uncaught" }> | undefined;

export interface Policy {
  /** Whether something waits that only a timer, or a loop past its bound, can end. */
  isWaiting(): boolean;
  /** Whether a sleep is to end although nothing waits for it. */
  isWork(sleep: Sleep): boolean;
  /** Whether a loop past its bound sends its commands all the same. Its sleeps still have to be work. */
  runsLoops?: boolean;
  /** Whether a key may expire while a request retries, as a lock does that it waits for. */
  outwaitsKeys?: boolean;
  /** The route to the cache. */
  route?: number;
}

/** The moves that need no fault and no stall, and are due: work that needs no sleep, and then the sleeps as they fall due. */
export function dueMoves(world: World, state: State, route = 0): { work: Plain[]; sleeps: Sleep[] } {
  const timeline = world.timeline(state);
  const work: Plain[] = [];
  const sleeps: Sleep[] = [];
  const sort = (move: Move): void => {
    if (isOptional(move) || move.loop === "spent" || move.kind === "skip" || move.kind === "start" || move.after)
      return;
    if (move.kind === "execute" && move.store === CACHE && move.input.route !== route) return;
    if (!isSleep(move)) work.push(move);
    else if (timeline.after(move.fire) !== null) sleeps.push(move);
  };
  for (const { index } of world.slots) movesOf(world, world.process(state, index)).moves.forEach(sort);
  for (let place = 0; place < TIMELINE; place++) storeMovesOf(world, state, place).forEach(sort);
  return { work, sleeps: sleeps.sort((a, b) => timeline.dueMs(a.fire.key) - timeline.dueMs(b.fire.key)) };
}

/** No key expires unless the policy counts that as work. */
export function nextUndisturbed(world: World, state: State, policy: Policy): Plain | undefined {
  const { work, sleeps } = dueMoves(world, state, policy.route);
  const prompt =
    work.find(({ loop }) => !loop || policy.runsLoops) ??
    sleeps.find((it) => it.kind === "timer" && it.op.immediate && !it.loop);
  if (prompt) return prompt;
  if (!policy.isWaiting()) return sleeps.find((sleep) => policy.isWork(sleep));
  const wake = sleeps.find(({ kind }) => kind !== "expire");
  const isRetry = wake?.kind === "timer" && wake.op.lap > 1 && !isFromStartUp(wake.op);
  return work[0] ?? (policy.outwaitsKeys && isRetry ? sleeps[0] : wake);
}

/** Whether firing a timer would start or end nothing but, at most, the same timer again. */
export function isSilent(world: World, state: State, { process, stimulus, fire, op }: TimerMove): boolean {
  const ms = world.timeline(state).after(fire)?.read(undefined, 0).ms ?? 0;
  const { added, endings } = world.memo.learner.next(process.history, stimulus, ms);
  return endings.length === 0 && added.every((it) => it.kind === "timer" && it.delayMs === op.delayMs);
}

/** A run that is no part of the search. It changes its state in place, and keeps a record of every move. */
export class UndisturbedRun {
  readonly log: MoveRecord[] = [];
  readonly stepper: Stepper;

  constructor(
    readonly world: World,
    readonly state: State,
    readonly route = 0,
  ) {
    this.stepper = new Stepper(world, state, this.log);
  }

  /** `before` is called ahead of each move, and may change the stores. */
  finish(policy: Omit<Policy, "route">, before?: (move: Plain) => void): void {
    const routed = { ...policy, route: this.route };
    for (let move; (move = nextUndisturbed(this.world, this.state, routed));) {
      before?.(move);
      this.stepper.make(move);
    }
  }

  /** Starts a process in an empty slot, and leaves what it does next to the caller. */
  start(slot: Slot, name: string, role?: ProcessOptions["role"]): void {
    this.stepper.make(
      stagedStart(this.world.processes.fresh(slot, this.world.root(slot, name, role)), { kind: "boot" }),
    );
  }

  /** Starts a process, and lets it get ready. Gives what went wrong, if anything did. */
  boot(slot: Slot, name: string, role?: ProcessOptions["role"]): string | undefined {
    // A worker may loop for ever without resolving, so its timers are left to the search.
    const isStarting = (): boolean =>
      slot.role !== "worker" && !this.world.process(this.state, slot.index).history.ready;
    const error = (): string | undefined => this.endings().findLast((it) => it.kind === "uncaught")?.error;
    const known = error();
    this.start(slot, name, role);
    this.finish({ isWaiting: () => isStarting() && error() === known, isWork: () => false });
    const what = role === "setup" ? "setup()" : slot.role === "worker" ? "worker()" : "create()";
    if (error() !== known) return `${what} threw ${error()}`;
    return isStarting() ? `${what} never resolved` : undefined;
  }

  /** Makes a request with that number, and finishes the work that it starts. */
  request(
    slot: Slot,
    request: number,
    call: Request,
    isWork: Policy["isWork"],
    before?: (move: Plain) => void,
  ): Outcome {
    const { world, state } = this;
    const logged = this.log.length;
    const stimulus: Stimulus = { kind: "request", request, call };
    this.stepper.make(
      stagedStart(world.processes.change(world.process(state, slot.index), { staged: true }), stimulus),
    );
    this.finish({ isWaiting: () => world.process(state, slot.index).history.open.includes(request), isWork }, before);
    return this.endings(logged).find(
      (it): it is NonNullable<Outcome> => it.kind !== "uncaught" && it.request === request,
    );
  }

  private endings(from = 0): Ending[] {
    return this.log.slice(from).flatMap(({ reactions }) => reactions.flatMap(({ endings }) => endings));
  }
}
