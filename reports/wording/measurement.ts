import type { MeasureResult, MeasureRow } from "../../sim/load/result.ts";
import { percent } from "./figures.ts";
import { METRICS } from "./metrics.ts";
import { distinct, pairs } from "./phrases.ts";

/** A strategy that lacks the swept parameter has one row, with no value. */
export const rowName = ({ strategy, swept }: MeasureRow, sweep: string | undefined): string =>
  swept === undefined ? strategy : `${strategy} ${sweep}=${swept}`;

/** The start of a sentence about these shares. */
export function rangeOf(shares: readonly number[]): string {
  const [least, most] = [Math.min(...shares), Math.max(...shares)].map(percent);
  return least === most ? least : `From ${least} to ${most}`;
}

/** The other figures are about the requests that succeeded, so they look too good when many failed. */
export function failureWarning({ rows, sweep }: MeasureResult): string | undefined {
  const failing = rows.filter(({ failedRequests }) => failedRequests > 0);
  const shares = failing.map((row) => METRICS.failedShare.of(row) ?? 0);
  if (failing.length === 0) return undefined;
  const worst = rowName(failing[shares.indexOf(Math.max(...shares))], sweep);
  const among = failing.length > 1 ? ` in ${failing.length} of ${rows.length} rows, the most` : "";
  const where = rows.length > 1 ? `${among} under ${worst}` : "";
  return `${rangeOf(shares)} of requests failed${where}. Stale reads, hits and latencies count only those that succeeded.`;
}

/** What the simulation assumed, and the parameters that each strategy ran with. */
export function assumptionsOf({ rows, sweep, assumptions }: MeasureResult): string[] {
  const params = rows.flatMap(({ strategy, params: all }) => {
    const fixed = Object.entries(all).filter(([name]) => name !== sweep);
    return fixed.length > 0 ? `${strategy} runs with ${pairs(fixed)}.` : [];
  });
  return distinct([...assumptions, ...params]);
}
