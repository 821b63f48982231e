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

/** C's `%.17g`, in which Redis 7.0 writes scores. */
export function formatScore(score: number): Bytes {
  if (!Number.isFinite(score)) return score > 0 ? "inf" : "-inf";
  const [digits, exponent] = score.toExponential(16).split("e");
  const trim = (text: string) => (text.includes(".") ? text.replace(/\.?0*$/, "") : text);
  if (Number(exponent) >= -4 && Number(exponent) < 17) return trim(score.toPrecision(17));
  return `${trim(digits)}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`;
}

/** Sums are fixed-point numbers with this many binary places, enough for every decimal that `float` takes. */
const PLACES = 1200n;

function shiftRounding(value: bigint, bits: bigint): bigint {
  if (bits <= 0n) return value << -bits;
  return (value + (1n << (bits - 1n)) - 1n + ((value >> bits) & 1n)) >> bits;
}

/** Rounds to the 64 significant bits of x86's long double. */
function toLongDouble(value: bigint): bigint {
  const excess = BigInt((value < 0n ? -value : value).toString(2).length - 64);
  return shiftRounding(value, excess) << excess;
}

function parseLongDouble(text: Bytes): bigint {
  const [, sign, whole, fraction, exponent = "0"] = DECIMAL.exec(text)!;
  const power = BigInt(Number(exponent) - fraction.length);
  const digits = BigInt(sign + whole + fraction) << PLACES;
  return toLongDouble(power < 0n ? digits / 10n ** -power : digits * 10n ** power);
}

/** INCRBYFLOAT adds long doubles and prints 17 places, so that 0.1 + 0.2 is 0.3 where JavaScript's sum is not. */
export function addFloats(a: Bytes, b: Bytes, errorForA?: string): Bytes {
  if (!Number.isFinite(float(a, errorForA) + float(b))) fail("ERR increment would produce NaN or Infinity");
  const sum = shiftRounding(toLongDouble(parseLongDouble(a) + parseLongDouble(b)) * 10n ** 17n, PLACES);
  const digits = String(sum < 0n ? -sum : sum).padStart(18, "0");
  return `${sum < 0n ? "-" : ""}${digits.slice(0, -17)}${`.${digits.slice(-17)}`.replace(/\.?0*$/, "")}`;
}
