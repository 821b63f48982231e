import { refuse } from "../errors.ts";
import type { Bytes } from "../messages.ts";
import { sortedByKey } from "../sorted.ts";

/**
 * The snapshot of a larger cache leaves out the order of use, which would multiply the states. A search may not fill
 * one.
 */
const MAX_ORDERED_SIZE = 64;

export class Lru<Value> {
  readonly #capacity: number;
  /** The least recently used comes first. */
  #entries = new Map<Bytes, Value>();
  #orderKnown = true;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Counts as a use. */
  get(key: Bytes): Value | undefined {
    const value = this.#entries.get(key);
    if (value !== undefined) this.set(key, value);
    return value;
  }

  /** Returns the key that had to make room, if one did. */
  set(key: Bytes, value: Value): Bytes | undefined {
    this.#entries.delete(key);
    this.#entries.set(key, value);
    if (this.#entries.size <= this.#capacity) return undefined;
    if (!this.#orderKnown) {
      refuse(`A search that fills a cache of ${this.#capacity} keys`, `use a size of ${MAX_ORDERED_SIZE} or less.`);
    }
    const [oldest] = this.#entries.keys();
    this.#entries.delete(oldest);
    return oldest;
  }

  delete(key: Bytes): boolean {
    return this.#entries.delete(key);
  }

  keys(): Bytes[] {
    return [...this.#entries.keys()];
  }

  save(): [Bytes, Value][] {
    return this.#capacity > MAX_ORDERED_SIZE ? sortedByKey(this.#entries) : [...this.#entries];
  }

  load(saved: [Bytes, Value][]): void {
    this.#entries = new Map(saved);
    this.#orderKnown = this.#capacity <= MAX_ORDERED_SIZE;
  }
}
