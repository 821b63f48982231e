// Pass. Nothing is cached; the read counts a view in a data key, as in the contract's own dataKeys example.
import { load, save } from "./db.mjs";
export default {
  dataKeys: ["views:*"],
  create: ({ redis, primary }) => ({
    reads: { post: async () => ({ title: await load(primary), views: await redis.incr("views:1") }) },
    writes: { rename: (n) => save(primary, `v${n}`) },
  }),
};
