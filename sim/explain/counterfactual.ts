/** What a process would have sent or answered, had one reply been different and all its other inputs the same. */
import type { Ending, History, Received, Stimulus } from "../memo/history.ts";
import { outlineOf } from "../memo/op.ts";
import type { Command, RedisValue, Reply } from "../messages.ts";
import type { Trace, TraceEvent } from "./trace.ts";

export type Outcome =
  | { kind: "same" }
  | { kind: "changed"; command?: Command; ending?: Ending }
  /** The process took another path, or there was no other reply to try. */
  | { kind: "unknown" };

export const UNKNOWN: Outcome = { kind: "unknown" };

/** `output` is a command or the end of a request. It runs the real code only for inputs that the memo has not seen. */
export function outcomeWith({ world }: Trace, input: TraceEvent, reply: Reply, output: TraceEvent): Outcome {
  const { origin, ending } = output;
  const last = origin?.reaction ?? output.record.reactions.find(({ endings }) => ending && endings.includes(ending));
  const path = last?.path() ?? [];
  const from = path.findIndex((node) => input.record.reactions.includes(node));
  if (from < 0) return UNKNOWN;
  const replace = (it: Received): Received => (it.kind === "reply" && it.op === input.op?.id ? { ...it, reply } : it);
  const altered = (it: Stimulus): Stimulus =>
    it.kind === "chunk" ? { ...it, parts: it.parts.map(replace) } : it.kind === "reply" ? replace(it) : it;

  let now = path[from].edge.parent;
  for (const node of path.slice(from)) {
    const { stimulus } = node.edge;
    now = world.memo.learner.next(now, node === path[from] ? altered(stimulus) : stimulus, node.nowMs);
    if (now.failure || shapeOf(now) !== shapeOf(node)) return UNKNOWN;
  }
  if (!origin) {
    const other = now.endings[path[path.length - 1].endings.findIndex((it) => it === ending)];
    return isEqual(other, ending) ? { kind: "same" } : { kind: "changed", ending: other };
  }
  const op = now.added[origin.index];
  if (op.kind !== "command") return UNKNOWN;
  return isEqual(op.command, output.command) ? { kind: "same" } : { kind: "changed", command: op.command };
}

const isEqual = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** What a reaction did, without its values. As long as this is unchanged, the recorded inputs still fit the process. */
function shapeOf({ added, cleared, endings }: History): string {
  const ops = added.map((op) => {
    if (op.kind !== "command") return [op.id, outlineOf(op)];
    return [op.id, op.connection, op.command.store === "cache" && op.command.calls.map(([name]) => name)];
  });
  return JSON.stringify([ops, cleared.map(({ id }) => id), endings.map(({ kind }) => kind)]);
}

/** The reply that a hit would have had if `other` had stored the entry, and not `fill`. Undefined if that is unknown. */
export function hitAfter(reply: Reply, fill: Command | undefined, other: Command | undefined): Reply | undefined {
  if (!("values" in reply) || fill?.store !== "cache" || other?.store !== "cache") return undefined;
  const [before, after] = [fill.calls.flat(), other.calls.flat()];
  const words = new Map(before.flatMap((word, at) => (word === after[at] ? [] : [[word, after[at]] as const])));
  const replace = (value: RedisValue): RedisValue =>
    Array.isArray(value) ? value.map(replace) : typeof value === "string" ? (words.get(value) ?? value) : value;
  const values = reply.values.map(replace);
  return before.length === after.length && !isEqual(values, reply.values) ? { values } : undefined;
}
