/**
 * A difference-bound matrix (Dill, 1989): the tightest upper bound on the difference of every two points in time.
 * Point 0 is the present. The matrix is always closed, so equal sets of solutions have equal numbers.
 */
export class Zone {
  constructor(
    readonly size = 1,
    readonly bounds: number[] = [0],
  ) {}

  /** The most by which point `a` can follow point `b`. */
  most(a: number, b: number): number {
    return this.bounds[a * this.size + b];
  }

  /** Whether every solution of `other`, which has the same points, is one of this. */
  includes(other: Zone): boolean {
    const { bounds } = this;
    for (let index = 0; index < bounds.length; index++) if (bounds[index] < other.bounds[index]) return false;
    return true;
  }

  /** The same for equal zones, and seldom for others. */
  hash(): number {
    let hash = 0;
    for (const ms of this.bounds) hash = (Math.imul(hash, 0x9e3779b1) + (ms | 0)) >> 1;
    return hash;
  }

  /** A copy with just these points, in this order. */
  select(points: number[]): Zone {
    const bounds: number[] = [];
    for (const a of points) for (const b of points) bounds.push(this.most(a, b));
    return new Zone(points.length, bounds);
  }

  /** A copy with a new point at `index`, between `minMs` and `maxMs` from now. */
  insert(index: number, minMs: number, maxMs: number): Zone {
    const points = Array.from({ length: this.size }, (_, point) => point).toSpliced(index, 0, 0);
    const zone = this.select(points);
    for (let other = 0; other < zone.size; other++) {
      if (other === index) continue;
      zone.bounds[index * zone.size + other] += maxMs;
      zone.bounds[other * zone.size + index] -= minMs;
    }
    return zone;
  }

  /** Requires `a - b <= ms`, in place. Returns false, changing nothing, if that is impossible. */
  constrain(a: number, b: number, ms: number): boolean {
    if (this.most(b, a) + ms < 0) return false;
    if (this.most(a, b) <= ms) return true;
    const { size, bounds } = this;
    for (let from = 0; from < size; from++) {
      const toB = bounds[from * size + a] + ms;
      for (let to = 0; to < size; to++) {
        const through = toB + bounds[b * size + to];
        if (through < bounds[from * size + to]) bounds[from * size + to] = through;
      }
    }
    return true;
  }

  /** Lets these points move later together by up to `ms`, in place. */
  delay(points: number[], ms: number): void {
    for (const point of points) {
      for (let other = 0; other < this.size; other++) {
        if (!points.includes(other)) this.bounds[point * this.size + other] += ms;
      }
    }
  }

  /** Lets the present move forward without limit, in place. */
  elapse(): void {
    this.bounds.fill(Infinity, 1, this.size);
  }
}
