import type { Bytes, RedisValue } from "../messages.ts";

/** A reply inside the server, where scripts can tell a status from a string and integers have 64 bits. */
export type Answer = null | number | bigint | Bytes | { status: Bytes } | { error: Bytes } | Answer[];

export const OK = { status: "OK" };

/** An error that Redis itself would answer. Unlike a refusal, it goes to the client. */
export class ErrorReply extends Error {}

export function fail(message: string): never {
  throw new ErrorReply(message);
}

export function syntaxError(): never {
  fail("ERR syntax error");
}

export function wrongArity(name: string): never {
  fail(`ERR wrong number of arguments for '${name}' command`);
}

const oneLine = (text: Bytes): Bytes => text.replaceAll(/[\r\n]/g, " ");

export function toRedisValue(answer: Answer): RedisValue {
  if (answer === OK) return OK.status;
  if (typeof answer === "bigint")
    return Number.isSafeInteger(Number(answer)) ? Number(answer) : { integer: String(answer) };
  if (answer === null || typeof answer !== "object") return answer;
  if (Array.isArray(answer)) return answer.map(toRedisValue);
  return "status" in answer ? oneLine(answer.status) : { error: oneLine(answer.error) };
}

export function readable(bytes: Bytes): string {
  return Buffer.from(bytes, "latin1").toString();
}
