import type { Bytes } from "../messages.ts";
import { fail } from "./answer.ts";

/** `MS-SEQUENCE`, as replies give it. */
export type StreamId = string;
export type StreamItem = [id: StreamId, fields: Bytes[]];

export interface Group {
  name: Bytes;
  lastId: StreamId;
  /** Delivered and not yet acknowledged, in the order of their ids. */
  pending: [id: StreamId, consumer: Bytes][];
  /** Sorted. */
  consumers: Bytes[];
}

/** Plain JSON, so it is saved as it is. */
export interface Stream {
  items: StreamItem[];
  /** The greatest id that it has ever held. */
  lastId: StreamId;
  /** Sorted by name. */
  groups: Group[];
}

/** An id as one number, its milliseconds above its sequence, so that ids compare and count as numbers do. */
export type Position = bigint;

const BITS = 64n;
export const LAST_SEQUENCE = (1n << BITS) - 1n;
export const LAST_POSITION = (1n << (2n * BITS)) - 1n;

export const emptyStream = (): Stream => ({ items: [], lastId: "0-0", groups: [] });
export const startOfMs = (ms: number): Position => BigInt(ms) << BITS;
export const idAt = (position: Position): StreamId => `${position >> BITS}-${position & LAST_SEQUENCE}`;

/** An id may leave out its sequence, which is then `sequence`. */
export function positionOf(id: Bytes, sequence = 0n): Position {
  const match = /^\s*\+?(\d+)(?:-\s*\+?(\d+))?$/.exec(id);
  const parts = match ? [BigInt(match[1]), BigInt(match[2] ?? sequence)] : [];
  if (!match || parts.some((part) => part > LAST_SEQUENCE)) {
    fail("ERR Invalid stream ID specified as stream command argument");
  }
  return (parts[0] << BITS) + parts[1];
}

/** How many items lie before a position. */
export function countBefore({ items }: Stream, position: Position): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (positionOf(items[middle][0]) < position) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Both ends are included. */
export function itemsBetween(stream: Stream, first: Position, last = LAST_POSITION): StreamItem[] {
  return stream.items.slice(countBefore(stream, first), countBefore(stream, last + 1n));
}
