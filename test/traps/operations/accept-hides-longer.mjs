// Race. A reads; B renames (clears its own memory only); A is stale for ever. The accepted one-process form lasts 60 s.
import { load, save } from "./db.mjs";
export default {
  accept: [{ read: "item", write: "rename", reason: "Redis's 60 s TTL covers it" }],
  create({ redis, primary }) {
    let copy;
    return {
      reads: {
        async item() {
          if (copy) return { value: copy };
          const hit = await redis.get("item:1");
          if (hit !== null) return { value: hit };
          await redis.set("item:1", (copy = await load(primary)), "EX", 60);
          return { value: copy };
        },
      },
      writes: { async rename(n) { await save(primary, `v${n}`); copy = undefined; } },
    };
  },
};
