/** RESP, in both versions. Text is `Bytes`: one character for each byte. */
import { createRequire } from "node:module";
import type { Bytes, RedisValue } from "../../messages.ts";

export type Version = 2 | 3;

type Parser = new (options: {
  returnBuffers: true;
  returnReply(message: unknown): void;
  returnError(error: Error): void;
}) => { execute(bytes: Buffer): void };

const RedisParser = createRequire(import.meta.url)("redis-parser") as Parser;

/** A client sends each call as an array of strings, in either version. Anything else is `onOther`'s. */
export function callParser(onCall: (call: Bytes[]) => void, onOther: () => void): (bytes: Buffer) => void {
  const parser = new RedisParser({
    returnBuffers: true,
    returnReply(message) {
      if (!Array.isArray(message) || message.length === 0 || !message.every((word) => word instanceof Buffer))
        return onOther();
      onCall(message.map((word) => word.toString("latin1")));
    },
    returnError: onOther,
  });
  return (bytes) => parser.execute(bytes);
}

export const bulk = (text: Bytes): Bytes => `$${text.length}\r\n${text}\r\n`;

/** `type` is the first byte: `*` for an array, and in RESP3 also `~` for a set, `%` for a map and `>` for a push. */
export const aggregate = (type: string, items: Bytes[]): Bytes => `${type}${items.length}\r\n${items.join("")}`;

/** A value with no type that RESP2 lacks. */
export function encode(value: RedisValue, version: Version): Bytes {
  if (typeof value === "string") return bulk(value);
  if (typeof value === "number") return `:${value}\r\n`;
  if (value === null) return version === 3 ? "_\r\n" : "$-1\r\n";
  if (!Array.isArray(value)) return "error" in value ? `-${value.error}\r\n` : `:${value.integer}\r\n`;
  return aggregate(
    "*",
    value.map((item) => encode(item, version)),
  );
}

/** A message to a subscriber, or the confirmation of a subscription. */
export function encodePush(items: RedisValue[], version: Version): Bytes {
  return aggregate(
    version === 3 ? ">" : "*",
    items.map((item) => encode(item, version)),
  );
}
