/** Where Redis may give any of several answers, the one that the model picked is as real as the others. */
import { isDeepStrictEqual } from "node:util";
import type { Bytes, RedisValue } from "../messages.ts";

const UNORDERED = ["keys", "smembers", "sunion", "sinter", "sdiff"];
const SCANS = ["scan", "sscan"];

const sorted = (value: RedisValue): unknown => (Array.isArray(value) ? (value as Bytes[]).toSorted() : value);

function isAlike(name: Bytes, model: RedisValue, real: RedisValue, elapsedMs: number): boolean {
  if (name === "info") return typeof real === "string";
  if (name === "pttl") return isTtl(Number(model), Number(real), elapsedMs);
  if (UNORDERED.includes(name)) return isDeepStrictEqual(sorted(model), sorted(real));
  const pages = SCANS.includes(name) && Array.isArray(model) && Array.isArray(real);
  return pages && isDeepStrictEqual(model.map(sorted), real.map(sorted));
}

/** Whether a TTL that began at `fullMs` could read `leftMs`, on a clock that counts whole milliseconds. */
export function isTtl(fullMs: number, leftMs: number, elapsedMs: number): boolean {
  return leftMs >= 0 && leftMs <= fullMs && leftMs >= fullMs - elapsedMs - 1;
}

/** The real values of these calls, with the model's in place of each that differs only as Redis allows. */
export function withLatitude(
  calls: Bytes[][],
  model: RedisValue[],
  real: RedisValue[],
  elapsedMs: number,
): RedisValue[] {
  return real.map((value, at) => {
    const [[name], picked] = [calls[at], model[at]];
    if (name !== "exec" || !Array.isArray(value) || !Array.isArray(picked) || value.length > at) {
      return isAlike(name, picked, value, elapsedMs) ? picked : value;
    }
    return withLatitude(calls.slice(at - value.length, at), picked, value, elapsedMs);
  });
}
