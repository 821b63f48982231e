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
  const { accept = [], maxStaleMs } = trace.world.memo.settings;
  const finding = { ...findingOf(trace), cause };
  if (!accept.some((entry) => accepts(entry, finding))) return false;
  if (maxStaleMs === undefined || trace.violation?.check !== "converges") return true;
  // A probe has judged the time already.
  if (trace.violation.probe) return false;
  const staleMs = trace.lifetime()?.staleMs;
  return staleMs !== null && (staleMs ?? 0) <= maxStaleMs;
}
