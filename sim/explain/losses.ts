/** The faults that can lose an invalidation. A race has been minimised, so every fault in it plays a part. */
import { glob } from "../redis/glob.ts";
import { act, who } from "./actors.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { textOf } from "./step-text.ts";
import { isOfRead, type Trace, type TraceEvent } from "./trace.ts";

/** An eviction loses no command, and the faults of a cluster have causes of their own. */
const LOSING = new Set(["fail", "db-fail", "failover", "crash"]);

export const isLoss = ({ fault, kind }: TraceEvent): boolean => kind === "crash" || LOSING.has(fault ?? "");

/** The last fault that kept a write or a worker from reaching the cache, or took back what it had done there. */
export function lossOf(run: TraceEvent[], commit: TraceEvent): TraceEvent | undefined {
  return run.findLast((event) => {
    if (!isLoss(event)) return false;
    if (event.kind === "crash") return event.process === commit.process || event.slot?.role === "worker";
    return event.kind === "background" || (!event.ran && !isOfRead(event));
  });
}

/** A write's message that was published before a process that would have acted on it had subscribed. */
export function unheard({ events }: Trace, commit: TraceEvent, listener?: string): Diagnosis | undefined {
  const callsOf = ({ kind, command }: TraceEvent): string[][] =>
    kind === "command" && command?.store === "cache" ? command.calls : [];
  for (const pivot of events.filter((it) => it.index > commit.index && it.part === "run" && !isOfRead(it))) {
    for (const [, channel] of callsOf(pivot).filter(([name]) => name === "publish")) {
      const subscribes = ([name, ...channels]: string[]): boolean =>
        name === "subscribe"
          ? channels.includes(channel)
          : name === "psubscribe" && channels.some((it) => glob(it)(channel));
      const mayAct = ({ process, slot }: TraceEvent): boolean =>
        listener ? process === listener : slot?.role === "worker";
      const first = events.find((it) => mayAct(it) && callsOf(it).some(subscribes));
      if (!first || first.index < pivot.index) continue;
      const text = `${act(pivot)} is missed, since ${who(first)} has not subscribed yet`;
      return { cause: "lost-invalidation", pivot, why: [text, pivot, first] };
    }
  }
  return undefined;
}

/** Any fault, as a clause. */
export function faultText(trace: Trace, event: TraceEvent): string {
  const { kind, command, ran, record } = event;
  if (kind === "crash") return `${who(event)} crashes`;
  if (!command) return `a fault strikes (${textOf(trace, event)})`;
  if (ran) return `${act(event)} loses its reply`;
  return `${act(event)} ${record.move.kind === "disconnect" ? "is lost with its connection" : "fails"}`;
}
