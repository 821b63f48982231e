import type { Bytes } from "../messages.ts";
import { readable } from "../redis/answer.ts";
import { sortedByKey } from "../sorted.ts";
import { type CacheEntry, type Fault, type Port, processOf } from "../store.ts";
import { Lru } from "./lru.ts";
import type { ClusterOptions } from "./options.ts";
import { taskName } from "./task.ts";

/** A proxy's tier is named `proxy N`. A client's is named by its connection, and is lost with it. */
export type Holder = string;
export type SavedTiers = [Holder, [Bytes, Bytes][]][];

export const proxyName = (proxy: number): Holder => `proxy ${proxy + 1}`;

const isClient = (holder: Holder): boolean => holder.includes("/");
export const placeOf = (holder: Holder): string => (isClient(holder) ? `${processOf(holder)}'s client tier` : holder);

/** The LRU tiers above the nodes. They hold answers to GET, each for the tier's own TTL. */
export class Tiers {
  readonly #port: Port;
  readonly #options: ClusterOptions;
  /** Holds no empty tier. */
  #tiers = new Map<Holder, Lru<Bytes>>();

  constructor(port: Port, options: ClusterOptions) {
    this.#port = port;
    this.#options = options;
  }

  get(holder: Holder, key: Bytes): Bytes | undefined {
    return this.#tiers.get(holder)?.get(key);
  }

  fill(holder: Holder, key: Bytes, value: Bytes): void {
    if (this.#sizeOf(holder) === 0) return;
    const tier = this.#tiers.get(holder) ?? new Lru<Bytes>(this.#sizeOf(holder));
    this.#tiers.set(holder, tier);
    const oldest = tier.set(key, value);
    if (oldest !== undefined) this.#port.cancel(taskName("tier", holder, oldest));
    const { clientTtl, proxyTtl } = this.#options;
    this.#port.schedule(taskName("tier", holder, key), { expiresInMs: isClient(holder) ? clientTtl : proxyTtl });
  }

  drop(holder: Holder, key: Bytes): void {
    if (this.#remove(holder, key)) this.#port.cancel(taskName("tier", holder, key));
  }

  dropEverywhere(key: Bytes): void {
    for (const holder of this.#tiers.keys()) this.drop(holder, key);
  }

  clear(holder: Holder): void {
    for (const key of this.#tiers.get(holder)?.keys() ?? []) this.drop(holder, key);
  }

  /** A `tier` task is an expiry, and a `tier-evict` one the fault. */
  run(kind: string, holder: Holder, key: Bytes): void {
    if (kind === "tier") this.#remove(holder, key);
    else this.drop(holder, key);
  }

  describe(kind: string, holder: Holder, key: Bytes): string {
    return `${readable(key)} ${kind === "tier" ? "expires" : "is evicted"} in ${placeOf(holder)}`;
  }

  faults(): Fault[] {
    return this.save().flatMap(([holder, entries]) =>
      entries.map(([key]) => ({ budget: "evict", task: taskName("tier-evict", holder, key) })),
    );
  }

  /** The proxies' come first. */
  entries(): CacheEntry[] {
    const tiers = this.save().sort(([a], [b]) => Number(isClient(a)) - Number(isClient(b)));
    const proxies = Array.from({ length: this.#options.proxies }, (_, proxy) => proxyName(proxy));
    return tiers.flatMap(([holder, entries]) =>
      entries.map(([key, value]) => ({
        key,
        value: readable(value),
        copy: placeOf(holder),
        place: placeOf(holder),
        expiry: taskName("tier", holder, key),
        ...(isClient(holder) ? { process: processOf(holder) } : { route: proxies.indexOf(holder) }),
      })),
    );
  }

  save(): SavedTiers {
    return sortedByKey(this.#tiers).map(([holder, tier]) => [holder, tier.save()]);
  }

  load(saved: SavedTiers): void {
    this.#tiers = new Map();
    for (const [holder, entries] of saved) {
      const tier = new Lru<Bytes>(this.#sizeOf(holder));
      tier.load(entries);
      this.#tiers.set(holder, tier);
    }
  }

  #sizeOf(holder: Holder): number {
    return isClient(holder) ? this.#options.clientSize : this.#options.proxySize;
  }

  #remove(holder: Holder, key: Bytes): boolean {
    const tier = this.#tiers.get(holder);
    if (!tier?.delete(key)) return false;
    if (tier.size === 0) this.#tiers.delete(holder);
    return true;
  }
}
