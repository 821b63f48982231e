// Race. read (never releases its lock); rename DELs; read waits 3 x 50 ms and throws, every time. Uncached it works.
import { load, save, sleep } from "./db.mjs";
export default {
  create: ({ redis, primary }) => ({
    reads: {
      async item() {
        for (let tries = 0; tries < 3; tries++) {
          const hit = await redis.get("item:1");
          if (hit !== null) return { value: hit };
          if (await redis.set("lock:1", "1", "EX", 5, "NX")) {
            const value = await load(primary);
            await redis.set("item:1", value, "EX", 5);
            return { value };
          }
          await sleep(50);
        }
        throw new Error("busy");
      },
    },
    writes: { async rename(n) { await save(primary, `v${n}`); await redis.del("item:1"); } },
  }),
};
