import { defineStrategy } from "cache-race-lab";

export default defineStrategy({
  database: "postgres",
  params: { corrected: false },
  schema: new URL("drizzle", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "postgres://app@primary/blog" },
  truth: "SELECT title FROM articles WHERE id = $1",
  async create({ params }) {
    const { find, findLocking, retitle } = await import("./articles.ts");
    const load = params.corrected ? findLocking : find;
    return { read: async (id) => (await load(id))?.title, write: retitle };
  },
});
