import type { Bytes } from "../messages.ts";
import { sortedByKey } from "../sorted.ts";
import { readable } from "./answer.ts";
import type { Stream } from "./stream.ts";

export interface Values {
  string: Bytes;
  /** In insertion order, which is the order Redis gives for small hashes. */
  hash: Map<Bytes, Bytes>;
  set: Set<Bytes>;
  list: Bytes[];
  /** The shape that ioredis-mock works on. */
  zset: Map<Bytes, { value: Bytes; score: number }>;
  stream: Stream;
}

export type Type = keyof Values;
export type Entry = { [T in Type]: { type: T; value: Values[T] } }[Type];

type Pairs = [Bytes, Bytes][];
export type SavedEntry = ["string", Bytes] | ["set" | "list", Bytes[]] | ["hash" | "zset", Pairs] | ["stream", Stream];

export function isEmpty({ type, value }: Entry): boolean {
  return type !== "string" && type !== "stream" && (type === "list" ? value.length : value.size) === 0;
}

/** Plain JSON, the same for entries that no command can tell apart. */
export function saveEntry({ type, value }: Entry): SavedEntry {
  switch (type) {
    case "string":
      return [type, value];
    case "hash":
      return [type, [...value]];
    case "set":
      return [type, [...value].sort()];
    case "list":
      return [type, value];
    case "stream":
      return [type, value];
    case "zset":
      return [type, sortedByKey(value).map(([member, { score }]) => [member, String(score)])];
  }
}

export function loadEntry([type, saved]: SavedEntry): Entry {
  switch (type) {
    case "string":
      return { type, value: saved };
    case "hash":
      return { type, value: new Map(saved) };
    case "set":
      return { type, value: new Set(saved) };
    case "list":
      return { type, value: saved };
    case "stream":
      return { type, value: saved };
    case "zset":
      return { type, value: new Map(saved.map(([value, score]) => [value, { value, score: Number(score) }])) };
  }
}

export function describeEntry(entry: Entry): string {
  const [type, saved] = saveEntry(entry);
  if (type === "string") return readable(saved);
  if (type === "stream") return `[${saved.items.map(([, fields]) => readable(fields.join(" "))).join(", ")}]`;
  const items = saved.map((item) => readable(typeof item === "string" ? item : item.join(": "))).join(", ");
  return type === "list" ? `[${items}]` : `{${items}}`;
}
