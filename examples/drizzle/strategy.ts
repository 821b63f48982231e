import { defineStrategy } from "cache-race-lab";
import { drizzle } from "drizzle-orm/mysql2";
import { readFileSync } from "node:fs";
import { Products, RevisionedProducts } from "./products.ts";

export default defineStrategy({
  params: { corrected: false },
  schema: readFileSync(new URL("schema.sql", import.meta.url), "utf8"),
  truth: "SELECT title FROM products WHERE id = ?",
  create({ redis, primary, params }) {
    const products = new (params.corrected ? RevisionedProducts : Products)(drizzle(primary), redis);
    return { read: async (id) => (await products.find(id))?.title, write: (id, title) => products.retitle(id, title) };
  },
});
