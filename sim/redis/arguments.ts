import type { Bytes } from "../messages.ts";
import { fail, wrongArity } from "./answer.ts";

const INTEGER = /^(?:0|-?[1-9]\d{0,18})$/;

export function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

export function isInt64(text: Bytes): boolean {
  return INTEGER.test(text) && (text.length < 19 || fitsInt64(BigInt(text)));
}

/** A value beyond 2^53 is rounded, which makes no difference to an index, a count or a duration. */
export function integer(text: Bytes, error = "ERR value is not an integer or out of range"): number {
  return isInt64(text) ? Number(text) : fail(error);
}

export function int64(text: Bytes, error?: string): bigint {
  integer(text, error);
  return BigInt(text);
}

export function addInt64(a: bigint, b: bigint): bigint {
  return fitsInt64(a + b) ? a + b : fail("ERR increment or decrement would overflow");
}

/** The arguments of the named command, two at a time. */
export function pairs(name: string, args: Bytes[]): [Bytes, Bytes][] {
  if (args.length % 2 !== 0) wrongArity(name);
  return Array.from({ length: args.length / 2 }, (_, i) => [args[2 * i], args[2 * i + 1]]);
}

export function popCount(text: Bytes): number {
  const error = "ERR value is out of range, must be positive";
  return integer(text, error) < 0 ? fail(error) : Number(text);
}

/** Positions from `from` up to, but not including, `to`. */
export type Span = [from: number, to: number];

/** Redis's inclusive indexes, where negative ones count from the end. */
export function span(start: number, stop: number, length: number): Span {
  const from = Math.max(0, start < 0 ? length + start : start);
  return [from, Math.max(from, Math.min(length, 1 + (stop < 0 ? length + stop : stop)))];
}
