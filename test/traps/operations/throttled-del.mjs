// Race. One client: write, read, write (DEL skipped: one a minute); stale for 60 s every time, with no overlap or fault.
import { load, save } from "./db.mjs";
export default {
  create: ({ redis, primary }) => ({
    async read(id) {
      let value = await redis.get(`item:${id}`);
      if (value === null) await redis.set(`item:${id}`, (value = await load(primary, id)), "EX", 60);
      return value;
    },
    async write(id, value) {
      await save(primary, value, id);
      if (await redis.set(`purged:${id}`, "1", "EX", 60, "NX")) await redis.del(`item:${id}`);
    },
  }),
};
