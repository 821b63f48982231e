// Race. A renames (version 1); read fills item:1; B renames (its own counter gives 1 again); read is stale for ever.
import { load, save } from "./db.mjs";
export default {
  create({ redis, primary }) {
    let version = 0;
    return {
      reads: {
        async item() {
          const key = `item:${(await redis.get("version")) ?? 0}`;
          let value = await redis.get(key);
          if (value === null) await redis.set(key, (value = await load(primary)));
          return { value };
        },
      },
      writes: { async rename(n) { await save(primary, `v${n}`); await redis.set("version", ++version); } },
    };
  },
};
