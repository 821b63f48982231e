import { hash } from "node:crypto";
import { cached } from "../intern.ts";
import type { Bytes } from "../messages.ts";
import type { ClusterOptions } from "./options.ts";

const MAX_REMEMBERED_KEYS = 200_000;

/** The part of a key that decides its place. As in Redis Cluster, keys with the same `{tag}` stay together. */
export function tagOf(key: Bytes): Bytes {
  return /^[^{]*\{([^}]+)\}/.exec(key)?.[1] ?? key;
}

const positionOf = (text: string): number => Number.parseInt(hash("md5", text).slice(0, 8), 16);

export interface Member {
  readonly number: number;
  /**
   * The tag of a key that this node owns first, wherever its points fall. Of two nodes with one pin, the newer wins.
   */
  readonly pin: Bytes | null;
}

/** One set of members. There is one Ring for each, so rings can be compared with `===`. */
export interface Ring {
  /** Its place in `Rings.all`. */
  readonly id: number;
  /** Node numbers, ascending. */
  readonly members: readonly number[];
  /** The nodes that hold a key's copies, the first copy first. */
  owners(key: Bytes): readonly number[];
}

export class Rings {
  readonly all: Ring[] = [];
  readonly #options: ClusterOptions;
  readonly #rings = new Map<string, Ring>();
  readonly #points: Uint32Array[] = [];

  constructor(options: ClusterOptions) {
    this.#options = options;
  }

  of(nodes: readonly Member[]): Ring {
    const members = nodes.map(({ number, pin }) => ({ number, pin })).sort((a, b) => a.number - b.number);
    return cached(
      this.#rings,
      members.map(({ number, pin }) => (pin === null ? number : JSON.stringify([number, pin]))).join(),
      () => {
        const known = new Map<Bytes, number[]>();
        const owners = (key: Bytes): number[] => {
          if (known.size > MAX_REMEMBERED_KEYS) known.clear();
          return cached(known, key, () => this.#place(tagOf(key), members));
        };
        const ring = { id: this.all.length, members: members.map(({ number }) => number), owners };
        this.all.push(ring);
        return ring;
      },
    );
  }

  /** Walking the ring meets the physical nodes in the order of their nearest points. */
  #place(tag: Bytes, members: Member[]): number[] {
    const { placement, copies } = this.#options;
    const position = positionOf(tag);
    if (placement === "modulo") {
      return members.slice(0, copies).map((_, copy) => members[(position + copy) % members.length].number);
    }
    return members
      .map(({ number, pin }) => ({ number, distance: pin === tag ? -number : this.#distance(position, number) }))
      .sort((a, b) => a.distance - b.distance)
      .slice(0, copies)
      .map(({ number }) => number);
  }

  #distance(position: number, node: number): number {
    const length = this.#options.virtualNodes;
    this.#points[node] ??= Uint32Array.from({ length }, (_, point) => positionOf(`node ${node}#${point}`));
    return this.#points[node].reduce((nearest, point) => Math.min(nearest, (point - position) >>> 0), Infinity);
  }
}
