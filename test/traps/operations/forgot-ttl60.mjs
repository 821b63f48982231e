// Race. read; rename; read is stale every time, and "a finding that needs no overlap and no fault still fails".
import { load, save } from "./db.mjs";
export default {
  create: ({ redis, primary }) => ({
    reads: {
      async item() {
        let value = await redis.get("item:1");
        if (value === null) await redis.set("item:1", (value = await load(primary)), "EX", 60);
        return { value };
      },
    },
    writes: { rename: (n) => save(primary, `v${n}`) },
  }),
};
