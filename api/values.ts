/** Reads single values, as text from the command line or as numbers from the API. `what` names them in errors. */
import { inspect } from "node:util";
import ms, { type StringValue } from "ms";
import { LabError } from "../sim/errors.ts";
import { oneOf } from "../sim/names.ts";
import type { Range } from "../sim/settings.ts";

/** Milliseconds, or text such as "500ms", "1.5s" or "2m". */
export type Duration = number | string;

/** Below 2^31, as Node's timers are. */
const MAX_DURATION_MS = 24 * 24 * 3600 * 1000;
const GROUPED = /^[1-9]\d{0,2}([_,]\d{3})+$/;
const DECIMAL = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

export function invalid(what: string, expected: string, value: unknown): LabError {
  const given = typeof value === "string" ? JSON.stringify(value) : inspect(value, { depth: 1, breakLength: Infinity });
  return new LabError(`${what} must be ${expected}, not ${given}.`);
}

/** NaN for anything that is not a plain decimal number. Digits may be grouped, as in 10_000 or 10,000. */
export function toNumber(value: unknown): number {
  if (typeof value === "number") return value;
  const text = typeof value === "string" ? value.trim() : "";
  if (GROUPED.test(text)) return Number(text.replace(/[_,]/g, ""));
  return DECIMAL.test(text) ? Number(text) : NaN;
}

/** NaN for anything that is neither a number nor a duration. */
export function toMs(value: unknown): number {
  const number = toNumber(value);
  if (!Number.isNaN(number) || typeof value !== "string" || value.trim() === "") return number;
  // 1.1 s is not quite 1100 ms in binary.
  return Math.round(ms(value.trim() as StringValue) * 1000) / 1000;
}

export function parseCount(what: string, value: unknown, min: number, max: number): number {
  const count = toNumber(value);
  if (Number.isInteger(count) && count >= min && count <= max) return count;
  throw invalid(what, `a whole number from ${min} to ${max.toLocaleString("en")}`, value);
}

export function parseDuration(what: string, value: unknown): number {
  const durationMs = toMs(value);
  if (!(durationMs >= 0)) throw invalid(what, "a duration such as 500ms, 1.5s or 2m", value);
  if (durationMs > MAX_DURATION_MS) throw invalid(what, "at most 24 days", value);
  return durationMs;
}

/** The searches keep time in whole milliseconds, and rounding would change the verdict at a boundary. */
export function parseWholeDuration(what: string, value: unknown): number {
  const durationMs = parseDuration(what, value);
  if (!Number.isInteger(durationMs)) throw invalid(what, "a whole number of milliseconds", value);
  return durationMs;
}

/** "50ms" is 0 to 50 ms. In "5..50ms" the unit serves both ends. */
export function parseRange(what: string, value: unknown, parseEnd = parseWholeDuration): Range {
  const ends = typeof value === "string" ? value.split("..") : [];
  if (ends.length < 2) return { minMs: 0, maxMs: parseEnd(what, value) };
  const [from, to] = ends;
  if (ends.length > 2 || !from || !to || to.startsWith(".")) throw invalid(what, "a range such as 5ms..50ms", value);
  const unit = Number.isNaN(toNumber(from)) ? "" : (/[a-z]+$/i.exec(to.trim())?.[0] ?? "");
  const range = { minMs: parseEnd(what, from + unit), maxMs: parseEnd(what, to) };
  if (range.minMs > range.maxMs) throw invalid(what, "a range with its lower end first", value);
  return range;
}

/** A Map or a list is refused: it has no fields, so all that it holds would be ignored. */
export function recordOf(what: string, value: unknown): Record<string, unknown> {
  if (typeof value === "object" && value !== null && !(Symbol.iterator in value))
    return value as Record<string, unknown>;
  throw new LabError(`The ${what} must be a plain object, not ${inspect(value, { depth: 0 })}.`);
}

/** An object whose fields all have valid names. A misspelt one would otherwise be ignored, and could cause a false pass. */
export function fieldsOf(what: string, value: unknown, valid: readonly string[]): Record<string, unknown> {
  const fields = recordOf(what, value);
  for (const field of Object.keys(fields)) oneOf(`${what} field`, field, valid);
  return fields;
}
