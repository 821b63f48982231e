// Race. setup seeds through the application's write-through path; rename invalidates nothing.
import Redis from "ioredis";
import { load, save } from "./db.mjs";
export default {
  params: { fixed: false },
  async setup() { const redis = new Redis("redis://cache"); await redis.set("item:1", "v0"); await redis.quit(); },
  create: ({ redis, primary, params }) => ({
    reads: {
      async item() {
        let value = await redis.get("item:1");
        if (value === null) await redis.set("item:1", (value = await load(primary)));
        return { value };
      },
    },
    writes: { async rename(n) { await save(primary, `v${n}`); if (params.fixed) await redis.del("item:1"); } },
  }),
};
