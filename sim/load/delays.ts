import { assert } from "../assert.ts";
import { cached } from "../intern.ts";
import type { StoreName } from "../messages.ts";
import type { Bounds } from "../settings.ts";
import type { Delay } from "../store.ts";
import { isSleep, oneWay, pushWindow, roundTrip, taskWindow, type Window } from "../time/deadlines.ts";
import type { Agenda } from "./agenda.ts";
import type { Load } from "./load.ts";
import { lagSampler, type Random, sampler } from "./random.ts";

const ONE = { minMs: 1, maxMs: 1 };
/** With these, the search's window for a delivery comes out as a share of one draw of its latency. */
const UNIT: Bounds = { cache: ONE, database: ONE, queue: ONE, lag: ONE };

/** Draws a time from each window in which the search lets an event happen. */
export class Delays {
  readonly #random: Random;
  readonly #latency: Record<StoreName, () => number>;
  readonly #lag: (lane: string | undefined) => number;

  constructor(random: Random, { latency }: Load, agenda: Agenda) {
    const [cache, database, broker] = [latency.cache, latency.database, latency.queue].map((it) => sampler(random, it));
    const lags = new Map<string | undefined, (nowMs: number) => number>();
    this.#random = random;
    this.#latency = { cache, database, broker };
    this.#lag = (lane) => cached(lags, lane, () => lagSampler(random, latency.lag))(agenda.nowMs);
  }

  roundTrip(store: StoreName): number {
    return this.#within(roundTrip("", store, UNIT));
  }

  /** Of the reply to a command that was blocked. */
  lateReply(store: StoreName): number {
    return this.#within(oneWay("", store, UNIT));
  }

  push(store: StoreName): number {
    return this.#within(pushWindow("", store, UNIT));
  }

  /** A hop of a round trip has no window of its own, and falls in the `tripLeftMs` that remain of that. */
  task(delay: Delay, lane: string | undefined, tripLeftMs: number): number {
    if ("within" in delay && delay.within === "round-trip") return this.#random() * tripLeftMs;
    return this.#within(taskWindow("", delay, undefined, UNIT), lane);
  }

  #within(window: Window | undefined, lane?: string): number {
    assert(window && window.kind !== "pause", "a load has a latency for each delivery");
    const { kind, minMs, maxMs } = window;
    const size = minMs === maxMs ? maxMs : minMs + this.#random() * (maxMs - minMs);
    if (size === 0 || isSleep(window)) return size;
    return size * (kind === "lag" ? this.#lag(lane) : this.#latency[kind as StoreName]());
  }
}
