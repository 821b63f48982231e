import type { MeasureResult, MeasureRow } from "../../sim/load/result.ts";
import { distinct } from "./phrases.ts";
import { pairs } from "./scope.ts";

/** A strategy that lacks the swept parameter has one row, with no value. */
export const rowName = ({ strategy, swept }: MeasureRow, sweep: string | undefined): string =>
  swept === undefined ? strategy : `${strategy} ${sweep}=${swept}`;

/** What the simulation assumed, and the parameters that each strategy ran with. */
export function assumptionsOf({ rows, sweep, assumptions }: MeasureResult): string[] {
  const params = rows.flatMap(({ strategy, params: all }) => {
    const fixed = Object.entries(all).filter(([name]) => name !== sweep);
    return fixed.length > 0 ? `${strategy} runs with ${pairs(fixed)}.` : [];
  });
  return distinct([...assumptions, ...params]);
}
