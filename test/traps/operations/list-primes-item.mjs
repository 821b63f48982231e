// Race (item after rename). list SELECTs v0; rename commits v1 and DELs item:1; list SETs item:1 v0. No TTL.
import { load, save } from "./db.mjs";
export default {
  create: ({ redis, primary }) => ({
    reads: {
      async item() { return { value: (await redis.get("item:1")) ?? (await load(primary)) }; },
      async list() { const value = await load(primary); await redis.set("item:1", value); return [value]; },
    },
    writes: {
      async rename(n) {
        await save(primary, `v${n}`);
        await redis.del("item:1");
      },
    },
  }),
};
