import { defineStrategy } from "cache-race-lab";

export default defineStrategy({
  params: { corrected: false },
  schema: new URL("schema.sql", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app@primary/app" },
  async create({ fetch, params }) {
    process.env.CORRECTED = String(params.corrected);
    await import("./main.ts");
    const put = (path: string, body: object) =>
      fetch(path, { method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
    return {
      reads: { profile: async () => (await fetch("/users/1")).json() },
      writes: { rename: (n) => put("/users/1/name", { name: `Name ${n}` }) },
    };
  },
});
