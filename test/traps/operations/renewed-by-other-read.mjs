// Race. After profile's stale fill, each `ping` slides its TTL, so it stays stale for as long as the user is active.
import { load, save } from "./db.mjs";
export default {
  create: ({ redis, primary }) => ({
    reads: {
      async profile() {
        let value = await redis.get("user:1");
        if (value === null) await redis.set("user:1", (value = await load(primary)), "EX", 60);
        return { value };
      },
      async ping() { await redis.expire("user:1", 60); return { ok: true }; },
    },
    writes: { async rename(n) { await save(primary, `v${n}`); await redis.del("user:1"); } },
  }),
};
