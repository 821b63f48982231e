type Tier = "client" | "proxy" | "node";

/** Counts for `measure`. They decide nothing, so they are no part of a snapshot. */
export class Usage {
  readonly tiers: Record<Tier, { lookups: number; hits: number }> = {
    client: { lookups: 0, hits: 0 },
    proxy: { lookups: 0, hits: 0 },
    node: { lookups: 0, hits: 0 },
  };
  /** By node number. */
  readonly commands: number[] = [];

  lookedUp(tier: Tier, hit: boolean): void {
    this.tiers[tier].lookups++;
    if (hit) this.tiers[tier].hits++;
  }

  served(node: number): void {
    this.commands[node] = (this.commands[node] ?? 0) + 1;
  }
}
