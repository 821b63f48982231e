import type { State } from "./layout.ts";

const PAGE_BITS = 14;
const PAGE_ROWS = 1 << PAGE_BITS;
const FIRST_ROWS = 64;

/** A set of states, numbered in the order added, each with the state from which it was first reached. */
export class StateTable {
  size = 0;
  /** A row is a state and then its parent. Full pages are never copied, so growing needs no spare memory. */
  private readonly pages: Int32Array[] = [];
  /** Open addressing. A bucket is a hash and one more than an id, side by side so that a miss touches one cache line. */
  private buckets = new Int32Array(2 * 256);

  constructor(private readonly width: number) {}

  /** The state's id. It is new if `size` grew. */
  add(state: State, parent: number): number {
    const { width, buckets } = this;
    let hash = 0;
    for (let index = 0; index < width; index++) {
      hash = Math.imul(hash ^ state[index], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    const mask = buckets.length - 1;
    let at = (hash << 1) & mask;
    for (; buckets[at + 1] !== 0; at = (at + 2) & mask) {
      if (buckets[at] === hash && this.holds(buckets[at + 1] - 1, state)) return buckets[at + 1] - 1;
    }
    const id = this.size;
    const offset = this.offset(id);
    if (offset === (this.pages[id >> PAGE_BITS]?.length ?? 0)) this.makeRoom(id);
    const page = this.pages[id >> PAGE_BITS];
    for (let index = 0; index < width; index++) page[offset + index] = state[index];
    page[offset + width] = parent;
    buckets[at] = hash;
    buckets[at + 1] = ++this.size;
    if (this.size * 4 > buckets.length) this.grow();
    return id;
  }

  read(id: number, into: State): void {
    const page = this.pages[id >> PAGE_BITS];
    const offset = this.offset(id);
    for (let index = 0; index < this.width; index++) into[index] = page[offset + index];
  }

  parent(id: number): number {
    return this.pages[id >> PAGE_BITS][this.offset(id) + this.width];
  }

  holds(id: number, state: State): boolean {
    const page = this.pages[id >> PAGE_BITS];
    const offset = this.offset(id);
    for (let index = 0; index < this.width; index++) if (page[offset + index] !== state[index]) return false;
    return true;
  }

  private offset(id: number): number {
    return (id & (PAGE_ROWS - 1)) * (this.width + 1);
  }

  /** Most searches are small, so the first page begins short. */
  private makeRoom(id: number): void {
    const page = new Int32Array(Math.min(PAGE_ROWS, 4 * id || FIRST_ROWS) * (this.width + 1));
    page.set(this.pages[id >> PAGE_BITS] ?? []);
    this.pages[id >> PAGE_BITS] = page;
  }

  private grow(): void {
    const old = this.buckets;
    const buckets = new Int32Array(old.length * 2);
    const mask = buckets.length - 1;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let at = (old[from] << 1) & mask;
      while (buckets[at + 1] !== 0) at = (at + 2) & mask;
      buckets[at] = old[from];
      buckets[at + 1] = old[from + 1];
    }
    this.buckets = buckets;
  }
}
