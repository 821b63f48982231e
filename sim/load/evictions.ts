import type { Cache } from "../topology/topology.ts";
import { pick, type Random } from "./random.ts";

/** Picks one of the keys on the cache's servers, each as likely as any other, without listing them every time. */
export class Evictions {
  readonly #cache: Cache;
  /** Every key that is on a server, among some that have gone since they were stored. */
  readonly #candidates: { name: string; key: string; copy: string | undefined }[] = [];
  readonly #names = new Set<string>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  stored(key: string, copy: string | undefined): void {
    const name = `${copy}|${key}`;
    if (this.#names.has(name)) return;
    this.#names.add(name);
    this.#candidates.push({ name, key, copy });
  }

  evictOne(random: Random): void {
    const candidates = this.#candidates;
    while (candidates.length > 0) {
      const at = pick(random, candidates.length);
      const { name, key, copy } = candidates[at];
      candidates[at] = candidates[candidates.length - 1];
      candidates.pop();
      this.#names.delete(name);
      if (this.#cache.drop(key, copy)) return;
    }
  }
}
