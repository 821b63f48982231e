/**
 * The data inside a page. A comparison repeats the same steps and settings hundreds of times, so each distinct value is
 * stored once, in a list whose arrays and objects hold the positions of earlier entries.
 */
import { cached } from "../sim/intern.ts";

type Entry = string | number | boolean | null | number[] | Record<string, number>;

function mapMembers(value: unknown, change: (member: never) => unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((member) => change(member as never));
  const defined = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(defined.map(([name, member]) => [name, change(member as never)]));
}

export function pack(document: object): string {
  const positions = new Map<string, number>();
  function add(value: unknown): number {
    const entry = JSON.stringify(mapMembers(value, add));
    return cached(positions, entry, () => positions.size);
  }
  add(document);
  return `[${[...positions.keys()].join()}]`;
}

export function unpack(json: string): unknown {
  const values: unknown[] = [];
  for (const entry of JSON.parse(json) as Entry[]) values.push(mapMembers(entry, (position) => values[position]));
  return values.at(-1);
}
