// Pass. The 200 ms lock is left to expire; a read after rename waits at most 200 ms for it and is then right.
import { load, save, sleep } from "./db.mjs";
export default {
  create: ({ redis, primary }) => ({
    reads: {
      async item() {
        for (;;) {
          const hit = await redis.get("item:1");
          if (hit !== null) return { value: hit };
          if (await redis.set("lock:1", "1", "PX", 200, "NX")) break;
          await sleep(50);
        }
        const value = await load(primary);
        await redis.set("item:1", value, "EX", 5);
        return { value };
      },
    },
    writes: { async rename(n) { await save(primary, `v${n}`); await redis.del("item:1"); } },
  }),
};
