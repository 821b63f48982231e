import type { MeasureResult, MeasureRow } from "../../sim/load/result.ts";
import { METRICS, textOf } from "./metrics.ts";
import { count, distinct } from "./phrases.ts";
import { pairs } from "./scope.ts";

/** A strategy that lacks the swept parameter has one row, with no value. */
export const rowName = ({ strategy, swept }: MeasureRow, sweep: string | undefined): string =>
  swept === undefined ? strategy : `${strategy} ${sweep}=${swept}`;

/** The other figures are about the requests that succeeded, so they flatter a run in which many failed. */
export function failureWarning({ rows, sweep }: MeasureResult): string | undefined {
  const failing = rows.filter(({ failedRequests }) => failedRequests > 0);
  const [worst] = failing.toSorted((a, b) => (METRICS.failedShare.of(b) ?? 0) - (METRICS.failedShare.of(a) ?? 0));
  if (!worst) return undefined;
  const others = failing.length > 1 ? `, and some in ${count(failing.length - 1, "other row")}` : "";
  const where = rows.length > 1 ? ` under ${rowName(worst, sweep)}${others}` : "";
  return `${textOf(METRICS.failedShare, worst)} of requests failed${where}. Stale reads, hits and latencies count only those that succeeded.`;
}

/** What the simulation assumed, and the parameters that each strategy ran with. */
export function assumptionsOf({ rows, sweep, assumptions }: MeasureResult): string[] {
  const params = rows.flatMap(({ strategy, params: all }) => {
    const fixed = Object.entries(all).filter(([name]) => name !== sweep);
    return fixed.length > 0 ? `${strategy} runs with ${pairs(fixed)}.` : [];
  });
  return distinct([...assumptions, ...params]);
}
