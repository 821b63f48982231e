import { present } from "../assert.ts";
import { refuse } from "../errors.ts";
import type { Bytes } from "../messages.ts";
import { fail, readable } from "./answer.ts";

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;
const INFINITE = /^[+-]?inf(?:inity)?$/i;

/** Reads a number as C does. The forms where Redis's commands disagree among themselves are refused. */
export function float(text: Bytes, error = "ERR value is not a valid float"): number {
  if (INFINITE.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const decimal = DECIMAL.exec(text);
  if (decimal ? Math.abs(Number(decimal[4] ?? 0)) + text.length > 300 : /^[+-]?0x/i.test(text)) {
    refuse(`The Redis number ${readable(text)}`, "use a decimal of ordinary size.");
  }
  return decimal ? Number(text) : fail(error);
}

const trim = (text: string): string => (text.includes(".") ? text.replace(/\.?0*$/, "") : text);

/** C's `%.17g`, in which Redis 7.0 writes scores. */
export function formatScore(score: number): Bytes {
  if (!Number.isFinite(score)) return score > 0 ? "inf" : "-inf";
  const [digits, exponent] = score.toExponential(16).split("e");
  if (Number(exponent) >= -4 && Number(exponent) < 17) return trim(score.toPrecision(17));
  return `${trim(digits)}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`;
}

/** INCRBYFLOAT prints this many places. */
const PLACES = 17;
/** Enough further places to hold every decimal that `float` takes. */
const SPARE_PLACES = 300n;

function fixedPoint(text: Bytes): bigint {
  const [, sign, whole, fraction, exponent = "0"] = present(DECIMAL.exec(text), "a decimal form of each finite number");
  return BigInt(sign + whole + fraction) * 10n ** (BigInt(Number(exponent) - fraction.length + PLACES) + SPARE_PLACES);
}

/** Redis adds long doubles, so 0.1 + 0.2 is 0.3. Their last digits vary with the processor; this sum is exact. */
export function addFloats(a: Bytes, b: Bytes, errorForA?: string): Bytes {
  if (!Number.isFinite(float(a, errorForA) + float(b))) fail("ERR increment would produce NaN or Infinity");
  const sum = fixedPoint(a) + fixedPoint(b);
  const rounded = ((sum < 0n ? -sum : sum) + 10n ** SPARE_PLACES / 2n) / 10n ** SPARE_PLACES;
  const digits = String(rounded).padStart(PLACES + 1, "0");
  return `${sum < 0n && rounded > 0n ? "-" : ""}${trim(`${digits.slice(0, -PLACES)}.${digits.slice(-PLACES)}`)}`;
}
