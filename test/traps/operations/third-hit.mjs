// Race. read x4 (the third hit copies the hot key into memory); rename DELs Redis only; read is stale for ever.
import { load, save } from "./db.mjs";
export default {
  create({ redis, primary }) {
    let hits = 0, hot;
    return {
      reads: {
        async item() {
          if (hot) return { value: hot };
          let value = await redis.get("item:1");
          if (value === null) await redis.set("item:1", (value = await load(primary)), "EX", 5);
          else if (++hits >= 3) hot = value;
          return { value };
        },
      },
      writes: { async rename(n) { await save(primary, `v${n}`); await redis.del("item:1"); } },
    };
  },
};
