import type { StoreName } from "../messages.ts";
import type { Bounds, Range } from "../settings.ts";
import { type Delay, processOf } from "../store.ts";

/**
 * Set-up, the search proper, the time after the last request has ended, and the judging of what it left. Requests
 * that take `turns` have one phase in place of the second and third.
 */
export type Phase = "warming" | "running" | "settling" | "probing" | "turns";

/** The window in which a pending event happens, counted from the moment that it is opened. */
export interface Window extends Range {
  key: string;
  /** A timer or an expiry is a sleep. Any other kind names the bound that limits a delivery. */
  kind: "timer" | "expiry" | StoreName | "lag" | "pause";
  /** The process whose sleeps lead up to it. */
  process?: string;
  /** Node runs an immediate and a short timer in either order. */
  immediate?: true;
  /** It is a timer of a loop past its bound. */
  held?: true;
  /** It ends a fault, and so takes none of the settle time. */
  outage?: true;
}

/** The event happens now, and so do those that come `with` it. */
export interface Firing {
  op: "fire";
  key: string;
  with?: string[];
}

export type Edit =
  | Firing
  | { op: "open"; window: Window }
  | { op: "close"; key: string }
  /** These events may come up to this much later, all by the same amount. */
  | { op: "delay"; keys: string[]; maxMs: number }
  /** Only where times are exact: the present moves to that time, or counts from now on as a write's end. */
  | { op: "wait"; untilMs: number }
  | { op: "mark" }
  | { op: "enter"; phase: Phase }
  | { op: "elapse" };

/**
 * Without bounds, a key has expired once later sleeps add up to its TTL. Expiring it this much early settles the
 * tie. It is a power of two, so sums stay exact.
 */
const TIE_BREAK_MS = 2 ** -20;

export function isBounded(bounds: Bounds): boolean {
  return Object.values(bounds).some((bound) => bound !== undefined);
}

export function isSleep({ kind }: Pick<Window, "kind">): boolean {
  return kind === "timer" || kind === "expiry";
}

/** Whether time cannot pass the window before its event has happened. Without bounds, a timer may be late. */
export function isUrgent({ kind }: Pick<Window, "kind">, bounds: Bounds): boolean {
  return kind !== "timer" || isBounded(bounds);
}

export function latency(store: StoreName, bounds: Bounds): Range | undefined {
  return bounds[store === "broker" ? "queue" : store];
}

/** A command's whole round trip. Its effect needs no window: it falls anywhere between the send and the reply. */
export function roundTrip(key: string, store: StoreName, bounds: Bounds): Window | undefined {
  const range = latency(store, bounds);
  return range && { key, kind: store, ...range };
}

/** The way back alone: a pub/sub message, or the reply to a command that waited for a lock. */
export function oneWay(key: string, store: StoreName, bounds: Bounds): Window | undefined {
  const window = roundTrip(key, store, bounds);
  return window && { ...window, minMs: 0 };
}

/** A broker's delivery has spent its latency as a task, so it reaches the process at once. */
export function pushWindow(key: string, store: StoreName, bounds: Bounds): Window | undefined {
  return store === "broker" && bounds.queue ? { key, kind: store, minMs: 0, maxMs: 0 } : oneWay(key, store, bounds);
}

export function taskWindow(key: string, delay: Delay, process: string | undefined, bounds: Bounds): Window | undefined {
  if ("expiresInMs" in delay) {
    // To its process, the timeout of a blocking command is a sleep.
    if (delay.wakes) {
      return {
        key,
        kind: "timer",
        minMs: delay.expiresInMs,
        maxMs: delay.expiresInMs,
        process: processOf(delay.wakes),
      };
    }
    const ms = delay.expiresInMs - (isBounded(bounds) ? 0 : TIE_BREAK_MS);
    // Upkeep is held back, so like a timer it may be late, and keeps no later expiry from its turn.
    return { key, kind: delay.upkeep ? "timer" : "expiry", minMs: ms, maxMs: ms, process };
  }
  if (delay.within === "lag") return bounds.lag && { key, kind: "lag", ...bounds.lag };
  if (delay.within === "queue") return roundTrip(key, "broker", bounds);
  return delay.within === "cache" ? oneWay(key, "cache", bounds) : undefined;
}
