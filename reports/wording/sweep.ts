/** The swept values of a measurement as numbers with a unit, for an axis. */
import ms, { type StringValue } from "ms";
import type { MeasureResult, MeasureRow } from "../../sim/load/result.ts";
import { figure, percent, time } from "./figures.ts";

interface SweepScale {
  title: string;
  /** Undefined for a strategy that lacks the swept parameter. */
  of: (row: MeasureRow) => number | undefined;
  show: (value: number) => string;
}

const UNITS = new Map([
  ["reads", "reads a second"],
  ["writes", "writes a second"],
  ["outage-rate", "outages a second"],
  ["evict-rate", "evictions a second"],
  ["crash-rate", "crashes a second"],
  ["fail-rate", "cache commands that fail"],
  ["zipf", "Zipf exponent"],
  ["db-concurrency", "queries at once on each server"],
]);

/** The flags at which a bare number is milliseconds. */
const TIMED = /^(lag|compute-cost|db-timeout|.*-latency|.*-ttl)$/;

/** NaN for what has no place on an axis, such as a name or a range. */
function numberOf(swept: number | string): number {
  if (typeof swept === "number") return swept;
  if (swept.endsWith("%")) return Number(swept.slice(0, -1)) / 100;
  return swept.endsWith("/s") ? Number(swept.slice(0, -2)) : Number(swept && ms(swept as StringValue));
}

/** Nothing unless every value is a number. */
export function sweepScale({ rows, sweep, sweepIsDuration }: MeasureResult): SweepScale | undefined {
  const of: SweepScale["of"] = ({ swept }) => (swept === undefined ? undefined : numberOf(swept));
  if (sweep === undefined || rows.some((row) => Number.isNaN(of(row)))) return undefined;
  const isParam = rows.some(({ params }) => Object.hasOwn(params, sweep));
  const timed = sweepIsDuration || (!isParam && (sweep === "duration" || TIMED.test(sweep)));
  const title = isParam ? `the parameter ${sweep}` : (UNITS.get(sweep) ?? sweep);
  return { title, of, show: timed ? time : !isParam && sweep === "fail-rate" ? percent : figure };
}
