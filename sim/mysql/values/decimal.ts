/** Exact arithmetic on DECIMAL text and integers. */
import { refuse } from "../../errors.ts";

export type Exact = number | string;

/** The value is `units / 10 ** scale`. */
function parse(value: Exact): { units: bigint; scale: number } {
  const [whole, fraction = ""] = String(value).split(".");
  return { units: BigInt(whole + fraction), scale: fraction.length };
}

function print(units: bigint, scale: number): string {
  const digits = (units < 0n ? -units : units).toString().padStart(scale + 1, "0");
  if (digits.length > 65) refuse("A number of more than 65 digits");
  return (units < 0n ? "-" : "") + (scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}

const power = (exponent: number): bigint => 10n ** BigInt(exponent);

function aligned(a: Exact, b: Exact, combine: (x: bigint, y: bigint) => bigint): string {
  const [x, y] = [parse(a), parse(b)];
  const scale = Math.max(x.scale, y.scale);
  return print(combine(x.units * power(scale - x.scale), y.units * power(scale - y.scale)), scale);
}

export const add = (a: Exact, b: Exact): string => aligned(a, b, (x, y) => x + y);
export const subtract = (a: Exact, b: Exact): string => aligned(a, b, (x, y) => x - y);
export const remainder = (a: Exact, b: Exact): string => aligned(a, b, (x, y) => x % y);

export function multiply(a: Exact, b: Exact): string {
  const [x, y] = [parse(a), parse(b)];
  return print(x.units * y.units, x.scale + y.scale);
}

/** MySQL shows four more digits than the dividend has, but goes on calculating with whole groups of nine. */
export function divide(a: Exact, b: Exact): string {
  const [x, y] = [parse(a), parse(b)];
  const groups = (digits: number): number => Math.ceil(digits / 9);
  const scale = 9 * Math.max(groups(x.scale) + groups(y.scale), groups(x.scale + y.scale + 4));
  return print((x.units * power(scale + y.scale - x.scale)) / y.units, scale);
}

/** Halves round away from zero. */
export function rescale(value: Exact, to: number, mode: "round" | "floor" | "ceil" | "truncate" = "round"): string {
  const { units, scale } = parse(value);
  if (to >= scale) return print(units * power(to - scale), to);
  const step = power(scale - to);
  const rest = units % step;
  const carry = { round: (2n * rest) / step, floor: rest < 0n ? -1n : 0n, ceil: rest > 0n ? 1n : 0n, truncate: 0n };
  return print(units / step + carry[mode], to);
}

/** Text of one width that sorts as the numbers do. */
export function decimalKey(value: Exact): string {
  const { units, scale } = parse(value);
  return (units * power(65 - scale) + 2n * power(130)).toString();
}

export function safeInteger(value: number): number {
  return Number.isSafeInteger(value) ? value : refuse("An integer beyond 2^53");
}
