// Race (committed-reads). A SETs the placeholder and stalls; B sees it, sleeps 50 ms, GETs again and returns "loading".
import { load, save, sleep } from "./db.mjs";
export default {
  create: ({ redis, primary }) => ({
    reads: {
      async item() {
        let value = await redis.set("item:1", "loading", "NX", "GET");
        for (let tries = 0; value === "loading" && tries < 2; tries++) { await sleep(50); value = await redis.get("item:1"); }
        if (value === null) await redis.set("item:1", (value = await load(primary)));
        return { value };
      },
    },
    writes: { async rename(n) { await save(primary, `v${n}`); await redis.del("item:1"); } },
  }),
};
