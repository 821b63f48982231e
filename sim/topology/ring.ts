import { hash } from "node:crypto";
import type { Bytes } from "../messages.ts";
import type { ClusterOptions } from "./options.ts";

const MAX_REMEMBERED_KEYS = 200_000;

/** The part of a key that decides its place. As in Redis Cluster, keys with the same `{tag}` stay together. */
export function tagOf(key: Bytes): Bytes {
  return /^[^{]*\{([^}]+)\}/.exec(key)?.[1] ?? key;
}

const positionOf = (text: string): number => Number.parseInt(hash("md5", text).slice(0, 8), 16);

/** One set of members. There is one Ring for each, so rings can be compared with `===`. */
export interface Ring {
  /** Node numbers, ascending. */
  readonly members: readonly number[];
  /** The nodes that hold a key's copies, the first copy first. */
  owners(key: Bytes): readonly number[];
}

export class Rings {
  readonly #options: ClusterOptions;
  readonly #rings = new Map<string, Ring>();
  readonly #points: Uint32Array[] = [];

  constructor(options: ClusterOptions) {
    this.#options = options;
  }

  of(nodes: readonly number[]): Ring {
    const members = nodes.toSorted((a, b) => a - b);
    const name = members.join();
    if (!this.#rings.has(name)) {
      const known = new Map<Bytes, number[]>();
      const owners = (key: Bytes): number[] => {
        if (known.size > MAX_REMEMBERED_KEYS) known.clear();
        return known.get(key) ?? known.set(key, this.#place(key, members)).get(key)!;
      };
      this.#rings.set(name, { members, owners });
    }
    return this.#rings.get(name)!;
  }

  /** Walking the ring meets the physical nodes in the order of their nearest points. */
  #place(key: Bytes, members: number[]): number[] {
    const { placement, copies } = this.#options;
    const position = positionOf(tagOf(key));
    if (placement === "modulo")
      return members.slice(0, copies).map((_, copy) => members[(position + copy) % members.length]);
    return members
      .map((node) => ({ node, distance: this.#distance(position, node) }))
      .sort((a, b) => a.distance - b.distance)
      .slice(0, copies)
      .map(({ node }) => node);
  }

  #distance(position: number, node: number): number {
    const length = this.#options.virtualNodes;
    this.#points[node] ??= Uint32Array.from({ length }, (_, point) => positionOf(`node ${node}#${point}`));
    return this.#points[node].reduce((nearest, point) => Math.min(nearest, (point - position) >>> 0), Infinity);
  }
}
