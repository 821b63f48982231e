import { assert } from "../assert.ts";
import { LIMITS } from "../limits.ts";
import { isFromStartUp } from "../memo/op.ts";
import type { Request } from "../messages.ts";
import { FIRST_STAGED_REQUEST } from "../process/types.ts";
import { ExactTimeline } from "../time/exact.ts";
import type { Probe } from "../violation.ts";
import { DATABASE, type State } from "../world/layout.ts";
import { mustBoot } from "../world/staging.ts";
import { dueMoves, type Outcome, type Sleep, UndisturbedRun } from "../world/undisturbed.ts";
import type { World } from "../world/world.ts";

export type Place = Pick<Probe, "slot" | "route" | "renewer">;

/** Reads a system whose requests have ended, in one process and at times of the caller's choosing. */
export class Prober {
  readonly run: UndisturbedRun;
  /** When it has read so far. */
  readonly timesMs: number[] = [];
  /** Whether the last read looked at a clock or a TTL, and whether it queried the database. */
  readClock = false;
  queried = false;
  /** The state in which the last read began. A read may change data, as one that counts views does. */
  began?: State;
  private requests = 0;
  /** How often each process's timers of each length have fired. Fast ticks must not use up a slow timer's turn. */
  private firings = new Map<string, number>();
  /** Some timer has fired so often that it is no longer followed. */
  private isCut = false;
  /** How often timers have set each key's TTL. */
  private renewals: ReadonlyMap<string, number> = new Map();

  /** It works on a copy of the state. */
  constructor(
    readonly world: World,
    state: State,
    readonly request: Request,
    readonly place: Place,
  ) {
    this.run = new UndisturbedRun(world, state.slice(), place.route);
    if (world.timeline(state).phase !== "probing") this.run.stepper.editTime({ op: "enter", phase: "probing" });
  }

  get nowMs(): number {
    return this.timeline.fields.nowMs;
  }

  /** What the clock reads now. */
  get clockMs(): number {
    return this.timeline.read(undefined).ms;
  }

  /** When the next key expires or timer fires, leaving out the ticks of loops. */
  get nextDueMs(): number {
    const isTick = (it: Sleep): boolean => it.kind !== "expire" && (it.loop !== undefined || isFromStartUp(it.op));
    const sleep = dueMoves(this.world, this.run.state).sleeps.find(
      (it) => !isTick(it) && !this.isKeptAlive(it.fire.key),
    );
    return sleep ? this.timeline.dueMs(sleep.fire.key) : Infinity;
  }

  copy(): Prober {
    const copy = new Prober(this.world, this.run.state, this.request, this.place);
    const { requests, isCut, renewals, readClock, queried, began } = this;
    copy.firings = new Map(this.firings);
    copy.timesMs.push(...this.timesMs);
    return Object.assign(copy, { requests, isCut, renewals, readClock, queried, began });
  }

  /** Lets time pass, with every timer and expiry on its way. */
  waitUntil(untilMs: number): this {
    const { run } = this;
    let logged = run.log.length;
    const isWork = (sleep: Sleep): boolean => {
      const { kind, fire } = sleep;
      for (const { edits } of run.log.slice(logged)) {
        for (const edit of edits)
          if (edit.op === "open" && edit.window.kind === "expiry") this.noteRenewal(edit.window.key);
      }
      logged = run.log.length;
      if (this.timeline.dueMs(fire.key) > untilMs) return false;
      return kind === "expire" ? !this.isKeptAlive(fire.key) : this.mayFire(sleep);
    };
    run.finish({ isWaiting: () => false, isWork, runsLoops: true });
    run.stepper.editTime({ op: "wait", untilMs });
    return this;
  }

  /** Reads once. Nothing expires meanwhile. */
  read(): Outcome {
    this.timesMs.push(this.nowMs);
    return this.make(() => false);
  }

  /** Reads, lets the work that this starts finish, and reads again. */
  readTwice(): [first: Outcome, second: Outcome] {
    const earlier = this.timeline.fields.sleeps;
    const untilMs = this.nowMs + this.world.memo.settings.settleMs;
    const first = this.make(({ kind, loop, fire }) => {
      const dueMs = this.timeline.dueMs(fire.key);
      const isOld = earlier.some((it) => it.key === fire.key && it.dueMs === dueMs);
      return kind !== "expire" && !loop && !isOld && dueMs <= untilMs;
    });
    const { readClock, queried } = this;
    const second = first && this.make(() => false);
    Object.assign(this, { readClock: readClock || this.readClock, queried: queried || this.queried });
    return [first, second];
  }

  /** Makes a probe's reads, and gives the outcome of the one that is judged. */
  follow({ earlierMs, atMs, twice }: Probe): Outcome {
    for (const ms of earlierMs) this.waitUntil(ms).read();
    this.waitUntil(atMs);
    return twice ? this.readTwice()[1] : this.read();
  }

  private get timeline(): ExactTimeline {
    const timeline = this.world.timeline(this.run.state);
    assert(timeline instanceof ExactTimeline, "a probe has exact times");
    return timeline;
  }

  private mayFire(sleep: Sleep): boolean {
    const { firings, kindsOfTimer } = LIMITS.probes;
    const kind = sleep.kind === "timer" ? `${sleep.process.slot.index} ${sleep.op.delayMs}` : sleep.kind;
    // Delays that are drawn or grow are each new, and share one count once there are many.
    const counted = this.firings.has(kind) || this.firings.size < kindsOfTimer ? kind : "others";
    const count = this.firings.get(counted) ?? 0;
    if (count >= firings) this.isCut = true;
    else this.firings.set(counted, count + 1);
    return count < firings;
  }

  private noteRenewal(key: string): void {
    this.renewals = new Map(this.renewals).set(key, (this.renewals.get(key) ?? 0) + 1);
  }

  /** Once timers are no longer followed, a key that they have kept renewing is taken to be renewed for ever. */
  private isKeptAlive(key: string): boolean {
    return this.isCut && (this.renewals.get(key) ?? 0) > 1;
  }

  private make(isWork: (sleep: Sleep) => boolean): Outcome {
    const { world, run } = this;
    const slot = world.slots[this.place.slot];
    if (!world.process(run.state, slot.index).fields.history) mustBoot(run, slot, "probe");
    const { renewer } = this.place;
    if (renewer !== undefined)
      run.request(slot, FIRST_STAGED_REQUEST + this.requests++, { op: "read", name: renewer }, () => false);
    const logged = run.log.length;
    this.began = run.state.slice();
    const outcome = run.request(slot, FIRST_STAGED_REQUEST + this.requests++, this.request, isWork);
    const records = run.log.slice(logged);
    this.readClock = records.some(({ readings }) => readings.length > 0);
    this.queried = records.some(({ move }) => move.kind === "execute" && move.store === DATABASE);
    return outcome;
  }
}
