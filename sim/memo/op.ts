/** What a process has started, and how far round a loop that is. */
import { cached, textOf } from "../intern.ts";
import { LIMITS } from "../limits.ts";
import type { Command, StoreName, Timer } from "../messages.ts";
import type { Connection } from "../store.ts";

export type Work =
  | { kind: "command"; connection: Connection; store: StoreName; command: Command }
  | { kind: "close"; connection: Connection; store: StoreName }
  | ({ kind: "timer" } & Timer);

interface Origin {
  /** A `close` has no answer, so it takes no id. */
  id: number;
  /** The request whose inputs led to it, or NOBODY. */
  owner: number;
  /** How often the same thing has been done on the way to it: the lap of a polling or retry loop. */
  lap: number;
  /** If a push led to it, how many the process had had by then: a loop may run through a queue or a channel. */
  echo: number;
  /** `create` is waiting for it. */
  awaited?: true;
  /** A loop led to it, and no lap before has done its like. The count of laps starts again here. */
  novel?: true;
}

export type Op = Work & Origin;
export type CommandOp = Extract<Op, { kind: "command" }>;
export type TimerOp = Extract<Op, { kind: "timer" }>;

export const NOBODY = -1;

/** No request or push led to it, so it goes back to the process's start-up. */
export const isFromStartUp = ({ owner, echo }: Op): boolean => owner === NOBODY && echo === 0;

/** It is a tick of an interval that start-up set going. */
export const isInterval = (op: Op | undefined): boolean =>
  op?.kind === "timer" && op.repeats === true && isFromStartUp(op);

export function isAck(op: Op): boolean {
  return op.kind === "command" && op.command.store === "broker" && op.command.action === "ack";
}

export function usesReplica(op: Op): boolean {
  if (op.kind !== "command") return false;
  const { command } = op;
  return ("server" in command && command.server === "replica") || ("from" in command && command.from === "replica");
}

/** One link in a chain of ops, each of which was started by the answer to the one before. */
export interface Link {
  /** What stays the same from one lap of a loop to the next. */
  text: string;
  previous: Link | undefined;
  steps: number;
  repeats: number;
  /** Whatever a lap leads to belongs to that lap. */
  lap: number;
  slept: boolean;
}

export function linkAfter(previous: Link | undefined, work: Work): Link {
  const text = work.kind === "timer" ? String(work.delayMs) : work.kind === "close" ? "close" : textOf(work.command);
  let same = previous;
  while (same && same.text !== text) same = same.previous;
  const steps = (previous?.steps ?? 0) + 1;
  const repeats = (same?.repeats ?? 0) + 1;
  const lap = Math.max(repeats, Math.ceil(steps / LIMITS.loops.stepsPerLap), previous?.lap ?? 1);
  const slept = (previous?.slept ?? false) || (work.kind === "timer" && !work.immediate);
  return { text, previous, steps, repeats, lap, slept };
}

/** Words with a digit in them: counters, times, ids and tokens. */
const VARYING = /\w*\d[\w-]*/g;
const outlines = new WeakMap<Command, string>();

export const withoutNumbers = (text: string): string => text.replace(VARYING, "#");

/** Work with its numbers left out. It stays the same through a backoff, or a loop over ids. */
export function outlineOf(work: Work): string {
  if (work.kind !== "command") return work.kind;
  return cached(outlines, work.command, () => withoutNumbers(textOf(work.command)));
}
