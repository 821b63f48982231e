/** Which findings `accept` lets pass. Those that `maxStale` lets pass are marked by the check itself. */
import { findingOf } from "../explain/finding.ts";
import type { Trace } from "../explain/trace.ts";
import type { Race } from "../result.ts";
import type { Acceptance } from "../strategy.ts";

export function accepts({ read, write, cause }: Acceptance, race: Pick<Race, "read" | "writes" | "cause">): boolean {
  return (
    (cause === undefined || cause === race.cause) &&
    (read === undefined || read === race.read) &&
    (write === undefined || (race.writes ?? []).includes(write))
  );
}

/** An accepted finding must still meet `maxStale`. Needs `synchronously`. */
export function isAccepted(trace: Trace, cause: string): boolean {
  const { accept = [] } = trace.world.memo.settings;
  const { read, writes } = findingOf(trace);
  // In turn, it is the last write that leaves the read wrong. Those before it have only prepared the data.
  const finding = { read, writes: trace.world.scenario.turns ? writes?.slice(-1) : writes, cause };
  return accept.some((entry) => accepts(entry, finding)) && !outlastsMaxStale(trace);
}

/** Needs `synchronously`. */
export function outlastsMaxStale(trace: Trace): boolean {
  const { maxStaleMs } = trace.world.memo.settings;
  if (maxStaleMs === undefined || trace.violation?.check !== "converges") return false;
  // A probe has judged the time already.
  if (trace.violation.probe) return true;
  const staleMs = trace.lifetime()?.staleMs;
  return staleMs === null || (staleMs ?? 0) > maxStaleMs;
}
