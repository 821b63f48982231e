// Refused. "post:*" was meant for post:1:views, and also covers the cache entry. rename invalidates nothing.
import { load, save } from "./db.mjs";
export default {
  dataKeys: ["post:*"],
  create: ({ redis, primary }) => ({
    reads: {
      async post() {
        let title = await redis.get("post:1");
        if (title === null) await redis.set("post:1", (title = await load(primary)));
        return { title, views: Number(await redis.get("post:1:views")) };
      },
    },
    writes: { rename: (n) => save(primary, `v${n}`), view: () => redis.incr("post:1:views") },
  }),
};
