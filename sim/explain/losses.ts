/** The faults that can keep an invalidation from happening. A race has no fault that it does not need. */
import { act, who } from "./actors.ts";
import { textOf } from "./step-text.ts";
import { isOfRead, type Trace, type TraceEvent } from "./trace.ts";

/** An eviction takes nothing from a request, and a topology's own faults have their own causes. */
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

/** Any fault, as a clause. */
export function faultText(trace: Trace, event: TraceEvent): string {
  const { kind, command, ran, record } = event;
  if (kind === "crash") return `${who(event)} crashes`;
  if (!command) return `a fault strikes (${textOf(trace, event)})`;
  if (ran) return `${act(event)} loses its reply`;
  return `${act(event)} ${record.move.kind === "disconnect" ? "is lost with its connection" : "fails"}`;
}
