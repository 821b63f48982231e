// Cache-aside with a lease on each fill. Replace the bodies of read and write with calls to your own code.
import { defineStrategy } from "cache-race-lab";
import { randomUUID } from "node:crypto";

const FILL_IF_LEASED = `
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end`;

export default defineStrategy({
  params: { lease: 5000, ttl: 300_000 },

  // Called once in each simulated process. `redis` is an ioredis client, and `primary` a mysql2/promise pool.
  create({ redis, primary, params }) {
    return {
      async read(id) {
        const key = `item:${id}`;
        const cached = await redis.get(key);
        if (cached !== null && !cached.startsWith("lease:")) return JSON.parse(cached);

        // The lease sits in the entry's own key, so a writer's DEL revokes it.
        const token = `lease:${randomUUID()}`;
        const leased = await redis.set(key, token, "PX", params.lease, "NX");
        const [rows] = await primary.query("SELECT value FROM items WHERE id = ?", [id]);
        const value = rows[0]?.value ?? null;
        // Make this a plain redis.set(key, JSON.stringify(value)) to see a race.
        if (leased) await redis.eval(FILL_IF_LEASED, 1, key, token, JSON.stringify(value), params.ttl);
        return value;
      },

      async write(id, value) {
        await primary.query("UPDATE items SET value = ?, version = version + 1 WHERE id = ?", [value, id]);
        await redis.del(`item:${id}`);
      },
    };
  },
});
