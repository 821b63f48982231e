import { defineStrategy } from "cache-race-lab";

export default defineStrategy({
  database: "postgres",
  params: { corrected: false },
  schema: new URL("prisma/migrations", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "postgres://app@primary/app" },
  truth: 'SELECT name FROM "User" WHERE id = $1',
  async create({ params }) {
    const app = await import("./users.ts");
    const users = params.corrected ? app.revisionedUsers : app.users;
    return { read: async (id) => (await users.find(id))?.name, write: (id, name) => users.rename(id, name) };
  },
});
