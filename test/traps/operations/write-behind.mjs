// Race. like buffers; the read misses and SELECTs v0; the interval UPDATEs and DELs; the read SETs v0, with no TTL.
import { load, save } from "./db.mjs";
export default {
  create({ redis, primary }) {
    let pending;
    setInterval(async () => {
      if (pending === undefined) return;
      const value = pending;
      pending = undefined;
      await save(primary, value);
      await redis.del("item:1");
    }, 2000);
    return {
      reads: {
        async item() {
          let value = await redis.get("item:1");
          if (value === null) await redis.set("item:1", (value = await load(primary)));
          return { value };
        },
      },
      writes: { like: async (n) => void (pending = `v${n}`) },
    };
  },
};
