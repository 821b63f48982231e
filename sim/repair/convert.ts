/** Changes the type of a field in a read's answer. */
import type { Conversion } from "./change.ts";

const CONVERSIONS: Record<Conversion, (value: never) => unknown> = {
  Date: (value: string) => new Date(value),
  BigInt,
  Buffer: (value: Uint8Array) => Buffer.from(value),
  Number,
  JSON: (value) => JSON.parse(JSON.stringify(value)),
};

export const isConversion = (type: string): type is Conversion => Object.hasOwn(CONVERSIONS, type);

/** A copy of the answer, as the original may be held in a cache in memory. */
export function converted(value: unknown, path: (string | null)[], to: Conversion): unknown {
  if (value === null || value === undefined) return value;
  if (path.length === 0) return CONVERSIONS[to](value as never);
  const [step, ...rest] = path;
  if (step === null) return Array.isArray(value) ? value.map((item) => converted(item, rest, to)) : value;
  if (typeof value !== "object" || !(step in value)) return value;
  const copy: object = Object.create(Object.getPrototypeOf(value));
  return Object.assign(copy, value, { [step]: converted(Reflect.get(value, step), rest, to) });
}
