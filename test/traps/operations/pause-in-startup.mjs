// Race. A starting process SELECTs v0 and pauses 1 s; the write commits, DELs, and DELs again at 500 ms; it SETs v0.
import { load, save } from "./db.mjs";
export default {
  async create({ redis, primary }) {
    await redis.set("item:1", await load(primary));
    return {
      read: async (id) => (await redis.get(`item:${id}`)) ?? load(primary, id),
      async write(id, value) {
        await save(primary, value, id);
        await redis.del(`item:${id}`);
        setTimeout(() => redis.del(`item:${id}`), 500);
      },
    };
  },
};
