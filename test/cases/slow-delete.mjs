// A delayed double delete as a user would write it, with its own names and its own way to sleep.
import { setTimeout } from "node:timers/promises";

export default {
  params: { wait: 200 },
  create: ({ redis, primary, replica, params }) => ({
    async read(id) {
      const hit = await redis.get(`row/${id}`);
      if (hit !== null) return hit;
      const [[{ value }]] = await replica.execute("SELECT value FROM items WHERE id = ?", [id]);
      await redis.set(`row/${id}`, value);
      return value;
    },
    async write(id, value) {
      await redis.unlink(`row/${id}`);
      await primary.execute("UPDATE items SET value = ? WHERE id = ?", [value, id]);
      await setTimeout(params.wait);
      await redis.unlink(`row/${id}`);
    },
  }),
};
