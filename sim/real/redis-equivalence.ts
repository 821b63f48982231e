/** Where Redis may give any of several answers, the model's is used once the real one is seen to be equivalent. */
import { isDeepStrictEqual } from "node:util";
import type { Bytes, RedisValue } from "../messages.ts";

const UNORDERED = ["keys", "smembers", "sunion", "sinter", "sdiff"];
const SCANS = ["scan", "sscan"];
const BLOCKING = /^b([lr]pop|rpoplpush|lmove|zpop(min|max))$/;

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
export function withEquivalents(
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
    return withEquivalents(calls.slice(at - value.length, at), picked, value, elapsedMs);
  });
}

/** XADD takes its id from Redis's clock, which cannot be set, so it is given the id that the model's clock gave. */
export function withStreamId(calls: Bytes[][], model: RedisValue[]): Bytes[][] {
  const results = calls[0][0] === "multi" && Array.isArray(model.at(-1)) ? [null, model.at(-1)].flat() : model;
  return calls.map((call, at) => {
    const [id, star] = [results[at], call.indexOf("*", 2)];
    const takesTime = call[0] === "xadd" && star > 0 && !call.slice(2, star).includes(id as Bytes);
    return takesTime && typeof id === "string" && id !== "QUEUED" ? call.with(star, id) : call;
  });
}

/** A blocking call that waits for ever, so that it times out only when the schedule says. Undefined for other calls. */
export function withoutTimeout(call: Bytes[]): Bytes[] | undefined {
  const [name] = call;
  const options = call.slice(
    0,
    call.findIndex((word) => /^streams$/i.test(word)),
  );
  const block = options.findLastIndex((word) => /^block$/i.test(word));
  const at = /^xread(group)?$/.test(name) && block > 0 ? block + 1 : BLOCKING.test(name) ? call.length - 1 : 0;
  // A timeout that is no positive number stays, to get its error.
  return at === 0 ? undefined : Number(call[at]) > 0 ? call.with(at, "0") : call;
}
