import { defineStrategy } from "cache-race-lab";

export default defineStrategy({
  params: { corrected: false },
  schema: new URL("migrations", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app@primary/shop" },
  async create({ params }) {
    const { GenerationProducts, Products } = await import("./products.ts");
    const products = params.corrected ? new GenerationProducts() : new Products();
    return {
      reads: { product: () => products.find(1) },
      writes: { retitle: (n) => products.retitle(1, `Title ${n}`) },
    };
  },
});
