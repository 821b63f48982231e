import { AsyncResource } from "node:async_hooks";
import { type Firing, firingOf } from "./housekeeping.ts";
import { running, type Sandbox } from "./sandbox.ts";

export type TimerKind = "timeout" | "interval" | "immediate";

/** Node takes a longer delay as 1 ms, as it does one below 1 ms. It drops any fraction. */
const MAX_DELAY_MS = 2 ** 31 - 1;
/** Numeric ids start far above those of real timers, which a process may also clear. */
const FIRST_ID = 2 ** 40;

const numbered = new WeakMap<Sandbox, VirtualTimer[]>();

/** The handle that `setTimeout`, `setInterval` and `setImmediate` return in a simulated process. */
export class VirtualTimer {
  readonly repeats: boolean;
  /** The function that a caller of `setTimeout` or the like passed, by which the timer's purpose is known. */
  readonly given: unknown;
  owner: number | undefined;
  readonly #sandbox: Sandbox;
  readonly #callback: () => void;
  readonly #delayMs: number;
  readonly #immediate: boolean;
  /** Set if a driver, pool or logger owns the timer. */
  readonly #firing: Firing | undefined;
  #dueMs = 0;
  #op: number | undefined;
  #id: number | undefined;
  #closed = false;
  #referenced = true;

  /** The timer that a handle, or the number made from one, stands for. */
  static of(handle: unknown): VirtualTimer | undefined {
    if (handle instanceof VirtualTimer) return handle;
    if (!running || typeof handle === "object") return undefined;
    return numbered.get(running)?.[Number(handle) - FIRST_ID];
  }

  constructor(sandbox: Sandbox, kind: TimerKind, delay: unknown, callback: () => void, given?: unknown) {
    const delayMs = Number(delay);
    this.repeats = kind === "interval";
    this.given = given;
    this.#sandbox = sandbox;
    // As with a real timer, the callback sees the AsyncLocalStorage context in which it was set.
    const context = new AsyncResource("VirtualTimer");
    this.#callback = () => context.runInAsyncScope(callback);
    this.#delayMs = delayMs >= 1 && delayMs <= MAX_DELAY_MS ? Math.trunc(delayMs) : 1;
    this.#immediate = kind === "immediate";
    this.#firing = given === undefined ? undefined : firingOf({ kind, delayMs, callback: given });
    this.#arm();
  }

  #arm(): void {
    if (this.#firing === "never") return;
    if (this.#firing === "at-once") return this.#sandbox.defer(() => this.#closed || this.#callback());
    this.#dueMs = this.#sandbox.housekeepingMs + (this.#immediate ? 0 : this.#delayMs);
    const op = (this.#op = this.#sandbox.nextOp());
    this.owner = this.#sandbox.serving;
    this.#sandbox.timers.set(op, this);
    this.#sandbox.output(
      this.#immediate
        ? { kind: "timer", op, delayMs: 0, immediate: true }
        : {
            kind: "timer",
            op,
            delayMs: this.#delayMs,
            ...(this.#firing === "upkeep" && { upkeep: true }),
            ...(this.#firing === "reconnect" && { reconnects: true }),
            ...(this.repeats && { repeats: true }),
          },
    );
  }

  #disarm(): void {
    if (this.#op === undefined) return;
    this.#sandbox.timers.delete(this.#op);
    this.#sandbox.output({ kind: "clear", op: this.#op });
    this.#op = undefined;
  }

  fire(): void {
    if (this.#op === undefined) return;
    this.#sandbox.timers.delete(this.#op);
    this.#op = undefined;
    // A driver may look at the clock to see whether a deadline has really passed.
    if (this.#firing) this.#sandbox.housekeepingMs = Math.max(this.#sandbox.housekeepingMs, this.#dueMs);
    this.#sandbox.attempt(this.#callback);
    if (this.repeats && !this.#closed && this.#op === undefined) this.#arm();
  }

  refresh(): this {
    this.#disarm();
    if (!this.#closed) this.#arm();
    return this;
  }

  close(): this {
    this.#closed = true;
    this.#disarm();
    return this;
  }

  /** A server outlives its timers, so one that is not referenced fires all the same. */
  unref(): this {
    this.#referenced = false;
    return this;
  }

  ref(): this {
    this.#referenced = true;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }

  [Symbol.toPrimitive](): number {
    const timers = numbered.get(this.#sandbox) ?? [];
    numbered.set(this.#sandbox, timers);
    return (this.#id ??= FIRST_ID + timers.push(this) - 1);
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
